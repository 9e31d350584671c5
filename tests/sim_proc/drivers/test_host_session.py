"""A real host on a mock clock: its socket's task, the end of its match, its tape and its failures."""

import random
from collections import Counter

import pytest
import trio
from pytest import approx

import tercet as tc
from protocol.host.errors import BadInput, GameError
from protocol.ipc.channels import KEYFRAME, TAIL
from protocol.ipc.reports import Outcome, Progress
from sim_proc.drivers import match_journal
from sim_proc.drivers.host_session import FAILURE_NOTICE_TIME
from sim_proc.net import limits
from sim_proc.net.quic import listener
from sim_proc.net.quic.receiving import REST
from sim_proc.net.quic.transport import MOST_PACKETS
from sim_proc.runs.tapes.records import End
from sim_proc.runs.tapes.tape import reader_of
from tests.sim_proc.drivers.matches import GAME, make_game, until

SOON = 0.1  # seconds on the mock clock: a few rounds of a loop
RETRY = 0xF  # the first four bits of such a packet
STRANGER = "127.0.0.1", 1


@pytest.fixture
def tape(tmp_path):
    return tmp_path / "a.tape"


def socket_of(matches, host):
    return matches.network.sockets[tuple(host.code.address)]


def events_on(tape):
    return list(reader_of(tape).events())


def ticks_on(tape):
    return [event for event in events_on(tape) if isinstance(event, dict)]


def journal_of(host):
    keyframe = host.worker.reader(KEYFRAME).poll()
    return tc.Tape(keyframe.tape + keyframe.continued_by(host.worker.reader(TAIL).poll()))


def assert_is_whole(path, state=None):
    verdict = tc.verify(GAME, path)
    assert verdict.ok and isinstance(events_on(tc.Tape.load(path))[-1], End)
    assert state in (None, (verdict.ticks, verdict.digest))


async def test_a_match_ends_on_one_digest_for_its_players_its_spectator_and_its_tape(
    autojump_clock, matches, tape
):
    host = await matches.host(seconds=2, wait_for=2, record=str(tape))
    clients = [matches.join(host.code, spectate=spectate) for spectate in (False, False, True)]
    assert {(await each.ended()).state for each in (host, *clients)} == {host.state}
    assert {await each.seated() for each in clients} == {0, 1, None} and host.state[0] == 120
    assert_is_whole(tape, host.state)
    assert not matches.network.sockets


async def test_a_packet_is_read_when_it_comes_and_a_stream_of_them_in_batches(autojump_clock, matches):
    bound = socket_of(matches, await matches.host())
    await trio.sleep(limits.WAKE_TIME / 3)
    came_at = trio.current_time()
    for _ in range(1000):
        bound.put((b"rubbish", STRANGER))
        await trio.sleep(0.001)
    await trio.sleep(limits.WAKE_TIME)
    assert bound.reads[0] == came_at and len(bound.reads) == 1000
    assert 60 < bound.wake_ups <= 1 / REST + 2


async def test_a_host_sends_only_once_a_tick_even_in_a_handshake(autojump_clock, matches):
    host = await matches.host()
    await trio.sleep(limits.WAKE_TIME / 3)
    matches.join(host.code)
    await trio.sleep(1)
    ticks = [60 * each.time for each in matches.network.sent if each.source == tuple(host.code.address)]
    assert len(ticks) > 20 and ticks == approx([round(tick) for tick in ticks])


async def test_a_flood_that_never_ends_gets_one_quota_a_tick_and_delays_no_tick(autojump_clock, matches):
    host = await matches.host(wait_for=0, seconds=0.25)
    bound = socket_of(matches, host)
    bound.flood = b"rubbish"
    bound.put((b"rubbish", STRANGER))
    await host.ended()
    assert host.state[0] == 15 and host.ended_at <= 0.25 + 1e-6
    assert 10 * MOST_PACKETS < len(bound.reads) <= 13 * MOST_PACKETS


