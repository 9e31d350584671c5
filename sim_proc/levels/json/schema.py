"""The JSON level format, a superset of version 1 of flutter3d's. The JSON Schema is made from these types.

A class's docstring here becomes its description in the schema, which an author's editor shows. Lengths are in
metres and angles in radians.
"""

from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from protocol.host.files import MIB
from sim_proc.collision.hulls import MAX_PLANES
from sim_proc.levels.brushes import FARTHEST

LEVEL_VERSION = 2  # the newest; `versions.py` says what it adds
MAX_BYTES = 64 * MIB
MAX_ITEMS = 100_000  # in any one list
PLACEMENT_KEYS = ("type", "at", "yaw", "brushes", "mesh", "material")  # an entity's keys that are no fields

Number = Annotated[float, Meta(ge=-1e9, le=1e9)]
Fraction = Annotated[float, Meta(ge=0, le=1)]
Triple = tuple[Number, Number, Number]
Coordinate = Annotated[float, Meta(ge=-FARTHEST, le=FARTHEST)]
Position = tuple[Coordinate, Coordinate, Coordinate]
Quad = tuple[Number, Number, Number, Number]
Color = Annotated[
    str | Annotated[list[Number], Meta(min_length=3, max_length=4)],
    Meta(description="A name, #rrggbb, or sRGB from 0 to 1"),
]
Layer = str | int
Rotation = Annotated[
    dict[str, Any] | list[Number] | str | None,
    Meta(description='From version 2 on: {"yaw": "90deg", "pitch": 0.3, "roll": 0}, or [x, y, z, w]'),
]


class _Object(Struct, rename="camel", omit_defaults=True):
    """An object in the file. Its keys are in camelCase, and one that has its default is not written."""


class Material(_Object):
    """How a surface looks. Brushes, faces and heightfields name it by its key in "materials"."""

    base_color: Color | None = None
    roughness: Fraction = 1.0
    metallic: Fraction = 0.0
    emissive: Annotated[
        Number | str | list[Number], Meta(description="A colour, or a share of the base colour")
    ] = 0.0
    albedo: Annotated[str | None, Meta(description="A picture")] = None
    texels_per_metre: Number = 64.0
    finish: Literal["solid", "glowing", "liquid", "sky", "unseen"] = "solid"


class Face(_Object):
    """One plane of a convex brush, and how it is painted."""

    plane: Annotated[Quad, Meta(description="An outward normal, and the distance along it")]
    material: str | None = None
    u: Annotated[Quad | None, Meta(description="Texels for each metre of x, y and z, and an offset")] = None
    v: Quad | None = None


class Brush(_Object):
    """A box or a ramp by its centre and size, or any convex solid by its faces."""

    at: Triple | None = None
    size: Triple | None = None
    rotation: Rotation = None
    ramp: Annotated[Literal["+x", "-x", "+z", "-z"] | None, Meta(description="The uphill side")] = None
    faces: Annotated[list[Face], Meta(max_length=MAX_PLANES)] | None = None
    material: str | None = None
    solid: bool = True
    casts_shadow: bool = True
    layer: Layer = "level"


class Mesh(_Object):
    """A glTF model in its rest pose, whose triangles collide."""

    model: str
    at: Triple = (0.0, 0.0, 0.0)
    yaw: Number = 0.0
    rotation: Rotation = None
    scale: Number = 1.0
    solid: bool = True
    layer: Layer = "level"
    nodes: Annotated[list[int] | None, Meta(description="Only these, counted depth first from 1")] = None
    casts_shadow: bool = True


class Light(_Object):
    """A point light, a spot light, or the sun, which is "directional"."""

    type: Literal["point", "spot", "directional"] = "point"
    at: Triple = (0.0, 0.0, 0.0)
    direction: Triple = (0.0, -1.0, 0.0)
    color: Color = "white"
    intensity: Number | None = None
    range: Number = 10.0
    half_angle: Number = 0.6


class Entity(_Object):
    """A start, a zone or an entity of one of the game's kinds. Its other keys are the fields of its kind."""

    type: str
    at: Position | None = None
    yaw: Number = 0.0
    brushes: Annotated[list[Brush], Meta(max_length=MAX_ITEMS)] = []
    mesh: Mesh | None = None


class Heightfield(_Object):
    """Uneven ground, as a grid of heights with columns along x and rows along z."""

    columns: Annotated[int, Meta(ge=2, le=MAX_ITEMS)]
    rows: Annotated[int, Meta(ge=2, le=MAX_ITEMS)]
    heights: Annotated[str, Meta(description="Little-endian float32 by rows, in base64")]
    cell_size: Number = 1.0
    origin: Triple = (0.0, 0.0, 0.0)
    material: str | None = None
    layer: Layer = "level"


class Stop(_Object):
    """One stop of a route, where a platform waits for "wait" seconds."""

    name: str
    at: Position | None = None
    wait: Number | None = None


class Route(_Object):
    """The stops that a platform visits in turn."""

    stops: Annotated[
        list[str | Stop], Meta(description="One with no place is where the trigger of its name is")
    ]
    loop: bool | str = True


class Sky(_Object):
    """The colours of the sky and the strength of its light. The horizon has the level's "fogColor"."""

    zenith: Color | None = None
    ground: Color | None = None
    ambient: Number = 1.0
    exposure: Number = 1.0


class Music(_Object):
    """The music that plays in the level."""

    asset: str
    gain: Number = 1.0
    loop: bool = True
    crossfade: Number = 1.5
    bus: str = "music"


class Level(_Object):
    """A Tercet level."""

    version: Annotated[int, Meta(ge=1, le=LEVEL_VERSION)] = 1
    name: str | None = None
    fog_color: Color | None = None
    fog_density: Number | None = None
    sky: Sky | None = None
    music: str | Music | None = None
    next: str | None = None
    step_height: Number = 0.4
    materials: dict[str, Material] = {}
    brushes: Annotated[list[Brush], Meta(max_length=MAX_ITEMS)] = []
    meshes: Annotated[list[Mesh], Meta(max_length=MAX_ITEMS)] = []
    lights: Annotated[list[Light], Meta(max_length=MAX_ITEMS)] = []
    entities: Annotated[list[Entity], Meta(max_length=MAX_ITEMS)] = []
    heightfield: Heightfield | list[Heightfield] | None = None
    routes: dict[str, Route] = {}
    ribbons: Annotated[list[dict[str, Any]], Meta(description="Each as a line of a ribbon file")] = []
    banks: dict[str, list[str]] = {}


def schema() -> dict[str, Any]:
    """Return the JSON Schema of a level's file."""
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **msgspec.json.schema(Level)}
