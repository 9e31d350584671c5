"""The stored forms of a script's variables. None, bools, ints, floats and strings are stored as they are.

Each form is a msgpack array that begins with its tag. `packing.py` converts values to them and back.
"""

from msgspec import Struct

from sim_proc.step.events import EventType
from sim_proc.step.scripts.control import JumpKind


class Packed(Struct, array_like=True, frozen=True, gc=False, forbid_unknown_fields=True):
    """The base of the stored forms."""


class PackedWorld(Packed, tag="w", frozen=True):
    """The world that the script runs in."""


class PackedText(Packed, tag="text", frozen=True):
    """A string that msgpack cannot hold, because it has half of a surrogate pair."""

    encoded: bytes


class PackedVec2(Packed, tag="vec2", frozen=True):
    x: float
    y: float


class PackedVec3(Packed, tag="vec3", frozen=True):
    x: float
    y: float
    z: float


class PackedQuat(Packed, tag="quat", frozen=True):
    parts: tuple[float, float, float, float]


class PackedRow(Packed, tag="row", frozen=True):
    """An entity or a task, alive or not, or else a State or a Profile."""

    id: int


class PackedKind(Packed, tag="kind", frozen=True):
    name: str


class PackedMember(Packed, tag="enum", frozen=True):
    """A member of an Enum, by its name, or any number of the members of a Flag."""

    enum: str
    names: tuple[str, ...]
    unnamed_bits: int  # which an IntFlag may have


class PackedTuple(Packed, tag="tuple", frozen=True):
    items: "tuple[Value, ...]"


class PackedEvent(Packed, tag="event", frozen=True):
    what: EventType
    source: PackedRow
    who: PackedRow | None
    stop: str
    entity: PackedRow | None


Plain = None | bool | int | float | str
Value = (
    Plain
    | PackedWorld
    | PackedText
    | PackedVec2
    | PackedVec3
    | PackedQuat
    | PackedRow
    | PackedKind
    | PackedMember
    | PackedTuple
    | PackedEvent
)


class PackedRange(Packed, tag="range", frozen=True):
    """What is left of a loop over a range."""

    start: int
    stop: int
    step: int


class PackedLoop(Packed, tag="loop", frozen=True):
    """What is left of any other loop."""

    items: tuple[Value, ...]
    skips_despawned: bool


class PackedJump(Packed, tag="jump", frozen=True):
    kind: JumpKind
    value: Value


class PackedError(Packed, tag="error", frozen=True):
    """An exception that a handler or a `finally` holds while it awaits."""

    name: str
    arguments: tuple[Value, ...]
    attributes: dict[str, Value]


Variable = Value | PackedRange | PackedLoop | PackedJump | PackedError
Variables = dict[str, Variable]