async def test_the_quota_of_retries_is_for_a_tick_and_not_for_a_wake_up(autojump_clock, matches, monkeypatch):
    monkeypatch.setattr(listener, "MOST_RETRIES", 2)
    host = await matches.host()
    for _ in range(16):
        matches.join(host.code)
        await trio.sleep(REST / 4)
    await trio.sleep(limits.WAKE_TIME)
    retries = Counter(each.time for each in matches.network.sent if each.packet[0] >> 4 == RETRY)
    assert set(retries.values()) == {2}


async def test_the_end_waits_for_a_client_that_is_behind(autojump_clock, matches):
    host, player = await matches.under_way()
    matches.network.down = True
    await trio.sleep(0.5)
    stopped_at = trio.current_time()
    host.worker.stop()
    await trio.sleep(1)
    assert host.ended_at is None
    matches.network.down = False
    assert (await player.ended()).state == (await host.ended()).state
    assert host.ended_at - stopped_at < limits.SHUTDOWN_WAIT / 2


async def test_the_wait_for_a_lost_client_is_bounded_and_comes_after_the_tape_and_the_outcome(
    autojump_clock, matches, tape
):
    host, _ = await matches.under_way(record=str(tape))
    matches.network.down = True
    stopped_at = trio.current_time()
    host.worker.stop()
    await trio.sleep(SOON)
    assert_is_whole(tape, host.state)
    assert (await host.ended()).ended_at - stopped_at == approx(limits.SHUTDOWN_WAIT, abs=SOON)
    assert sum(isinstance(report, Outcome) for report in host.reports) == 1


async def test_a_hurried_host_ends_its_wait_for_clients(autojump_clock, matches):
    host, _ = await matches.under_way()
    matches.network.down = True
    host.worker.stop()
    await trio.sleep(1)
    hurried_at = trio.current_time()
    host.worker.hurried = True
    assert (await host.ended()).ended_at - hurried_at < SOON


@pytest.mark.parametrize("how", ["hurried", "cancelled"])
async def test_a_host_that_waits_for_nobody_says_so_and_leaves_a_whole_tape(
    autojump_clock, matches, tape, how
):
    host, player = await matches.under_way(record=str(tape))
    began = trio.current_time()
    if how == "hurried":
        host.worker.hurried = True
        host.worker.stop()
    else:
        host.scope.cancel()
    assert (await host.ended()).ended_at - began < SOON
    assert (await player.ended()).failure.text.endswith("the host has ended the match")
    assert_is_whole(tape, host.state if how == "hurried" else None)


@pytest.mark.parametrize("seed", range(8))
async def test_a_stop_at_any_moment_leaves_a_whole_tape(autojump_clock, matches, tape, seed):
    host = await matches.host(record=str(tape), seconds=0.2)
    matches.join(host.code)
    await trio.sleep(seed * 0.05 + random.Random(seed).uniform(0, 0.05))
    host.worker.stop()
    assert_is_whole(tape, (await host.ended()).state)


@pytest.mark.parametrize("resolving_time", [0, 60])
async def test_a_stop_before_it_listens_begins_no_tape(autojump_clock, matches, tape, resolving_time):
    listen = matches.network.listen

    def listen_and_stop(endpoint):
        host.worker.stop()
        return listen(endpoint)

    matches.network.listen = listen_and_stop
    matches.network.resolving_time = resolving_time
    host = matches.start_host(record=str(tape))
    await trio.sleep(1)
    host.worker.stop()
    assert (await host.ended()).ended_at <= 1
    assert not host.reports and not tape.exists() and not matches.network.sockets


async def test_a_port_that_is_taken_is_bad_input(autojump_clock, matches):
    first = await matches.host()
    second = await matches.start_host(bind=str(first.code.address)).ended(raising=BadInput)
    assert str(second.error) == f"--bind {first.code.address}: cannot listen there: address already in use"


