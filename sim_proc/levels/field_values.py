"""Converts the value of a key in a level's file to what a field holds. A map gives every value as text."""

from collections.abc import Callable
from math import prod
from typing import Any

from protocol.values import checks
from protocol.values.vectors import Vec2, Vec3
from sim_proc.levels.file_rotations import rotation_in
from sim_proc.step.scene.oriented import Oriented
from sim_proc.store.codecs import Codec
from sim_proc.store.containers import OptionalCodec
from sim_proc.store.kinds import Field
from sim_proc.store.store import Store

ConvertVector = Callable[[Vec3], Vec3]  # from the file's axes and units

_BOOLEANS = {"0": False, "1": True, "false": False, "true": True, "no": False, "yes": True}
_NOTHING = ("", "none", "null")


def normalized_name(name: str) -> str:
    """Return a type or a key as it is compared: in lower case, and without underscores."""
    return name.strip().lower().replace("_", "")


def holds_entities(codec: Codec) -> bool:
    """Return whether a field refers to entities, which no file can do."""
    return (codec.item or codec).holds == "entity"


def is_stretch(field: Field) -> bool:
    """Return whether a field is a scale along an entity's own axes, which has no unit to convert."""
    return field.name == "stretch" and issubclass(field.kind, Oriented)


def sets_field(field: Field, value: Any) -> bool:
    """Return whether a value sets a field. A blank one leaves the default, unless the field may be None."""
    if isinstance(field.codec, OptionalCodec):
        return True
    is_blank = value is None or (value == "" and field.codec.holds != "str")
    return not is_blank and not holds_entities(field.codec)


def field_value(field: Field, key: str, value: Any, convert_vector: ConvertVector) -> Any:
    """Return a key's value as a field holds it, or raise a ValueError that names the key."""
    codec = field.codec
    if codec.holds == "Quat":
        return rotation_in(value, key)
    try:
        if codec.holds == "Vec3" and field.name == "size":
            return extent(value, convert_vector)
        return _converted(codec, value, (lambda given: given) if is_stretch(field) else convert_vector)
    except (TypeError, ValueError, KeyError, OverflowError):
        expected = "three numbers" if codec.holds == "Vec3" else codec.expected
        if codec.members:
            names = f"one of {', '.join(codec.members)}"
            expected = f"{expected} ({names})" if codec.item else names
        raise ValueError(f"{key}: expected {expected}, got {value!r}") from None


def extent(value: Any, convert_vector: ConvertVector) -> Vec3:
    """Return a size in our axes and units. Turning the axes must not make a side negative."""
    return Vec3(*map(abs, convert_vector(checks.vector(_numbers(value), "size"))))


def _converted(codec: Codec, value: Any, convert_vector: ConvertVector) -> Any:
    holds = codec.holds
    if isinstance(codec, OptionalCodec):
        return None if _is_nothing(value, codec.item) else _converted(codec.item, value, convert_vector)
    if codec.item is not None:
        return tuple(_converted(codec.item, item, convert_vector) for item in _items(value, codec.item))
    if holds == "Vec3":
        return convert_vector(checks.vector(_numbers(value), ""))
    if holds == "Vec2":
        x, y = _numbers(value)
        return Vec2(x, y)
    if holds == "Quat":
        return rotation_in(value, "")
    if holds == "colour" and not (isinstance(value, str) and " " not in value):
        channels = _numbers(value)
        full = 255 if max(channels, default=0) > 1 else 1
        return tuple(channel / full for channel in channels[:3])
    if codec.members:
        return _member(codec, value)
    if holds.startswith("tuple"):
        return tuple(_integer(part) if "int" in holds else part for part in _numbers(value))
    if holds == "bool":
        return _BOOLEANS[str(value).strip().lower()]
    if holds in ("int", "float"):
        return _integer(value) if holds == "int" else checks.number(float(value), "")
    return str(value) if isinstance(value, int | float) else value


def _is_nothing(value: Any, codec: Codec) -> bool:
    """Return whether a value stands for None. A word does so only if it is no value of the type itself."""
    if not isinstance(value, str) or codec.holds == "str":
        return value is None
    word = normalized_name(value)
    return word in _NOTHING and word not in map(normalized_name, codec.members)


def _items(value: Any, item: Codec) -> list[Any]:
    """Return the items of a tuple. The numbers of its vectors may simply follow one another."""
    items = _words(value)
    if not isinstance(items, list):
        raise TypeError
    width = prod(item.shape)
    is_flat = all(isinstance(each, int | float) for each in items) or isinstance(value, str)
    if width == 1 or not is_flat:
        return items
    return [items[at : at + width] for at in range(0, len(items), width)]


def _member(codec: Codec, value: Any) -> Any:
    """Return the member of an Enum or a Flag that a value names. A Flag may be given as a number."""
    cells = {normalized_name(name): cell for name, cell in codec.members.items()}
    as_number = codec.holds == "Flag" and str(value).isdigit()
    cell = int(value) if as_number else cells[normalized_name(str(value))]
    return codec.read([cell], 0, Store(0))


def _words(value: Any) -> Any:
    """Split a string at its spaces and commas, and return anything else as it is."""
    return value.replace(",", " ").split() if isinstance(value, str) else value


def _numbers(value: Any) -> list[float]:
    return [float(item) for item in _words(value)]


def _integer(value: Any) -> int:
    if float(value) != int(float(value)):
        raise ValueError
    return value if type(value) is int else int(float(value))
