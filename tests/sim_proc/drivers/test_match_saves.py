"""`w.save` at a host, and a match that goes on from the save."""

import pytest
import trio

import tercet as tc
from protocol.host.errors import BadInput
from sim_proc.drivers.match_saves import MatchSaves, match_folder
from sim_proc.net.client import Client
from sim_proc.net.seating import choose_seat
from sim_proc.runs.run import Run
from sim_proc.runs.saves.format import read_save, write_save
from sim_proc.runs.saves.resuming import save_of
from sim_proc.runs.tapes.records import Join, Leave
from sim_proc.store.profiles import profile_in
from tests.sim_proc.drivers.matches import GAME, make_game
from tests.sim_proc.drivers.test_host_session import events_on, ticks_on

SAVING = make_game(lambda w: w.save("camp") if w.tick == 20 else None, seats=3)


@pytest.fixture(autouse=True)
def instant_disk(monkeypatch):
    """Write files in trio's own thread, since the mock clock would race ahead of another."""

    async def run_here(function, *arguments, **_options):
        await trio.lowlevel.checkpoint()
        return function(*arguments)

    monkeypatch.setattr("trio.to_thread.run_sync", run_here)


@pytest.fixture
def join_as(matches, monkeypatch, tmp_path):
    """Return a function that joins from a player's own user folder, and returns the client and its seat."""

    async def join(host, name, game=SAVING):
        with monkeypatch.context() as patch:
            patch.setenv("TERCET_HOME", str(tmp_path / name))
            client = matches.join(host.code, game)
        return client, await client.seated()

    return join


async def test_players_come_back_to_their_own_seats_in_any_order(autojump_clock, matches, join_as, tmp_path):
    first = await matches.host(SAVING, wait_for=2, seconds=0.5, seed=7)
    assert [(await join_as(first, name))[1] for name in ("ann", "bob")] == [0, 1]
    await first.ended()
    save = read_save(match_folder(SAVING.name).find("camp"))
    assert save.image.tick == 21

    host = await matches.host(SAVING, load="camp", wait_for=2, seconds=1, record=str(tmp_path / "a.tape"))
    joined = [await join_as(host, name) for name in ("cat", "bob", "ann")]
    assert [seat for _, seat in joined] == [2, 1, 0]
    assert {(await client.ended()).state for client, _ in joined} == {(await host.ended()).state}
    tape = tc.Tape.load(tmp_path / "a.tape")
    assert (81, tc.verify(SAVING, tape).digest) == host.state
    assert [each for each in events_on(tape) if isinstance(each, Join | Leave)] == [Join(0), Join(1), Join(2)]
    assert all(any(tick[seat] != (0,) for tick in ticks_on(tape)[21:]) for seat in range(3))


def test_a_player_gets_their_own_seat_then_nobody_s_then_a_free_one_and_last_another_s():
    held = {0: b"ann", 2: b"", 3: b"bob"}
    taken = []
    while (seat := choose_seat(b"bob", 4, taken, held)) is not None:
        taken.append(seat)
    assert taken == [3, 2, 1, 0]


def saved_alone(path, game, seats=(0,), **options):
    run = Run(game, 3, **options)
    for seat in seats:
        run.join(seat)
    write_save(path, save_of(run))
    return str(path)


async def test_a_save_that_does_not_suit_the_match_is_refused(autojump_clock, matches, tmp_path):
    refusals = {
        "no save of this name": {"load": "nothing"},
        "has a player in seat 1, and so needs 2": {
            "load": saved_alone(tmp_path / "a", GAME, [1]),
            "seats": 1,
        },
        "keeps version 1 of the engine's rules": {"load": saved_alone(tmp_path / "b", GAME, version=1)},
        "is a save of the game 'Other'": {"load": saved_alone(tmp_path / "c", make_game(name="Other"))},
    }
    for sentence, options in refusals.items():
        host = await matches.start_host(**options).ended(raising=BadInput)
        assert sentence in str(host.error) and not host.reports


async def test_a_player_never_takes_the_profile_in_a_save_for_their_own(
    autojump_clock, matches, tmp_path, monkeypatch
):
    class Purse(tc.Profile):
        coins: int = 0

    def fill_purse(w, seat):
        w.profile(Purse, seat).coins = 99

    game = make_game(name="Purses", on_join=fill_purse)
    owned = []
    advance = Client.advance

    def noting(client, *arguments):
        advance(client, *arguments)
        if client.confirmed_seat is not None:
            owned.append(profile_in(client._run.store, client.confirmed_seat))

    monkeypatch.setattr(Client, "advance", noting)
    host = await matches.host(game, load=saved_alone(tmp_path / "a", game), seconds=0.3)
    assert (await matches.join(host.code, game).ended()).state == (await host.ended()).state
    assert owned and not any(owned)


async def test_a_slow_disk_gets_only_the_newest_save_of_each_name(autojump_clock, matches):
    host = await matches.host()
    run = Run(GAME, 0)
    saves = MatchSaves(host.worker, run)
    for _ in range(10):
        run.step({})
        saves.save(["a", "b"] if run.store.tick < 10 else ["b"], {})
    assert len(saves._pending) == 2
    saves.write_pending()
    assert [read_save(match_folder(GAME.name).find(name)).image.tick for name in "ab"] == [9, 10]