@pytest.mark.parametrize("error", [KeyError, SystemExit])
@pytest.mark.parametrize("outage", [0, 0.2, 60])
async def test_a_failure_is_told_for_a_bounded_time_and_raised_bare(
    autojump_clock, matches, tape, error, outage
):
    failed_at = []

    def fail_once(w):
        if w.tick == 60 and not failed_at and trio.lowlevel.current_task() is host.task:
            failed_at.append(trio.current_time())
            matches.network.down = outage > 0
            raise error

    game = make_game(fail_once)
    host = await matches.host(game, record=str(tape))
    player = matches.join(host.code, game)
    await until(lambda: failed_at)
    with trio.move_on_after(outage):
        await host.ended(raising=error)
    matches.network.down = False
    await host.ended(raising=error)
    assert type(host.error) is error and host.last(Outcome) is None
    assert host.ended_at - failed_at[0] <= FAILURE_NOTICE_TIME + 1e-6
    assert host.notices == [f"the tape so far is in {tape}"] and len(ticks_on(tc.Tape.load(tape))) == 61
    if outage < FAILURE_NOTICE_TIME:
        assert (await player.ended()).failure.text.endswith("the game has failed on the host")


async def test_a_player_who_is_connecting_again_is_told_of_a_failure_and_a_stranger_is_not(
    autojump_clock, matches
):
    def fail_when_asked(_world):
        assert not (failing and trio.lowlevel.current_task() is host.task)

    failing = False
    game = make_game(fail_when_asked)
    host, player = await matches.under_way(game)
    matches.network.down = True
    await until(lambda: len(matches.network.connects) == 2)
    matches.network.down = False
    failing = True
    stranger = matches.join(host.code._replace(secret=bytes(15)), game)
    assert (await player.ended()).failure.text.endswith("the game has failed on the host")
    assert "the join code is wrong" in (await stranger.ended()).failure.text


async def test_a_host_reports_progress_while_it_waits_for_players(autojump_clock, matches):
    host = await matches.host()
    await trio.sleep(2)
    assert 15 <= sum(isinstance(report, Progress) for report in host.reports) <= 21


@pytest.mark.parametrize("digest_every", [1, 25, 600])
async def test_the_journal_always_has_the_inputs_of_the_tick_that_is_running(
    autojump_clock, matches, monkeypatch, tape, digest_every
):
    monkeypatch.setattr(match_journal, "SHORTEST_INTERVAL", 0.2)
    journals = []
    rewound = []

    def read_journal(w):
        if trio.lowlevel.current_task() is host.task:
            journals.append((w.tick, ticks_on(journal_of(host))))
            if w.tick == 100 and not rewound:
                rewound.append(len(journals))
                w.rewind(0.5)

    game = make_game(read_journal, digest_every=digest_every)
    host = await matches.host(game, record=str(tape), seconds=2.5)
    matches.join(host.code, game, seconds=1)
    await trio.sleep(0.5)
    matches.join(host.code, game)
    await host.ended()
    played = ticks_on(tc.Tape.load(tape))
    assert rewound and {len(tick) for tick in played} == {1, 2}
    # While a rewind runs earlier ticks again, the journal stays at the tick that asked for it.
    assert all(len(ticks) == tick + 1 or (tick < 70 and len(ticks) == 101) for tick, ticks in journals)
    assert all(ticks == played[: tick + 1] for tick, ticks in journals[:60] + journals[-45:])


async def test_the_journal_of_a_digest_that_fails_ends_with_that_tick(autojump_clock, matches, monkeypatch):
    def refuse(_store):
        raise GameError("the world holds a NaN")

    host = await matches.host(make_game(digest_every=10), wait_for=0)
    monkeypatch.setattr("sim_proc.runs.run.digest", refuse)
    assert (await host.ended(raising=GameError)).error
    assert len(ticks_on(journal_of(host))) == 10
