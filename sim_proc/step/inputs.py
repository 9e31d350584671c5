"""A game's input class, and its quantised form: a few 16-bit words for each seat and tick.

A new type of input is a subclass of `Action`, and a function such as `stick` that declares it.
"""

from dataclasses import dataclass
from math import copysign, pi, sqrt
from typing import Any, ClassVar, Literal, NamedTuple, cast, dataclass_transform

from protocol.values import checks
from protocol.values.controls import CLUSTERS, MAX_PITCH, STICKS, TRIGGERS, WAYS, WHEEL, Control, button_name
from protocol.values.hud import MAX_CHOICE
from protocol.values.vectors import Vec2, Vec3
from sim_proc.maths.functions import facing
from sim_proc.step.pointers import NOWHERE, POINTER_WIDTH, Pointer, pointer_from, pointer_words
from sim_proc.step.texts import MAX_TEXT, cleaned, code_points, text_after
from sim_proc.store.store import Words

MAX_ACTIONS = 64
MAX_WORDS = POINTER_WIDTH + 2 * (MAX_ACTIONS - 1)  # of the widest input
STICK_STEPS = 127
TURN_STEPS = 1 << 16
STEP_ANGLE = 2 * pi / TURN_STEPS  # radians
NOTCH_STEPS = 256
MAX_NOTCHES = 32  # of the wheel, in one tick
HELD, PRESSED, RELEASED = 1, 2, 4
# The whole word of a button that was down when its player fell silent in a match. The game sees an idle
# button. When the player is heard again, it is held again with no new press, or else it is released.
SUSPENDED = 8

_new = tuple.__new__  # twice as fast as a call of the class


@dataclass(frozen=True, slots=True)
class Button:
    """The state of a button on one tick. It is true if it is `held` or `pressed`.

    `pressed` and `released` are true for the one tick on which it goes down or up. A bot gives `held`, or
    `pressed` for a tap.
    """

    held: bool = False
    pressed: bool = False
    released: bool = False

    def __bool__(self) -> bool:
        return self.held or self.pressed


class Aim(NamedTuple):
    """Where a player looks, in radians. Yaw 0 faces +Z, a positive yaw turns left, and pitch 0 is level."""

    yaw: float = 0.0
    pitch: float = 0.0

    @property
    def direction(self) -> Vec3:
        """The vector of length 1 that points along this aim."""
        return facing(self.yaw, self.pitch)


