// Into one tile of the sun's atlas: a MODEL, or else the level.
#include "shadow.glsl"

uniform int cascade;

#ifdef MODEL
#include "posed.glsl"
out vec4 color, uvs;
#else
layout(location = 0) in vec3 place;
#endif

void main() {
#ifdef MODEL
    vec3 place, normal;
    vec4 tangent;
    pose(place, normal, tangent);
    color = vertex_color;
    uvs = vertex_uvs;
#endif
    vec3 at = (sun_frame * vec4(place, 1.0)).xyz;
    vec4 tile = tiles[cascade];
    gl_Position = vec4((at.xy - tile.xy) * (2.0 * tile.z), 2.0 * (at.z * depths.x + depths.y) - 1.0, 1.0);
}
