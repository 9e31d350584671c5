"""Errors that say what to write instead, when a game assigns a constant or uses another engine's name.

These are descriptors, and not a `__setattr__`, so that a write to a real field pays nothing for them.
"""

from enum import Enum
from inspect import get_annotations
from typing import TYPE_CHECKING, Any, NoReturn

from protocol.values.checks import Value

_PLAIN_TYPES = int, float, str, tuple, list, dict, Enum, Value, type(None)
_SETTING_ADVICE = {
    "look": "change a row with `tint` or `scale`, or add the base tc.Styled to its kind and call `wear`",
    **dict.fromkeys(("body", "senses", "layer"), "give a subclass its own"),
}
_MOVE = "write `entity.pos = entity.pos.replace({0}=...)`, and read `entity.pos.{0}`"
_ADD_BASE = "add the base tc.{0} to its kind, after the base that it has"
_BODY = "a tc.RigidBody"
# What other engines call the things that a rigid body has.
_FOREIGN_BODY_NAMES = {
    **dict.fromkeys(
        ("collider", "collision_shape"),
        f"{_BODY} or a tc.Shaped kind collides by its `shape = tc.Cuboid(Vec3(1, 1, 1))`, or another shape",
    ),
    **dict.fromkeys(
        ("apply_impulse", "apply_central_impulse", "add_impulse"),
        f"{_BODY} takes an impulse by `push(impulse, at=point)`",
    ),
    **dict.fromkeys(
        ("apply_force", "apply_central_force", "add_force"),
        f"{_BODY} takes a force for one tick by `force(force, at=point)`",
    ),
    **dict.fromkeys(
        ("apply_torque", "add_torque"), f"{_BODY} takes a torque for one tick by `torque(torque)`"
    ),
    "linear_velocity": f"{_BODY} or a character has `velocity`",
    **dict.fromkeys(
        ("gravity", "use_gravity"),
        f"{_BODY} has `gravity_scale`, which multiplies that of `tc.Game(physics=tc.Physics(gravity=...))`, "
        "and a character has `body = tc.Body(gravity=...)`",
    ),
    **dict.fromkeys(("linear_damp", "linear_damping"), f"{_BODY} has `damping`"),
    "angular_damp": f"{_BODY} has `angular_damping`",
    **dict.fromkeys(("bounce", "bounciness"), f"{_BODY} has `restitution`"),
    **dict.fromkeys(("freeze", "is_kinematic"), f"{_BODY} that only the game moves is `kinematic`"),
    "sleeping": f"{_BODY} has `asleep`",
    "can_sleep": f"the kind of {_BODY} sets `sleeps`",
}
# What other engines call the things that an entity has, and what only kinds with a further base have.
_FOREIGN_NAMES = {
    **dict.fromkeys(("color", "colour", "modulate"), "an entity's colour is `tint`"),
    **dict.fromkeys(("position", "global_position", "world_position"), "an entity's place is `pos`"),
    **dict.fromkeys(("rotation_y", "angle"), "an entity's heading is `yaw`, in radians"),
    **dict.fromkeys(
        ("pitch", "roll", "rotation_x", "rotation_z"),
        "to tilt an entity of a tc.Oriented kind, assign `rotation = Quat.euler(yaw, pitch, roll)`",
    ),
    "rotation": f"an entity's heading is `yaw`, in radians, and to tilt it, {_ADD_BASE.format('Oriented')}",
    **dict.fromkeys(
        ("stretch", "forward", "up", "right", "attach", "detach", "parent"), _ADD_BASE.format("Oriented")
    ),
    **dict.fromkeys(("wear", "opacity", "emissive"), _ADD_BASE.format("Styled")),
    **dict.fromkeys(("model", "texture"), "a kind's model is its `look = tc.Look(...)`"),
    **{axis: _MOVE.format(axis) for axis in "xyz"},
    "enabled": "hide an entity with `visible`, or remove it with `w.despawn`",
    **_FOREIGN_BODY_NAMES,
}


class Constant:
    """A name with no annotation in a kind's body. All rows share its value, so none can assign it."""

    __slots__ = ("_name", "_value")

    def __init__(self, name: str, value: object) -> None:
        self._name = name
        self._value = value

    @staticmethod
    def suits(name: str, value: object) -> bool:
        """Return whether a name in a kind's body is a setting or a plain value, unlike a method."""
        return not name.startswith("_") and (name in _SETTING_ADVICE or isinstance(value, _PLAIN_TYPES))

    def __get__(self, _row: object, _kind: object = None) -> Any:
        return self._value

    def __set__(self, row: object, _value: object) -> NoReturn:
        name, value = self._name, self._value
        declaration = f"{name}: {type(value).__name__} = {value!r}"[:80]
        advice = _SETTING_ADVICE.get(name, f"to give each its own, declare it with a type: `{declaration}`")
        raise AttributeError(
            f"{type(row).__name__}.{name} is a constant that all of the kind share; {advice}"
        )


if TYPE_CHECKING:
    replaceable_property = property
else:

    class replaceable_property(property):
        """A property that a subclass may replace with a field, as a game that is older than it may do."""

        def __get__(self, row, kind=None):
            if row is None:
                raise AttributeError(f"{kind.__name__}.{self.fget.__name__} is no column; ask an entity")
            return self.fget(row)


class _ForeignName:
    """A name from another engine, such as `position`. Using it raises an error that gives ours."""

    def __init__(self, name: str, advice: str) -> None:
        self._name = name
        self._advice = advice

    def __get__(self, row: object, kind: type) -> NoReturn:
        raise self._error(kind)

    def __set__(self, row: object, _value: object) -> NoReturn:
        raise self._error(type(row))

    def _error(self, kind: type) -> AttributeError:
        advice = f"; {self._advice}" if hasattr(kind, "pos") else ""
        return AttributeError(f"{kind.__name__} has no field {self._name!r}{advice}")


class ForeignNames:
    """Holds every `_ForeignName`. It is each kind's last base, so a kind's own names come first."""

    __slots__ = ()


for _name, _advice in _FOREIGN_NAMES.items():
    setattr(ForeignNames, _name, _ForeignName(_name, _advice))


def refuse_foreign_body_settings(kind: type) -> None:
    """Raise if a kind of rigid body sets a constant that another engine would act on, and ours would not."""
    for name, value in vars(kind).items():
        is_constant = name not in get_annotations(kind) and Constant.suits(name, value)
        if is_constant and name in _FOREIGN_BODY_NAMES:
            raise TypeError(f"{kind.__name__}.{name} would have no effect; {_FOREIGN_BODY_NAMES[name]}")


def advice_on(name: str) -> str | None:
    """Say what an entity has in place of a field that other engines have."""
    return _FOREIGN_NAMES.get(name)
