"""The server of a match: decides who has which seat, and what each turn is. It waits for nobody's input."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from hashlib import sha256
from math import inf
from typing import Literal, NamedTuple

from sim_proc.net import limits, wire
from sim_proc.net.admission import refusal_for, version_refusal
from sim_proc.net.connection import Connection
from sim_proc.net.input_queue import InputQueue
from sim_proc.net.match_history import MatchHistory
from sim_proc.net.remote_client import RemoteClient
from sim_proc.net.seating import choose_seat
from sim_proc.net.server_state import MemberState, ServerState
from sim_proc.net.wire import Hello, MatchEnd, ProtocolViolation, Refused, Welcome
from sim_proc.runs.run import Run
from sim_proc.store.snapshot import digest


@dataclass(frozen=True, slots=True)
class MatchSettings:
    """What the host has chosen for a match: its seats, its length, and who may join."""

    seats: int
    secret: bytes = field(repr=False)  # of the join code
    wait_for: int = 1  # players, before the first turn
    last_turn: int | None = None
    password: str = field(default="", repr=False)


class ServerEvent(NamedTuple):
    """Something that happened to a client, for the driver to log."""

    what: Literal["joined", "away", "back", "left", "desync", "refused"]
    seat: int | None  # None for a spectator, or a client that was refused
    detail: str = ""


@dataclass(slots=True)
class _Member:
    """A player or a spectator. It outlives its connections, and so keeps its seat when it reconnects."""

    seat: int | None
    queue: InputQueue | None
    remote: RemoteClient  # its latest connection
    player: bytes  # the hash of its id, if it has one
    joined: bool = False
    away: bool = False


class Server:
    """The state machine of a match's host. A driver calls `advance`, and carries the packets."""

    def __init__(self, run: Run, settings: MatchSettings, held: Mapping[int, bytes] | None = None) -> None:
        """`held` has the seats of a loaded save, with who had each. They stand idle until someone comes."""
        self.history = MatchHistory(run)
        self.awaited = settings.wait_for  # players who must still join, or return, before the next turn
        self.ending: MatchEnd | None = None
        self.events: list[ServerEvent] = []  # for the driver to take
        self._run = run
        self._settings = settings
        self._pending: dict[Connection, float] = {}  # new connections, each with the deadline for its hello
        self._members: dict[bytes, _Member] = {}  # by the hash of the ticket
        self._held = dict(held or {})
        self._begun = not settings.wait_for
        self._returning: set[bytes] = set()  # the members that a restart has cut off
        self._return_by = -inf
        self._vacated: set[int] = set()  # these stay empty for a turn, so that the game sees a leave
        self._abandoned: Refused | None = None  # the answer to everyone, once the match is abandoned
        self._now = self._ended_at = 0.0

    @property
    def done(self) -> bool:
        """Whether the match is over, and every client has left or has had its time to."""
        has_waited = self._now - self._ended_at >= limits.SHUTDOWN_WAIT and not self._returning
        return self.ending is not None and (not self._members or has_waited)

    @property
    def has_clients(self) -> bool:
        """Whether anyone is in the match, connected or not, or is about to say hello."""
        return bool(self._members or self._pending)

    def state(self) -> ServerState:
        """Return all that `resume` needs beside the run. It covers all that waits to be sent."""
        members = [
            MemberState(
                ticket,
                member.player,
                member.seat,
                member.joined,
                member.away and ticket not in self._returning,
                None if member.queue is None else member.queue.state(),
            )
            for ticket, member in self._members.items()
        ]
        ended = self.ending is not None
        history = self.history.state()
        return ServerState(history, members, dict(self._held), list(self._vacated), self._begun, ended)

    def resume(self, state: ServerState, now: float) -> None:
        """Go on with another server's match, whose run ours has been brought up to.

        Its members keep their seats. No turn is taken until the players that it had heard from lately have
        reconnected, or RETURN_WAIT has passed.
        """
        self._now = now
        self.history.resume(state.history)
        self._held = dict(state.held)
        self._vacated = set(state.vacated)
        self._begun = state.begun
        self._returning = {each.ticket for each in state.members if each.joined and not each.away}
        self._return_by = now + limits.RETURN_WAIT
        for each in state.members:
            queue = None
            if each.queue is not None:
                queue = self._new_queue()
                queue.resume(each.queue)
            remote = RemoteClient(Connection(closed=True), self.history, now)
            self._members[each.ticket] = _Member(
                each.seat, queue, remote, each.player, each.joined, each.joined
            )
        if state.ended:
            self.end()

    def accept(self, connection: Connection, now: float) -> None:
        """Take a new connection, which has HELLO_TIME to say hello."""
        self._pending[connection] = now + limits.HELLO_TIME

    def advance(self, now: float, due: int) -> None:
        """Read every connection, take `due` turns, and write to every connection.

        No turn follows a rewind in one call, so that the driver can note the new past first.
        """
        self._now = now
        for ticket, member in list(self._members.items()):
            self._receive_from(ticket, member)
        for connection in list(self._pending):
            self._receive_hello(connection)
        self._count_awaited()
        if not self.awaited:
            cuts = self._run.cuts
            for _ in range(due):
                if not self._is_over() and self._run.cuts == cuts:
                    self._take_turn()
            if self._is_over():
                self.end()
        connected = [member for member in self._members.values() if not member.remote.connection.closed]
        for member in connected:
            if member.seat not in self._vacated:  # or it would take the last holder's profile for its own
                member.remote.send_snapshot_if_asked(now)
        for member in connected:
            member.remote.report(now, self.awaited, member.queue)

    def end(self) -> None:
        """End the match at this turn, and tell every client its last digest."""
        if self.ending is None:
            self.history.close_block()
            self.ending = MatchEnd(self.history.turn, digest(self._run.store))
            self._ended_at = self._now
            for member in self._members.values():
                member.remote.connection.send_message(self.ending)

    def abandon(self, why: str) -> None:
        """Disconnect every client with this reason, and give it to any that comes later."""
        self._abandoned = Refused(why)
        while self._members:
            _, member = self._members.popitem()
            _refuse(member.remote.connection, self._abandoned)

    def turn_away(self, now: float) -> None:
        """Answer new connections after `abandon`. Unlike `advance`, this does not touch the world."""
        self._now = now
        for connection in list(self._pending):
            self._receive_hello(connection)

    def _count_awaited(self) -> None:
        members = self._members
        if self._returning:
            expected = self._returning & members.keys() if self._now < self._return_by else set()
            self._returning = {ticket for ticket in expected if members[ticket].away}
        if self._begun:
            self.awaited = sum(members[ticket].seat is not None for ticket in self._returning)
        else:
            players = [member for member in members.values() if member.seat is not None]
            present = sum(player.joined and not player.away for player in players)
            self.awaited = max(0, self._settings.wait_for - present)
            self._begun = not self.awaited

    def _new_queue(self) -> InputQueue:
        rules = self._run.rules
        return InputQueue(rules.layout, rules.tick_rate, self.history.turn)

    def _is_over(self) -> bool:
        return self.ending is not None or self._run.over or self.history.turn == self._settings.last_turn

    def _take_turn(self) -> None:
        inputs = dict.fromkeys(self._held, self._run.rules.layout.neutral)
        for member in self._members.values():
            if member.seat is None or member.queue is None:  # a spectator
                continue
            if member.joined and member.seat not in self._vacated:
                inputs[member.seat] = member.queue.take(self.history.turn)
        self.history.run_turn({seat: inputs[seat] for seat in sorted(inputs)})
        self._vacated.clear()

    def _receive_hello(self, connection: Connection) -> None:
        if not (connection.incoming.messages or connection.incoming.datagrams or connection.violation):
            if connection.closed or self._now >= self._pending[connection]:
                connection.closed = True
                del self._pending[connection]
            return
        del self._pending[connection]
        try:
            refusal = self._admit(connection)
        except ProtocolViolation as violation:
            refusal = _violation_refusal(violation)
        if refusal is not None:
            _refuse(connection, refusal)
            self.events.append(ServerEvent("refused", None, refusal.text))

    def _admit(self, connection: Connection) -> Refused | None:
        """Read a new connection's hello, and let the client in or return why not."""
        if connection.violation or not connection.incoming.messages:
            raise ProtocolViolation(connection.violation or "sent inputs before its hello")
        message = connection.incoming.messages.pop(0)
        protocol = wire.decode(wire.GREETING, message).protocol
        if protocol != wire.PROTOCOL_VERSION:
            return version_refusal(protocol)
        hello = wire.decode(wire.HELLO, message)
        if refusal := refusal_for(hello, self._run.header, self._settings.secret, self._settings.password):
            return refusal
        if self._abandoned is not None:
            return self._abandoned
        remote = RemoteClient(connection, self.history, self._now)
        ticket = _hashed(hello.ticket)
        member = self._members.get(ticket)
        if member is not None and hello.spectates == (member.seat is None):  # it has reconnected
            _refuse(member.remote.connection, Refused("another connection has taken this seat over"))
            member.remote = remote
            member.away = member.joined
        else:
            seat = self._seat_for(hello)
            if isinstance(seat, Refused):
                return seat
            if member is not None:
                self._remove(ticket)
            member = _Member(seat, None if seat is None else self._new_queue(), remote, _hashed(hello.player))
            self._members[ticket] = member
        connection.send_message(Welcome(member.seat, self._settings.last_turn))
        if self.ending is not None:
            connection.send_message(self.ending)
        return None

    def _seat_for(self, hello: Hello) -> int | Refused | None:
        """Return a new player's seat, None for a spectator, or a refusal if there is no room."""
        taken = [member.seat for member in self._members.values()]
        seats = self._settings.seats
        if self.ending is not None:
            return Refused("the match is over")
        if hello.spectates:
            if taken.count(None) < limits.MAX_SPECTATORS:
                return None
            return Refused(f"the match has {limits.MAX_SPECTATORS} spectators, which is the limit")
        seat = choose_seat(_hashed(hello.player), seats, taken, self._held)
        if seat is None:
            return Refused(f"the match is full, with {seats} of {seats} seats taken; --spectate watches it")
        return seat

    def _receive_from(self, ticket: bytes, member: _Member) -> None:
        """Read a member's packets, and note whether it has joined, gone silent, come back or left."""
        remote = member.remote
        try:
            remote.receive(self._now, member.queue)
        except ProtocolViolation as violation:
            _refuse(remote.connection, _violation_refusal(violation))
            self._remove(ticket, f"it {violation}")
            return
        if remote.differs:
            self.events.append(ServerEvent("desync", member.seat))
            remote.differs = False
        silence = self._now - remote.heard_at
        away = remote.connection.closed or silence > limits.RECONNECT_AFTER
        if remote.leaving or silence > limits.SEAT_KEPT:
            self._remove(ticket, "" if remote.leaving else f"it was silent for {limits.SEAT_KEPT:g} s")
        elif remote.loaded and not member.joined:
            member.joined = True
            if member.seat is not None:
                self._held.pop(member.seat, None)
                self.history.expect_player(member.seat, remote.profile)
            self.events.append(ServerEvent("joined", member.seat))
        elif remote.loaded and away != member.away:
            member.away = away
            self.events.append(ServerEvent("away" if away else "back", member.seat))

    def _remove(self, ticket: bytes, why: str = "") -> None:
        member = self._members.pop(ticket)
        member.remote.connection.closed = True
        if member.seat in self._run.store.seats and member.seat not in self._held:
            self._vacated.add(member.seat)
        if why or self.ending is None:
            self.events.append(ServerEvent("left", member.seat, why))


def players_in(state: ServerState) -> dict[int, bytes]:
    """Return who has each seat, as a save records it."""
    return state.held | {
        each.seat: each.player for each in state.members if each.seat is not None and each.joined
    }


def _hashed(secret: bytes) -> bytes:
    """Return what stands for a client's secret in a journal or a save."""
    return sha256(secret).digest()[:16] if secret else b""


def _violation_refusal(violation: ProtocolViolation) -> Refused:
    return Refused(f"the host hung up, since this client {violation}")


def _refuse(connection: Connection, refusal: Refused) -> None:
    connection.send_message(refusal)
    connection.closed = True
