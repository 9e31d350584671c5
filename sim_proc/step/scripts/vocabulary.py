"""What a script can await, besides another script: `sleep`, `until`, `race`, `tween` and the rest."""

from collections.abc import Awaitable, Callable
from typing import Any, TypeVar, get_args, overload

from protocol.values import checks
from sim_proc.step.entities import Entity
from sim_proc.step.events import Event, EventType
from sim_proc.step.scripts.easing import EASINGS, Ease
from sim_proc.step.scripts.frames import Gather, GroupRequest, Race
from sim_proc.step.scripts.limits import LONGEST_WAIT
from sim_proc.step.scripts.runner import Runner
from sim_proc.step.scripts.tween import begin_tween, checked_goals
from sim_proc.step.scripts.waits import ChoiceWait, EventWait, LeafRequest, SleepRequest, UntilRequest
from sim_proc.store.kinds import PROFILE_ROWS, Profile, State

A = TypeVar("A")
B = TypeVar("B")
C = TypeVar("C")
E = TypeVar("E", bound=Entity)

_NEXT_TICK = SleepRequest(0)


def sleep(seconds: float) -> Awaitable[None]:
    """Wait for `seconds` of game time, rounded to whole ticks. It waits for at least one tick."""
    return SleepRequest(checks.number(seconds, "tc.sleep", -LONGEST_WAIT, LONGEST_WAIT))


def next_tick() -> Awaitable[None]:
    """Wait for the next tick."""
    return _NEXT_TICK


def until(condition: Callable[[], object]) -> Awaitable[None]:
    """Wait until a lambda gives a true value. It is called at once, and then once on each tick.

    Write the call in the await itself, as in `await tc.until(lambda: boss.health <= 50)`.
    """
    return UntilRequest(condition)


def race(first: Awaitable[object], /, *others: Awaitable[object]) -> Awaitable[int]:
    """Wait for the first of several things, cancel the others, and give the winner's index.

    On each tick they go on in the order in which they are given, so the earlier one wins a tie.
    """
    return GroupRequest(Race, (first, *others))


@overload
def gather(a: Awaitable[A], b: Awaitable[B], /) -> Awaitable[tuple[A, B]]: ...
@overload
def gather(a: Awaitable[A], b: Awaitable[B], c: Awaitable[C], /) -> Awaitable[tuple[A, B, C]]: ...
@overload
def gather(*awaited: Awaitable[A]) -> Awaitable[tuple[A, ...]]: ...
def gather(*awaited: Awaitable[Any]) -> Awaitable[tuple[Any, ...]]:
    """Wait for all of several things, and give their results as a tuple. An error cancels the others."""
    return GroupRequest(Gather, awaited)


def tween(
    target: Entity | State | Profile, /, *, seconds: float, ease: Ease = "linear", **fields: object
) -> Awaitable[None]:
    """Move some fields of an entity or a state to new values over `seconds`, and wait for that.

    The fields may be numbers, vectors, Quats and `tint`, as in `tc.tween(boss, seconds=2, scale=3)`.
    `ease` ("linear") shapes the pace. The wait ends early if the entity is despawned.
    """
    checks.instance(target, "tc.tween", Entity, State, Profile)
    seconds = checks.number(seconds, "tc.tween: seconds", 0, LONGEST_WAIT)
    checks.one_of(ease, "tc.tween: ease", tuple(EASINGS))
    goals = checked_goals(target, fields)
    return LeafRequest(lambda runner: begin_tween(runner, target, seconds, ease, goals))


def event(what: EventType, source: E | type[E]) -> Awaitable[Event[E]]:
    """Wait for a mechanism's next event of one type, such as "enter", and give it.

    `source` is one mechanism, or a kind of them. The events of the present tick do not count.
    """
    checks.one_of(what, "tc.event", get_args(EventType))
    if not (issubclass(source, Entity) if isinstance(source, type) else isinstance(source, Entity)):
        raise TypeError(f"tc.event: expected a mechanism or a kind of them, got {source!r}")

    def begin(runner: Runner) -> EventWait:
        packed: Any = runner.packer.pack(source)
        return EventWait(what, packed, runner.store.tick)

    return LeafRequest(begin)


def chosen(seat: int | None = None) -> Awaitable[int]:
    """Wait until a seat's player picks a `tc.Choice`, and give its value. By default any seat counts.

    The game's input needs a `tc.choice()` field. A choice of the present tick does not count.
    """
    if seat is not None:
        seat = checks.whole(seat, "tc.chosen: seat", 0, PROFILE_ROWS - 1)
    return LeafRequest(lambda runner: ChoiceWait(seat, runner.store.tick))
