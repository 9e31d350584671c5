"""What a server knows beside its run, as plain data, so that another process can go on with its match."""

from msgspec import Struct

from sim_proc.store.store import Words


class _State(Struct, frozen=True, array_like=True, gc=False):
    """The base of these structs. They are encoded on every tick, so they are arrays."""


class EdgeQueueState(_State, frozen=True):
    """The contents of an `EdgeQueue`."""

    edges: list[Words]
    newest: Words
    given: Words
    turns_behind: int


class InputQueueState(_State, frozen=True):
    """The contents of an `InputQueue`. It has no texts, since a client keeps those until a turn has them."""

    received: int
    waiting: list[tuple[int, Words]]
    due: EdgeQueueState
    fresh_on: int
    texts_taken_before: int


class MemberState(_State, frozen=True):
    """A player or a spectator. `ticket` and `player` are hashes, so they are of no use to a reader."""

    ticket: bytes
    player: bytes
    seat: int | None
    joined: bool
    away: bool
    queue: InputQueueState | None


class HistoryState(_State, frozen=True):
    """The turn of a `MatchHistory`, and the profiles that its players came with."""

    turn: int
    profiles: dict[int, bytes]
    entered_on: dict[int, int]


class ServerState(_State, frozen=True):
    """A `Server` between two calls of `advance`."""

    history: HistoryState
    members: list[MemberState]
    held: dict[int, bytes]
    vacated: list[int]
    begun: bool
    ended: bool
