"""The scene of `pixels` in Panda3D: the yard's own triangles under our shaders, with Panda3D's shadow map."""

import time
from functools import cache
from math import cos, degrees, sin, tan
from pathlib import Path

import numpy as np
from panda3d import core

import tercet as tc
from benchmarks import panda_boxes
from benchmarks.panda import show_base, z_up
from benchmarks.panda_boxes import EYE_MASK, RIGHT, SUN_MASK, shader
from benchmarks.pixels import SIZE
from protocol.ipc.columns import unpacked
from protocol.values.colors import linear
from render_proc.features.models import builtin
from render_proc.features.models.animator import Animator
from render_proc.features.models.clip_table import ClipTable
from render_proc.features.models.simplifying import BLURRED, cell_for, simplified
from render_proc.features.models.skeleton import Skeleton
from render_proc.features.models.vertices import VertexPacker
from render_proc.features.shadows.cascades import NEAR_WIDTHS, SERVED
from render_proc.pipeline.quality import PRESETS, fitted_to
from render_proc.pipeline.view_camera import ViewCamera
from sim_proc.presenting.stills import Stills
from tercet.examples import yard

TILE = fitted_to(PRESETS["low"], SIZE).tile
MAP_SIDE = round(TILE * 2**0.5)  # as many texels as the two tiles that we use have
MAP_WIDTH = 45  # metres, as our wider tile has
CAMERA = tc.Follow(tc.Vec3())  # the yard's has the default pitch and field of view
FORWARD = tc.Aim(0, CAMERA.pitch).direction
SUN = tc.Vec3(1, -2, 1).normalized()
TO_Z_UP = np.array([(1, 0, 0, 0), (0, 0, -1, 0), (0, 1, 0, 0), (0, 0, 0, 1)])
CONSTANTS = {name: value for name, value in panda_boxes.CONSTANTS.items() if name != "face_paint"} | {
    "to_sun": (*-SUN, 0),
    "right": (*RIGHT, tan(CAMERA.fov / 2)),
    "up": (*RIGHT.cross(FORWARD), tan(CAMERA.fov / 2)),
}
VERTEX = panda_boxes.VERTEX + "in vec4 p3d_Color;\n#define face_paint vec4(p3d_Color.rgb, 0)\n"
MODEL_VERTEX = """
out vec3 place, facing, in_sun;
out vec4 color, uvs, along;
flat out vec4 style;
void main() {
    uvs = vec4(0); style = vec4(0, 0, 0, 1);
    place = position; facing = (mat3(p3d_ModelMatrix) * p3d_Normal).xzy * vec3(1, 1, -1);
    in_sun = under_sun(place); color = p3d_Color; along = vec4(0);
    gl_Position = p3d_ModelViewProjectionMatrix * p3d_Vertex;
}
"""


@cache
def _stills():
    return Stills(yard.game, tc.Sim(yard.game).world, Path())


@cache
def _model(name):
    model = builtin.MAKERS[name]()
    return model, ClipTable(Skeleton(model))


@cache
def _parts(name):
    """Return a model's parts as our renderer packs them, and the low and high corners of its bounds."""
    model, clip_table = _model(name)
    packed = list(map(VertexPacker(clip_table.skeleton).pack, model.parts))
    points = np.concatenate([each.at_rest for each in packed])
    return packed, points.min(axis=0), points.max(axis=0)


def _cells(name, positions, camera):
    """Return how coarse each instance of a model is drawn, for the eye and the sun, by our rule."""
    _, low, high = _parts(name)
    longest = float((high - low).max())
    view = ViewCamera.aimed(camera, (camera.yaw, camera.pitch), (0, 0), aspect=1)
    centers = positions + (low + high) / 2
    halves = np.broadcast_to((high - low) / 2, centers.shape)
    seen = view.sees(centers, halves)
    pixel = view.pixel_at(centers[seen], halves[seen], SIZE[1]) if seen.any() else np.inf
    is_near = np.linalg.norm(np.cross(centers - camera.pivot, SUN), axis=1) < SERVED * NEAR_WIDTHS[0]
    texels = np.where(is_near, NEAR_WIDTHS[0], MAP_WIDTH) / TILE
    return [(cell_for(pixel, longest), cell_for(BLURRED * texel, longest)) for texel in texels]


def shot_of(world):
    """Return the place of the eye, and each node's matrix by its look, row, node and coarseness."""
    frame = _stills().frame(world, 0, hud=False)
    seconds = world.tick * world.dt
    matrices = {}
    for batch in frame.batches:
        look, columns = batch.look, unpacked(batch)
        model, clip_table = _model(look.model)
        poses = np.tile(model.rig.rest, (len(columns.ids), 1))
        if model.rig.clips:
            poses, _ = Animator(clip_table).advance(columns, world.dt, seconds, 0.0)
        lift = 0.5 if look.model == "builtin:sphere" else 0.0  # a character stands on its feet
        cells = _cells(look.model, columns.positions, frame.camera)
        for row, nodes in enumerate(model.rig.placed(poses)):
            yaw = columns.yaws[row] + look.spin * seconds
            placed = np.identity(4)
            placed[:3, :3] = [(cos(yaw), 0, sin(yaw)), (0, 1, 0), (-sin(yaw), 0, cos(yaw))] * columns.scales[
                row
            ]
            placed[:3, 3] = columns.positions[row] + (0, lift, 0)
            for node, matrix in enumerate(nodes):
                key = look.model, look.color, row, node, cells[row]
                matrices[key] = (TO_Z_UP @ placed @ matrix).T.ravel().tolist()
    return tuple(frame.camera.pivot - FORWARD * frame.camera.distance), matrices


def _source(opening, *files):
    return panda_boxes.source(opening, *files, values=CONSTANTS)


