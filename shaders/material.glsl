// The material of a level's face or of a model. render_proc/gpu/materials.py sets its uniforms and defines.
// With SPECULAR, it gives the colour of its reflections, and `metal_map` has that and the glossiness.
#include "surface.glsl"

// Each map has its own mix of the two sets of coordinates. Of `rest`, xy is an offset and z a strength.
#define MAP(name, u, v, rest) uniform sampler2D name; uniform vec4 u, v; uniform vec3 rest;
#define COORDINATES(uvs, u, v, rest) (vec2(dot(u, uvs), dot(v, uvs)) + rest.xy)

uniform vec3 emissive, specular;
uniform float cutoff, metallic, roughness;
MAP(base_map, base_u, base_v, base_rest)
MAP(metal_map, metal_u, metal_v, metal_rest)
MAP(normal_map, normal_u, normal_v, normal_rest)
MAP(occlusion_map, occlusion_u, occlusion_v, occlusion_rest)
MAP(emissive_map, emissive_u, emissive_v, emissive_rest)

// Multiplies a colour by the material's picture. A MASKED material discards its holes. The FRINGE of a sprite
// discards what its masked part draws, and what is quite clear.
vec4 base(vec4 color, vec4 uvs) {
#ifdef TILED
    // `uvs` holds metres in a model. They are projected along the nearest axis, as on a level's box.
    vec3 axis = abs(cross(dFdx(uvs.xyz), dFdy(uvs.xyz)));
    uvs.xy = axis.y >= max(axis.x, axis.z) ? uvs.xz : axis.x > axis.z ? -uvs.zy : vec2(uvs.x, -uvs.y);
#endif
#ifdef BASE_MAP
    color *= texture(base_map, COORDINATES(uvs, base_u, base_v, base_rest));
#endif
#ifdef MASKED
    if (color.a < cutoff) discard;
#endif
#ifdef FRINGE
    if (color.a >= cutoff || color.a == 0.0) discard;
#endif
    return color;
}

Surface surface_at(vec3 position, vec3 normal, vec4 color, vec4 uvs) {
    color = base(color, uvs);
    Surface s = Surface(position, normal, color.rgb, vec3(0.0), vec3(0.04), 1.0, roughness, metallic, 1.0);
#ifdef BLENDED
    s.opacity = color.a;
#endif
#ifdef METAL_MAP
    vec4 factors = texture(metal_map, COORDINATES(uvs, metal_u, metal_v, metal_rest));
#else
    vec4 factors = vec4(1.0);
#endif
#ifdef SPECULAR
    s.specular = specular * factors.rgb;
    s.albedo *= 1.0 - max(s.specular.r, max(s.specular.g, s.specular.b));
    s.roughness = 1.0 - (1.0 - roughness) * factors.a;
    s.metallic = 0.0;
#else
    s.roughness *= factors.g;
    s.metallic *= factors.b;
#endif
#ifdef OCCLUSION_MAP
    float open = texture(occlusion_map, COORDINATES(uvs, occlusion_u, occlusion_v, occlusion_rest)).r;
    s.occlusion = mix(1.0, open, occlusion_rest.z);
#endif
#ifdef EMISSIVE
    s.emissive = emissive;
#endif
#ifdef EMISSIVE_MAP
    s.emissive *= texture(emissive_map, COORDINATES(uvs, emissive_u, emissive_v, emissive_rest)).rgb;
#endif
    return s;
}
