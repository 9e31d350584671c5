"""`tc.FakeNet` plays a whole match in one process, on a simulated clock and over simulated links."""

from collections import Counter
from dataclasses import dataclass, field
from functools import partial

from protocol.host.pacer import Pacer
from protocol.values import checks
from protocol.values.effects import Cue, Effect, Shake
from protocol.values.results import Result
from protocol.values.sounds import Sound
from sim_proc.compiling.kernels import JIT_TRIGGER
from sim_proc.game.callbacks import Bot, bot_input
from sim_proc.game.game import Game, checked_game
from sim_proc.levels.level import Level
from sim_proc.maths.rng import Rng, mix
from sim_proc.net.client import Client, Desync, InputSource
from sim_proc.net.connection import Connection
from sim_proc.net.limits import SEAT_KEPT, WAKE_TIME
from sim_proc.net.link_conditions import FakeLink, LinkConditions
from sim_proc.net.server import MatchSettings, Server
from sim_proc.net.wire import PROTOCOL_VERSION, Hello
from sim_proc.runs.given_profiles import GivenProfile, given_cells
from sim_proc.runs.run import Run
from sim_proc.runs.tapes.tape import Tape
from sim_proc.step.outputs import Signal
from sim_proc.step.world import ReadWorld, World, engine_of
from sim_proc.store.snapshot import digest

__all__ = ["Desync", "FakeNet", "Peer"]

MOST_LOSS, LONGEST_LATENCY = 0.9, 0.5
SECRET = b"no socket leads to a FakeNet"


@dataclass(slots=True)
class _PeerState:
    """What a FakeNet keeps for one client."""

    client: Client
    pacer: Pacer
    links: list[FakeLink] = field(default_factory=list)
    presented: Counter[object] = field(default_factory=Counter)  # by cue
    outage: float = 0.0  # seconds that are left
    left: bool = False


class Peer:
    """One player or spectator of a `FakeNet`. `FakeNet.peers` and `FakeNet.join` return these."""

    def __init__(self, state: _PeerState) -> None:
        self._state = state
        self._client = state.client

    @property
    def seat(self) -> int | None:
        """The peer's seat. It is None for a spectator, and until the host has answered."""
        return self._client.prediction.seat

    @property
    def world(self) -> ReadWorld:
        """The world as the peer's player sees it, which runs ahead on guesses."""
        return self._client.prediction.world

    @property
    def confirmed(self) -> World:
        """The world at the last tick that the host has confirmed. A test may change it, to plant a desync."""
        return self._client.prediction.confirmed

    @property
    def digest(self) -> str:
        """The digest of `confirmed`, as 16 hex digits."""
        return f"{digest(engine_of(self.confirmed).store):016x}"

    @property
    def rollbacks(self) -> int:
        """How often the peer has guessed wrong, and has run some ticks again."""
        return self._client.prediction.rollbacks

    @property
    def desyncs(self) -> list[Desync]:
        """Each time that `confirmed` was found to differ from the host's world, up to the last 100."""
        return list(self._client.desyncs)

    @property
    def problem(self) -> str | None:
        """Why the peer is out of the match, as `tercet join` would say it, or None."""
        return self._client.failure.text if self._client.failure else None

    def presented(self, cue: Cue | Sound | Effect | Shake) -> int:
        """Return how often the peer's player has heard or seen this cue."""
        checks.instance(cue, "presented", Cue, Sound, Effect, Shake)
        return self._state.presented[cue if isinstance(cue, Cue) else Cue(cue)]

    def outage(self, *, seconds: float) -> None:
        """Cut the peer off for the next `seconds` of play, so that no packet reaches it or leaves it."""
        self._state.outage = checks.number(seconds, "outage: seconds", 0)

    def leave(self) -> None:
        """Leave the match, and give up the seat."""
        self._state.left |= self._client.active
        self._client.leave()


