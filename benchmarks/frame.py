"""2,000 static and 100 moving boxes under a shadowing sun, with a camera that walks."""

import os
from contextlib import closing
from itertools import count
from math import degrees, sin
from pathlib import Path

import msgspec
import numpy as np

import shaders
import tercet as tc
from benchmarks.measuring import Measure, race
from benchmarks.panda import cpu_timed, elsewhere, show_base
from protocol.colors import linear
from protocol.messages import Camera, Frame, LookOrder
from render_proc.context import open_window
from render_proc.quality import PRESETS
from tercet import Vec3
from tests.protocol.snapshots import batch, frame, stamp
from tests.render_proc.studio import Studio

SIZE, FRAMES, FOV, DISTANCE, PITCH = (640, 360), 30, 0.95, 14.0, -0.45
SUN, GROUND = Vec3(0.6, -1, 0.4).normalized(), (Vec3(0, -0.5, 0), Vec3(110, 1, 110))
_dice = np.random.default_rng(1)
STATIC = [
    (Vec3(x * 2.0 - 49, height / 2, z * 2.4 - 47), Vec3(0.8, height, 0.8))
    for (x, z), height in zip(np.ndindex(50, 40), _dice.uniform(0.5, 2.5, 2000), strict=True)
]
HOMES = _dice.uniform((-20, 3.5, -10), (20, 5, 30), (100, 3))
MAP_SIDE = round(PRESETS["low"].tile * 3**0.5)  # as many texels as our three tiles have
PICTURES = os.environ.get("TERCET_BENCH_PICTURES")  # a folder, to look at what each side drew


def movers(number):
    return HOMES + np.sin(number / 30 + np.arange(100)[:, None] * (1, 2, 3))


def pivot(number):
    return Vec3(12 * sin(number / 120), 1.5, 0)  # up to 6 m/s


# The peer runs our own level shaders. Only the matrices, and where the shadow comes from, differ.
_PEER_LIGHT = "uniform struct { sampler2DShadow shadowMap; mat4 shadowViewMatrix; } p3d_LightSource[1];"
_PEER_VERTEX = """
uniform mat4 p3d_ModelViewProjectionMatrix, p3d_ModelViewMatrix, p3d_ModelMatrix;
uniform vec4 face_paint;
in vec4 p3d_Vertex; in vec3 p3d_Normal;
#define position ((p3d_ModelMatrix * p3d_Vertex).xzy * vec3(1, 1, -1))
#define face_normal (p3d_Normal.xzy * vec3(1, 1, -1))
#define lifted (p3d_ModelViewMatrix * (p3d_Vertex + vec4(p3d_Normal * 0.2, 0)))
#define under_sun(place) (p3d_LightSource[0].shadowViewMatrix * lifted).xyz
#define lean_of(normal) vec3(0)
#define view_projection p3d_ModelViewProjectionMatrix * p3d_Vertex; vec4 unused = mat4(1)
"""
_PEER_FRAGMENT = "#define sunlit(at, lean) textureLod(p3d_LightSource[0].shadowMap, at, 0.0)"
_PEER_CONSTANTS = {
    "eye": (0, 0, 0, 0.0043),
    "to_sun": (*-SUN, 0),
    "sunlight": (0.82, 0.74, 0.61, 1),
    "sky_light": (0.38, 0.43, 0.55, 0),
    "ground_light": (0.28, 0.25, 0.22, 0),
    "horizon": (0.78, 0.86, 0.93, 0),
}


def _peer_shader(opening, *files):
    lines = [
        line for name in files for line in (Path(shaders.__file__).parent / name).read_text().splitlines()
    ]
    constants = [f"const vec4 {name} = vec4{value};" for name, value in _PEER_CONSTANTS.items()]
    ours = [line for line in lines if not line.startswith(("#include", "layout"))]
    return "\n".join(("#version 330 core", *constants, _PEER_LIGHT, opening, *ours))


