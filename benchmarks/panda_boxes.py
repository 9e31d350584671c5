"""The scene of `frame` in Panda3D. It runs our own shaders, with its own matrices and shadow map."""

from math import degrees, tan
from pathlib import Path

import numpy as np
from panda3d import core

import shaders
import tercet as tc
from benchmarks.boxes import FOV, GROUND, HOMES, PITCH, SIDE, SIZE, STATIC, SUN, movers
from benchmarks.panda import cpu_seconds, screenshot, show_base, z_up
from protocol.formats.models import Material
from protocol.values.colors import linear, srgb
from render_proc.features.models.shapes import block
from render_proc.pipeline.quality import PRESETS

GRIDS = 1, 4, 8, 16  # cells along a side; the static boxes of a cell are one node, which Panda3D can cull
MAP_SIDE = round(PRESETS["low"].tile * 3**0.5)  # as many texels as our three tiles have
EYE_MASK, SUN_MASK = core.BitMask32.bit(0), core.BitMask32.bit(1)
FORWARD = tc.Aim(0, PITCH).direction
RIGHT = tc.Vec3(-1, 0, 0)

CONSTANTS = {
    "to_sun": (*-SUN, 0),
    "sunlight": (0.82, 0.74, 0.61, 1),
    "sky_light": (0.38, 0.43, 0.55, 0),
    "ground_light": (0.28, 0.25, 0.22, 0),
    "zenith": (*srgb(tc.Sky().zenith), 0),
    "horizon": (*srgb(tc.Sky().horizon), 0),
    "nadir": (*srgb(tc.Sky().ground), 0),
    "right": (*RIGHT, tan(FOV / 2) * SIZE[0] / SIZE[1]),
    "up": (*RIGHT.cross(FORWARD), tan(FOV / 2)),
    "face_paint": (*linear("gray"), 0),
}
_UNIFORMS = """
uniform struct { sampler2DShadow shadowMap; mat4 shadowViewMatrix; } p3d_LightSource[1];
uniform vec4 eye;
#define lean_of(normal) vec3(0)
#define sunlit(at, lean) textureLod(p3d_LightSource[0].shadowMap, at, 0.0)
"""
VERTEX = """
uniform mat4 p3d_ModelViewProjectionMatrix, p3d_ModelViewMatrix, p3d_ModelMatrix;
in vec4 p3d_Vertex; in vec3 p3d_Normal;
#define position ((p3d_ModelMatrix * p3d_Vertex).xzy * vec3(1, 1, -1))
#define face_normal (p3d_Normal.xzy * vec3(1, 1, -1))
#define lifted (p3d_ModelViewMatrix * (p3d_Vertex + vec4(p3d_Normal * 0.1, 0)))
#define under_sun(place) (p3d_LightSource[0].shadowViewMatrix * lifted).xyz
#define view_projection p3d_ModelViewProjectionMatrix * p3d_Vertex; vec4 unused = mat4(1)
"""
_MODEL_VERTEX = """
out vec3 place, facing, in_sun;
out vec4 color, uvs, along;
flat out vec4 style;
void main() {
    uvs = vec4(0); style = vec4(0, 0, 0, 1);
    place = position; facing = face_normal; in_sun = under_sun(place);
    color = vec4(face_paint.rgb, 1); along = vec4(0);
    gl_Position = p3d_ModelViewProjectionMatrix * p3d_Vertex;
}
"""
MODEL_FRAGMENT = """
in vec3 in_sun;
#define under_sun(place) in_sun
#define EMISSIVE
"""
LEVEL_FRAGMENT = "#define MATT"
_SHADING = "display.glsl", "surface.glsl", "material.glsl", "shading.glsl"
MODEL_FILES = "ambient.glsl", *_SHADING, "model.frag"
LEVEL_FILES = "level_surface.glsl", *_SHADING, "level.frag"
SKY_VERTEX = """
in vec4 p3d_Vertex;
out vec3 direction;
void main() {
    vec2 at = p3d_Vertex.xz;
    direction = cross(up.xyz, right.xyz) + right.xyz * right.w * at.x + up.xyz * up.w * at.y;
    gl_Position = vec4(at, 1.0, 1.0);
}
"""
DEPTH_VERTEX = "void main() { gl_Position = p3d_ModelViewProjectionMatrix * p3d_Vertex; }"


def source(opening, *files, values=CONSTANTS):
    """Return our shader files as one source, after an opening that stands in for what they include."""
    folder = Path(shaders.__file__).parent
    lines = [line for name in files for line in (folder / name).read_text().splitlines()]
    ours = [line for line in lines if not line.startswith(("#include", "layout"))]
    constants = [f"const vec4 {name} = vec4{tuple(map(float, value))};" for name, value in values.items()]
    return "\n".join(("#version 330 core", *constants, _UNIFORMS, opening, *ours))


def shader(vertex, fragment):
    return core.Shader.make(core.Shader.SL_GLSL, vertex, fragment)


