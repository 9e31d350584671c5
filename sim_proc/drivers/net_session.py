"""Plays in a match in real time, with a window or with none."""

from collections.abc import Callable
from contextlib import AsyncExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import trio

from protocol.formats.join_codes import JoinCode
from protocol.formats.short_codes import is_short_code
from protocol.host.errors import BadInput
from protocol.host.tasks import open_background
from protocol.ipc.messages.manifest import MenuOptions
from protocol.ipc.reports import Outcome, Ready, Seated
from protocol.ipc.worker import SimWorker
from protocol.leaderboard.player_keys import PlayerKey
from protocol.values.hud import Text
from sim_proc.drivers.frontend_link import FrontendLink
from sim_proc.drivers.input_sampler import InputSampler
from sim_proc.drivers.match_profile import MatchProfile
from sim_proc.drivers.resolving import resolve_unless_stopped, unless_stopped
from sim_proc.drivers.tick_clock import TickClock
from sim_proc.drivers.write_queue import WriteQueue
from sim_proc.game.callbacks import bot_input
from sim_proc.game.game import Game, definition_of
from sim_proc.levels.level import Level
from sim_proc.net import limits
from sim_proc.net.client import UNANSWERED, Client
from sim_proc.net.quic.connector import Connector
from sim_proc.net.quic.receiving import receive_forever
from sim_proc.net.quic.sockets import SYSTEM_NETWORK, Network
from sim_proc.net.smoothing import Smoother
from sim_proc.net.wire import PROTOCOL_VERSION, Hello
from sim_proc.presenting.presenter import FrameOptions, Presenter
from sim_proc.runs.run import Run
from sim_proc.step.world import ReadWorld
from sim_proc.store.store import Words

if TYPE_CHECKING:
    from sim_proc.net.quic.paths.client_paths import ClientPaths

NEXT_SEAT_KEY = "tab"
CLOSED_PORT_TIME = 2.0  # seconds of trying to join, while the system says that nothing listens
LEAVING_TIME = 0.8  # seconds for the host to hear that we leave
RECONNECTING_AFTER = 1.0  # seconds of silence from the host, before the player is told
MOST_DESYNCS_TOLD = 10
MOST_WAITING_PRESSES = 1000  # of one control; more than a player makes in a stall that the seat survives


