// Places a quad in the window. It needs no vertex data.
uniform vec4 rectangle;  // left, top, width and height, as shares of the window
uniform vec4 turn;       // a clockwise angle, the point that it is about, and the window's aspect

out vec2 texel;

void main() {
    texel = vec2(gl_VertexID & 1, gl_VertexID >> 1);
    vec2 at = rectangle.xy + texel * rectangle.zw;
    if (turn.x != 0.0) {
        vec2 aspect = vec2(turn.w, 1.0);
        at = turn.yz + mat2(cos(turn.x), sin(turn.x), -sin(turn.x), cos(turn.x)) * ((at - turn.yz) * aspect) / aspect;
    }
    gl_Position = vec4(2.0 * at.x - 1.0, 1.0 - 2.0 * at.y, 0.0, 1.0);
}