def wrap_word(word: int) -> int:
    """Return a whole number, such as an angle in steps, wrapped into a signed 16-bit word."""
    return (word + TURN_STEPS // 2) % TURN_STEPS - TURN_STEPS // 2


class Action:
    """One field of an input class, which converts its value to and from `width` words."""

    width: ClassVar[int]
    neutral: ClassVar[Any]
    controls: tuple[Control, ...] = ()

    def encode(self, value: Any, what: str) -> Words:
        """Return the words for a value. `what` names the field in an error."""
        raise NotImplementedError

    def decode(self, words: Words) -> Any:
        """Return the value of some words. It is always in range, so a forged input gains nothing."""
        raise NotImplementedError


class StickAction(Action):
    """A `tc.stick` field: x and y, each from -127 to 127."""

    width = 2
    neutral = Vec2(0.0, 0.0)

    def __init__(self, bindings: tuple[str, ...], follows_camera: bool) -> None:
        clusters = [CLUSTERS[name] for name in bindings]
        self.controls = tuple(tuple(cluster[way] for cluster in clusters) for way in range(4))
        self.follows_camera = follows_camera

    def encode(self, value: Any, what: str) -> Words:
        x, y = _pair(value, what, "a Vec2")
        steps = STICK_STEPS / max(1.0, sqrt(x * x + y * y))
        return round(x * steps), round(y * steps)

    def decode(self, words: Words) -> Vec2:
        x, y = words
        length = sqrt(x * x + y * y)
        steps = length if length > STICK_STEPS else STICK_STEPS
        return _new(Vec2, (x / steps, y / steps))


class ButtonAction(Action):
    """A `tc.button` field: one word with the bits HELD, PRESSED and RELEASED."""

    width = 1
    neutral = Button()
    _STATES = tuple(Button(bool(n & HELD), bool(n & PRESSED), bool(n & RELEASED)) for n in range(8))

    def __init__(self, bindings: tuple[str, ...]) -> None:
        self.controls = (bindings,)

    def encode(self, value: Any, what: str) -> Words:
        if isinstance(value, Button):
            word = HELD if value.held else 0
            if value.pressed:
                word |= PRESSED
            return (word,)
        if value not in (True, False):
            raise TypeError(f"{what}: expected a Button, got {value!r}")
        return (HELD if value else 0,)

    def decode(self, words: Words) -> Button:
        return self._STATES[words[0] & (HELD | PRESSED | RELEASED)]


class AimAction(Action):
    """A `tc.aim` field: yaw and pitch, in 65,536ths of a turn."""

    width = 2
    neutral = Aim()

    def encode(self, value: Any, what: str) -> Words:
        yaw, pitch = _pair(value, what, "an Aim")
        steps = TURN_STEPS / (2 * pi)
        return wrap_word(round(yaw * steps)), round(min(max(pitch, -MAX_PITCH), MAX_PITCH) * steps)

    def decode(self, words: Words) -> Aim:
        pitch = words[1] * STEP_ANGLE
        if abs(pitch) > MAX_PITCH:
            pitch = copysign(MAX_PITCH, pitch)
        return _new(Aim, (words[0] * STEP_ANGLE, pitch))


class ChoiceAction(Action):
    """A `tc.choice` field: the value of the picked `tc.Choice`, or 0."""

    width = 1
    neutral = 0

    def encode(self, value: Any, what: str) -> Words:
        return (checks.whole(value, what, 0, MAX_CHOICE),)

    def decode(self, words: Words) -> int:
        return max(0, words[0])


class AxisAction(Action):
    """A `tc.axis` field: one word from -127 to 127. Its controls are the negative way and the positive."""

    width = 1
    neutral = 0.0
    steps: ClassVar[int] = STICK_STEPS  # in a value of 1
    most: ClassVar[float] = 1.0

    def __init__(self, negative: Control, positive: Control) -> None:
        self.controls = negative, positive

    def encode(self, value: Any, what: str) -> Words:
        return (round(min(max(checks.number(value, what), -self.most), self.most) * self.steps),)

    def decode(self, words: Words) -> float:
        return min(max(words[0] / self.steps, -self.most), self.most)


class WheelAction(AxisAction):
    """A `tc.axis` field that is bound to the wheel: the notches of one tick, in 256ths."""

    steps = NOTCH_STEPS
    most = float(MAX_NOTCHES)


class PointerAction(Action):
    """A `tc.pointer` field. `pointers.py` has its layout."""

    width = POINTER_WIDTH
    neutral = NOWHERE

    def encode(self, value: Any, what: str) -> Words:
        return pointer_words(value, what)

    def decode(self, words: Words) -> Pointer:
        return pointer_from(words)


class TextAction(Action):
    """A `tc.typed_text` field. It has no words; `texts.py` says where its text goes."""

    width = 0
    neutral = ""

    def __init__(self, limit: int) -> None:
        self.limit = limit

    def encode(self, value: Any, what: str) -> Words:
        return ()

    def decode(self, words: Words) -> str:
        return ""


def _pair(value: Any, what: str, expected: str) -> tuple[float, float]:
    try:
        first, second = value
    except (TypeError, ValueError):
        raise TypeError(f"{what}: expected {expected}, got {value!r}") from None
    return checks.number(first, what), checks.number(second, what)


def stick(*bindings: str, relative_to: Literal["camera", "world"] = "world") -> Vec2:
    """Declare an input field that holds a direction, as a Vec2 of length up to 1.

    Each binding is "wasd", "ijkl", "arrows", "dpad", "left_stick" or "right_stick". With
    `relative_to="camera"` the direction is turned with the camera, and arrives as the world's x and z.
    """
    checks.one_of(relative_to, "stick: relative_to", ("camera", "world"))
    names = tuple(checks.one_of(name, "stick", STICKS) for name in bindings)
    return cast(Vec2, StickAction(names, follows_camera=relative_to == "camera"))


def button(*bindings: str) -> Button:
    """Declare an input field that holds a `tc.Button`.

    Each binding names a key or a button, such as "space", "mouse_left" or "pad_south".
    """
    return cast(Button, ButtonAction(tuple(button_name(name, "button") for name in bindings)))


def aim() -> Aim:
    """Declare an input field that holds the player's look angles as a `tc.Aim`.

    Without one, the angles turn only the camera and are not on the tape.
    """
    return cast(Aim, AimAction())


def choice() -> int:
    """Declare an input field that holds a picked `tc.Choice`'s value for one tick, and otherwise 0."""
    return cast(int, ChoiceAction())


def axis(*bindings: str | tuple[str, str]) -> float:
    """Declare an input field that holds a number from -1 to 1, or else the notches of the mouse's wheel.

    Each binding is a pair of keys or buttons, as in ("s", "w"), with the negative one first. A trigger or a
    stick's direction gives all the values between. One name alone is the positive way. With "wheel", the
    field holds the notches that were turned in this tick, and away from the player is positive.
    """
    negative: list[str] = []
    positive: list[str] = []
    for binding in bindings:
        names = WHEEL if binding == "wheel" else binding
        if isinstance(names, str):
            positive.append(button_name(names, "axis"))
        elif isinstance(names, tuple | list) and len(names) == 2:
            negative.append(button_name(names[0], "axis"))
            positive.append(button_name(names[1], "axis"))
        else:
            raise TypeError(
                f"axis: expected 'wheel', or a pair of keys such as ('s', 'w'); got {binding!r:.60}"
            )
    if len(bindings) == len(positive) == 2 and not negative and not set(positive) & set(TRIGGERS):
        raise TypeError(
            f"axis: both of these keys would be positive; for two ways, write tc.axis({bindings!r})"
        )
    kind = AxisAction if set(WHEEL).isdisjoint(negative + positive) else WheelAction
    return cast(float, kind(tuple(negative), tuple(positive)))


def pointer() -> Pointer:
    """Declare an input field that holds the ray through the player's cursor, as a `tc.Pointer`.

    The game then leaves the mouse free, and a gamepad's stick moves the cursor too.
    """
    return cast(Pointer, PointerAction())


def typed_text(max_length: int = 80) -> str:
    """Declare an input field that holds what the player entered in a `tc.TextField`, for one tick.

    On any other tick it holds "". Control characters are left out, and the rest is cut to `max_length`
    characters (80, and at most 1,000). An input class can have one such field.
    """
    return cast(str, TextAction(checks.whole(max_length, "typed_text: max_length", 1, MAX_TEXT)))


@dataclass_transform(kw_only_default=True, frozen_default=True)
class Input:
    """The base of a game's input class. An instance is one seat's input for one tick.

    Set each field of a subclass to what `tc.stick`, `tc.button`, `tc.axis`, `tc.aim`, `tc.pointer`,
    `tc.choice` or `tc.typed_text` returns. It may have up to 64. A system reads the input with
    `w.input(YourInput, seat)`.
    """

    _actions: ClassVar[dict[str, Action]] = {}

    def __init_subclass__(cls) -> None:
        declared = {name: value for name, value in vars(cls).items() if isinstance(value, Action)}
        for name in cls.__annotations__.keys() - declared.keys():
            if "ClassVar" not in str(cls.__annotations__[name]):
                raise TypeError(
                    f"{cls.__name__}.{name}: set it to tc.stick(...), tc.button(...) or another input"
                )
        cls._actions = {**cls._actions, **declared}
        if len(cls._actions) > MAX_ACTIONS:
            raise TypeError(f"{cls.__name__}: has {len(cls._actions)} fields; the limit is {MAX_ACTIONS}")
        if sum(isinstance(action, PointerAction) for action in cls._actions.values()) > 1:
            raise TypeError(f"{cls.__name__}: has more than one tc.pointer(), and a player has one cursor")
        if sum(isinstance(action, TextAction) for action in cls._actions.values()) > 1:
            raise TypeError(
                f"{cls.__name__}: has more than one tc.typed_text(), and a player enters one text at a time; "
                "keep what the text is for in a tc.State"
            )
        for name, action in declared.items():
            setattr(cls, name, action.neutral)

    def __init__(self, **values: Any) -> None:
        for name in values.keys() - self._actions.keys():
            raise TypeError(f"{type(self).__name__} has no field {name!r}")
        self.__dict__.update(values)

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"{type(self).__name__}.{name}: an input cannot be changed")

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and all(getattr(self, n) == getattr(other, n) for n in self._actions)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{n}={getattr(self, n)!r}' for n in self._actions)})"


