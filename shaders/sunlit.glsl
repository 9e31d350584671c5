// How much of the sun reaches a point. TAPS is 1, 2 or 3 filtered lookups each way.
#include "shadow.glsl"

uniform sampler2DShadow shadow_atlas;

float lit_in(float index, vec4 tile, vec3 at, vec3 lean) {
    // The filter reaches some texels aside, where a sloping surface is nearer to the sun. Stepping off
    // the surface by as much clears that, and depends on the texel alone, not on the level's size.
    at += lean * (tile.w * (0.7 + 0.8 * TAPS));
    float size = depths.z, depth = clamp((at.z - 0.3 * tile.w) * depths.x + depths.y, 0.0, 1.0);
    vec2 texel = clamp(((at.xy - tile.xy) * tile.z + 0.5) * size, TAPS, size - TAPS) + vec2(index * size, 0.0);
    vec2 scale = 1.0 / vec2(3.0 * size, size);
    float lit = 0.0;
    for (int x = 0; x < TAPS; x++)
        for (int y = 0; y < TAPS; y++)
            lit += texture(shadow_atlas, vec3((texel + vec2(x, y) - 0.5 * (TAPS - 1)) * scale, depth));
    return lit / (TAPS * TAPS);
}

float sunlit(vec3 place, vec3 normal) {
    vec3 at = (sun_frame * vec4(place, 1.0)).xyz, lean = mat3(sun_frame) * normal;
    lean *= length(lean.xy);
    float away = dot(at.xy - focus.xy, at.xy - focus.xy);
    bool near = away < focus.z, middle = away < focus.w;
    float lit = lit_in(near ? 0.0 : middle ? 1.0 : 2.0, near ? tiles[0] : middle ? tiles[1] : tiles[2], at, lean);
#if TAPS > 1
    float outward = away / (near ? focus.z : focus.w) * 4.0 - 3.0;
    if (middle && outward > 0.0)
        lit = mix(lit, lit_in(near ? 1.0 : 2.0, near ? tiles[1] : tiles[2], at, lean), outward);
#endif
    return lit;
}
