// Lights a surface, of the level or of a model, with the sky, the sun and the clustered lights.
// It is glTF's metallic-roughness model: Lambert, and GGX with Smith's and Schlick's terms. The reflections of
// what is not metal fade out as its roughness nears 1. So MATT, which leaves them out, only saves time.
// Lights are given times pi, so that white under a light of 1 is white.
#include "lights.glsl"
#include "sunlit.glsl"
#include "surface.glsl"

// The terms of the sky and the sun that a flat face can work out once.
struct Daylight {
    vec3 ambient;
    float sunward;     // see `slant`
    vec3 in_sun, lean; // see shadow.glsl
};

// The share of a light from this way that falls on a surface. A sprite that is FACING the camera takes the same
// from every way, so that it does not grow darker as the camera turns.
float slant(vec3 normal, vec3 way) {
#ifdef FACING
    return 0.75;
#else
    return max(dot(normal, way), 0.0);
#endif
}

#ifndef MATT
struct Reflector {
    vec3 normal, to_eye, diffuse, mirror;
    float rough;
    float sheen;  // the strength of all its reflections
};

Reflector reflector_of(Surface s) {
#ifdef SPECULAR
    float sheen = 1.0;
#else
    float squared = s.roughness * s.roughness, fourth = squared * squared;
    float sheen = 1.0 - fourth * fourth * (1.0 - s.metallic);
#endif
    vec3 diffuse = s.albedo * (1.0 - s.metallic), mirror = mix(s.specular, s.albedo, s.metallic);
    return Reflector(s.normal, normalize(eye.xyz - s.position), diffuse, mirror, max(s.roughness, 0.08), sheen);
}

// The share of the light that falls on it from this way, which goes on to the eye.
vec3 reflected(Reflector r, vec3 way) {
    vec3 middle = normalize(way + r.to_eye);
    float lit = max(dot(r.normal, way), 0.0), seen = abs(dot(r.normal, r.to_eye)) + 1e-4;
    float alpha = r.rough * r.rough, aligned = dot(r.normal, middle);
    float spread = aligned * aligned * (alpha * alpha - 1.0) + 1.0;
    float highlight = alpha * alpha * 0.5 / (spread * spread * mix(2.0 * lit * seen, lit + seen, alpha));
    float glancing = 1.0 - dot(way, middle), squared = glancing * glancing;
    vec3 fresnel = mix(r.mirror, vec3(1.0), squared * squared * glancing) * r.sheen;
    return r.diffuse * (1.0 - fresnel) + fresnel * highlight;
}

// A rough surface mirrors the sky as a blur, and a smooth one with its horizon.
vec3 mirrored_sky(Reflector r) {
    float rise = reflect(-r.to_eye, r.normal).y;
    float height = clamp(0.5 + rise / (0.1 + 2.0 * r.rough), 0.0, 1.0);
    float glancing = 1.0 - abs(dot(r.normal, r.to_eye)), squared = glancing * glancing;
    vec3 fresnel = mix(r.mirror, max(r.mirror, 1.0 - r.rough), squared * squared * glancing);
    return fresnel * r.sheen * mix(ground_light.rgb, 1.7 * sky_light.rgb, height);
}
#endif

// Returns the light that goes from a surface to the eye, in linear colour. `light` is all that falls on it.
vec3 shaded(Surface s, Daylight day, float depth, out vec3 light) {
    light = day.ambient * s.occlusion;
#ifndef MATT
    Reflector r = reflector_of(s);
    vec3 shown = r.diffuse * light + mirrored_sky(r) * s.occlusion + s.emissive;
#endif
    if (day.sunward > 0.0) {
        vec3 arriving = sunlight.rgb * (day.sunward * sunlit(day.in_sun, day.lean));
        light += arriving;
#ifndef MATT
        shown += arriving * reflected(r, to_sun.xyz);
#endif
    }
#ifdef LIGHTS
    for (uvec4 lights = lights_here(depth); lights != uvec4(0u);) {
        vec3 way, arriving = light_from(next_light(lights), s.position, way);
        arriving *= slant(s.normal, way);
        light += arriving;
#ifndef MATT
        shown += arriving * reflected(r, way);
#endif
    }
#endif
#ifdef MATT
    return s.albedo * light + s.emissive;
#else
    // Some of the grey that every surface mirrors is taken off again, so that colours stay as they were painted.
    return shown - r.sheen * min(0.8 * min(shown.r, min(shown.g, shown.b)), 0.025);
#endif
}
