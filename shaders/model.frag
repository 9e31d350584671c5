#include "light.glsl"

uniform sampler2D base_map;
uniform vec4 base_color;
uniform vec3 emissive;
uniform float cutoff;
uniform float unlit;

in vec3 facing;
in vec3 to_eye;
in vec2 texel;
in vec4 color;
out vec4 pixel;

void main() {
    vec4 base = base_color * color * texture(base_map, texel);
    if (base.a < cutoff) discard;
    vec3 normal = normalize(gl_FrontFacing ? facing : -facing);
    float sheen = pow(max(dot(normal, normalize(normalize(to_eye) + to_sun.xyz)), 0.0), 40.0);
    vec3 lit = mix(base.rgb * light_on(normal) + sunlight.rgb * 0.1 * sheen, base.rgb, unlit) + emissive;
    pixel = vec4(mix(encoded(lit), HORIZON, min(haze(1.0 / gl_FragCoord.w), 0.85)), base.a);
}
