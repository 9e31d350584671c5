"""A host whose simulation dies and is replaced, with real clients on a mock clock."""

import random

import pytest
import trio
from pytest import approx

import tercet as tc
from protocol.host.errors import GameError
from protocol.ipc.channels import KEYFRAME, TAIL
from protocol.ipc.reports import Listening, Progress
from sim_proc.drivers import match_saves
from sim_proc.net import limits
from sim_proc.net.prediction import Prediction
from sim_proc.runs.saves.format import read_save
from sim_proc.runs.tapes.records import Join, Leave
from tests.lengths import long
from tests.sim_proc.drivers.matches import GAME, Pad, Tally, make_game, until
from tests.sim_proc.drivers.test_host_session import events_on, socket_of, ticks_on


class Killed(Exception):
    """Ends a host where it stands."""


async def kill(matches, host, after_packets=1):
    """End a host just after it has sent so many more packets. Nothing that it does then is heard."""
    bound = socket_of(matches, host)
    sendto = bound.sendto
    left = after_packets

    def send_and_die(packet, address):
        nonlocal left
        left -= 1
        if left >= 0:
            sendto(packet, address)
        if left == 0:
            raise Killed

    bound.sendto = send_and_die
    await host.ended(raising=Killed)


async def restart(matches, host, game=GAME, after_packets=1):
    await kill(matches, host, after_packets)
    successor = matches.replace_host(host, game)
    await until(lambda: successor.last(Listening) or successor.error)
    return successor


def tick_of(host):
    return host.last(Progress).counts["tick"]


@pytest.fixture
def confirmed(monkeypatch):
    """Every turn that a client has confirmed, with its number."""
    turns = []
    confirm = Prediction.confirm

    def noting(prediction, turn, profiles):
        turns.append((prediction.turn, turn))
        confirm(prediction, turn, profiles)

    monkeypatch.setattr(Prediction, "confirm", noting)
    return turns


@pytest.mark.parametrize("seed", [0, *long(*range(1, 12))])
async def test_a_successor_keeps_the_code_the_seats_the_confirmed_ticks_and_every_press(
    autojump_clock, matches, tmp_path, confirmed, seed
):
    dice = random.Random(seed)
    presses = []

    def bot(w, seat):
        if w.tick > 5 and len(presses) < 150 and dice.random() < 0.4:
            presses.append(seat)
            return Pad(fire=tc.Button(pressed=True))
        return Pad()

    def finish(w):
        if w.tick == 330:
            w.finish(presses=w.state(Tally).presses)

    game = make_game(finish, bot=bot)
    first = host = await matches.host(game, wait_for=2, record=str(tmp_path / "a.tape"))
    clients = [matches.join(host.code, game, spectate=spectate) for spectate in (False, False, True)]
    for _ in range(2):
        tick = tick_of(host) + dice.randrange(20, 80)
        await until(lambda: tick_of(host) > tick)  # noqa: B023
        host = await restart(matches, host, game, dice.randrange(1, 9))
        assert host.code == first.code
    assert {(await each.ended()).state for each in (host, *clients)} == {host.state}
    tape = tc.Tape.load(tmp_path / "a.tape")
    assert tc.verify(game, tape).result == {"presses": len(presses)}
    assert [each for each in events_on(tape) if isinstance(each, Join | Leave)] == [Join(0), Join(1)]
    played = ticks_on(tape)
    assert len(confirmed) > 600 and all(played[number] == turn for number, turn in confirmed)
    assert set(host.news) == {"back"} and not any(each.notices for each in clients)


async def test_nothing_is_sent_before_it_is_in_the_journal(autojump_clock, matches, confirmed):
    host, _ = await matches.under_way()
    await kill(matches, host)
    matches.network.down = True
    successor = matches.replace_host(host)
    await until(lambda: successor.last(Progress))
    assert tick_of(successor) == confirmed[-1][0] + 1


