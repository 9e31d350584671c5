// One triangle over the whole screen, behind everything.
#include "frame.glsl"

out vec3 direction;

void main() {
    vec2 at = vec2(gl_VertexID == 1 ? 3.0 : -1.0, gl_VertexID == 2 ? 3.0 : -1.0);
    direction = cross(up.xyz, right.xyz) + right.xyz * right.w * at.x + up.xyz * up.w * at.y;
    gl_Position = vec4(at, 1.0, 1.0);
}
