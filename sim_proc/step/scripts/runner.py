"""`Runner`, which is the context that each node of a task's tree takes its step in."""

import inspect
from collections.abc import Callable, Generator
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, Protocol, TypeVar

from sim_proc.step.scripts.control import Cancelled
from sim_proc.step.scripts.directory import Directory
from sim_proc.step.scripts.limits import MAX_DEPTH, MAX_IGNORED_CANCELS, NEVER
from sim_proc.step.scripts.packing import Packer
from sim_proc.store.kinds import Spawned

if TYPE_CHECKING:
    from sim_proc.step.engine_state import EngineState
    from sim_proc.step.scripts.frames import Activation

R_co = TypeVar("R_co", covariant=True)

UNSAFE = -1  # no count of removals
OUTSIDE_THE_STEP = (
    "it waits for the clock or for I/O, and the step has neither: a replay or a rollback runs ticks as fast "
    "as it can, and a save cannot hold a coroutine. Use tc.sleep, tc.until, tc.race or tc.gather"
)


class Finished(NamedTuple):
    """What a node's step gives once its wait is over."""

    value: Any = None

    def result(self) -> Any:
        return self.value


FINISHED = Finished()


class Node(Protocol):
    """Something that a script waits for."""

    def step(self, runner: "Runner", frame: "Activation") -> "Node | Finished":
        """Go on as far as this tick allows, and return what is left to wait for. `frame` awaits it."""


class Request(Generic[R_co]):
    """What a script can await. Its first step makes the node that is stored."""

    __slots__ = ()

    def step(self, runner: "Runner", frame: "Activation") -> Node | Finished:
        raise NotImplementedError

    def claim(self) -> None:
        """Note that it has been given to something that will run it."""

    def __await__(self) -> Generator[Any, None, R_co]:
        raise TypeError("only a script can await this; put @tc.script above the `async def` that does")


def checked_request(value: object) -> Request[Any]:
    """Return what a script awaits, or raise an error that says what to await instead."""
    if isinstance(value, Request):
        value.claim()
        return value
    if inspect.iscoroutine(value):
        name = value.__qualname__
        package = value.cr_frame.f_globals["__name__"] if value.cr_frame else ""
        value.close()
        raise TypeError(why_not_awaitable(name, package))
    if isinstance(value, Spawned):
        raise TypeError("a script cannot await a task or an entity; write tc.until(lambda: not task.alive)")
    raise TypeError(why_not_awaitable(repr(value), type(value).__module__, is_async=False))


def why_not_awaitable(name: str, module: str, *, is_async: bool = True) -> str:
    """Explain why a script cannot await something that comes from a module."""
    if module.partition(".")[0].lstrip("_") in ("trio", "asyncio", "anyio"):
        return f"a script cannot await {name}: {OUTSIDE_THE_STEP}"
    if is_async:
        return (
            f"a script cannot await {name}, since no save could hold it; put @tc.script above its `async def`"
        )
    return f"a script cannot await {name}; it can await a call of a script, tc.sleep, tc.until and the like"


def why_not_a_script(value: object) -> str:
    """Explain what is wrong with something that was given in place of a script."""
    if isinstance(value, Request):
        value.claim()
        if not hasattr(value, "script"):
            return (
                "expected a script; to start a tween or another wait by itself, write a script that awaits it"
            )
        return "expected a script, not a call of one; give the arguments after it: w.start(volley, boss, 3)"
    name = getattr(value, "__name__", repr(value))
    return f"expected a script, got {name}; put @tc.script above its `async def` and its other decorators"


class Runner:
    """Runs the nodes of one world's tasks, one task at a time.

    Cancelling works as in trio. While a task or a part of it is cancelled, each leaf that takes a step raises
    `Cancelled`, which goes up through the frames and runs their `finally` clauses.
    """

    def __init__(
        self, world: object, engine: "EngineState", directory: Directory, is_cancelled: Callable[[int], bool]
    ) -> None:
        self._is_cancelled = is_cancelled
        self.engine = engine
        self.store = engine.store
        self.directory = directory
        self.packer = Packer(world, engine.store, directory)
        # The rest are of the task that is running.
        self.row = 0  # in the table of tasks
        self.wake = NEVER  # the first tick on which one of its leaves needs a step
        self.safe_at = UNSAFE  # while the store's count of removals is this, it is not cancelled
        self.depth = 0
        self._cancelling = 0
        self.refused = 0  # the awaits that were cancelled

    def step(self, node: Node, frame: "Activation") -> Node | Finished:
        """Let a node take a step, one level further down."""
        self.depth += 1
        try:
            return node.step(self, frame)
        finally:
            self.depth -= 1

    def check_depth(self) -> None:
        if self.depth > MAX_DEPTH:
            raise RecursionError(f"scripts await each other more than {MAX_DEPTH} deep; use a loop")

    def cancel(self, node: Node, frame: "Activation") -> None:
        """End a node, and run the `finally` clauses of the scripts in it."""
        self._cancelling += 1
        self.safe_at = UNSAFE
        try:
            self.step(node, frame)
        except Cancelled:
            pass
        finally:
            self._cancelling -= 1

    def checkpoint(self, frame: "Activation") -> None:
        """Raise `Cancelled` if the node that is taking its step is cancelled."""
        if self.safe_at == self.store.removals:
            return
        if self._cancelling or self._is_cancelled(self.row):
            self.refused += 1
            if self.refused > MAX_IGNORED_CANCELS:
                text = "it goes on awaiting after a cancel; catch Exception, in place of a bare `except:`"
                raise frame.script.refusal(frame.place, text)
            raise Cancelled

    def wake_on(self, tick: int) -> None:
        if tick < self.wake:
            self.wake = tick

    def ticks_in(self, seconds: float) -> int:
        """Return the length of a wait, which is at least one tick."""
        return max(1, round(seconds * self.store.tick_rate))
