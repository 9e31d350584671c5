"""Kinds: annotated classes whose fields become the columns of a table.

An instance of a kind holds no values of its own. It is a handle on one row of that table.
"""

import inspect
import sys
import typing
from collections.abc import Callable, Collection, Iterable
from types import FrameType
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, NoReturn, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from sim_proc.store.advice import Constant, ForeignNames
from sim_proc.store.annotations import ALLOWED_TYPES, codec_for, evaluate, type_name
from sim_proc.store.codecs import Cells, Codec, FloatCodec
from sim_proc.store.handles import getter, setter
from sim_proc.store.registry import SITES, site_of_caller
from sim_proc.store.stored_names import DECLARED, checked_name, stored_name_in

if TYPE_CHECKING:
    from sim_proc.store.table import Table

K = TypeVar("K", bound=type)

BUILT_IN = "tc."
REQUIRED: Any = object()  # the default of a field that has none
PROFILE_ROWS = 64  # one for each seat that any game can have; digests and saves depend on it
MAX_PROFILE_CELLS = 16 << 10  # bytes in one row of a profile
SPAWN, DESPAWN = "<spawn>", "<despawn>"  # in place of a field's name; see `after_writes_of`
_DECLARE_FIELDS = "declare each field with a type and a default, as in `hp: int = 3`"


class _Declaration(NamedTuple):
    """What a class's body, or that of a base, says about one field."""

    codec: Codec
    default: Any
    stored_name: str


class Field(property):
    """One field of a kind.

    On an instance it reads and writes one cell. On the class, as in `Coin.pos`, it names the column.
    """

    def __init__(
        self, kind: type, name: str, index: int, codec: Codec, default: Any, stored_name: str
    ) -> None:
        self.kind = kind
        self.label = f"{kind.__name__}.{name}"
        self.name = name
        self.stored_name = stored_name
        self.index = index
        self.codec = codec
        self.default = default
        self.blank: NDArray[Any] = np.zeros((1, *codec.shape), codec.dtype)  # a row that holds the default
        if default is not REQUIRED:
            self.put(codec.cells_of(self.blank), 0, default)
        super().__init__(getter(codec, index), setter(self, after_writes_of(kind).get(name)))

    def put(self, cells: Cells, row: int, value: Any) -> None:
        """Write a value to a row of this field's column, or raise an error that names the field."""
        try:
            self.codec.write(cells, row, value)
        except (TypeError, ValueError, OverflowError) as error:
            kind = TypeError if isinstance(error, TypeError) else ValueError
            advice = self.codec.advice_for(value)
            raise kind(f"{self.label}: expected {self.codec.expected}, got {value!r}{advice}") from None


class Kind(type):
    """The metaclass of kinds. It turns a class's annotations into fields."""

    _fields: dict[str, Field]

    def __new__(
        mcs, name: str, bases: tuple[type, ...], body: dict[str, Any], stored_as: str | None = None
    ) -> "Kind":
        _refuse_state_outside_the_world(name, bases, body)
        # With no __dict__ to fall into, a write to a misspelt field raises, and costs other writes nothing.
        kind = super().__new__(mcs, name, bases, {"__slots__": (), **body})
        declared = _declarations(kind, body, sys._getframe(1))
        fields = {key: Field(kind, key, index, *declared[key]) for index, key in enumerate(declared)}
        kind._fields = fields
        _refuse_shared_stored_names(fields.values())
        if fields and any(base is Profile for base in kind.__mro__):
            _check_profile(name, fields.values())
        if stored_as is not None:
            DECLARED[kind] = checked_name(stored_as, f"{name}: stored_as")
        for key, field in fields.items():
            type.__setattr__(kind, key, field)
        for key, value in body.items():
            if key not in fields and Constant.suits(key, value):
                type.__setattr__(kind, key, Constant(key, value))
        SITES[typing.cast("type[Row]", kind)] = site_of_caller()
        return kind

    def mro(cls) -> list[type]:
        """Put `ForeignNames` last among the bases, so that it hides no name of the game's."""
        ancestors = [each for each in super().mro() if each not in (ForeignNames, object)]
        return [*ancestors, ForeignNames, object]

    def __setattr__(cls, name: str, value: Any) -> None:
        if isinstance(getattr(cls, name, None), Field):
            raise AttributeError(f"{cls.__name__}.{name}: is a column; set it on a row, not on the class")
        if name == "__dataclass_params__":
            raise TypeError(
                f"{cls.__name__}: remove @dataclass; a kind makes fields of its annotations itself"
            )
        super().__setattr__(name, value)


