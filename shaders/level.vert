#include "frame.glsl"

layout(location = 0) in vec3 position;
layout(location = 1) in vec3 face_normal;
layout(location = 2) in vec4 face_paint;  // w: 1 if it glows

out vec3 place;
flat out vec3 normal;
flat out vec4 paint;

void main() {
    place = position;
    normal = face_normal;
    paint = face_paint;
    gl_Position = view_projection * vec4(position, 1.0);
}
