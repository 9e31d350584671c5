// A square that faces the camera, for each instance.
#include "frame.glsl"

layout(location = 0) in vec4 placement;  // w: size
layout(location = 1) in vec4 paint;

out vec2 corner;
flat out vec4 color;

void main() {
    corner = vec2(gl_VertexID & 1, gl_VertexID >> 1) * 2.0 - 1.0;
    color = paint;
    vec3 at = placement.xyz + (right.xyz * corner.x + up.xyz * corner.y) * placement.w * 0.5;
    gl_Position = view_projection * vec4(at, 1.0);
}
