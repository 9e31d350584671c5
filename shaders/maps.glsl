// A material's textures. Each has its own mix of the two sets of coordinates, and its own transform.
in vec4 uvs;

// Of `rest`, xy is an offset and z a strength.
#define MAP(name, u, v, rest) uniform sampler2D name; uniform vec4 u, v; uniform vec3 rest;
#define COORDINATES(u, v, rest) (vec2(dot(u, uvs), dot(v, uvs)) + rest.xy)

uniform vec4 base_color;
uniform float cutoff;
MAP(base_map, base_u, base_v, base_rest)

vec4 base(vec4 tint) {
    vec4 color = base_color * tint;
#ifdef BASE_MAP
    color *= texture(base_map, COORDINATES(base_u, base_v, base_rest));
#endif
#ifdef MASKED
    if (color.a < cutoff) discard;
#endif
    return color;
}
