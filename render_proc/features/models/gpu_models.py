"""Uploads a model to the GPU, as one mesh for each of its materials."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from protocol.formats.models import Floats, Material, Model, Part
from protocol.formats.rigs import Rig
from render_proc.features.models.baked_clips import BakedClips
from render_proc.features.models.clip_table import ClipTable
from render_proc.features.models.simplifying import simplified
from render_proc.features.models.skeleton import Skeleton
from render_proc.features.models.vertices import INSTANCE, RIGGED, STILL, PackedPart, VertexPacker
from render_proc.gpu.gl import Buffer, VertexArray
from render_proc.gpu.materials import GpuMaterial, Uploads
from render_proc.gpu.textures import GpuTexture


@dataclass(frozen=True, slots=True)
class GpuMesh:
    """Parts of a model, one after the other in the same buffers."""

    vertices: VertexArray
    buffers: tuple[Buffer, Buffer]  # its indices and its vertices
    starts: list[int]  # of each part's indices, and the end of the last one's

    @staticmethod
    def of(parts: list[PackedPart], instances: Buffer, *, rigged: bool) -> "GpuMesh":
        firsts = np.cumsum([0, *(len(each.rows) for each in parts)])
        indices = [each.indices + np.uint32(first) for each, first in zip(parts, firsts, strict=False)]
        buffers = Buffer(np.concatenate(indices)), Buffer(np.concatenate([each.rows for each in parts]))
        vertices = VertexArray().feed(instances, *INSTANCE, instanced=True).index(buffers[0])
        vertices.feed(buffers[1], *(RIGGED if rigged else STILL))
        return GpuMesh(vertices, buffers, np.cumsum([0, *(each.size for each in indices)]).tolist())

    def delete(self) -> None:
        self.vertices.delete()
        for buffer in self.buffers:
            buffer.delete()


@dataclass(frozen=True, slots=True)
class Surface:
    """The parts of a model that share a material, and so one instanced draw."""

    material: Material
    corners: int  # 3 for triangles, 2 for lines and 1 for points
    is_flat: bool  # whether it has no normals
    has_uvs: bool
    nodes: NDArray[np.intp]  # of each part
    bounds: Floats  # (parts, 2, 3): the low and the high corner of each, at rest
    middle: Floats
    parts: list[PackedPart]  # kept only if they may be simplified
    meshes: dict[float, GpuMesh]  # by the cell that it is simplified to, which is 0 for the whole


@dataclass(frozen=True, eq=False)
class GpuModel:
    """A model that has been uploaded to the GPU."""

    name: str
    rig: Rig
    surfaces: list[Surface]
    instances: Buffer  # which feeds all of its meshes
    textures: Uploads  # of its materials
    clip_table: ClipTable | None = None
    tables: dict[str, GpuTexture] = field(default_factory=dict)  # its poses and morphs, if it has clips
    rest: Floats | None = None  # the first pose in that table

    @cached_property
    def baked_clips(self) -> BakedClips:
        """Its clips' poses, for a model that has clips."""
        assert self.clip_table is not None
        return BakedClips(self.clip_table)

    @cached_property
    def bounds(self) -> Floats:
        """The low and the high corner of the whole model, at rest."""
        return self.bounds_without(np.zeros(len(self.rig.parents), bool))

    @cached_property
    def longest(self) -> float:
        """The longest side of its bounds."""
        return float(np.ptp(self.bounds, axis=0).max())

    def bounds_without(self, hidden: NDArray[np.bool_]) -> Floats:
        """Return the corners, at rest, of the parts whose nodes are not hidden."""
        boxes = [surface.bounds[~hidden[surface.nodes]] for surface in self.surfaces]
        corners = np.concatenate([np.empty((0, 2, 3)), *boxes]).reshape(-1, 3)
        if not len(corners):
            return np.zeros((2, 3), np.float32)
        return np.nan_to_num(np.array((corners.min(axis=0), corners.max(axis=0)), np.float32))

    def mesh_of(self, surface: Surface, cell: float) -> GpuMesh:
        """Return a surface's mesh. Each coarser version is made when it is first needed."""
        if cell not in surface.meshes:
            parts = [simplified(part, cell) for part in surface.parts]
            surface.meshes[cell] = GpuMesh.of(parts, self.instances, rigged=self.clip_table is not None)
        return surface.meshes[cell]

    def delete(self) -> None:
        """Free what it holds on the GPU. It may not be drawn again."""
        for surface in self.surfaces:
            for mesh in surface.meshes.values():
                mesh.delete()
        for texture in chain(self.tables.values(), self.textures.values()):
            texture.delete()


def upload(name: str, model: Model, instances: Buffer, *, simplifies: bool) -> GpuModel:
    """Upload a model. If it `simplifies`, it keeps what it needs to make coarser meshes."""
    skeleton = Skeleton(model)
    packer = VertexPacker(skeleton)
    rigged = bool(model.rig.clips)
    groups: dict[tuple[Material, int, bool], list[Part]] = {}
    for part in model.parts:
        mesh = part.mesh
        groups.setdefault((mesh.material, mesh.indices.shape[1], not mesh.normals.any()), []).append(part)
    textures: Uploads = {}
    surfaces = []
    for (material, corners, is_flat), parts in groups.items():
        packed = [packer.pack(part) for part in parts]
        GpuMaterial.of(material, textures)  # now, and not when a look first shows it
        surface = Surface(
            material=material,
            corners=corners,
            is_flat=is_flat,
            has_uvs=all(part.mesh.uvs is not None for part in parts),
            nodes=np.array([part.node for part in parts]),
            bounds=np.array([(each.at_rest.min(axis=0), each.at_rest.max(axis=0)) for each in packed]),
            middle=packed[0].at_rest.mean(axis=0),
            parts=packed if simplifies else [],
            meshes={0.0: GpuMesh.of(packed, instances, rigged=rigged)},
        )
        surfaces.append(surface)
    still = GpuModel(name, model.rig, surfaces, instances, textures)
    if not rigged:
        return still
    rest = skeleton.texels(model.rig.rest[None], skeleton.matrices(model.rig.rest[None]))[0]
    tables = {
        "poses": GpuTexture().fill_table(rest),
        "morphs": GpuTexture().fill_table(np.concatenate(packer.morphs)),
    }
    return replace(still, clip_table=ClipTable(skeleton), tables=tables, rest=rest)
