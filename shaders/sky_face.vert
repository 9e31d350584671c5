// A face of the level through which the sky shows.
#include "frame.glsl"

layout(location = 0) in vec3 position;
out vec3 direction;

void main() {
    direction = position - eye.xyz;
    gl_Position = view_projection * vec4(position, 1.0);
}
