// The sun's frame and its cascades. render_proc/shadows/drawing.py fills it in this order.
layout(std140) uniform Sun {
    mat4 sun_frame;   // from the world to metres across the light, and along it
    vec4 tiles[3];    // xy: its middle; z: 1 / its width; w: a texel's width
    vec4 focus;       // xy: what the near two follow; zw: how far each serves, squared
    vec4 depths;      // x, y: scale and offset from metres along the light to depth; z: texels in a tile
};
