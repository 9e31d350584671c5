// Places one end of a line of a debugging overlay.
#include "frame.glsl"

layout(location = 0) in vec3 position;
layout(location = 1) in vec3 end_color;
out vec3 color;

void main() {
    color = end_color;
    // A little nearer, so that it wins over the face that it lies on.
    float depth = (view_projection * vec4(position, 1.0)).w;
    gl_Position = view_projection * vec4(position + normalize(eye.xyz - position) * 0.01 * abs(depth), 1.0);
}
