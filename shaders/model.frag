// Shades a point of one instance of a model.
#include "ambient.glsl"
#include "display.glsl"
#include "material.glsl"
#include "shading.glsl"

in vec3 place, facing;
in vec4 color, uvs, along;
flat in vec4 style;  // the instance's glow in the screen's colours, and its opacity
#ifdef FACING
in vec3 shadow_place;
#else
#define shadow_place place
#endif
out vec4 pixel;

vec3 bumped(vec3 normal, float side) {
    vec2 at = COORDINATES(uvs, normal_u, normal_v, normal_rest);
    vec3 bump = (texture(normal_map, at).xyz * 2.0 - 1.0) * vec3(normal_rest.zz, 1.0);
    // With no tangents, the frame comes from how the coordinates change over the screen.
    vec3 a = cross(dFdy(place), normal), b = cross(normal, dFdx(place));
    float turn = sign(dot(a, dFdx(place)));
    vec3 u = (a * dFdx(at.x) + b * dFdy(at.x)) * turn, v = -(a * dFdx(at.y) + b * dFdy(at.y)) * turn;
    if (along.w != 0.0) {
        u = along.xyz - normal * dot(normal, along.xyz);
        v = cross(normal * side, u) * along.w;
    }
    vec2 scales = inversesqrt(vec2(dot(u, u), dot(v, v)) + 1e-30) * side;
    return normalize(u * (bump.x * scales.x) + v * (bump.y * scales.y) + normal * bump.z);
}

// A dim glow only brightens what is shown. A bright one takes its place, so that a flash shows in any light.
vec3 glowing(vec3 shown, vec3 glow) {
    float cover = smoothstep(0.6, 1.0, max(glow.r, max(glow.g, glow.b)));
    return glow + shown * (1.0 - max(glow, cover));
}

void main() {
    float depth = 1.0 / gl_FragCoord.w, side = gl_FrontFacing ? 1.0 : -1.0;
#if defined(FACING)
    vec3 outward = facing, normal = vec3(0.0, 1.0, 0.0);  // the sky lights it as it does the ground
#elif defined(FLAT)
    vec3 outward = normalize(cross(dFdx(place), dFdy(place))), normal = outward;
#else
    vec3 outward = normalize(facing) * side, normal = outward;
#endif
#ifdef NORMAL_MAP
    normal = bumped(outward, side);
#endif
    Surface s = surface_at(place, normal, color, uvs);
#ifdef UNLIT
    vec3 shown = s.albedo;
#else
    Daylight day = Daylight(ambient(s.normal), slant(s.normal, to_sun.xyz), under_sun(shadow_place), lean_of(outward));
    vec3 light, shown = tone_mapped(shaded(s, day, depth, light));
#endif
    pixel = vec4(mix(horizon.rgb, glowing(encoded(shown), style.rgb), clearness(depth)), s.opacity * style.a);
}
