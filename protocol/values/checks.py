"""Checks the values that a game declares, on the line that declares them.

Each check takes a value and `what`, the name to give it in an error. It returns the value as a plain type, or
raises TypeError or ValueError.
"""

from collections.abc import Callable, Iterable
from contextvars import ContextVar
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, ClassVar

from msgspec import Struct, StructMeta
from msgspec.structs import force_setattr

from protocol.values.vectors import Vec3, advice_for_vec3

Span = float | tuple[float, float]  # one value, or a range to draw from

LARGEST = 1e9  # no distance, speed or amount in a game is beyond this
_NUMBERS = float, int, Real  # the last alone would do, slowly
already_checked = ContextVar("already_checked", default=False)  # while a channel's message is decoded


class _ValueType(StructMeta):
    """The metaclass of values. Its error for a wrong argument names the class and what it does take."""

    if not TYPE_CHECKING:

        def __call__(cls, *arguments, **keywords):
            try:
                return super().__call__(*arguments, **keywords)
            except TypeError as error:
                if error.__traceback__.tb_next is not None:  # a check refused it, and has said why
                    raise
                raise TypeError(_wrong_arguments(cls, keywords, str(error))) from None


def _wrong_arguments(kind: Any, keywords: Iterable[str], complaint: str) -> str:
    from difflib import get_close_matches

    known = kind.__struct_fields__
    for name in keywords:
        if name not in known:
            close = [f"did you mean {each}?" for each in get_close_matches(name, known, 1)]
            advice = kind._advice.get(name) or next(iter(close), f"it takes {', '.join(known)}")
            return f"{kind.__name__} has no argument {name!r}; {advice}"
    return f"{kind.__name__}: {complaint[:1].lower()}{complaint[1:]}; it takes {', '.join(known)}"


class Value(Struct, frozen=True, metaclass=_ValueType):
    """The base of the frozen values that a game declares, each of which checks its fields when it is made.

    Checking also converts, so that a numpy scalar or a list can cross a channel.
    """

    _advice: ClassVar[dict[str, str]] = {}  # for arguments that people expect, and that it does not have

    def _check(self, field: str, check: Callable[..., object], *limits: Any) -> None:
        """Replace a field with what `check` returns for it."""
        value = getattr(self, field)
        if not already_checked.get():
            force_setattr(self, field, check(value, f"{type(self).__name__}.{field}", *limits))
        elif type(value) is list:  # as a sequence is decoded; a value must be hashable
            force_setattr(self, field, tuple(value))


def number(value: Any, what: str, low: float = -LARGEST, high: float = LARGEST) -> float:
    if type(value) is float and low <= value <= high:
        return value
    if not isinstance(value, _NUMBERS):
        raise TypeError(f"{what}: expected a number, got {value!r}")
    if not low <= value <= high:  # type: ignore[operator]
        raise ValueError(f"{what}: expected a number from {low:g} to {high:g}, got {value!r}")
    return float(value)


def whole(value: Any, what: str, low: int, high: int) -> int:
    if not isinstance(value, int | Integral):
        raise TypeError(f"{what}: expected a whole number, got {value!r}")
    if not low <= int(value) <= high:
        raise ValueError(f"{what}: expected a whole number from {low} to {high}, got {value!r}")
    return int(value)


def vector(value: Any, what: str, low: float = -LARGEST) -> Vec3:
    if type(value) is Vec3:  # the usual case comes first, since every ray and cue pays for this
        x, y, z = value.x, value.y, value.z
        are_floats = type(x) is float and type(y) is float and type(z) is float
        if are_floats and low <= x <= LARGEST and low <= y <= LARGEST and low <= z <= LARGEST:
            return value
    else:
        try:
            x, y, z = value
        except (TypeError, ValueError):
            raise TypeError(f"{what}: expected a Vec3, got {value!r}{advice_for_vec3(value)}") from None
    return tuple.__new__(Vec3, (number(x, what, low), number(y, what, low), number(z, what, low)))


def direction(value: Any, what: str) -> Vec3:
    """Return a vector scaled to length 1, or raise if it is zero."""
    given = vector(value, what)
    if given.length == 0:
        raise ValueError(f"{what}: a direction cannot be zero")
    return given.normalized()


def span(value: Any, what: str, low: float, high: float) -> tuple[float, float]:
    """Return a range to draw from, as (least, most). One number is a range with no width."""
    ends = tuple(value) if isinstance(value, tuple | list) else (value, value)
    if len(ends) != 2:
        raise TypeError(f"{what}: expected a number or (least, most), got {value!r}")
    least = number(ends[0], what, low, high)
    return least, number(ends[1], what, least, high)


def text(value: Any, what: str, longest: int) -> str:
    if not isinstance(value, str):
        raise TypeError(f"{what}: expected a string, got {value!r}")
    if len(value) > longest:
        raise ValueError(f"{what}: has {len(value)} characters; the limit is {longest}")
    return value.encode(errors="replace").decode()  # neither a subclass nor a lone surrogate would encode


def name(value: Any, what: str) -> str:
    """Return a string of 1 to 64 characters."""
    if not text(value, what, 64):
        raise ValueError(f"{what}: a name cannot be empty")
    return text(value, what, 64)


def names(value: Any, what: str) -> tuple[str, ...]:
    """Return one name, or several, as a tuple."""
    return tuple(name(each, what) for each in ([value] if isinstance(value, str) else value))


def several(value: Any, what: str) -> tuple[Any, ...]:
    """Return the items of a list, or say that one thing was given in place of a list."""
    if isinstance(value, str) or not isinstance(value, Iterable):
        shown = getattr(value, "__name__", repr(value))
        raise TypeError(f"{what}: expected a list; for just one, write [{shown}]")
    return tuple(value)


def flag(value: Any, _what: str) -> bool:
    return bool(value)


def one_of(value: Any, what: str, choices: tuple[str, ...]) -> str:
    if value not in choices:
        raise ValueError(f"{what}: expected one of {', '.join(choices)}; got {value!r}")
    return str(value)


def instance(value: Any, what: str, *kinds: type) -> Any:
    if not isinstance(value, kinds):
        raise TypeError(f"{what}: expected {' or '.join(kind.__name__ for kind in kinds)}, got {value!r}")
    return value


def callback(function: Any, role: str, *parameters: str) -> object:
    """Return a game's function, after checking that it can be called with these parameters.

    The check runs on the author's line, since a later call that failed to bind would show none of their code.
    """
    import inspect  # only the simulation needs it, and it is slow to load

    name = getattr(function, "__name__", repr(function))
    try:
        inspect.signature(function).bind(*parameters)
    except TypeError:
        raise TypeError(f"{role} must be a function of ({', '.join(parameters)}); {name} is not") from None
    if inspect.isgeneratorfunction(function) or inspect.iscoroutinefunction(function):
        raise TypeError(
            f"{role} runs to its end in one call, so {name} cannot yield or be async; for that, see tc.script"
        )
    return function
