// Colours a segment of a line, with round ends and soft edges.
flat in vec4 color;
flat in vec2 extent;
noperspective in vec2 spot;
out vec4 pixel;

void main() {
    float away = length(spot - vec2(clamp(spot.x, 0.0, extent.x), 0.0));
    pixel = vec4(color.rgb, color.a * clamp(extent.y + 0.5 - away, 0.0, min(2.0 * extent.y, 1.0)));
}
