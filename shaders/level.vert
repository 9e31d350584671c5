// A level's faces are flat, so all that can be is worked out here, once for each.
#include "ambient.glsl"
#include "shadow.glsl"

layout(location = 0) in vec3 position;
layout(location = 1) in vec3 face_normal;
layout(location = 2) in vec4 face_paint;  // w: 1 if it glows

out vec3 place, in_sun;
out vec2 across;  // metres over the face
flat out vec3 normal, paint, shade, lean;
flat out float sunward;

void main() {
    vec3 facing = abs(face_normal);
    across = facing.y >= max(facing.x, facing.z) - 0.01 ? position.xz
           : facing.x > facing.z + 0.01 ? position.zy : position.xy;
    place = position;
    normal = face_normal;
    paint = face_paint.rgb;
    shade = mix(ambient(normal), vec3(1.2), face_paint.w);
    sunward = dot(normal, to_sun.xyz) * (1.0 - face_paint.w);
    in_sun = under_sun(position);
    lean = lean_of(normal);
    gl_Position = view_projection * vec4(position, 1.0);
}