class FakeNet:
    """Plays a whole match in this process, with the real netcode over a simulated network, for tests.

    It begins with `seats` peers in their seats, by default as many as the game has. `latency` is the delay
    one way, and `jitter` the most that is added to it, both in seconds up to 0.5. `loss` (up to 0.9),
    `duplication` and `reordering` are shares of the packets. The same `seed` gives the same match. `level`
    takes the place of the game's own level.
    """

    def __init__(
        self,
        game: Game,
        *,
        seats: int | None = None,
        latency: float = 0.05,
        jitter: float = 0.0,
        loss: float = 0.0,
        duplication: float = 0.0,
        reordering: float = 0.0,
        seed: int = 0,
        level: Level | None = None,
    ) -> None:
        self._game = checked_game(game, "FakeNet")
        self._level = level
        seats = game.seats if seats is None else checks.whole(seats, "FakeNet: seats", 0, game.seats)
        seed = checks.whole(seed, "FakeNet: seed", -(1 << 63), (1 << 64) - 1)
        conditions = LinkConditions(
            checks.number(latency, "FakeNet: latency", 0, LONGEST_LATENCY),
            checks.number(jitter, "FakeNet: jitter", 0, LONGEST_LATENCY),
            checks.number(loss, "FakeNet: loss", 0, MOST_LOSS),
            checks.number(duplication, "FakeNet: duplication", 0, 1),
            checks.number(reordering, "FakeNet: reordering", 0, 1),
        )
        self._run = Run(game, seed, level)
        self._server = Server(self._run, MatchSettings(game.seats, SECRET, wait_for=seats))
        self._rng = Rng(mix(self._run.header.seed, 1))
        self._now = 0.0
        self._dt = self._run.world.dt
        self._pacer = Pacer(self._dt, next_deadline=self._dt / 2)
        self._digests = {0: digest(self._run.store)}  # by turn
        self._bot = game.bot
        self._peers: list[Peer] = []
        self._states: list[_PeerState] = []  # one for each peer
        self._conditions = LinkConditions(conditions.latency)  # no loss yet, so that seats are taken in order
        for _ in range(seats):
            self.join()
        while self._server.awaited and self._any_peer_active():
            self._pass_time(most_turns=0)
        self._conditions = conditions

    @property
    def peers(self) -> tuple[Peer, ...]:
        """All the peers that have joined, in that order, even those that have left."""
        return tuple(self._peers)

    @property
    def world(self) -> ReadWorld:
        """The host's world."""
        return self._run.world

    @property
    def result(self) -> Result | None:
        """What `w.finish` was given on the host, or None while the game goes on."""
        return self.world.result

    @property
    def digest(self) -> str:
        """The digest of the host's world, as 16 hex digits."""
        return self._run.outcome().digest

    @property
    def tape(self) -> Tape:
        """The host's tape of the match so far."""
        return self._run.tape()

    @property
    def rollbacks(self) -> int:
        """The rollbacks of all peers together."""
        return sum(peer.rollbacks for peer in self._peers)

    @property
    def desyncs(self) -> list[Desync]:
        """The desyncs of all peers. A peer loads the host's state after each, so `in_sync` misses them."""
        return [desync for peer in self._peers for desync in peer.desyncs]

    def join(self, *, spectate: bool = False, profile: GivenProfile | None = None) -> Peer:
        """Connect one more peer, and return it. It is in the match once `play` has given it time to join.

        `profile` is as for `Sim`, and by default the player has none.
        """
        cells = given_cells(self._game, profile, "join: profile")
        run = Run(self._game, 0, self._level)
        hello = Hello(PROTOCOL_VERSION, run.header, len(self._peers).to_bytes(16), "", bool(spectate), SECRET)
        pacer = Pacer(self._dt, self._now + self._dt * self._rng.random())
        state = _PeerState(Client(run, hello, self._now, profile=cells.copy), pacer)
        peer = Peer(state)
        self._states.append(state)
        self._peers.append(peer)
        return peer

    def play(self, bot: Bot | None = None, *, seconds: float) -> None:
        """Let a bot play on every peer until the host is `seconds` further on, or the game ends.

        The default is the game's own bot.
        """
        self._bot = bot or self._game.bot
        history = self._server.history
        last = history.turn + self._run.ticks_in(checks.number(seconds, "play: seconds", 0))
        while history.turn < last and self._server.ending is None and not self._server.awaited:
            self._pass_time(most_turns=last - history.turn)
        if self._server.ending is not None:
            self.end()

    def end(self) -> None:
        """End the match here, and let every peer catch up. A game that finishes does this by itself."""
        self._server.end()
        deadline = self._now + 2 * SEAT_KEPT
        while self._any_peer_active() and self._now < deadline:
            self._pass_time(most_turns=0)

    def in_sync(self) -> bool:
        """Return whether no peer has failed, and each agrees with the host on its last confirmed tick."""
        return all(self._agrees(state.client) for state in self._states if not state.left)

    def _any_peer_active(self) -> bool:
        return any(state.client.active for state in self._states)

    def _agrees(self, client: Client) -> bool:
        prediction = client.prediction
        ending = self._server.ending
        if client.failure is not None or (ending and prediction.turn != ending.turn):
            return False
        if not client.joined or prediction.rewound:  # it is waiting for a snapshot
            return True
        return digest(engine_of(prediction.confirmed).store) == self._digests[prediction.turn]

    def _pass_time(self, most_turns: int) -> None:
        """Move the clock on, and let the host and every peer run once."""
        server = self._server
        elapsed = min(self._dt, WAKE_TIME)
        self._now += elapsed
        with JIT_TRIGGER:
            self._carry()
            server.advance(self._now, min(self._pacer.take_due(self._now), most_turns, 1))
            server.events.clear()
            self._digests[server.history.turn] = digest(self._run.store)
            self._carry()
            for state in self._states:
                self._advance(state, partial(bot_input, self._bot))
                state.outage -= elapsed
            self._carry()

    def _advance(self, state: _PeerState, next_input: InputSource) -> None:
        client = state.client
        state.pacer.retime(self._dt / client.connection.time_sync.speed)
        client.advance(self._now, state.pacer.take_due(self._now), next_input)
        self._present(state, client.prediction.take_output().cues)

    def _present(self, state: _PeerState, cues: list[Signal]) -> None:
        state.presented.update(signal.what for signal in cues)

    def _carry(self) -> None:
        """Give each new connection a link, and move the packets on every link."""
        for state in self._states:
            connection = state.client.connection
            down = state.outage > 0
            if not (down or connection.closed or any(link.near is connection for link in state.links)):
                link = FakeLink(connection, Connection(), self._rng, self._now, self._conditions)
                state.links.append(link)
                self._server.accept(link.far, self._now)
            for link in state.links:
                link.carry(self._now, self._conditions, down=down)
            state.links = [link for link in state.links if not link.closed]