def unchecked_input(kind: type[Input], values: dict[str, Any]) -> Input:
    """Return an input with these values, without calling its class's constructor."""
    made = object.__new__(kind)
    made.__dict__.update(values)
    return made


def _labels(name: str, action: Action) -> list[str]:
    """Return what the rebinding screen calls each of an action's controls."""
    label = name.replace("_", " ")
    if isinstance(action, StickAction):
        return [f"{label} {way}" for way in WAYS]
    if isinstance(action, AxisAction):
        return [f"{label} less", f"{label} more"]
    return [label] if action.controls else []


class InputLayout:
    """Converts between a game's input class and a seat's words, and knows which word is which.

    `buttons` and `axes` list the indices of those words, and `momentary` those of choices and of the wheel,
    which last for one tick. `neutral` is no input at all. `text_limit` is the most characters of typed text,
    or 0 if the game takes none.
    """

    def __init__(self, kind: type[Input]) -> None:
        self.kind = kind
        self.actions = kind._actions
        self._spans: list[tuple[str, Action, slice]] = []
        width = 0
        for name, action in self.actions.items():
            self._spans.append((name, action, slice(width, width + action.width)))
            width += action.width
        self.width = width
        self.neutral: Words = (0,) * width
        self._neutral_values = {name: action.neutral for name, action in self.actions.items()}
        self._wide_spans = [(name, action, span) for name, action, span in self._spans if action.width > 1]
        self._single_words = [
            (name, action, span.start) for name, action, span in self._spans if action.width == 1
        ]
        self._text_field = ""
        self.text_limit = 0
        self.pointer = slice(0, 0)  # of its words
        for name, action, span in self._spans:
            if isinstance(action, TextAction):
                self._text_field = name
                self.text_limit = action.limit
            elif isinstance(action, PointerAction):
                self.pointer = span
        self.wheels = [span.start for _, action, span in self._spans if isinstance(action, WheelAction)]
        self.controls = [control for action in self.actions.values() for control in action.controls]
        self.labels = [label for name, action in self.actions.items() for label in _labels(name, action)]
        self.choices = [span.start for _, action, span in self._spans if isinstance(action, ChoiceAction)]
        self.momentary = self.choices + self.wheels
        self.has_pointer = any(isinstance(action, PointerAction) for action in self.actions.values())
        self.aim = next((name for name, action, _ in self._spans if isinstance(action, AimAction)), None)
        self.buttons = [span.start for _, action, span in self._spans if isinstance(action, ButtonAction)]
        sticks = [span for _, action, span in self._spans if type(action) in (StickAction, AxisAction)]
        self.axes = [at for span in sticks for at in range(span.start, span.stop)]

    def encode(self, given: Input) -> Words:
        words: Words = ()
        for name, action in self.actions.items():
            words += action.encode(getattr(given, name), f"{self.kind.__name__}.{name}")
        if not self.text_limit:
            return words
        what = f"{self.kind.__name__}.{self._text_field}"
        return self.with_text(words, checks.instance(getattr(given, self._text_field), what, str))

    def decode(self, words: Words) -> Input:
        made = object.__new__(self.kind)
        values = made.__dict__
        values |= self._neutral_values
        for name, action, span in self._wide_spans:
            values[name] = action.decode(words[span])
        for name, action, at in self._single_words:
            if words[at]:  # most buttons are idle on most ticks
                values[name] = action.decode((words[at],))
        if self.text_limit and len(words) > self.width:
            values[self._text_field] = self.text_in(words)
        return made

    def with_text(self, words: Words, text: str) -> Words:
        """Return an input with this typed text, cleaned and cut, in place of any that it had."""
        return words[: self.width] + code_points(cleaned(text, self.text_limit))

    def text_in(self, words: Words) -> str:
        """Return an input's typed text, cleaned and cut, or ""."""
        return cleaned(text_after(words, self.width), self.text_limit)

    def with_edges(self, words: Words, before: Words, *, suspends: bool = True) -> Words:
        """Work out which buttons went down or up, so that no input can claim the impossible."""
        for at in self.buttons:
            if words[at] or before[at]:
                break
        else:
            return words
        edged = list(words)
        for at in self.buttons:
            if not (words[at] or before[at]):
                continue
            held = words[at] & HELD
            was_held = before[at] & HELD
            if suspends and before[at] == SUSPENDED:
                was_held = HELD
            if suspends and was_held and words[at] == SUSPENDED:
                continue
            pressed = words[at] & PRESSED or held > was_held
            edged[at] = held
            if pressed:
                edged[at] |= PRESSED
            if (was_held or pressed) and not held:
                edged[at] |= RELEASED
        return tuple(edged)

    def repeated(self, words: Words) -> Words:
        """Return the same input a tick later: what is held stays so, and nothing is pressed anew."""
        again = list(words[: self.width])
        for at in self.buttons:
            again[at] &= HELD | SUSPENDED
        for at in self.momentary:
            again[at] = 0
        return tuple(again)

    def suspended(self, words: Words) -> Words:
        """Return the input of a silent seat whose last input this was. The game sees it as neutral."""
        idle = list(self.neutral)
        for at in self.buttons:
            if words[at] & HELD:
                idle[at] = SUSPENDED
        return tuple(idle)

    def as_sent(self, words: Words) -> Words:
        """Return a client's input without the bits of its buttons that only the engine may set."""
        sent = list(words)
        for at in self.buttons:
            sent[at] &= HELD | PRESSED
        return tuple(sent)
