// One point of a surface, as the light finds it. material.glsl fills it in, and shading.glsl lights it.
struct Surface {
    vec3 position, normal;  // in the world; the normal has length 1
    vec3 albedo, emissive;  // linear
    vec3 specular;          // the share that it mirrors straight back, where it is not metal
    float opacity, roughness, metallic;
    float occlusion;        // the share of the sky's light that reaches it
};
