// A level's faces are flat and matt.
#include "ambient.glsl"
#include "display.glsl"
#include "lamps.glsl"
#include "sunlit.glsl"

uniform float opacity;
in vec3 place;
flat in vec3 normal;
flat in vec4 paint;
out vec4 pixel;

// A faint chequer of metre squares gives an untextured face its scale, and shows movement over it.
float chequer() {
    vec3 facing = abs(normal);
    vec2 at = facing.y >= max(facing.x, facing.z) - 0.01 ? place.xz : facing.x > facing.z + 0.01 ? place.zy : place.xy;
    // A triangle wave, sharpened to the width of a pixel, fades out by itself in the distance.
    vec2 wave = abs(fract(at * 0.5 + 0.25) - 0.5) - 0.25;
    vec2 square = clamp(wave / (0.4 * fwidth(at) + 1e-6), -1.0, 1.0);
    return 1.0 + 0.05 * square.x * square.y;
}

void main() {
    float depth = 1.0 / gl_FragCoord.w;
    vec3 light = ambient(normal) + sunlight.rgb * (max(dot(normal, to_sun.xyz), 0.0) * sunlit(place, normal));
#ifdef LAMPS
    for (uvec4 lamps = lamps_here(depth); lamps != uvec4(0u);) {
        vec3 way, arriving = lamplight(next_lamp(lamps), place, way);
        light += arriving * max(dot(normal, way), 0.0);
    }
#endif
    vec3 color = paint.rgb * chequer() * mix(light, vec3(1.2), paint.w);
    pixel = vec4(mix(horizon.rgb, encoded(tone_mapped(color)), clearness(depth)), opacity);
}
