"""What a game declares about how things appear."""

from collections.abc import Sequence
from typing import ClassVar, Literal, get_args

from protocol.values import checks
from protocol.values.angles import angle
from protocol.values.assets import BUILTIN_MODELS, asset, is_picture
from protocol.values.checks import Value
from protocol.values.colors import Color, color, color_with_alpha
from protocol.values.materials import Material
from protocol.values.vectors import Vec3

MAX_HIDDEN = 64  # patterns of one look

Facing = Literal["camera", "upright", "fixed"]


def _patterns(value: object, what: str) -> tuple[str, ...]:
    given = [value] if isinstance(value, str) else checks.several(value, what)
    if len(given) > MAX_HIDDEN:
        raise ValueError(f"{what}: has {len(given)} names; the limit is {MAX_HIDDEN}")
    return tuple(checks.text(each, what, 256) for each in given)


class Look(Value, frozen=True, omit_defaults=True):
    """How a kind of entity is drawn. Set it on the kind, as in `look = tc.Look("builtin:coin")`.

    `model` is a glTF file, a built-in model or a picture. `color` (white) tints it, and an alpha makes it
    translucent. `scale` (1) sizes it. `spin` turns it by itself, in radians a second (0). `clip` is the
    animation that plays until `animate` names another. `shadow` says whether it casts one (True). `hide`
    lists the nodes of the model that are not drawn, by names in which `*` stands for anything. A `material`
    takes the place of the model's own.

    A picture is drawn as a flat sprite, one metre high, that stands on the entity's `pos`. By default its
    `facing` is "camera", which keeps it flat to the screen. An "upright" one turns only about the vertical,
    and a "fixed" one turns with its entity.
    """

    model: str
    color: Color = "white"
    scale: float = 1.0
    spin: float = 0.0
    clip: str | None = None  # played unless an entity is told otherwise
    shadow: bool = True  # whether it casts one
    hide: Sequence[str] = ()  # patterns for the names of nodes that are not drawn
    material: Material | None = None  # in place of the model's own
    facing: Facing | None = None  # of a picture
    _advice: ClassVar[dict[str, str]] = {
        "texture": "write material=tc.Material(albedo=...)",
        "billboard": 'a picture faces the camera by itself; see facing="upright"',
        "position": "give `pos` to w.spawn or tc.place",
    }

    def __post_init__(self) -> None:
        self._check("model", asset, BUILTIN_MODELS)
        self._check("color", color_with_alpha)
        self._check("hide", _patterns)
        self._check("material", checks.instance, Material, type(None))
        self._check("scale", checks.number, 0)
        self._check("spin", checks.number)
        self._check("shadow", checks.flag)
        if self.clip is not None:
            self._check("clip", checks.text, 256)
        if self.facing is not None:
            self._check("facing", checks.one_of, get_args(Facing))
            if not is_picture(self.model):
                raise ValueError(f"Look.facing: only a picture can have one, and {self.model!r} is a model")
        if self.material and self.material.albedo and is_picture(self.model):
            raise ValueError(
                f"Look.material: {self.model!r} is a picture, so its material can have no albedo"
            )


class Sun(Value, frozen=True):
    """A level's main light, which casts its shadows.

    `direction` is the way in which it shines, and `intensity` (1) multiplies its `color`.
    """

    direction: Vec3 = Vec3(0.45, -1.0, 0.7)
    color: Color = "#fff4e0"
    intensity: float = 1.0

    def __post_init__(self) -> None:
        self._check("direction", checks.direction)
        self._check("color", color)
        self._check("intensity", checks.number, 0, 100)


class Sky(Value, frozen=True, kw_only=True):
    """A level's background, which also lights what the sun does not.

    Its colour goes from `ground` through `horizon` to `zenith`, and `ambient` (1) multiplies its light. `fog`
    is the share of light that is lost in each metre (0.003), and takes the horizon's colour. `exposure` (1)
    multiplies the brightness of the whole picture.
    """

    zenith: Color = "#4080db"
    horizon: Color = "#c7dbed"
    ground: Color = "#758fad"
    ambient: float = 1.0
    fog: float = 0.003  # the share of the light that is lost in each metre
    exposure: float = 1.0

    def __post_init__(self) -> None:
        self._check("zenith", color)
        self._check("horizon", color)
        self._check("ground", color)
        self._check("ambient", checks.number, 0, 100)
        self._check("fog", checks.number, 0, 10)
        self._check("exposure", checks.number, 0, 100)


class Light(Value, frozen=True):
    """A point light, or with a `direction` a spot light. It casts no shadow.

    It has the `intensity` 6 by default, and ends at `range` metres (10). A spot's `half_angle` is in radians
    (0.6). Make it a part of a level, or keep it going with `w.hold`.
    """

    at: Vec3 = Vec3(0.0, 0.0, 0.0)
    color: Color = "white"
    intensity: float = 6.0
    range: float = 10.0
    direction: Vec3 | None = None
    half_angle: float = 0.6

    def __post_init__(self) -> None:
        self._check("at", checks.vector)
        self._check("color", color)
        self._check("intensity", checks.number, 0, 1e6)
        self._check("range", checks.number, 0.01, 100_000)
        self._check("half_angle", angle, 0.01, 3.14)
        if self.direction is not None:
            self._check("direction", checks.direction)