def _declarations(kind: Kind, body: dict[str, Any], definer: FrameType) -> dict[str, _Declaration]:
    """Return a new kind's fields by name, the inherited ones first. `definer` ran its class statement."""
    declared = {
        field.name: _Declaration(field.codec, body.get(field.name, field.default), field.stored_name)
        for base in reversed(kind.__bases__)
        for field in getattr(base, "_fields", {}).values()
    }
    for name, annotation in inspect.get_annotations(kind).items():
        if name in body.get("__slots__", ()) or name in settings_of(kind):
            continue
        hint = evaluate(annotation, definer.f_globals, dict(definer.f_locals))
        if ClassVar in (hint, typing.get_origin(hint)):
            continue
        label = f"{kind.__name__}.{name}"
        codec = codec_for(hint, Spawned)
        if codec is None:
            raise TypeError(f"{label}: a field cannot be {type_name(hint)}. {ALLOWED_TYPES}")
        earlier = declared.get(name, _Declaration(codec, REQUIRED, name))
        if hint is float and isinstance(earlier.codec, FloatCodec):
            codec = earlier.codec  # which may have limits of its own
        if type(earlier.codec) is not type(codec):
            raise TypeError(f"{label}: is already a field that holds {earlier.codec.expected}")
        if name not in declared and any(hasattr(base, name) for base in kind.__bases__):
            raise TypeError(f"{label}: a base class uses this name; choose another")
        stored_name = stored_name_in(hint) or earlier.stored_name
        declared[name] = _Declaration(codec, body.get(name, earlier.default), stored_name)
    return declared


def settings_of(kind: type) -> dict[str, tuple[type, ...]]:
    """Return the names that are set for a whole kind, such as `look`, with the types that each may have."""
    return getattr(kind, "_settings", {})


def after_writes_of(kind: type) -> dict[str, Callable[[Any], None]]:
    """Return what keeps a kind's fields in step with each other.

    Each function is called with a row after the field of that name was assigned, after its `SPAWN`, or before
    its `DESPAWN`.
    """
    return getattr(kind, "_tc_after_writes", {})


def _refuse_shared_stored_names(fields: Iterable[Field]) -> None:
    seen: dict[str, Field] = {}
    for field in fields:
        first = seen.setdefault(field.stored_name, field)
        if first is not field:
            raise TypeError(
                f"{first.label} and {field.label} would both be stored as {field.stored_name!r}; "
                "give the newer one a tc.StoredAs of its own"
            )


def _check_profile(name: str, fields: Collection[Field]) -> None:
    """Raise unless a profile's fields can be kept from one run to the next."""
    for field in fields:
        if "entity" in field.codec.holds:
            raise TypeError(f"{field.label}: a profile cannot hold an entity, which lasts for only one run")
        if field.default is REQUIRED:
            raise TypeError(f"{field.label}: a profile's field needs a default, for a new player")
    size = sum(field.blank.nbytes for field in fields)
    if size > MAX_PROFILE_CELLS:
        raise TypeError(f"{name}: its fields take {size:,} bytes; a profile's limit is {MAX_PROFILE_CELLS:,}")