def _cube():
    mesh = block((0, 0, 0), (1, 1, 1), 0)
    vertices = core.GeomVertexData("cube", core.GeomVertexFormat.getV3n3(), core.Geom.UHStatic)
    vertices.modifyArray(0).modifyHandle().copyDataFrom(np.hstack((mesh.positions, mesh.normals)))
    triangles = core.GeomTriangles(core.Geom.UHStatic)
    for corners in mesh.indices.tolist():
        triangles.addVertices(*corners)
    geom = core.Geom(vertices)
    geom.addPrimitive(triangles)
    node = core.GeomNode("cube")
    node.addGeom(geom)
    return core.NodePath(node)


def add_sky(base, source_of=source):
    card = core.CardMaker("sky")
    card.setFrameFullscreenQuad()
    sky = base.render.attachNewNode(card.generate())
    sky.node().setBounds(core.OmniBoundingVolume())
    sky.setShader(shader(source_of(SKY_VERTEX), source_of("", "sky.frag")))
    sky.setAttrib(core.DepthTestAttrib.make(core.RenderAttrib.M_less_equal))
    sky.setBin("fixed", 1)
    sky.hide(SUN_MASK)


def add_sun(base, direction, map_side, film):
    light = core.DirectionalLight("sun")
    light.setShadowCaster(True, map_side, map_side)
    light.setCameraMask(SUN_MASK)
    light.getLens().setFilmSize(film, film)
    light.getLens().setNearFar(-100, 100)
    only_depth = shader(source(VERTEX + DEPTH_VERTEX), "#version 330\nvoid main() {}")
    light.setInitialState(core.RenderState.make(core.ShaderAttrib.make(only_depth, 1), 1))
    sun = base.render.attachNewNode(light)
    sun.lookAt(core.LPoint3(z_up(*direction)))
    base.render.setLight(sun)


class PandaBoxes:
    """The scene, with a copy of its static boxes for each of `GRIDS`, of which one is drawn at a time."""

    def __init__(self):
        self._base = base = show_base(SIZE)
        self._cube, self._picture = _cube(), None
        base.camLens.setMinFov(degrees(FOV))
        base.camLens.setNearFar(0.08, 4000)
        base.camNode.setCameraMask(EYE_MASK)
        base.disableMouse()
        base.win.setClearColorActive(False)  # the sky covers whatever nothing else does
        # As in our renderer, near things come first, then the ground, and the sky last.
        bins = core.CullBinManager.getGlobalPtr()
        bins.setBinType("opaque", core.CullBinManager.BT_front_to_back)
        self._add_static_boxes()
        self._add_moving_boxes()
        add_sky(base)
        add_sun(base, SUN, MAP_SIDE, film=150)

    def seconds(self, grid, shots):
        """Draw a frame for each tick and place of the eye, and return the processor time that it took."""
        for node in self._grids.values():
            node.stash()
        self._grids[grid].unstash()
        seconds = 0.0
        for tick, eye in shots:
            for node, place in zip(self._moving, movers(tick).tolist(), strict=True):
                node.setPos(z_up(*place))
            self._base.camera.setPos(z_up(*eye))
            self._base.camera.lookAt(core.LPoint3(z_up(*eye + FORWARD)))
            self._base.render.setShaderInput("eye", (*eye, 0.0043))
            seconds += cpu_seconds(self._base.graphicsEngine.renderFrame)
        return seconds + cpu_seconds(self._read_picture)

    def picture(self):
        return self._picture

    def _read_picture(self):
        self._picture = screenshot(self._base)

    def _merged(self, parent, boxes):
        merged = parent.attachNewNode("boxes")
        for center, size in boxes:
            node = self._cube.copyTo(merged)
            node.setPos(z_up(*center))
            node.setScale(size.x, size.z, size.y)
        merged.flattenStrong()
        return merged

    def _add_static_boxes(self):
        level = self._base.render.attachNewNode("level")
        vertex = source(VERTEX, "level_surface.glsl", "ambient.glsl", "level.vert")
        level.setShader(shader(vertex, source(LEVEL_FRAGMENT, *LEVEL_FILES)))
        level.setShaderInputs(opacity=1.0, moved=(0, 0, 0))
        self._merged(level, [GROUND]).setBin("fixed", 0)
        self._merged(level, STATIC).hide(EYE_MASK)  # the sun sees them all, so one node suits it best
        self._grids = {}
        for grid in GRIDS:
            cells = {}
            for center, size in STATIC:
                cell = (center.x / SIDE + 0.5) * grid // 1, (center.z / SIDE + 0.5) * grid // 1
                cells.setdefault(cell, []).append((center, size))
            self._grids[grid] = level.attachNewNode("grid")
            self._grids[grid].hide(SUN_MASK)
            for boxes in cells.values():
                self._merged(self._grids[grid], boxes)

    def _add_moving_boxes(self):
        models = self._base.render.attachNewNode("models")
        fragment = source(MODEL_FRAGMENT, *MODEL_FILES)
        models.setShader(shader(source(VERTEX + _MODEL_VERTEX), fragment))
        models.setShaderInputs(emissive=(0, 0, 0), metallic=0.0, roughness=Material().roughness)
        self._moving = [self._cube.copyTo(models) for _ in HOMES]
