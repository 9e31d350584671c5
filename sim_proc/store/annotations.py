"""Reads the annotation of a kind's field, and chooses the codec that stores its type."""

import types
import typing
from enum import Enum, Flag
from typing import Annotated, Any

from protocol.values.vectors import Vec2, Vec3
from sim_proc.maths.quaternions import Quat
from sim_proc.store import codecs
from sim_proc.store.codecs import Codec, MaxLength
from sim_proc.store.containers import FixedTupleCodec, OptionalCodec, SequenceCodec
from sim_proc.store.stored_names import StoredAs

ALLOWED_TYPES = (
    "Use int, float, bool, Vec2, Vec3, Quat, an Enum or a kind of entity; a tuple of one of those, as in "
    "tuple[int, int] or Annotated[tuple[Vec3, ...], MaxLength(n)]; or Annotated[str, MaxLength(n)]. "
    "All but a tuple may have `| None`."
)
_SIMPLE_CODECS: dict[Any, Codec] = {
    int: codecs.IntCodec(),
    float: codecs.FloatCodec(),
    bool: codecs.BoolCodec(),
    Vec2: codecs.Vec2Codec(),
    Vec3: codecs.Vec3Codec(),
    Quat: codecs.QuatCodec(),
}


class _DefinedLater(type):
    """Stands for a name that an annotation uses before it exists, which can only be a kind or its module."""

    def __getattr__(cls, name: str) -> "_DefinedLater":
        if name.startswith("_"):
            raise AttributeError(name)
        return _DefinedLater(name, (), {})


def evaluate(annotation: Any, module: dict[str, Any], local: dict[str, Any]) -> Any:
    """Return the type that an annotation means, with a placeholder for each name that is not yet defined."""
    holder = type("Holder", (), {"__annotations__": {"field": annotation}})
    while True:
        try:
            return typing.get_type_hints(holder, module, local, include_extras=True)["field"]
        except NameError as error:
            if error.name is None or error.name in local:
                raise
            local[error.name] = _DefinedLater(error.name, (), {})


def codec_for(hint: Any, referable: type) -> Codec | None:
    """Return the codec for a field of this type, or None if no field can have it.

    `referable` is the base of the kinds that a field can refer to.
    """
    if typing.get_origin(hint) is Annotated:
        base, *notes = typing.get_args(hint)
        return _annotated_codec(base, notes, referable) or codec_for(base, referable)
    if typing.get_origin(hint) is tuple:
        return _fixed_tuple_codec(typing.get_args(hint), referable)
    return _item_codec(hint, referable) or _optional_codec(hint, referable)


def _item_codec(hint: Any, referable: type) -> Codec | None:
    """Return the codec of a type that a tuple may hold."""
    if isinstance(hint, type) and issubclass(hint, Flag):
        return codecs.FlagCodec(hint)
    if isinstance(hint, type) and issubclass(hint, Enum):
        return codecs.NumberedEnumCodec(hint) if issubclass(hint, int) else codecs.EnumCodec(hint)
    return _reference_codec(hint, referable) or _SIMPLE_CODECS.get(hint)


def type_name(hint: Any) -> str:
    return hint.__name__ if isinstance(hint, type) else str(hint)


def _annotated_codec(base: Any, notes: list[Any], referable: type) -> Codec | None:
    note = next((each for each in notes if not isinstance(each, StoredAs)), None)
    if isinstance(note, Codec):
        return note
    if not isinstance(note, MaxLength):
        return None
    if base is str:
        return codecs.TextCodec(note.length)
    if base == str | None:
        return OptionalCodec(codecs.TextCodec(note.length))
    items = typing.get_args(base)
    if typing.get_origin(base) is not tuple or items[1:] != (...,):
        return None
    if items[0] in (int, float):
        return codecs.TupleCodec(items[0], note.length)
    item = _item_codec(items[0], referable)
    return SequenceCodec(item, note.length) if item else None


def _fixed_tuple_codec(items: tuple[Any, ...], referable: type) -> Codec | None:
    if not items or any(item != items[0] for item in items):
        return None
    item = _item_codec(items[0], referable)
    return FixedTupleCodec(item, len(items)) if item else None


def _optional_codec(hint: Any, referable: type) -> Codec | None:
    """Return a codec if the type is one other type or None. That type may be a string, but no tuple."""
    options = _options(hint)
    others = [option for option in options if option is not types.NoneType]
    if (len(options), len(others)) != (2, 1):
        return None
    item = codec_for(others[0], referable)
    if item is None or item.item is not None or item.holds.startswith(("tuple", "entity")):
        return None
    return OptionalCodec(item)


def _options(hint: Any) -> tuple[Any, ...]:
    """Return the members of a union, or any other type by itself."""
    is_union = typing.get_origin(hint) in (types.UnionType, typing.Union)
    return typing.get_args(hint) if is_union else (hint,)


def _reference_codec(hint: Any, referable: type) -> Codec | None:
    """Return a codec if the type is a kind, or a union of kinds and perhaps None."""
    options = _options(hint)
    kinds = [option for option in options if option is not types.NoneType]
    defined = [kind for kind in kinds if not isinstance(kind, _DefinedLater)]
    if not kinds or not all(isinstance(kind, type) and issubclass(kind, referable) for kind in defined):
        return None
    names = [kind.__name__ for kind in kinds]
    return codecs.ReferenceCodec(names, optional=len(kinds) < len(options), guessed=len(defined) < len(kinds))
