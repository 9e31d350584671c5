"""Sets up the match that a host's options ask for, or that a dead simulation has left, and runs it."""

import os
from contextlib import nullcontext
from socket import AddressFamily
from typing import TYPE_CHECKING

import trio
from cryptography.hazmat.primitives.serialization import Encoding

from protocol.formats.join_codes import Address
from protocol.host.errors import BadInput
from protocol.ipc.options import MATCH_KEY_BYTES, SimOptions
from protocol.ipc.worker import SimWorker
from sim_proc.compiling.kernels import KERNELS
from sim_proc.drivers.host_session import HostSession
from sim_proc.drivers.match_journal import HostAddress, InheritedMatch, MatchJournal
from sim_proc.drivers.match_saves import MatchSaves, load_match
from sim_proc.drivers.resolving import resolve_unless_stopped
from sim_proc.game.game import Game, definition_of
from sim_proc.levels.level import Level, content_of
from sim_proc.net.quic.identity import match_identity, secret_for
from sim_proc.net.quic.listener import Listener
from sim_proc.net.quic.sockets import SYSTEM_NETWORK, Network
from sim_proc.net.server import MatchSettings, Server, players_in
from sim_proc.runs.recording import Recording
from sim_proc.runs.run import Run
from sim_proc.runs.tapes.reader import Tick
from sim_proc.step.outputs import TickOutput

if TYPE_CHECKING:
    from protocol.lobby.client import LobbyClient

EVERY_INTERFACE = Address("0.0.0.0", 0)


async def host(worker: SimWorker, game: Game, level: Level | None, network: Network = SYSTEM_NETWORK) -> None:
    """Host a match to its end, and report its outcome. A stop before it first listens leaves no outcome."""
    options = worker.options
    assert options.bind is not None
    inherited = InheritedMatch.find(worker)
    run = Run(game, inherited.seed if inherited else definition_of(game).seed(options), level)
    match_key = options.match_key or os.urandom(MATCH_KEY_BYTES)
    settings = _match_settings(run, options, secret_for(match_key))
    held = {}
    if options.load is not None and not inherited:
        held = load_match(worker, run, options.load, settings.seats)
    lobby = _lobby_for(game, options, network)
    address = Address.parse(options.bind)
    if lobby is not None and not lobby.is_local and not options.bind_given:
        address = EVERY_INTERFACE
    if inherited:
        endpoints = [(AddressFamily(inherited.host.family), inherited.host.address)]
    else:
        endpoints = await resolve_unless_stopped(worker, network, address)
    if not endpoints:
        return
    try:
        bound = network.listen(endpoints[0])
    except OSError as error:
        raise address.cannot_listen(error) from None
    link = None
    if lobby is not None:
        from sim_proc.drivers.lobby_link import LobbyLink  # it loads much that other matches do not need

        link = LobbyLink(worker, network, lobby, bound, match_key)
    identity = match_identity(match_key, inherited.host.certificate if inherited else None)
    listener = Listener(link.socket if link else bound, settings.secret, identity)
    try:
        for warning in content_of(run.level).warnings():
            worker.notice(warning)
        KERNELS.load_cached()  # no tick is due yet
        saves = MatchSaves(worker, run)
        server = (
            _resumed_server(inherited, run, settings, saves) if inherited else Server(run, settings, held)
        )
        certificate = identity[0].public_bytes(Encoding.DER)
        journal = MatchJournal(worker, run, HostAddress(endpoints[0][0], bound.getsockname(), certificate))
        recording = Recording(run, options.record, worker.notice, resumed=inherited is not None)
        session = HostSession(worker, server, listener, recording, journal, saves)
        resumed = inherited is not None
        registered = link.registered(listener.code, run, settings, resumed) if link else nullcontext()
        async with registered as short_code:
            await session.play(resumed=resumed, short_code=short_code)
    finally:
        listener.close(trio.current_time())


def _lobby_for(game: Game, options: SimOptions, network: Network) -> "LobbyClient | None":
    url = definition_of(game).lobby_url(options)
    if url is None and options.public:
        raise BadInput("--public lists a match at a lobby; give --lobby URL, or `tc.Game(lobby=URL)`")
    return None if url is None else network.lobby(url)


def _resumed_server(
    inherited: InheritedMatch, run: Run, settings: MatchSettings, saves: MatchSaves
) -> Server:
    """Bring the run to the last commit, write again the saves on the way, and return its server."""

    def repeat_tick(inputs: Tick) -> TickOutput:
        output = run.step(inputs)
        if output.saves:
            saves.save(output.saves, players_in(inherited.server), redone=True)
        return output

    inherited.resume(run, repeat_tick)
    saves.write_pending()
    server = Server(run, settings)
    server.resume(inherited.server, trio.current_time())
    return server


def _match_settings(run: Run, options: SimOptions, secret: bytes) -> MatchSettings:
    seats = options.seats or run.game.seats
    if seats > run.game.seats:
        raise BadInput(f"--seats {seats}: the game has {run.game.seats}; `tc.Game(seats=...)` sets that")
    if options.wait_for > seats:
        noun = "seats" if seats > 1 else "seat"
        raise BadInput(f"--wait-for {options.wait_for}: the match has {seats} {noun}")
    last_turn = None if options.seconds is None else run.ticks_in(options.seconds)
    return MatchSettings(seats, secret, options.wait_for, last_turn, options.password)