async def test_a_successor_waits_only_so_long_for_a_player(autojump_clock, matches):
    host, player = await matches.under_way()
    host = await restart(matches, host)
    player.worker.stop(15)  # it keeps its seat
    began, tick = trio.current_time(), tick_of(host)
    await until(lambda: tick_of(host) > tick)
    assert trio.current_time() - began == approx(limits.RETURN_WAIT, abs=0.3)


async def test_a_successor_that_is_stopped_at_once_finishes_the_tape_and_tells_the_players(
    autojump_clock, matches, tmp_path
):
    host, player = await matches.under_way(record=str(tmp_path / "a.tape"))
    await kill(matches, host)
    (tmp_path / "a.tape").write_bytes(b"")
    host = matches.replace_host(host)
    host.worker.stop()
    assert (await host.ended()).state == (await player.ended()).state
    assert tc.verify(GAME, tmp_path / "a.tape").digest == host.state[1]


async def test_a_successor_tells_a_player_of_an_end_that_they_had_missed(autojump_clock, matches):
    host, player = await matches.under_way()
    matches.network.down = True
    host.worker.stop()
    host = await restart(matches, host)
    matches.network.down = False
    assert (await host.ended()).state == (await player.ended()).state


async def test_a_rewind_reaches_back_across_a_restart(autojump_clock, matches, tmp_path):
    def rewind_when_asked(w):
        if w.input(Pad, 0).fire.pressed:
            w.rewind(2)

    def bot(w, _seat):
        asks = w.tick > 130 and not asked
        asked.extend([w.tick] * asks)
        return Pad(fire=tc.Button(pressed=asks))

    asked = []
    game = make_game(rewind_when_asked, bot=bot)
    host = await matches.host(game, seconds=3.5, record=str(tmp_path / "a.tape"))
    player = matches.join(host.code, game)
    await until(lambda: tick_of(host) > 70)
    host = await restart(matches, host, game)
    await until(lambda: asked and tick_of(host) < 60)
    host = await restart(matches, host, game)
    assert (await host.ended()).state == (await player.ended()).state and host.state[0] == 210 - 121
    assert tc.verify(game, tmp_path / "a.tape").digest == host.state[1]


async def test_a_successor_writes_a_save_that_was_lost(autojump_clock, matches, monkeypatch):
    game = make_game(lambda w: w.save("camp") if w.tick == 10 else None)
    with monkeypatch.context() as patch:
        patch.setattr(match_saves.MatchSaves, "save", lambda *_: None)
        host, _ = await matches.under_way(game)
    await restart(matches, host, game)
    assert read_save(match_saves.match_folder(game.name).find("camp")).image.tick == 11


async def test_a_match_does_not_go_on_with_another_game(autojump_clock, matches):
    host, _ = await matches.under_way()
    host = await restart(matches, host, make_game(tick_rate=30))
    assert isinstance(host.error, GameError) and "the game's files have changed" in str(host.error)


async def test_the_journal_holds_no_secret(autojump_clock, matches):
    host, player = await matches.under_way()
    kept = host.worker.reader(KEYFRAME).poll().match + host.worker.reader(TAIL).poll().match
    assert not any(each in kept for each in (host.options.match_key, host.code.secret, player.options.ticket))


class Chat(tc.Input):
    said: str = tc.typed_text()


@pytest.mark.parametrize("after_packets", long(1, 2, 3, 5))
async def test_each_typed_text_happens_once_across_a_restart(
    autojump_clock, matches, tmp_path, after_packets
):
    typed = []

    def bot(w, _seat):
        if w.tick < 5 or len(typed) == 25:
            return Chat()
        typed.append(str(len(typed)))
        return Chat(said=typed[-1])

    game = tc.Game("Chat", input=Chat, bot=bot)
    host = await matches.host(game, seconds=4, record=str(tmp_path / "a.tape"))
    player = matches.join(host.code, game)
    await until(lambda: len(typed) > 5)
    host = await restart(matches, host, game, after_packets)
    assert (await host.ended()).state == (await player.ended()).state
    heard = [tick[0] for tick in ticks_on(tc.Tape.load(tmp_path / "a.tape"))]
    assert ["".join(map(chr, words)) for words in heard if words] == typed
