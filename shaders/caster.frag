// Writes a shadow caster's depth. A MASKED material discards its holes.
#ifdef MASKED
#include "material.glsl"
in vec4 color, uvs;
#endif

void main() {
#ifdef MASKED
    base(color, uvs);
#endif
}
