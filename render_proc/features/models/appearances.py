"""Works out how a look shows its model: which parts it hides, and with which materials it draws the rest.

An appearance holds nothing of its own on the GPU, so a new one costs little and needs no freeing.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from protocol.formats.models import Floats, Material, Texture
from protocol.ipc.messages.frame import Fit
from protocol.values import materials
from protocol.values.assets import is_picture
from protocol.values.colors import linear
from protocol.values.looks import Facing, Look
from render_proc.features.models.gpu_models import GpuModel, Surface
from render_proc.features.models.skeleton import JointBoxes
from render_proc.gpu.materials import GpuMaterial, Uploads

SPRITE_SHADOW_CUTOFF = 0.5
_CASTER_DEFINES = "RIGGED", "FACING"
_MASKED_CASTER_DEFINES = *_CASTER_DEFINES, "MASKED", "BASE_MAP", "TILED"


class AppearanceKey(NamedTuple):
    """All of a look that its instances cannot carry by themselves. Equal keys share their draws."""

    model: str
    hide: Sequence[str] = ()
    material: materials.Material | None = None
    facing: Facing | None = None
    is_a_box: bool = False  # a mover's cube is a part of the level, and takes a picture as a `Box` does

    @staticmethod
    def of(look: Look, fit: Fit) -> "AppearanceKey":
        is_a_box = look.material is not None and fit == "box" and look.model == "builtin:cube"
        return AppearanceKey(look.model, look.hide, look.material, look.facing, is_a_box)


class ShownSurface(NamedTuple):
    """A surface of a model as one appearance draws it."""

    surface: Surface
    runs: list[tuple[int, int]]  # of neighbouring parts that are shown: the first, and the one after the last
    lit: GpuMaterial
    casting: GpuMaterial | None  # None if it casts no shadow
    is_blended: bool


@dataclass(frozen=True, eq=False)
class Appearance:
    """A model as some looks show it."""

    key: AppearanceKey
    model: GpuModel
    surfaces: list[ShownSurface]
    facing: Facing
    bounds: Floats  # of what is shown, at rest
    joint_boxes: JointBoxes | None  # of what is shown, if the model has clips

    @cached_property
    def is_sprite(self) -> bool:
        return is_picture(self.key.model)

    @cached_property
    def solid(self) -> list[ShownSurface]:
        return [each for each in self.surfaces if not each.is_blended]

    @cached_property
    def blended(self) -> list[ShownSurface]:
        return [each for each in self.surfaces if each.is_blended]


def appearance_of(
    key: AppearanceKey, model: GpuModel, read_picture: Callable[[str], Texture], pictures: Uploads
) -> Appearance:
    """Return an appearance of a model. `pictures` has the uploads of the pictures that materials name."""
    rig = model.rig
    hidden = rig.at_or_below(node for pattern in key.hide for node in rig.matching(pattern))
    is_sprite = is_picture(key.model)
    facing = (key.facing or "camera") if is_sprite else "fixed"
    albedo = read_picture(key.material.albedo) if key.material and key.material.albedo else None
    surfaces = []
    for surface in model.surfaces:
        edges = np.flatnonzero(np.diff(~hidden[surface.nodes], prepend=False, append=False)).tolist()
        if not edges:
            continue
        is_tiled = albedo is not None and (key.is_a_box or not surface.has_uvs)
        material = _material(key, surface.material, albedo, is_tiled=is_tiled)
        if surface.is_flat and surface.corners < 3:  # lines and points with no normals cannot be lit
            material = replace(material, unlit=True)
        flags = {
            "RIGGED": model.clip_table is not None,
            "FLAT": surface.is_flat,
            "TILED": is_tiled,
            "FACING": facing != "fixed",
            "FRINGE": is_sprite and material.alpha == "BLEND",
        }
        lit = GpuMaterial.of(material, model.textures if albedo is None else pictures)
        lit = lit.extended(*(name for name, on in flags.items() if on))
        if is_tiled:
            lit = lit.extended(low_corner=model.bounds[0].tolist())
        is_blended = material.alpha == "BLEND"
        casting = None if is_blended or surface.corners != 3 else _casting(lit, is_sprite=is_sprite)
        runs = list(zip(edges[::2], edges[1::2], strict=True))
        surfaces.append(ShownSurface(surface, runs, lit, casting, is_blended))
    return Appearance(key, model, surfaces, facing, model.bounds_without(hidden), _joint_boxes(model, hidden))


def _material(key: AppearanceKey, own: Material, albedo: Texture | None, *, is_tiled: bool) -> Material:
    """Return a surface's own material, or else the look's. The instances carry that one's opacity."""
    given = key.material
    if given is None:
        return own
    color, emissive = (*linear(given.color), 1.0), linear(given.emissive)
    if is_picture(key.model):  # a sprite keeps its picture, and glows in that picture's colours
        glowing = [replace(each, slot="emissive") for each in own.maps if any(emissive)]
        return replace(own, color=color, emissive=emissive, maps=(*own.maps, *glowing))
    material = Material(color, emissive, given.metallic, given.roughness, double_sided=own.double_sided)
    if albedo is None:
        return material
    return material.with_albedo(albedo, given.texels_per_metre if is_tiled else None)


def _casting(lit: GpuMaterial, *, is_sprite: bool) -> GpuMaterial:
    """Return the little of a material that its shadow needs."""
    if "MASKED" not in lit.defines:
        return GpuMaterial(tuple(each for each in lit.defines if each in _CASTER_DEFINES), {}, {})
    casting = lit._replace(defines=tuple(each for each in lit.defines if each in _MASKED_CASTER_DEFINES))
    return casting.extended(cutoff=SPRITE_SHADOW_CUTOFF) if is_sprite else casting


def _joint_boxes(model: GpuModel, hidden: NDArray[np.bool_]) -> JointBoxes | None:
    if model.clip_table is None:
        return None
    skeleton = model.clip_table.skeleton
    return skeleton.joint_boxes(hidden) if hidden.any() else skeleton.whole