def _triangles(positions, normals, colors, indices):
    array = core.GeomVertexArrayFormat()
    columns = ("vertex", core.Geom.C_point), ("normal", core.Geom.C_normal), ("color", core.Geom.C_color)
    for name, contents in columns:
        array.addColumn(name, 3, core.Geom.NT_float32, contents)
    vertices = core.GeomVertexData("mesh", core.GeomVertexFormat.registerFormat(array), core.Geom.UHStatic)
    rows = np.hstack((positions, normals, colors), dtype=np.float32)
    vertices.modifyArray(0).modifyHandle().copyDataFrom(rows)
    triangles = core.GeomTriangles(core.Geom.UHStatic)
    for corners in indices.tolist():
        triangles.addVertices(*corners)
    geom = core.Geom(vertices)
    geom.addPrimitive(triangles)
    node = core.GeomNode("mesh")
    node.addGeom(geom, core.RenderState.make(core.ColorAttrib.makeVertex()))
    return core.NodePath(node)


class PandaYard:
    """The yard as a scene graph, with a node for each rigid part of each entity."""

    def __init__(self):
        self._base = base = show_base(SIZE)
        base.camLens.setMinFov(degrees(CAMERA.fov))
        base.camLens.setNearFar(0.08, 4000)
        base.camNode.setCameraMask(EYE_MASK)
        base.disableMouse()
        base.win.setClearColorActive(False)  # the sky covers whatever nothing else does
        self._texture = core.Texture()
        base.win.addRenderTexture(self._texture, core.GraphicsOutput.RTM_copy_ram)
        self._models = base.render.attachNewNode("models")
        fragment = _source(panda_boxes.MODEL_FRAGMENT, *panda_boxes.MODEL_FILES)
        self._models.setShader(shader(_source(VERTEX + MODEL_VERTEX), fragment))
        self._nodes = {}
        self._shown = set()
        self._add_level()
        panda_boxes.add_sky(base, _source)
        panda_boxes.add_sun(base, SUN, MAP_SIDE, film=MAP_WIDTH)

    def seconds(self, shots):
        """Return the time that it takes to draw and read back a picture of each shot."""
        start = time.perf_counter()
        for shot in shots:
            self.picture(shot)
        return time.perf_counter() - start

    def picture(self, shot):
        eye, matrices = shot
        for key in self._shown - matrices.keys():
            self._nodes[key].stash()
        self._shown = set(matrices)
        for key, matrix in matrices.items():
            if key not in self._nodes:
                self._nodes[key] = self._new_node(*key)
            self._nodes[key].unstash()
            self._nodes[key].setMat(core.LMatrix4f(*matrix))
        self._base.camera.setPos(z_up(*eye))
        self._base.camera.lookAt(core.LPoint3(z_up(*tc.Vec3(*eye) + FORWARD)))
        self._base.render.setShaderInput("eye", (*eye, 0.0043))
        self._base.graphicsEngine.renderFrame()
        drawn = np.frombuffer(self._texture.getRamImage(), np.uint8).reshape(SIZE[1], SIZE[0], -1)
        return drawn[::-1, :, 2::-1].copy()

    def _new_node(self, name, color, _row, number, cells):
        node = self._models.attachNewNode("node")
        for cell, other_camera in zip(cells, (SUN_MASK, EYE_MASK), strict=True):
            version = node.attachNewNode("version")
            version.hide(other_camera)
            self._add_meshes(version, name, color, number, cell)
        return node

    def _add_meshes(self, node, name, color, number, cell):
        by_material = {}
        for part, packed in zip(_model(name)[0].parts, _parts(name)[0], strict=True):
            if part.node == number:
                mesh = simplified(packed, cell) if cell else packed
                by_material.setdefault(part.mesh.material, []).append(mesh)
        for material, meshes in by_material.items():
            merged = node.attachNewNode("material")
            for mesh in meshes:
                colors = mesh.rows[:, 6:9] * linear(color) * material.color[:3]
                _triangles(mesh.rows[:, :3], mesh.rows[:, 3:6], colors, mesh.indices).reparentTo(merged)
            merged.flattenStrong()
            merged.setShaderInputs(
                emissive=material.emissive,
                metallic=float(material.metallic),
                roughness=float(material.roughness),
            )

    def _add_level(self):
        scenery = _stills().manifest.scenery
        corners = np.frombuffer(scenery.corners, np.float32).reshape(-1, 3, 3)
        normals = np.frombuffer(scenery.normals, np.float32).reshape(len(corners), -1, 3)
        paints = np.array([paint.color for paint in scenery.paints])
        normals = np.broadcast_to(normals, corners.shape)
        colors = paints[np.frombuffer(scenery.painted, np.int32)]
        level = self._base.render.attachNewNode("level")
        is_ground = corners[..., 1].max(axis=1) <= 0
        for chosen in (~is_ground, is_ground):
            faces = _triangles(
                corners[chosen].reshape(-1, 3) @ TO_Z_UP[:3, :3].T,
                normals[chosen].reshape(-1, 3) @ TO_Z_UP[:3, :3].T,
                colors[chosen].repeat(3, axis=0),
                np.arange(3 * chosen.sum()).reshape(-1, 3),
            )
            faces.reparentTo(level)
        faces.hide(SUN_MASK)  # we seldom redraw the level's shadows, so Panda3D is spared the ground's
        vertex = _source(VERTEX, "level_surface.glsl", "ambient.glsl", "level.vert")
        level.setShader(shader(vertex, _source(panda_boxes.LEVEL_FRAGMENT, *panda_boxes.LEVEL_FILES)))
        level.setShaderInputs(opacity=1.0, moved=(0, 0, 0))
