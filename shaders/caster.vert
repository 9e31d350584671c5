// Projects a shadow caster into one tile of the atlas: a model if MODEL is defined, or else the level.
#include "shadow.glsl"

uniform int cascade;

#ifdef MODEL
#include "posed.glsl"
out vec4 color, uvs;
#else
layout(location = 0) in vec3 position;
uniform vec3 moved;
#endif

void main() {
#ifdef MODEL
    vec3 local, normal;
    vec4 tangent;
    pose(local, normal, tangent);
#ifdef FACING
    vec3 place = placement.xyz + facing_sun() * local;
#else
    vec3 place = placement.xyz + rotation_matrix() * local;
#endif
    color = base_color * vertex_color;
    uvs = coordinates();
#else
    vec3 place = position + moved;
#endif
    vec3 at = under_sun(place);
    gl_Position = vec4(2.0 * vec3(at.xy * tiles[cascade].z + tiles[cascade].xy, at.z) - 1.0, 1.0);
}
