// Shades a quad of the HUD: a tinted texture, perhaps with rounded corners.
uniform sampler2D picture;
uniform vec4 tint;
uniform vec3 shape;  // width, height and the corners' radius, in pixels
uniform vec2 flip;  // 1 for each axis that is reversed; the picture of an inset is upside down

in vec2 texel;
out vec4 pixel;

void main() {
    pixel = texture(picture, mix(texel, 1.0 - texel, flip)) * tint;
    if (shape.z > 0.0) {
        vec2 beyond = max(abs(texel - 0.5) * shape.xy - (0.5 * shape.xy - shape.z), 0.0);
        pixel.a *= clamp(shape.z + 0.5 - length(beyond), 0.0, 1.0);
    }
}
