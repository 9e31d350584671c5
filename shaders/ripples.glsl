// For level.frag: a smooth liquid ripples and mirrors the sky, and streams down its upright faces.
uniform float ripple;  // seconds; every pace here is a whole number of hundredths, so that they can wrap

// Takes what a still surface would show, and returns the colour of the screen and an opacity.
vec4 rippled(vec3 still, vec3 light, float depth) {
    float near = 1.0 / (1.0 + 0.0004 * depth * depth), froth;  // far off, waves are finer than pixels
    vec3 facing = normal;
    if (abs(normal.y) > 0.5) {
        vec2 at = place.xz + 0.6 * sin(place.zx * vec2(0.71, 0.93) + ripple * vec2(0.9, -0.7));
        vec3 waves = sin(at * mat3x2(1.3, 2.1, -2.3, 1.2, 0.7, 3.9) + ripple * vec3(2.1, 1.7, 3.3));
        facing.xz += mat3x2(0.4, 0.7, -0.8, 0.4, 0.1, 0.6) * waves * (0.07 * near);
        froth = 0.22 * near * smoothstep(1.75, 2.0, waves.x + waves.y + waves.z);
    } else {
        float aside = place.x + place.z, lane = sin(aside * 5.3) + sin(aside * 12.7);
        float falling = sin(place.y * 0.9 + lane * 2.2 + ripple * 8.0) + sin(place.y * 2.3 - lane * 4.0 + ripple * 15.0);
        froth = 0.7 * smoothstep(-0.6, 1.6, falling);
    }
    vec3 mirrored = reflect(normalize(place - eye.xyz), normalize(facing));
    float glancing = 1.0 - abs(dot(mirrored, normal)), squared = glancing * glancing;
    float mirror = (1.0 - roughness) * (0.04 + 0.55 * squared * squared);
    // What the light has beyond the shade's is the sun's, so there is no glint in a shadow.
    vec3 glint = (light - shade) * smoothstep(0.992, 0.997, dot(mirrored, to_sun.xyz));
    vec3 sky = mix(zenith.rgb, horizon.rgb, squared) * min(2.5 * light.g, 1.0);
    vec3 shown = encoded(tone_mapped(mix(still, light, froth) + glint));
    return vec4(mix(shown, sky, mirror), mix(opacity, 1.0, max(max(froth, squared * glancing), 1.0 - near)));
}
