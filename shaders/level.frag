#include "display.glsl"
#include "lamps.glsl"
#include "sunlit.glsl"

uniform float opacity;
in vec3 place, in_sun;
in vec2 across;
flat in vec3 normal, paint, shade, lean;
flat in float sunward;
out vec4 pixel;

// A faint chequer of metre squares gives an untextured face its scale, and shows movement over it.
float chequer() {
    // A triangle wave, sharpened to the width of a pixel, fades out by itself in the distance.
    vec2 wave = abs(fract(across * 0.5 + 0.25) - 0.5) - 0.25;
    vec2 square = clamp(wave / (0.4 * fwidth(across) + 1e-6), -1.0, 1.0);
    return 1.0 + 0.05 * square.x * square.y;
}

void main() {
    float depth = 1.0 / gl_FragCoord.w;
    vec3 light = shade, color = paint * chequer();
    if (sunward > 0.0)
        light += sunlight.rgb * (sunward * sunlit(in_sun, lean));
#ifdef LAMPS
    for (uvec4 lamps = lamps_here(depth); lamps != uvec4(0u);) {
        vec3 way, arriving = lamplight(next_lamp(lamps), place, way);
        light += arriving * max(dot(normal, way), 0.0);
    }
#endif
    pixel = vec4(mix(horizon.rgb, encoded(tone_mapped(color * light)), clearness(depth)), opacity);
}
