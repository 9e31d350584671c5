"""`Run` and `Outcome`: what a program sees of a game that is being played, replayed or joined."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

import trio
from msgspec import Struct

from protocol.host.errors import BadInput
from protocol.host.tasks import open_background
from protocol.ipc.messages.intent import Pause
from protocol.ipc.reports import RemoteAction, Reply, SetKey, TakeScreenshot
from protocol.values.controls import button_name
from protocol.values.results import Result
from runtime.live import keywords
from runtime.live.event_stream import EventStream, RunEnded
from runtime.live.supervision import Supervision

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray


class Outcome(Struct, frozen=True):
    """How far a run got. It has the keys that the command's `--json` has."""

    ticks: int
    digest: str  # of the last tick's world
    result: Result | None  # what the game gave to `w.finish`, or None if it has not finished
    tape: Path | None  # None for a replay and a client, and if no tape could be written
    seat: int | None = None  # these three are a client's
    rollbacks: int = 0
    desyncs: int = 0
    path: str | None = None  # "direct" or "relay", for a client that joined by a short code


class Run(EventStream):
    """A game that runs in real time, in processes of its own. `live.play`, `replay` and `join` give one.

    If the run fails, the call that is waiting on it raises the error. If none is, the `async with` block is
    cancelled and raises it.
    """

    def __init__(self, supervision: Supervision) -> None:
        super().__init__(supervision.feed)
        self._supervision = supervision
        self._group = supervision.group
        self._remote_control = supervision.supervisor.remote_control

    @property
    def outcome(self) -> Outcome | None:
        """The last outcome that the run has reported, even if it has failed since. None before the first."""
        reported = self._group.reporter.ending.outcome
        if reported is None:
            return None
        record = self._group.options.record
        tape = Path(record) if record and Path(record).is_file() else None
        match = reported.match
        counts = match.get("rollbacks") or 0, match.get("desyncs") or 0
        return Outcome(
            reported.ticks, reported.digest, reported.result, tape, match.get("seat"), *counts, reported.path
        )

    @property
    def log(self) -> Path:
        """The run's log, which has its notices and what the game has printed."""
        return self._group.reporter.log.path

    async def finished(self) -> Outcome:
        """Wait until the run has ended and its files are complete, and return its outcome.

        It also works after the block. Raises `RunEnded` if the run was stopped before the game had loaded.
        """
        await self._feed.wait_for_end()
        if (outcome := self.outcome) is None:
            raise RunEnded("the run was stopped before it began, so it has no outcome")
        return outcome

    def stop(self) -> None:
        """Ask the run to end, as Ctrl-C does for a command. A second call does not wait for a slow tick."""
        self._supervision.stop()

    async def pause(self) -> None:
        """Pause the game, and wait until it stands still. In a match, only this player stands still."""
        await self._ask(Pause(True))

    async def resume(self) -> None:
        """End a pause, close any menu, and wait until the game goes on."""
        await self._ask(Pause(False))

    async def press(self, key: str, seconds: float = 0.0) -> None:
        """Hold a key or a button down for `seconds` of real time, and wait until the game has seen it go up.

        `key` is a name that `tc.button` takes, or "escape". With no `seconds` it is a short tap. If the
        run ends meanwhile, this returns then.
        """
        name = _key_name(key)
        held_for = keywords.checked("press", {"seconds": seconds}, keywords.ViewFlags).get("seconds", 0.0)
        self._check_has_renderer()
        if self._feed.ended.is_set():
            await self._raise_at_end()
        with suppress(RunEnded):  # this key may be what has ended the game
            async with open_background() as nursery:
                nursery.start_soon(self._raise_at_end)
                await self._hold(name, held_for)

    async def screenshot(self) -> "NDArray[np.uint8]":
        """Return the next picture that is drawn, with its HUD and menus, as an H×W×3 array of RGB."""
        import numpy as np

        reply = await self._ask(TakeScreenshot())
        width, height = reply.size
        return np.frombuffer(reply.pixels, np.uint8).reshape(height, width, 3).copy()

    async def _hold(self, name: str, seconds: float) -> None:
        try:
            await self._remote_control.ask(SetKey(name, down=True))
            await trio.sleep(seconds)
        except trio.Cancelled:
            self._remote_control.tell(SetKey(name, down=False))
            raise
        await self._remote_control.ask(SetKey(name, down=False))

    async def _ask(self, action: RemoteAction) -> Reply:
        self._check_has_renderer()
        async with open_background() as nursery:
            nursery.start_soon(self._raise_at_end)
            return await self._remote_control.ask(action)

    async def _raise_at_end(self) -> NoReturn:
        await self._feed.wait_for_end()
        raise RunEnded("the run has ended, so it takes no more keys and draws no more pictures")

    def _check_has_renderer(self) -> None:
        if "render" not in self._group.workers:
            raise BadInput("a host, or a client with sim_only=True, has no window to pause, press or capture")


def _key_name(key: str) -> str:
    try:
        return key if key == "escape" else button_name(key, "press")
    except ValueError as error:
        raise BadInput(str(error)) from None