def panda():
    base = show_base(SIZE)
    from panda3d import core

    def z_up(x, y, z):
        return core.LPoint3(x, -z, y)

    def box(parent, center, size):
        node = cube.copyTo(parent)
        node.setPos(z_up(*center)), node.setScale(size[0], size[2], size[1])
        return node

    from render_proc.models.shapes import block

    mesh = block((0, 0, 0), (1, 1, 1), 0)
    vertices = core.GeomVertexData("cube", core.GeomVertexFormat.getV3n3(), core.Geom.UHStatic)
    vertices.modifyArray(0).modifyHandle().copyDataFrom(np.hstack((mesh.positions, mesh.normals)))
    triangles = core.GeomTriangles(core.Geom.UHStatic)
    for corners in mesh.indices.tolist():
        triangles.addVertices(*corners)
    (geom := core.Geom(vertices)).addPrimitive(triangles)
    (cube := core.NodePath(core.GeomNode("cube"))).node().addGeom(geom)

    fixed = base.render.attachNewNode("static")
    for center, size in (*STATIC, GROUND):
        box(fixed, center, size)
    fixed.flattenStrong()
    moving = [box(base.render, home, (1, 1, 1)) for home in HOMES]

    light = core.DirectionalLight("sun")
    light.setShadowCaster(True, MAP_SIDE, MAP_SIDE)
    light.getLens().setFilmSize(150, 150), light.getLens().setNearFar(-100, 100)
    (sun := base.render.attachNewNode(light)).lookAt(z_up(*SUN))
    only_depth = core.Shader.make(
        core.Shader.SL_GLSL,
        "#version 330\nuniform mat4 p3d_ModelViewProjectionMatrix; in vec4 p3d_Vertex;"
        "void main() { gl_Position = p3d_ModelViewProjectionMatrix * p3d_Vertex; }",
        "#version 330\nvoid main() {}",
    )
    light.setInitialState(core.RenderState.make(core.ShaderAttrib.make(only_depth, 1), 1))
    base.render.setLight(sun)
    vertex = _peer_shader(_PEER_VERTEX, "level_surface.glsl", "ambient.glsl", "level.vert")
    fragment = _peer_shader(_PEER_FRAGMENT, "level_surface.glsl", "display.glsl", "level.frag")
    base.render.setShader(core.Shader.make(core.Shader.SL_GLSL, vertex, fragment))
    base.render.setShaderInputs(face_paint=(*linear("gray"), 0), opacity=1.0, moved=(0, 0, 0))
    base.camLens.setMinFov(degrees(FOV)), base.camLens.setNearFar(0.08, 4000)
    base.disableMouse(), base.setBackgroundColor(0.6, 0.75, 0.9)
    numbers = count()

    def work():
        for number in (next(numbers) for _ in range(FRAMES)):
            for node, place in zip(moving, movers(number).tolist(), strict=True):
                node.setPos(z_up(*place))
            base.camera.setPos(z_up(*pivot(number) - tc.Aim(0, PITCH).direction * DISTANCE))
            base.camera.lookAt(z_up(*pivot(number)))
            base.graphicsEngine.renderFrame()
        picture = base.win.getScreenshot()  # which waits for the rasteriser
        assert len(np.unique(np.frombuffer(picture.getRamImage(), np.uint8))) > 50, (
            "its shader did not compile"
        )
        if PICTURES:
            picture.write(f"{PICTURES}/peer.png")

    return work


def run():
    with closing(open_window(SIZE, headless=True)):
        yield from _measures()


def _measures():
    from pyglet import gl

    studio = Studio(SIZE).build(tc.Sun(SUN), *(tc.Box(center, size) for center, size in (*STATIC, GROUND)))
    numbers, gray = count(), tc.Look("builtin:cube", color="gray")
    decode = msgspec.msgpack.Decoder(Frame).decode

    def message(number):
        view = Camera(pivot(number), DISTANCE, 0.0, PITCH, 0.0, FOV, 0, LookOrder(1, 0.0, PITCH))
        return msgspec.msgpack.encode(frame(stamp(number), batch(movers(number), look=gray), view=view))

    def work():
        for number in (next(numbers) for _ in range(FRAMES)):
            studio.draw(decode(message(number)), dt=1 / 60)
            gl.glFlush()
        picture = studio.picture()
        if PICTURES:
            from PIL import Image

            Image.fromarray(picture.astype(np.uint8)).save(f"{PICTURES}/ours.png")

    with elsewhere(panda) as peer:
        ours, theirs = (seconds / FRAMES * 1e3 for seconds in race(cpu_timed(work), peer, rounds=7))
    note = "Processor time, the rasteriser's included. Both have 3.1 million shadow texels."
    yield Measure("frame", "ms", ours, theirs, "Panda3D", 1.3, note)
