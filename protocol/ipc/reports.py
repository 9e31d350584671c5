"""What the supervisor and a worker tell each other: orders go to the worker, and reports come back."""

from typing import Generic, Literal

from msgspec import Struct

from protocol.host.errors import BadInput, GameError, RunFailed, TercetError
from protocol.host.shared_memory import SharedMemory
from protocol.ipc.messages.intent import Pause
from protocol.ipc.options import WorkerOptionsT
from protocol.values.results import Result


class Launch(Struct, Generic[WorkerOptionsT], frozen=True):
    """The first message that a worker reads: who it is, the run's shared memory, and its own options."""

    incarnation: int
    memory: dict[str, SharedMemory]
    options: WorkerOptionsT
    supervisor: int  # its process id
    is_successor: bool = False  # whether it takes the place of a worker that has failed


class Hurry(Struct, frozen=True, tag=True):
    """Tells a worker that is stopping not to wait for anyone, as after a second Ctrl-C."""


class RendererLost(Struct, frozen=True, tag=True):
    """Tells the simulation that the renderer of this incarnation has died."""

    incarnation: int


class SetKey(Struct, frozen=True, tag=True):
    """Has the renderer press or release a key or a button, as if the player had."""

    name: str
    down: bool


class TakeScreenshot(Struct, frozen=True, tag=True):
    """Has the renderer send its next picture."""


RemoteAction = Pause | SetKey | TakeScreenshot


class Request(Struct, frozen=True, tag=True):
    """Asks the renderer to do something for a program. The `Reply` has the same number."""

    number: int
    action: RemoteAction


Order = Hurry | RendererLost | Request


class Ready(Struct, frozen=True, tag=True):
    """Says that a worker has made its first tick, frame or block of sound."""


class Progress(Struct, frozen=True, tag=True):
    """Says that a worker's loop is alive, with its running counts, such as ticks or frames."""

    counts: dict[str, int]
    debugged: bool = False  # by one that halts every thread at a breakpoint


class Reply(Struct, frozen=True, tag=True):
    """Says that a `Request` has taken effect. A screenshot's pixels are RGB, from the top row down."""

    number: int
    size: tuple[int, int] = (0, 0)
    pixels: bytes = b""


class Backend(Struct, frozen=True, tag=True):
    """Says whether the mixer plays to a device or to nothing."""

    name: Literal["silent", "device"]


class Seated(Struct, frozen=True, tag=True):
    """Says which seat of a match the client has taken. A spectator has None."""

    seat: int | None


class Listening(Struct, frozen=True, tag=True):
    """Says that a host's match can be joined, with this code, and with this short code if it has a lobby."""

    code: str
    short_code: str | None = None


class ClientNews(Struct, frozen=True, tag=True):
    """Says what has happened to a client of a host's match."""

    what: Literal["joined", "away", "back", "left", "desync", "refused"]
    seat: int | None  # None for a spectator, or a client that was refused
    tick: int
    detail: str


class Notice(Struct, frozen=True, tag=True):
    """One line for the player. The run goes on."""

    text: str


class Outage(Struct, frozen=True, tag=True):
    """One line for the player, which says that something has stopped working, or with `over` that it works.

    The player is told when that changes, whichever worker reports it and however often.
    """

    subject: str
    text: str
    over: bool = False


class Failure(Struct, frozen=True, tag=True):
    """Says why a worker cannot go on, and which exit code the command is to give."""

    text: str
    exit_code: int
    in_game: bool = False  # whether the game's code is to blame

    def as_error(self) -> TercetError:
        if self.exit_code == BadInput.exit_code:
            return BadInput(self.text)
        return GameError(self.text) if self.in_game else RunFailed(self.text)


class Outcome(Struct, frozen=True, tag=True):
    """How far a run got: its ticks, the digest of its last state, and the game's result if it has one."""

    ticks: int
    digest: str
    result: Result | None
    match: dict[str, int | None] = {}  # a client's seat and counts
    path: str | None = None  # "direct" or "relay", for a client that joined by a short code


Report = (
    Ready | Progress | Reply | Backend | Seated | Listening | ClientNews | Notice | Outage | Failure | Outcome
)
