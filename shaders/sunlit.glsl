// How much of the sun reaches a point. TAPS is 1, 2 or 3 filtered lookups each way.
#include "shadow.glsl"

uniform sampler2DShadow shadow_atlas;

float lit_in(float index, vec4 tile, vec3 at, vec3 lean) {
    at += lean * tile.w;
    float texel = cascades.z, lit = 0.0;
    vec2 spot = clamp(at.xy * tile.z + tile.xy, TAPS * texel, 1.0 - TAPS * texel) + vec2(index, 0.0);
    for (int x = 0; x < TAPS; x++)
        for (int y = 0; y < TAPS; y++) {
            vec2 tap = (spot + (vec2(x, y) - 0.5 * (TAPS - 1)) * texel) * vec2(1.0 / 3.0, 1.0);
            lit += textureLod(shadow_atlas, vec3(tap, clamp(at.z, 0.0, 1.0)), 0.0);
        }
    return lit / (TAPS * TAPS);
}

float sunlit(vec3 at, vec3 lean) {
    float away = dot(at.xy, at.xy);
    float past_near = step(cascades.x, away), past_middle = step(cascades.y, away);
    vec4 tile = mix(mix(tiles[0], tiles[1], past_near), tiles[2], past_middle);
    float lit = lit_in(past_near + past_middle, tile, at, lean);
#if TAPS > 1
    float outward = away / mix(cascades.x, cascades.y, past_near) * 4.0 - 3.0;
    if (past_middle == 0.0 && outward > 0.0)
        lit = mix(lit, lit_in(past_near + 1.0, mix(tiles[1], tiles[2], past_near), at, lean), outward);
#endif
    return lit;
}
