#include "light.glsl"

in vec3 direction;
out vec4 pixel;

void main() {
    pixel = vec4(sky(normalize(direction)), 1.0);
}
