// The sun's frame and its cascades. render_proc/features/shadows/drawing.py fills it in this order.
layout(std140) uniform Sun {
    mat4 sun_frame;   // from the world to metres across the light from the focus, and to depth along it
    vec4 tiles[3];    // from those metres to a tile's own 0 to 1. xy: offset; z: scale; w: a texel's width
    vec4 cascades;    // xy: how far the near two serve, squared; z: a texel's share of a tile; w: depth a metre
};

vec3 under_sun(vec3 place) {
    return (sun_frame * vec4(place, 1.0)).xyz;
}

// The axes of an upright sprite that faces the sun. A sprite casts its shadow so, wherever the camera is.
mat3 facing_sun() {
    vec3 across = vec3(sun_frame[0].x, 0.0, sun_frame[2].x), upward = vec3(0.0, 1.0, 0.0);
    return mat3(across, upward, cross(across, upward));
}

#ifdef TAPS
// The filter reaches some texels aside, where a sloping surface is nearer to the sun. Stepping off the
// surface by this much for each texel's width clears that, however large the level is.
vec3 lean_of(vec3 normal) {
    vec3 lean = mat3(sun_frame) * normal;
    return lean * (length(lean.xy) * (0.7 + 0.8 * TAPS)) - vec3(0.0, 0.0, 0.3 * cascades.w);
}
#endif