def _refuse_state_outside_the_world(name: str, bases: tuple[type, ...], body: dict[str, Any]) -> None:
    """Raise if instances of a new kind could hold values that no save or digest would see."""
    for base in bases:
        if base.__dictoffset__:
            raise TypeError(
                f"{name}: its base {base.__name__} would keep state outside the world; "
                "derive it from tc.Entity, or give it `__slots__ = ()` if it has only methods"
            )
    if not bases:  # this is `Row`
        return
    if body.get("__slots__"):
        raise TypeError(f"{name}.__slots__ would keep state outside the world; {_DECLARE_FIELDS}")
    bodies = [body, *(vars(base) for base in bases if not isinstance(base, Kind) and base is not object)]
    for method in ("__init__", "__new__", "__post_init__"):
        if any(method in each for each in bodies):
            raise TypeError(
                f"{name}.{method} would never be called; {_DECLARE_FIELDS}, "
                f"and give other values to `w.spawn({name}, hp=5)` or `tc.place`"
            )


class Row(metaclass=Kind):
    """The base of all kinds. An instance is a handle on one row of its kind's table."""

    __slots__ = ("__weakref__", "_cells", "_id", "_row", "_table")
    _cells: Cells
    _id: int
    _row: int
    _table: "Table[Any]"

    def __init__(self, *_arguments: Any, **_fields: Any) -> None:
        name = type(self).__name__
        if isinstance(self, State):
            call = f"w.state({name})"
        elif isinstance(self, Profile):
            call = f"w.profile({name}, seat)"
        else:
            call = f"w.spawn({name}, ...) or tc.place({name}, ...)"
        raise TypeError(f"{name} lives in a world: use {call}")

    def __copy__(self) -> Self:
        """Return the handle itself. A second one would not follow its row when other rows go."""
        return self

    def __deepcopy__(self, _memo: object) -> NoReturn:
        raise TypeError(
            f"a {type(self).__name__} lives in a world, and cannot be copied out of it; "
            "keep the values of its fields, or spawn another with them"
        )

    def __repr__(self) -> str:
        if self._row < 0:
            return f"<despawned {type(self).__name__}>"
        public = (name for name in fields_of(type(self)) if not name.startswith("_"))
        cells = ", ".join(f"{name}={_brief(self, name)}" for name in public)
        return f"{type(self).__name__}({cells})"


class Spawned(Row):
    """A row that has an id, and so can be referred to."""

    def __hash__(self) -> int:
        """Hash by id, so that the order of a set of entities does not depend on memory addresses."""
        return self._id

    @property
    def id(self) -> int:
        """The entity's number, which is unique in the run and never used again."""
        return self._id

    @property
    def alive(self) -> bool:
        """Whether the entity still exists. Once it is despawned, using its fields raises ReferenceError."""
        return self._row >= 0


class State(Row):
    """A kind with exactly one row in each world, for what would otherwise be global variables.

    Subclass it, give every field a type and a default, and get the row with `w.state(YourState)`.
    """


class Profile(Row):
    """A kind with one row for each player, which is kept from run to run: best scores, unlocks and the like.

    Subclass it, give every field a type and a default, and get a player's row with
    `w.profile(YourProfile, seat)`. The fields cannot hold entities, and may take up to 16 KiB.
    """


def fixed_rows(kind: type[Row]) -> int:
    """Return how many rows a State or a Profile has in every world. For a kind that is spawned, return 0."""
    if issubclass(kind, State):
        return 1
    return PROFILE_ROWS if issubclass(kind, Profile) else 0


def fields_of(kind: Kind) -> dict[str, Field]:
    """Return a kind's fields by name, the inherited ones first."""
    return kind._fields


def built_in(kind: K) -> K:
    """Put `tc.` before the name of one of the engine's kinds, so that a game may have a `Door` of its own."""
    kind.__name__ = BUILT_IN + kind.__name__
    if kind in DECLARED:
        DECLARED[kind] = BUILT_IN + DECLARED[kind]
    return kind


def _brief(row: Row, name: str) -> str:
    """Return a field's value as text, without following a reference to another row."""
    try:
        value = getattr(row, name)
    except ReferenceError:
        return "<despawned>"
    if type(value) is tuple and any(isinstance(item, Row) for item in value):
        return f"({', '.join(map(_brief_item, value))})"
    return _brief_item(value)


def _brief_item(value: object) -> str:
    return f"<{type(value).__name__}>" if isinstance(value, Row) else repr(value)
