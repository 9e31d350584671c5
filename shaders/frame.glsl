// What is the same for a whole frame. render_proc/gl.py fills it in this order.
layout(std140) uniform Frame {
    mat4 view_projection;
    vec4 eye;        // w: how far one sees before the haze is complete
    vec4 right;      // w: tangent of half the field of view, across
    vec4 up;         // w: the same, upward
    vec4 to_sun;
    vec4 sunlight;
};
