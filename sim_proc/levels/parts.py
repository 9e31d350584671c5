"""The parts that a level is made of. An author gives them to `Level`, and a file is read into them."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from protocol.ipc.messages.manifest import Paint
from protocol.values import checks, colors
from protocol.values.assets import asset
from protocol.values.colors import Color
from protocol.values.looks import Light, Sky, Sun
from protocol.values.materials import Material, name_of
from protocol.values.ribbon import Ribbon
from protocol.values.sounds import Bank
from protocol.values.vectors import ZERO, Vec3
from sim_proc.levels.brushes import FARTHEST, Brushes, aligned_mappings, turned, turned_faces
from sim_proc.maths import rotations
from sim_proc.maths.functions import Array
from sim_proc.maths.quaternions import IDENTITY, Quat, checked_rotation
from sim_proc.step.entities import Entity
from sim_proc.step.layers import LEVEL_LAYER
from sim_proc.step.level_data import Bounds, Placement, Start
from sim_proc.step.routes import Route
from sim_proc.store.store import Store

THINNEST = 0.001  # metres
MAX_TRIANGLES = 600_000  # that collide, in all of a level's meshes and heightfields
_UPHILL = {"+x": Vec3(1, 0, 0), "-x": Vec3(-1, 0, 0), "+z": Vec3(0, 0, 1), "-z": Vec3(0, 0, -1)}


def paint_of(material: Material, *, smooth: bool = False) -> Paint:
    """Return a material as the renderer takes it. A `smooth` surface has a normal for each corner."""
    return Paint(
        color=colors.linear(material.color),
        finish="solid",
        texture=material.albedo,
        emissive=colors.linear(material.emissive),
        roughness=material.roughness,
        metallic=material.metallic,
        smooth=smooth,
        opacity=colors.alpha_of(material.color),
    )


def material_of(part: "Box | Heightfield") -> Material:
    """Return a part's material, or else a plain one of its colour."""
    name = type(part).__name__
    plain = Material(colors.color_with_alpha(part.color, f"{name}.color"))
    material: Material = checks.instance(part.material or plain, f"{name}.material", Material)
    return material


def _checked_bounds(center: Vec3, size: Vec3, owner: str, rotation: Quat = IDENTITY) -> Bounds:
    """Return the lowest and the highest corner of a box before it is turned. An error names `owner`."""
    middle = checks.vector(center, f"{owner}.center")
    half = checks.vector(size, f"{owner}.size", THINNEST) / 2
    reach = half
    if rotation != IDENTITY:
        reach = Vec3(*np.abs(turned(np.diag(half), rotation)).sum(axis=0).tolist())
    if max(map(abs, (*(middle - reach), *(middle + reach)))) > FARTHEST:
        raise ValueError(f"{owner}: a level must lie within {FARTHEST:,.0f} m of the origin")
    return middle - half, middle + half


@dataclass(frozen=True, slots=True)
class Box:
    """A block of the level. With `ramp`, it is a wedge.

    - `center`: its middle, in metres.
    - `size`: its full width, height and depth, in metres. Each is at least 0.001.
    - `rotation`: a `Quat` that turns it about its middle, with its ramp and its texture. Default `Quat()`.
    - `color`: a name, "#rrggbb" or three numbers from 0 to 1. An alpha makes it transparent. Default "gray".
    - `material`: a `Material`, which takes the place of `color`. Default None.
    - `solid`: whether things collide with it. Default True.
    - `ramp`: the side that the wedge rises to: "+x", "-x", "+z" or "-z". Default None, a whole block.
    - `layer`: the collision layer that it is on. Default "level".
    - `shadow`: whether it casts a shadow. Default True. A box that is less than half opaque casts none.
    """

    center: Vec3
    size: Vec3
    _: KW_ONLY
    rotation: Quat = IDENTITY
    color: Color = "gray"
    material: Material | None = None  # in place of the colour
    solid: bool = True
    ramp: Literal["+x", "-x", "+z", "-z"] | None = None
    layer: str = LEVEL_LAYER
    shadow: bool = True  # whether it casts one

    def __post_init__(self) -> None:
        checks.name(self.layer, "Box.layer")
        if self.rotation is not IDENTITY:
            object.__setattr__(self, "rotation", checked_rotation(self.rotation, "Box.rotation"))
        _checked_bounds(self.center, self.size, "Box", self.rotation)
        material_of(self)
        if self.ramp is not None:
            checks.one_of(self.ramp, "Box.ramp", tuple(_UPHILL))


