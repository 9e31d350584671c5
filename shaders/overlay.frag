// Shades a quad of the HUD: a tinted texture, perhaps with rounded corners.
uniform sampler2D picture;
uniform vec4 tint;
uniform vec3 shape;  // width, height and the corners' radius, in pixels
uniform float upside_down;  // as the picture of an inset is

in vec2 texel;
out vec4 pixel;

void main() {
    pixel = texture(picture, upside_down > 0.0 ? vec2(texel.x, 1.0 - texel.y) : texel) * tint;
    if (shape.z > 0.0) {
        vec2 beyond = max(abs(texel - 0.5) * shape.xy - (0.5 * shape.xy - shape.z), 0.0);
        pixel.a *= clamp(shape.z + 0.5 - length(beyond), 0.0, 1.0);
    }
}