class NetSession:
    """A match's client: one task receives packets, and another paces the ticks, sends and presents."""

    _connector: Connector  # `play` makes it, once it has a way to the host

    def __init__(
        self,
        worker: SimWorker,
        game: Game,
        level: Level | None,
        folder: Path,
        network: Network = SYSTEM_NETWORK,
    ) -> None:
        options = worker.options
        self._worker = worker
        self._options = options
        assert options.code is not None
        self._code = options.code
        self._paths: ClientPaths | None = None  # with a short code
        self._run = Run(game, 0, level)
        self._network = network
        hello = Hello(
            PROTOCOL_VERSION,
            self._run.header,
            options.ticket,
            options.password,
            options.spectate,
            b"",  # the secret, which `play` gives
            b"" if options.spectate else _player_id(game),
        )
        last_turn = None if options.seconds is None else self._run.ticks_in(options.seconds)
        self._client = Client(self._run, hello, trio.current_time(), last_turn, lambda: self._profile.cells)
        hotkeys = {NEXT_SEAT_KEY: ""} if options.spectate else {}
        self._sampler = InputSampler(
            definition_of(game).rules.layout, worker.incarnation, hotkeys, MOST_WAITING_PRESSES
        )
        world = self._client.prediction.world
        self._presenter = Presenter(game, world, folder, worker.incarnation)
        menus = MenuOptions(self._sampler.labels, in_match=True)
        self._link = None if options.sim_only else FrontendLink(worker, self._presenter, self._sampler, menus)
        self._clock = self._link.clock if self._link else TickClock(worker, world)
        self._clock.while_waiting = self._keep_seat
        self._writes = WriteQueue(worker, self._clock)
        self._profile: MatchProfile = MatchProfile(worker, self._run, self._writes)
        self._smoother = Smoother()
        self._client.prediction.smoother = self._smoother if self._link else None
        # What the client had counted when this session last looked.
        self._cuts = 0
        self._desyncs = 0
        self._shown_turn = 0

    async def play(self) -> None:
        """Join the match, and play until it ends, the connection fails or the worker is stopped."""
        worker, client, link = self._worker, self._client, self._link
        if link:
            link.present(self._frame_options())
        async with AsyncExitStack() as route:
            if is_short_code(self._code):
                code = await self._connect_through_lobby(route)
            else:
                code = await self._connect_directly()
            if code is None:
                return
            client.use_secret(code.secret)
            async with (link or self._clock).running():
                await self._take_part()
                if self._paths is not None:
                    self._paths.stop()
                if (failure := client.failure) is not None:
                    name = self._code if self._paths else code.address
                    worker.fail(f"{name}: {failure.text}", 2 if failure.mistake else 1)
                elif link and not worker.stopping:
                    await self._show_ending(link)
                    worker.signal = 0  # the match is over, so there is nothing for a successor to join

    async def _connect_directly(self) -> JoinCode | None:
        """Make the connector for a join code. Return that code, or None if the worker is stopped first."""
        code = JoinCode.parse(self._code)
        endpoints = await resolve_unless_stopped(self._worker, self._network, code.address)
        if not endpoints:
            return None
        self._connector = Connector(code, endpoints, self._network)
        return code

    async def _connect_through_lobby(self, owned: AsyncExitStack) -> JoinCode | None:
        """Make the connector for a short code. Return the join code, or None if the worker is stopped first.

        Raises UnknownCode, LobbyUnavailable or NoPath.
        """
        from sim_proc.net.quic.paths.client_paths import HOST_ENDPOINT  # these load much
        from sim_proc.net.quic.paths.joining import open_route

        url = definition_of(self._run.game).lobby_url(self._options)
        if url is None:
            raise BadInput(f"{self._code} is a short code, which only its lobby knows; give --lobby URL")
        route = await owned.enter_async_context(open_route(self._network, url, self._code))
        code = await unless_stopped(self._worker, route.find)
        if code is not None:
            self._paths = route.paths
            self._connector = Connector(code, [HOST_ENDPOINT], route.paths)
        return code

    async def _take_part(self) -> None:
        """Connect, play for as long as the client is in the match, and leave it whatever happens."""
        worker, client = self._worker, self._client
        pacing = self._link or self._clock
        async with self._writes.writing(), open_background() as nursery:
            nursery.start_soon(receive_forever, self._connector)
            try:
                client.reconnect(trio.current_time())
                while client.active and not worker.stopping:
                    self._advance(await pacing.next_due(at_least_every=limits.WAKE_TIME))
                self._profile.store(client.confirmed_seat)
                if client.joined:
                    worker.report(self._outcome())
            finally:
                await self._leave()

    def _advance(self, due: int) -> None:
        """Do one round of the loop: take what has come, run the ticks that are due, send, and present."""
        client = self._client
        now = trio.current_time()
        self._connector.drain(now)
        if self._connector.port_is_closed and not client.joined and now - client.heard_at > CLOSED_PORT_TIME:
            client.failure = UNANSWERED
        was_joined = client.joined
        client.advance(now, due, self._input_source())
        self._connector.flush(client.connection, trio.current_time())
        self._clock.set_speed(client.connection.time_sync.speed)
        if client.joined and not was_joined:
            self._worker.report(Seated(client.prediction.seat))
            self._worker.report(Ready())
            if client.finished and self._options.seconds is not None and client.connection.end is None:
                self._worker.notice("--seconds counts from the start of the match, which is past that")
        if client.desync_count > self._desyncs and client.desync_count <= MOST_DESYNCS_TOLD:
            self._worker.notice(
                f"desync: {client.desyncs[-1]}. This client has loaded the host's state and goes on; "
                "`tercet check` may find the cause"
            )
        self._desyncs = client.desync_count
        self._profile.store_if_due(client.confirmed_seat)
        if self._link is None:
            client.prediction.take_output()
        elif due or client.prediction.head != self._shown_turn or not client.active:
            self._present(self._link)

    def _keep_seat(self) -> None:
        """Talk to the host without stepping, so that it does not think us lost while we wait for kernels."""
        if self._client.active:
            self._connector.drain(trio.current_time())
            self._client.idle(trio.current_time())
            self._connector.flush(self._client.connection, trio.current_time())

    def _input_source(self) -> Callable[[ReadWorld, int], Words]:
        """Return what gives this seat's input: the game's bot, the player, or with neither an idle seat."""
        if self._options.bot:
            return partial(bot_input, self._run.game.bot)
        if self._link is None:
            return partial(bot_input, None)
        return self._player_input

    def _player_input(self, _world: ReadWorld, _seat: int) -> Words:
        if self._sampler.paused:  # the match goes on, and its player stands still
            self._sampler.release_keys(pause=False)
        words = self._sampler.take_input(self._presenter.rig.order)
        return self._run.rules.layout.with_text(words, self._sampler.take_text())

    def _present(self, link: FrontendLink) -> None:
        presenter, prediction = self._presenter, self._client.prediction
        if self._client.cuts != self._cuts:
            self._cuts = self._client.cuts
            presenter.cut(link.inherited_look if self._cuts == 1 else None)
        if prediction.seat is not None:
            presenter.follow(prediction.seat)
        for _ in self._sampler.take_hotkeys():
            presenter.next_seat()
        if prediction.head == self._shown_turn:
            self._keep_input_while_stalled()
        self._shown_turn = prediction.head
        presenter.collect(prediction.take_output(), link.now)
        if not self._client.active:
            presenter.release_held()
        self._smoother.fade(prediction.world.dt)
        link.present(replace(self._frame_options(), smoothed=self._smoother.overlay_of(prediction.world)))

    def _keep_input_while_stalled(self) -> None:
        """Keep what the player does while the prediction cannot advance. Outside the match, drop it."""
        client, prediction = self._client, self._client.prediction
        if client.active and prediction.turn > 0 and prediction.seat is not None and not self._options.bot:
            client.keep_input(self._player_input(prediction.world, prediction.seat))
        else:
            self._sampler.forget_presses()

    async def _show_ending(self, link: FrontendLink) -> None:
        """Present the last world until the player closes the window, and let its sounds end."""
        self._client.prediction.smoother = self._smoother = Smoother()
        while link.stays_after_end and not self._worker.stopping:
            await link.next_due()
            self._present(link)
        link.present(self._frame_options())
        if self._run.over:
            await link.let_sounds_end(self._frame_options())

    async def _leave(self) -> None:
        """Close the connection. Unless the player asked to leave, the seat is kept for a successor."""
        client, connector = self._client, self._connector
        with trio.move_on_after(LEAVING_TIME, shield=True):
            if not (self._worker.signal or self._worker.orphaned) and client.connection.welcome is not None:
                client.leave()
                while not client.connection.closed:
                    connector.flush(client.connection, trio.current_time())
                    await trio.sleep(limits.WAKE_TIME)
                    connector.drain(trio.current_time())
        connector.close(trio.current_time())

    def _outcome(self) -> Outcome:
        client = self._client
        outcome = self._run.outcome()
        counts = {
            "seat": client.prediction.seat,
            "rollbacks": client.prediction.rollbacks,
            "desyncs": client.desync_count,
        }
        return Outcome(outcome.ticks, outcome.digest, outcome.result, counts, self._path_kind())

    def _path_kind(self) -> str | None:
        path = self._paths.path if self._paths else None
        return path.kind if path else None

    def _frame_options(self) -> FrameOptions:
        client, prediction, sync = self._client, self._client.prediction, self._client.connection.time_sync
        ahead = prediction.head - prediction.turn
        again = prediction.resimulated
        remarks = [
            f"ping {1000 * (sync.ping or 0):.0f} ms, input delay {sync.delay}, {ahead} ticks guessed",
            f"{prediction.rollbacks:,} rollbacks, {again:,} ticks run again, {client.desync_count} desyncs",
        ]
        if path := self._path_kind():
            remarks[0] += f", {path} path"
        status = self._status_text()
        notes = [Text(status, "bottom", size=26)] if status else []
        return FrameOptions(steered=self._options.bot or self._options.spectate, notes=notes, remarks=remarks)

    def _status_text(self) -> str:
        client, report = self._client, self._client.connection.report
        if not client.active:
            if self._run.over and self._link is not None and self._link.stays_after_end:
                return "Esc: menu"
            ended_by_host = client.finished and not self._run.over and self._options.seconds is None
            return "The match is over" if ended_by_host else ""
        if not client.joined:
            return "Connecting…"
        if trio.current_time() - client.heard_at > RECONNECTING_AFTER:
            return "Reconnecting…"
        if report is not None and report.awaited:
            noun = "players" if report.awaited > 1 else "player"
            return f"Waiting for {report.awaited} more {noun}"
        if self._options.spectate:
            return f"Watching seat {self._presenter.seat}      Tab: next"
        return ""


def _player_id(game: Game) -> bytes:
    """Return the id by which a saved match knows this player. One with no usable key plays as a stranger."""
    try:
        return PlayerKey.load().id_in(game.name)
    except BadInput:
        return b""
