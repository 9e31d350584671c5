"""The events of a run or a service. `tercet.live` gives them as structs, and `--events` as JSON."""

from typing import Literal

from msgspec import Struct

from protocol.ipc.options import Role


class Event(Struct, frozen=True):
    """Something that has happened. `event` is its name, and `t` is the seconds since the launch."""

    event: str
    t: float


class ProcessEvent(Event, frozen=True):
    """A process has "started", or is "ready": it has made its first tick, frame or block of sound."""

    process: Role
    pid: int


class ExitEvent(ProcessEvent, frozen=True):
    """A process has "exited" with this code. A signal's number is negative."""

    code: int


class BackendEvent(Event, frozen=True):
    """An "audio_backend" event: the mixer says whether it plays to a device."""

    backend: Literal["silent", "device"]


class StatusEvent(Event, frozen=True):
    """The "status" that comes every second: the tick, the frames drawn and the gaps in the sound so far."""

    tick: int
    frames: int
    underruns: int


class SeatedEvent(Event, frozen=True):
    """A client has been "seated" in a match. A spectator's seat is None."""

    seat: int | None


class HostingEvent(Event, frozen=True):
    """A host is "listening". `code` is what a client needs to join, and so is `short_code` with a lobby."""

    code: str
    short_code: str | None = None


class ServingEvent(Event, frozen=True):
    """A service is "listening" at this URL."""

    url: str


class ClientEvent(Event, frozen=True):
    """A host's client has "joined", is "away" or "back", has "left", had a "desync" or was "refused"."""

    seat: int | None  # None for a spectator, or a client that is not in the match
    tick: int
    detail: str


# The types that an event of each name can have.
EVENT_TYPES: dict[str, tuple[type[Event], ...]] = {
    "started": (ProcessEvent,),
    "ready": (ProcessEvent,),
    "exited": (ExitEvent,),
    "audio_backend": (BackendEvent,),
    "status": (StatusEvent,),
    "seated": (SeatedEvent,),
    "listening": (HostingEvent, ServingEvent),
    **dict.fromkeys(("joined", "away", "back", "left", "desync", "refused"), (ClientEvent,)),
}
