// A level's faces are flat, so they are lit here, once for each corner.
#include "light.glsl"

layout(location = 0) in vec3 position;
layout(location = 1) in vec3 normal;
layout(location = 2) in vec4 paint;  // w: 1 if it glows

flat out vec3 color;
out vec3 tile;  // xy: metres across the face; z: haze

void main() {
    color = encoded(paint.rgb * mix(light_on(normal), vec3(1.0), paint.w));
    gl_Position = view_projection * vec4(position, 1.0);
    vec3 facing = abs(normal);
    vec2 across = facing.y >= max(facing.x, facing.z) - 0.01 ? position.xz
                : facing.x > facing.z + 0.01 ? position.zy : position.xy;
    tile = vec3(across, haze(gl_Position.w));
}
