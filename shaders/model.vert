// Places a vertex of one instance of a model.
#include "frame.glsl"
#include "posed.glsl"

out vec3 place, facing;
out vec4 color, uvs, along;
flat out vec4 style;

#ifdef FACING
#include "shadow.glsl"
uniform vec3 sprite_right, sprite_up;
out vec3 shadow_place;  // where this point is on the copy that casts the shadow
#endif

void main() {
    vec3 local, normal;
    vec4 tangent;
    pose(local, normal, tangent);
#ifdef FACING
    // It is drawn a little nearer than it is, or seen from straight above it would lie in the floor.
    mat3 turn = mat3(sprite_right, sprite_up, cross(sprite_right, sprite_up));
    place = placement.xyz + turn * vec3(local.xy, 0.02 * abs(scale.y));
    shadow_place = placement.xyz + facing_sun() * local;
    facing = facing_sun()[2];
    along = tangent;
#else
    mat3 turn = rotation_matrix();
    place = placement.xyz + turn * local;
    facing = turn * normal;
    along = vec4(turn * tangent.xyz, tangent.w);
#endif
    uvs = coordinates();
    color = base_color * vertex_color * vec4(tint.rgb, 1.0);
    style = vec4(vec3(ivec3(tint.w) >> ivec3(16, 8, 0) & 255) / 255.0, placement.w);
    gl_Position = view_projection * vec4(place, 1.0);
}
