// Places a vertex of the level, and works out the lighting terms that do not change over a face.
#include "level_surface.glsl"
#include "ambient.glsl"
#include "shadow.glsl"

layout(location = 0) in vec3 position;
layout(location = 1) in vec3 face_normal;
layout(location = 2) in vec4 face_paint;  // w: 1 if it glows
layout(location = 3) in vec2 texel;

uniform vec3 moved;

out vec3 place, in_sun;
out vec2 across;  // metres over the face, or texels
flat out vec3 paint;
FACED out vec3 normal, shade, lean;
FACED out float sunward;

void main() {
#ifdef BASE_MAP
    across = texel;
#else
    vec3 facing = abs(face_normal);
    across = facing.y >= max(facing.x, facing.z) - 0.01 ? position.xz
           : facing.x > facing.z + 0.01 ? position.zy : position.xy;
#endif
    place = position + moved;
    normal = face_normal;
    paint = face_paint.rgb;
    shade = mix(ambient(normal), vec3(1.2), face_paint.w);
    sunward = dot(normal, to_sun.xyz) * (1.0 - face_paint.w);
    in_sun = under_sun(place);
    lean = lean_of(normal);
    gl_Position = view_projection * vec4(place, 1.0);
}
