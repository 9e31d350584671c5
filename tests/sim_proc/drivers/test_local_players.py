"""Profiles, ghosts and typed text in real sessions, on a mock clock."""

import shutil
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import pytest
import trio

import tercet as tc
from protocol.ipc import channels
from protocol.ipc.columns import unpacked
from protocol.ipc.messages.intent import Command, Intent, Load, Restart, Save, Say
from protocol.ipc.reports import Notice
from sim_proc.drivers.local_session import LocalSession
from sim_proc.drivers.submission import Submissions
from sim_proc.presenting.ghosts import Ghosts
from sim_proc.runs.players.folder import PlayerFolder
from sim_proc.runs.players.ghost_file import GHOST_FORMAT
from tercet import Vec3
from tests.sim_proc.drivers.harness import load_no_kernels, open_workers, run_on_mock_clock
from tests.sim_proc.runs.test_profiles import opened, row_in
from tests.sim_proc.samples import rally_v2

SAMPLES = Path(__file__).parents[1] / "samples"
PAINTED = tc.Look("builtin:sphere", color="red")


class Death(BaseException):
    pass


class Pad(tc.Input):
    said: str = tc.typed_text()


class Records(tc.Profile):
    runs: int = 0
    wins: int = 0
    metres: int = 0
    name: Annotated[str, tc.MaxLength(80)] = ""


class Kart(tc.Entity, tc.Oriented, tc.Styled):
    look = tc.Look("builtin:cube")
    seat: int = 0


def race(speed=1, goal=40, also=lambda _w: None, **options):
    """Return a game whose kart drives by itself, and which keeps each run that finishes."""

    def join(w, seat):
        w.profile(Records, seat).runs += 1
        w.spawn(Kart, seat=seat)
        w.spawn(Kart, seat=9)

    def drive(w):
        kart, records = w.all(Kart)[0], w.profile(Records, 0)
        kart.pos += Vec3(0, 0, speed)
        kart.rotation = tc.Quat.euler(roll=kart.pos.z / 50)
        records.metres += speed
        records.name += w.input(Pad, 0).said
        also(w)
        if kart.pos.z >= goal:
            records.wins += 1
            w.keep("best")
            w.finish(ticks=w.tick)

    def view(_w, _seat):
        return tc.View(ghosts=[tc.Ghost("best", Kart, opacity=0.5)])

    return tc.Game("Race", input=Pad, on_join=join, systems=[drive], view=view, **options)


@pytest.fixture(autouse=True)
def _no_kernels(monkeypatch):
    load_no_kernels(monkeypatch)


def folder():
    return PlayerFolder("Race", by_hand=False)


def stored(path=None):
    row = row_in(opened(path or folder().profile(0), Records), Records)
    return row.runs, row.wins, row.metres


class Played:
    """Plays a game, a tick a round, with a new simulation after each death.

    `script` maps a round's number to a menu's action, or to a function of the session.
    """

    def __init__(self, game, script=None, rounds=200, **options):
        self.ghosts = []  # for each frame that has any: its tick, and their batches
        self._script = dict(script or {})
        self._rounds = rounds
        self._round = 0
        with open_workers(**({"headless": True} | options)) as workers:
            while True:
                with suppress(Death):
                    run_on_mock_clock(self._play, workers.start(), game)
                    break
            self.notices = [notice.text for notice in workers.reported(Notice)]
        assert tc.verify(game, self.run.tape()).ok

    async def _play(self, worker, game):
        session = LocalSession(worker, game, None, Path())
        self.run, frames = session.run, worker.reader(channels.FRAME)
        session._link.stays_after_end = True

        async def advance(_due):
            self._round += 1
            action = self._script.pop(self._round, None)
            if callable(action):
                action(session)
            elif action is not None:
                session._sampler.receive(Intent(1, [], [], 0, 0, (0, 0), [Command(self._round, action)]))
            await session.advance(1)
            frame = frames.poll()
            if ghosts := [batch for batch in frame.batches if "ghost" in batch.kind]:
                self.ghosts.append((frame.stamp.tick, ghosts))
            if self._round == self._rounds or (self.run.over and not self._script):
                worker.stop()

        await session.play(advance)

    @property
    def places(self):
        """The tick of each frame that had a ghost, and how far that had come."""
        return [(tick, unpacked(batch).positions[0, 2].item()) for tick, (batch,) in self.ghosts]


