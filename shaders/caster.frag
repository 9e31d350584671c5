#ifdef MASKED
#include "maps.glsl"
in vec4 color;
#endif

void main() {
#ifdef MASKED
    base(color);
#endif
}