def faces_of(box: Box) -> tuple[Array, Array]:
    """Return a box's planes, and their mappings for one texel a metre. A ramp's slope is a seventh plane."""
    low, high = _checked_bounds(box.center, box.size, "Box")
    faces = [(-1, 0, 0, -low.x), (0, -1, 0, -low.y), (0, 0, -1, -low.z)]
    faces += [(1, 0, 0, high.x), (0, 1, 0, high.y), (0, 0, 1, high.z)]
    if box.ramp is not None:
        uphill = _UPHILL[box.ramp]
        size = high - low
        slope = (Vec3(0, abs(size.dot(uphill)), 0) - uphill * size.y).normalized()
        faces.append((*slope, slope.dot((low + high) / 2)))  # type: ignore[arg-type]
    planes = np.array(faces, np.float64)
    if box.rotation == IDENTITY:
        return planes, aligned_mappings(planes)
    return turned_faces(planes, aligned_mappings(planes), box.rotation, (low + high) / 2)


def brush_of(box: Box) -> Brushes:
    """Return a box as a set of one brush."""
    planes, mappings = faces_of(box)
    material = material_of(box)
    return Brushes(
        faces=planes,
        face_counts=np.array([len(planes)]),
        face_paints=np.zeros(len(planes), np.intp),
        face_materials=[name_of(material)] * len(planes),
        mappings=mappings * material.texels_per_metre,
        paints=[paint_of(material)],
        solid=[bool(box.solid)],
        layers=[box.layer],
        casts_shadow=[bool(box.shadow)],
        places=[""],
    )


@dataclass(frozen=True, slots=True, eq=False)
class Heightfield:
    """Uneven ground, given as a grid of heights. It is solid to 4 metres below its surface.

    - `heights`: `heights[row][column]` is in metres above `origin`. Columns run along x and rows along z, and
      there are at least two of each.
    - `origin`: where row 0 and column 0 lie, in metres. Default (0, 0, 0).
    - `cell_size`: the metres between two rows, or two columns. Default 1.
    - `color`: a name, "#rrggbb" or three numbers from 0 to 1. Default "green".
    - `material`: a `Material`, which takes the place of `color`. Default None.
    - `layer`: the collision layer that it is on. Default "level".
    """

    heights: ArrayLike
    _: KW_ONLY
    origin: Vec3 = ZERO
    cell_size: float = 1.0
    color: Color = "green"
    material: Material | None = None
    layer: str = LEVEL_LAYER

    def __post_init__(self) -> None:
        heights = np.array(self.heights, np.float32)  # as a file holds them
        if (
            heights.ndim != 2
            or min(heights.shape) < 2
            or 2 * (len(heights) - 1) * (heights.shape[1] - 1) > MAX_TRIANGLES
        ):
            raise ValueError(
                f"Heightfield.heights: expected rows that make 1 to {MAX_TRIANGLES // 2:,} cells, "
                f"got the shape {heights.shape}"
            )
        object.__setattr__(self, "heights", heights)
        object.__setattr__(self, "origin", checks.vector(self.origin, "Heightfield.origin"))
        checks.number(self.cell_size, "Heightfield.cell_size", 0.01, FARTHEST)
        checks.name(self.layer, "Heightfield.layer")
        material_of(self)
        if not (np.abs(grid_points(self)) <= FARTHEST).all():
            raise ValueError(
                f"Heightfield: every point must be a number, within {FARTHEST:,.0f} m of the origin"
            )


def grid_points(ground: Heightfield) -> Array:
    """Return the position of each of a heightfield's heights: (rows, columns, 3)."""
    z, x = np.indices(np.shape(ground.heights)) * float(ground.cell_size)
    points: Array = np.stack((x, np.asarray(ground.heights, np.float64), z), axis=-1) + ground.origin
    return points


