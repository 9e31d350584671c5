// How much of the sun reaches a point. TAPS is the number of filtered lookups each way.
#include "shadow.glsl"

const float SOFTEST = 0.035;  // metres

uniform sampler2DShadow shadow_atlas;

float lit_in(float index, vec4 tile, vec3 at, vec3 lean) {
    // Lookups are a texel apart, or further where texels are so fine that the edge would look hard.
    float stride = TAPS > 1 ? max(tile.w, SOFTEST / TAPS) : tile.w;
    at += lean * stride;
    float texel = cascades.z * stride / tile.w, lit = 0.0;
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
