"""What the supervisor and a worker tell each other, as JSON lines over the worker's two pipes."""

from typing import Literal

from msgspec import Struct

from protocol.results import Result
from protocol.system import Memory

Role = Literal["sim", "render", "audio"]
QUALITIES, OVERLAYS = (
    ("low", "medium", "high"),
    ("colliders", "triggers", "report", "atlas", "navigation", "paths"),
)
STOP = b"stop\n"


class Options(Struct, frozen=True, kw_only=True):
    """One run, as the command line asked for it."""

    subject: str  # the game, or with `viewing` a model or a level
    viewing: bool = False
    replay: str | None = None  # a tape
    load: str | None = None
    level: str | None = None
    seed: int = 0
    seconds: float | None = None
    bot: bool = False
    record: str | None = None
    headless: bool = False
    size: tuple[int, int] = (1280, 720)
    quality: str | None = None
    overlay: tuple[str, ...] = ()
    shake: float = 1.0
    screenshot: str | None = None
    record_audio: str | None = None
    audio_device: str | None = None


class Launch(Struct, frozen=True):
    """The first line that a worker reads."""

    incarnation: int
    memory: dict[str, Memory]
    options: Options


class Ready(Struct, frozen=True, tag=True):
    """The first tick, frame or block is done."""


class Progress(Struct, frozen=True, tag=True):
    counts: dict[str, int]


class Backend(Struct, frozen=True, tag=True):
    name: Literal["silent", "device"]


class Notice(Struct, frozen=True, tag=True):
    """One line for the player. The run goes on."""

    text: str


class Failure(Struct, frozen=True, tag=True):
    text: str
    exit_code: int


class Outcome(Struct, frozen=True, tag=True):
    ticks: int
    digest: str
    result: Result | None


Report = Ready | Progress | Backend | Notice | Failure | Outcome