def rewind(ticks):
    return lambda session: session._controls.rewind(ticks)


def die(_session):
    raise Death


def test_a_profile_is_kept_from_a_finished_run_and_from_one_that_is_quit():
    Played(race(), {3: Say("Zoë\n"), 4: Say("!")})
    assert stored() == (1, 1, 40) and row_in(opened(folder().profile(0), Records), Records).name == "Zoë!"
    Played(race(), rounds=5)
    assert stored() == (2, 1, 45)


def test_a_profile_is_written_while_the_run_goes_on():
    def look(session):
        session._saves.write_pending()
        assert stored()[2] >= 60

    Played(race(goal=999), {30: lambda session: session._saves.write_pending(), 70: look}, rounds=71)


def test_a_person_a_headless_run_and_a_bot_do_not_share_files(home):
    Played(race(bot=lambda _w, _seat: Pad()), bot=True)
    assert not (home / "players").exists()
    Played(race(), headless=False)
    assert sorted(path.name for path in home.glob("players/*/*")) == [
        "player-1.best.ghost",
        "player-1.profile",
    ]


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ({20: rewind(10)}, (1, 1, 40)),
        ({11: Restart()}, (2, 1, 50)),
        ({11: Save("quick"), 45: Load("quick")}, (1, 2, 70)),
        ({45: rewind(2), 46: rewind(20), 47: rewind(5)}, (1, 2, 65)),
        ({30: die}, (1, 1, 40)),
        ({45: rewind(2), 46: die, 47: rewind(20), 48: rewind(5)}, (1, 2, 65)),
    ],
    ids=["rewind", "restart", "load", "rewind after the end", "death", "death between rewinds"],
)
def test_only_a_rewind_within_a_run_takes_progress_back(script, expected):
    Played(race(), script)
    assert stored() == expected


@pytest.mark.parametrize("tick", [5, 39])
def test_an_old_save_does_not_bring_an_old_profile_back(tick):
    game = race(also=lambda w: w.tick == tick and w.profile(Records, 0).runs == 1 and w.save("old"))
    Played(game)
    Played(game)
    Played(game, load="old", rounds=2)
    assert stored() == (2, 2, 82 if tick == 5 else 80)


def test_a_run_with_submit_starts_from_the_defaults_and_changes_no_file(home, monkeypatch):
    monkeypatch.setattr(Submissions, "add_if_finished", lambda _self, _run: None)
    Played(race())
    before = {path: path.read_bytes() for path in home.glob("players/*/*")}
    played = Played(race(speed=2), submit="http://127.0.0.1:1")
    assert played.run.world.profile(Records, 0).runs == 1 and "default profile" in played.notices[0]
    assert played.ghosts and before == {path: path.read_bytes() for path in home.glob("players/*/*")}


def test_a_ghost_keeps_step_through_rewinds_loads_restarts_and_deaths():
    assert not Played(race(speed=2, goal=100), rounds=3).ghosts
    Played(race(speed=2, goal=100), {20: rewind(5), 30: die})
    script = {10: Save("quick"), 20: rewind(8), 30: Load("quick"), 35: die, 40: Restart()}
    places = Played(race(goal=60), script).places  # the game has been edited, too
    assert len(places) == 88 and all(metres == 2 * tick for tick, metres in places)
    assert places[-1][0] == 50  # where its run had ended


def test_a_ghost_is_shown_at_once_after_a_restart_as_it_was_drawn():
    def dress(w):
        if w.tick == 20:
            kart = w.all(Kart)[0]
            kart.wear(PAINTED)
            kart.animate("wave")
            kart.stretch, kart.opacity = Vec3(1, 2, 3), 0.5

    played = Played(race(also=dress), {41: Restart()})
    shown = dict(played.ghosts)
    assert [tick for tick, _ in played.ghosts] == list(range(1, 41))
    (early,), (late,) = shown[10], shown[30]
    assert (early.look, late.look.model) == (tc.Look("builtin:cube", shadow=False), PAINTED.model)
    columns, kart = unpacked(late), played.run.world.all(Kart)[0]
    assert columns.rotations.tolist() == [pytest.approx(tuple(tc.Quat.euler(roll=0.6)))]
    assert (columns.scales.tolist(), columns.opacities.tolist()) == ([[1, 2, 3]], [0.25])
    assert columns.clips.tolist() == [kart._clip] and columns.clips_began.tolist() == [20]
    assert columns.ids.item() != kart.id


