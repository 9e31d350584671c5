uniform sampler2D picture;

in vec2 texel;
out vec4 pixel;

void main() {
    pixel = texture(picture, texel);
}
