// Sun, sky and haze. Light adds up in linear colour; `encoded` makes it sRGB for the screen.
#include "frame.glsl"

const vec3 SKY_LIGHT = vec3(0.50, 0.55, 0.66);
const vec3 GROUND_LIGHT = vec3(0.36, 0.33, 0.30);
const vec3 ZENITH = vec3(0.25, 0.50, 0.86);   // these three are sRGB
const vec3 HORIZON = vec3(0.78, 0.86, 0.93);
const vec3 NADIR = vec3(0.46, 0.56, 0.68);

vec3 encoded(vec3 linear) {
    return pow(max(linear, 0.0), vec3(1.0 / 2.2));
}

vec3 light_on(vec3 normal) {
    // The sky is a little brighter to one side, so that walls out of the sun still differ.
    vec3 ambient = mix(GROUND_LIGHT, SKY_LIGHT, 0.5 + 0.5 * normal.y) * (1.0 + 0.16 * normal.x);
    return ambient + sunlight.rgb * 0.64 * max(dot(normal, to_sun.xyz), 0.0);
}

// How much of a surface the haze hides, from its depth in view.
float haze(float depth) {
    return depth / eye.w;
}

vec3 sky(vec3 direction) {
    float rise = 1.0 - abs(direction.y);
    vec3 color = mix(direction.y > 0.0 ? ZENITH : NADIR, HORIZON, rise * rise * rise);
    float toward = max(dot(direction, to_sun.xyz), 0.0);
    float glow = toward * toward * toward * toward;
    return color + sunlight.rgb * (0.16 * glow * glow + smoothstep(0.9988, 0.9995, toward));
}
