// A faint chequer of metre squares gives an untextured face its scale, and shows movement over it.
#include "light.glsl"

uniform float opacity;
flat in vec3 color;
in vec3 tile;
out vec4 pixel;

void main() {
    // A triangle wave, sharpened to the width of a pixel, fades out by itself in the distance.
    vec2 wave = abs(fract(tile.xy * 0.5 + 0.25) - 0.5) - 0.25;
    vec2 square = clamp(wave / (0.4 * fwidth(tile.xy) + 1e-6), -1.0, 1.0);
    vec3 shaded = color * (1.0 + 0.028 * square.x * square.y);
    pixel = vec4(mix(shaded, HORIZON, min(tile.z, 0.85)), opacity);
}
