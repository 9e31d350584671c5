// The colour is multiplied by its opacity here, so that adding and blending share one draw.
uniform sampler2DArray sheets;

in vec2 corner;
flat in vec4 color, sprite;
flat in vec2 manner;
out vec4 pixel;

void main() {
    float soft = 1.0 - smoothstep(0.35 * manner.y, 1.0, length(corner));
    vec4 shape = vec4(soft);
#ifdef SHEETS
    vec4 drawn = texture(sheets, vec3(sprite.xy + sprite.zw * (0.5 + vec2(0.49, -0.49) * corner), manner.x));
    shape = manner.x < 0.0 ? shape : drawn;
#endif
    pixel = vec4(color.rgb, manner.y) * shape * color.a;
}
