// The inputs of a model's vertex, and the steps that put it into the world.
// The first four are for each instance, as render_proc/features/models/instances.py lays them out.
layout(location = 0) in vec4 placement;  // w: opacity
layout(location = 1) in vec4 scale;      // w: the first texel of its pose
layout(location = 2) in vec4 rotation;   // a quaternion
layout(location = 3) in vec4 tint;       // w: its glow, as the number 0xRRGGBB
layout(location = 4) in vec3 position;
layout(location = 5) in vec3 vertex_normal;
layout(location = 6) in vec4 vertex_color;
layout(location = 7) in vec4 vertex_uvs;
layout(location = 8) in vec4 vertex_tangent;

uniform vec4 base_color;
uniform vec3 low_corner;  // of the model, where a TILED picture begins

#ifdef RIGGED
layout(location = 9) in vec4 joints;     // texels from the pose's first; each joint has three
layout(location = 10) in vec4 weights;
layout(location = 11) in vec3 morph;     // its first texel in `morphs`, its targets, and their first weight's texel

uniform sampler2D poses, morphs;

vec4 cell(sampler2D table, int at) {
    return texelFetch(table, ivec2(at & 2047, at >> 11), 0);
}

mat3x4 joint(float offset) {
    int at = int(scale.w) + int(offset);
    return mat3x4(cell(poses, at), cell(poses, at + 1), cell(poses, at + 2));
}
#endif

// The vertex along the instance's own axes: morphed and skinned if it is RIGGED, and then scaled.
void pose(out vec3 place, out vec3 normal, out vec4 tangent) {
    place = position;
    normal = vertex_normal;
    tangent = vertex_tangent;
#ifdef RIGGED
    for (int target = 0; target < int(morph.y); target++) {
        float weight = cell(poses, int(scale.w) + int(morph.z) + target).x;
        place += weight * cell(morphs, int(morph.x) + 2 * target).xyz;
        normal += weight * cell(morphs, int(morph.x) + 2 * target + 1).xyz;
    }
    mat3x4 skin = joint(joints.x) * weights.x;
    if (weights.y > 0.0)
        skin += joint(joints.y) * weights.y + joint(joints.z) * weights.z + joint(joints.w) * weights.w;
    mat3 cofactors = mat3(cross(skin[1].xyz, skin[2].xyz), cross(skin[2].xyz, skin[0].xyz), cross(skin[0].xyz, skin[1].xyz));
    float handedness = sign(dot(skin[0].xyz, cofactors[0]));
    place = vec4(place, 1.0) * skin;
    normal = normal * cofactors * handedness;
    tangent = vec4(vec4(tangent.xyz, 0.0) * skin, tangent.w * handedness);
#endif
    place *= scale.xyz;
    normal *= scale.yzx * scale.zxy;
    normal *= inversesqrt(max(dot(normal, normal), 1e-36));
    tangent.xyz *= scale.xyz;
}

mat3 rotation_matrix() {
    vec3 q = rotation.xyz, twice = q + q, squares = q * twice, pairs = q * twice.yzx, turns = rotation.w * twice;
    return mat3(
        1.0 - squares.y - squares.z, pairs.x + turns.z, pairs.z - turns.y,
        pairs.x - turns.z, 1.0 - squares.x - squares.z, pairs.y + turns.x,
        pairs.z + turns.y, pairs.y - turns.x, 1.0 - squares.x - squares.y
    );
}

vec4 coordinates() {
#ifdef TILED
    return vec4((position - low_corner) * scale.xyz, 0.0);
#else
    return vertex_uvs;
#endif
}
