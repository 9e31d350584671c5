// Stretches a quad over one segment of a line, as wide in pixels at any depth. It needs no vertex data.
#include "frame.glsl"

layout(location = 0) in vec3 start;  // all of these for each instance
layout(location = 1) in vec3 end;
layout(location = 2) in vec4 segment_color;
layout(location = 3) in vec2 style;  // its thickness, and 1 if nothing hides it

uniform vec3 view_size;  // the width and the height in pixels, and the pixels in a unit of thickness

flat out vec4 color;
flat out vec2 extent;  // its length and its radius, in pixels
noperspective out vec2 spot;  // in pixels from the start, along the segment and across

// A little nearer, so that it wins over the face that it lies on.
vec4 projected(vec3 place) {
    float depth = (view_projection * vec4(place, 1.0)).w;
    return view_projection * vec4(place + normalize(eye.xyz - place) * 0.02 * abs(depth), 1.0);
}

void main() {
    vec4 a = projected(start), b = projected(end);
    float a_ahead = a.z + a.w, b_ahead = b.z + b.w;  // of the near plane
    if (a_ahead < 0.0 && b_ahead < 0.0) {
        gl_Position = vec4(0.0, 0.0, -2.0, 1.0);
        return;
    }
    if (a_ahead < 0.0)
        a = mix(a, b, a_ahead / (a_ahead - b_ahead));
    else if (b_ahead < 0.0)
        b = mix(b, a, b_ahead / (b_ahead - a_ahead));
    vec2 way = (b.xy / b.w - a.xy / a.w) * 0.5 * view_size.xy;
    extent = vec2(length(way), 0.5 * style.x * view_size.z);
    way = extent.x > 1e-4 ? way / extent.x : vec2(1.0, 0.0);
    vec2 corner = vec2(gl_VertexID & 1, gl_VertexID >> 1);
    vec2 outward = (2.0 * corner - 1.0) * (extent.y + 1.0);
    spot = vec2(corner.x * extent.x, 0.0) + outward;
    vec4 at = corner.x > 0.0 ? b : a;
    vec2 shift = (way * outward.x + vec2(-way.y, way.x) * outward.y) * 2.0 / view_size.xy;
    gl_Position = vec4(at.xy / at.w + shift, style.y > 0.0 ? -1.0 : clamp(at.z / at.w, -1.0, 1.0), 1.0);
    color = segment_color;
}
