// Shades a face of the level.
#include "display.glsl"
#include "material.glsl"
#include "shading.glsl"

#include "level_surface.glsl"

uniform float opacity;
in vec3 place, in_sun;
in vec2 across;
flat in vec3 paint;
FACED in vec3 normal, shade, lean;
FACED in float sunward;
out vec4 pixel;

// A faint chequer of metre squares gives an untextured face its scale, and shows movement over it.
float chequer() {
    // A triangle wave, sharpened to the width of a pixel, fades out by itself in the distance.
    vec2 wave = abs(fract(across * 0.5 + 0.25) - 0.5) - 0.25;
    vec2 square = clamp(wave / (0.4 * fwidth(across) + 1e-6), -1.0, 1.0);
    return 1.0 + 0.05 * square.x * square.y;
}

#ifdef RIPPLING
#include "ripples.glsl"
#endif

void main() {
    float depth = 1.0 / gl_FragCoord.w;
    Surface s = surface_at(place, normal, vec4(paint, 1.0), vec4(across, 0.0, 0.0));
#if !defined(BASE_MAP) && !defined(RIPPLING)
    s.albedo *= chequer();
#endif
#if defined(SMOOTH) && !defined(MATT)
    s.normal = normalize(normal);
#endif
    vec3 light, shown = shaded(s, Daylight(shade, sunward, in_sun, lean), depth, light);
#ifdef RIPPLING
    vec4 seen = rippled(shown, light, depth);
#else
    vec4 seen = vec4(encoded(tone_mapped(shown)), opacity);
#endif
    pixel = vec4(mix(horizon.rgb, seen.rgb, clearness(depth)), seen.a);
}