def test_a_ghost_starts_each_level_with_the_player():
    def leaving_at(tick):
        levels = {"levels": {"next": tc.Level()}, "carry": [Kart]}
        return race(also=lambda w: w.tick == tick - 1 and w.go_to("next"), **levels)

    Played(leaving_at(10))
    places = dict(Played(leaving_at(20)).places)
    assert (places[9], places.get(15), places[20], places[25]) == (9, None, 10, 15)


def test_a_run_that_ends_as_its_simulation_dies_is_still_kept(monkeypatch):
    keep = Ghosts.keep

    def die_first(*_arguments):
        monkeypatch.setattr(Ghosts, "keep", keep)
        raise Death

    monkeypatch.setattr(Ghosts, "keep", die_first)
    Played(race())
    assert stored() == (1, 1, 40) and Played(race()).ghosts


@pytest.mark.parametrize("damage", ["file", "path", "game"])
def test_a_ghost_that_cannot_be_shown_gives_one_warning(damage):
    Played(race())
    kept = GHOST_FORMAT.read(path := folder().ghost(0, "best"))
    kept.paths["Kart"].chunks[0] = b"?"
    if damage == "game":
        kept.paths.clear()
    GHOST_FORMAT.write(path, kept)
    if damage == "file":
        path.write_bytes(path.read_bytes()[:-9])
    played = Played(race(speed=2, goal=200))
    (notice,) = played.notices
    assert notice.startswith(str(path)) and notice.endswith("the ghost is not shown")
    assert all(tick < 30 for tick, _ in played.ghosts)
    assert len(list(path.parent.glob("*unreadable*"))) == (damage == "file")


def test_the_frozen_sample_of_a_ghost_is_still_shown():
    players = PlayerFolder("Rally", by_hand=True)
    players.ghost(0, "best").parent.mkdir(parents=True)
    shutil.copy(SAMPLES / "rally-v1.ghost", players.ghost(0, "best"))
    (sim := tc.Sim(rally_v2.game)).play(seconds=0.6)
    ghosts = Ghosts(sim._run, players, pytest.fail, pytest.fail)
    (batch,) = ghosts.batches(sim.world, [tc.Ghost("best", rally_v2.Car)], 0)
    assert unpacked(batch).positions.tolist() == [[1, 0, 54]] and not ghosts.is_tracing


def test_mistakes_with_ghosts_are_named():
    with pytest.raises(ValueError, match=r"keep: '\.\./best' is not a file's name"):
        tc.Sim(race()).world.keep("../best")
    with pytest.raises(TypeError, match=r"Ghost\.kind"):
        tc.Ghost("best", Records)
    with pytest.raises(TypeError, match=r"View\.ghosts: expected a list"):
        tc.View(ghosts=tc.Ghost("best", Kart))


async def test_a_player_in_a_match_brings_a_profile_and_keeps_what_the_match_made_of_it(
    autojump_clock, matches, monkeypatch
):
    async def run_sync(function, *arguments, abandon_on_cancel):  # a mock clock would not wait for a thread
        return function(*arguments)

    def join(w, seat):
        w.profile(Records, seat).runs += 1

    def score(w):
        for seat in w.seats:
            w.profile(Records, seat).name += w.input(Pad, seat).said
            if w.tick == 50:
                w.profile(Records, seat).wins += 10 * w.profile(Records, seat).runs
                w.finish()

    game = tc.Game("Race", input=Pad, seats=2, on_join=join, systems=[score], bot=lambda _w, _seat: Pad())
    monkeypatch.setattr(trio.to_thread, "run_sync", run_sync)
    for _ in range(2):
        host = await matches.host(game, wait_for=2)
        bot = matches.join(host.code, game)
        await host.hears("joined")
        player = matches.join(host.code, game, bot=False, sim_only=False, headless=True)
        keyboard = player.worker.writer(channels.INTENT)
        keyboard.write(Intent(1, [], [], 0.0, 0.0, (0, 0), [Command(1, Say("gg"))]))
        assert (await player.ended()).state == (await bot.ended()).state == (await host.ended()).state
    assert stored() == (2, 30, 0) and row_in(opened(folder().profile(0), Records), Records).name == "gggg"
