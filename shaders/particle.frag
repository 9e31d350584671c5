in vec2 corner;
flat in vec4 color;
out vec4 pixel;

void main() {
    float reach = length(corner);
    vec3 hot_middle = mix(color.rgb, vec3(1.0), 0.5 * (1.0 - smoothstep(0.0, 0.6, reach)));
    pixel = vec4(hot_middle, color.a * (1.0 - smoothstep(0.6, 1.0, reach)));
}