@dataclass(frozen=True, slots=True)
class Mesh:
    """A glTF model that stands still in its rest pose, as a part of the level. Its triangles collide.

    - `model`: the path of a .glb or .gltf file.
    - `pos`: where the model's origin is, in metres. Default (0, 0, 0).
    - `yaw`: how far it is turned about the vertical axis, in radians. Default 0.
    - `rotation`: a `Quat` that turns it about its origin. A `yaw` other than 0 replaces its heading, as it
      does an entity's. Default `Quat()`.
    - `scale`: what its size is multiplied by. Default 1.
    - `solid`: whether things collide with it. Default True.
    - `layer`: the collision layer that it is on. Default "level".
    - `shadow`: whether it casts a shadow. Default True.
    """

    model: str
    pos: Vec3 = ZERO
    _: KW_ONLY
    yaw: float = 0.0
    rotation: Quat = IDENTITY
    scale: float = 1.0
    solid: bool = True
    layer: str = LEVEL_LAYER
    shadow: bool = True  # whether it casts one

    def __post_init__(self) -> None:
        object.__setattr__(self, "model", asset(self.model, "Mesh.model", ()))
        object.__setattr__(self, "pos", checks.vector(self.pos, "Mesh.pos"))
        checks.number(self.yaw, "Mesh.yaw")
        object.__setattr__(self, "rotation", checked_rotation(self.rotation, "Mesh.rotation"))
        checks.number(self.scale, "Mesh.scale", 1e-6, 1e6)
        checks.name(self.layer, "Mesh.layer")


@dataclass(frozen=True, slots=True, kw_only=True)
class MeshSubset(Mesh):
    """Only some nodes of a model. A level that is itself a glTF file is split into these."""

    nodes: tuple[int, ...]  # counted depth first, from 1


def whole_rotation(mesh: Mesh) -> Quat | None:
    """Return how a mesh is turned by its `rotation` and its `yaw` together, or None if it has only a yaw."""
    if mesh.rotation == IDENTITY:
        return None
    return Quat(*rotations.with_heading(mesh.rotation, float(mesh.yaw))) if mesh.yaw else mesh.rotation


def nodes_of(mesh: Mesh) -> tuple[int, ...] | None:
    """Return the nodes that a mesh is limited to, or None if it is the whole model."""
    return mesh.nodes if isinstance(mesh, MeshSubset) else None


@dataclass(frozen=True, slots=True)
class Shaped:
    """A placed entity with brushes or a mesh of its own, such as a door in a map.

    The form lies where it was drawn while the entity is at `home`, and moves with the entity.
    """

    placement: Placement
    form: Brushes | Mesh
    home: Vec3


@dataclass(frozen=True, slots=True)
class UnknownEntity:
    """An entity in a level's file whose type is none of the game's kinds. It is not spawned."""

    keys: dict[str, Any]


@dataclass(frozen=True, slots=True)
class Zone:
    """A named box of space, which `w.inside(kind, name)` asks about. It is neither seen nor solid.

    - `name`: several zones may share one, and then count as one space.
    - `center`: its middle, in metres.
    - `size`: its full width, height and depth, in metres.
    """

    name: str
    center: Vec3
    size: Vec3

    def __post_init__(self) -> None:
        checks.text(self.name, "Zone.name", 256)
        zone_bounds(self)


def zone_bounds(zone: Zone) -> Bounds:
    return _checked_bounds(zone.center, zone.size, "Zone")


def place(kind: type[Entity], /, **fields: Any) -> Placement:
    """Return a part of a level that spawns an entity of `kind` when the level begins.

    `fields` are the entity's first values, as for `w.spawn`: `tc.place(Coin, pos=Vec3(0, 1, 0))`.
    """
    if not (isinstance(kind, type) and issubclass(kind, Entity)):
        raise TypeError(f"place: expected a subclass of tc.Entity, got {kind!r}")
    Store(0).table(kind).add(fields)  # a mistake shows on the author's line, not when the level begins
    return Placement(kind, fields)


Part = (
    Bank
    | Box
    | Brushes
    | Heightfield
    | Light
    | Mesh
    | Placement
    | Ribbon
    | Route
    | Shaped
    | Sky
    | Start
    | Sun
    | UnknownEntity
    | Zone
)
