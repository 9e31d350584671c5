#include "frame.glsl"

layout(location = 0) in vec3 position;
layout(location = 1) in vec3 normal;
layout(location = 2) in vec2 uv;
layout(location = 3) in vec4 vertex_color;
layout(location = 4) in vec4 placement;  // for each instance: where, and w: yaw
layout(location = 5) in vec3 scale;
layout(location = 6) in vec3 tint;

out vec3 facing;
out vec3 to_eye;
out vec2 texel;
out vec4 color;

void main() {
    float c = cos(placement.w), s = sin(placement.w);
    mat3 turn = mat3(c, 0.0, -s, 0.0, 1.0, 0.0, s, 0.0, c);
    vec3 at = placement.xyz + turn * (position * scale);
    facing = turn * (normal * scale.yzx * scale.zxy);
    to_eye = eye.xyz - at;
    texel = uv;
    color = vertex_color * vec4(tint, 1.0);
    gl_Position = view_projection * vec4(at, 1.0);
}
