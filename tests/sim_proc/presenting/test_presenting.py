from math import pi
from pathlib import Path

import numpy as np
import pytest

import tercet as tc
from protocol.ipc.columns import HELD_SOUND, unpacked
from protocol.ipc.messages.frame import LookOrder
from protocol.ipc.messages.intent import Command, Intent, Pause
from protocol.ipc.options import OVERLAYS
from sim_proc.drivers.input_sampler import InputSampler
from sim_proc.game.callbacks import bot_inputs
from sim_proc.game.game import definition_of
from sim_proc.presenting.presenter import FrameOptions, Presenter
from sim_proc.runs.run import Run
from tercet import Vec2, Vec3
from tercet.examples import arena, yard
from tests.sim_proc.games import FLOOR, Walker

HUM = tc.Sound("builtin:grind", loop=True)


class PresentedRun:
    def __init__(self, game):
        self.run = Run(game, seed=0)
        self.run.join(0)
        self.presenter = Presenter(game, self.run.world, Path(), incarnation=1)

    def tick(self, look=None):
        output = self.run.step(bot_inputs(self.run.game.bot, self.run.world))
        now = self.run.world.tick / 60
        self.presenter.collect(output, now)
        return self.presenter.present(now, look or tc.Aim(), FrameOptions(), (0, 0))


def following(camera, *parts, **options):
    level = tc.Level(FLOOR, tc.place(Walker, yaw=options.pop("yaw", 0.0)), *parts)
    return PresentedRun(
        tc.Game("Test", level=level, view=lambda w, _: tc.View(camera(w.all(Walker)[0])), **options)
    )


def test_presenting_changes_no_digest_and_each_cue_is_restated_for_half_a_second():
    presented, unseen = PresentedRun(yard.game), tc.Sim(yard.game)
    cues = [cue for _ in range(360) for cue in presented.tick()[1].cues]
    unseen.play(seconds=6)
    assert presented.run.outcome().digest == unseen.digest
    numbers = [cue.number for cue in cues if cue.sound.asset == "builtin:coin"]
    assert sorted(set(numbers)) == [1, 2, 3, 4, 5] and numbers.count(1) in (30, 31)
    assert {sound.asset for sound in presented.presenter.manifest([]).acoustics.sounds} >= {
        "builtin:coin",
        "builtin:grind",
    }


def test_presenting_leaves_the_tables_alone_even_where_a_row_is_missing():
    level = tc.Level(FLOOR, *(tc.place(Walker, pos=Vec3(x, 0, 0)) for x in range(3)))
    presented = PresentedRun(tc.Game("Test", level=level))
    world, store = presented.run.world, presented.run.store
    world.despawn(world.all(Walker)[0])  # outside a tick, so that the gap stays open
    gapped = list(store.tables_with_gaps)
    with_overlays = FrameOptions(overlays=("triggers",))
    frame = presented.presenter.present(0.0, tc.Aim(), with_overlays, (0, 0))[0]
    assert unpacked(frame.batches[0]).positions[:, 0].tolist() == [1, 2]
    assert gapped and list(store.tables_with_gaps) == gapped and all(table._gaps for table in gapped)


def test_no_overlay_changes_a_digest():
    presented, unseen = PresentedRun(arena.game), tc.Sim(arena.game)
    for _ in range(10):
        presented.tick()
        presented.presenter.present(0.0, tc.Aim(), FrameOptions(overlays=OVERLAYS), (0, 0))
    unseen.play(seconds=10 / 60)
    assert presented.run.outcome().digest == unseen.digest


def test_a_held_sound_keeps_its_key_and_beginning_and_ends_when_not_restated():
    def hum(w):
        if w.tick in (1, 2, 4):
            w.hold(HUM, at=Vec3(w.tick, 0, 0)), w.hold(HUM, at=Vec3(9, 0, 0))

    presented = following(tc.Follow, systems=[hum])
    held = [np.frombuffer(presented.tick()[1].held.rows, HELD_SOUND) for _ in range(5)]
    assert [sounds["began"].tolist() for sounds in held] == [[], [2, 2], [2, 2], [], [5, 5]]
    assert held[1]["key"][0] == held[2]["key"][0] != held[2]["key"][1] and held[2]["at"][0, 0] == 2


def test_hidden_entities_are_left_out_and_the_camera_names_the_first_person():
    others = tc.place(Walker, pos=Vec3(3, 0, 0), tint="#102030"), tc.place(Walker, visible=False)
    frame = following(tc.FirstPerson, *others).tick()[0]
    (batch,) = frame.batches
    assert (np.asarray(batch.positions)[:, 0].tolist(), batch.tints.tolist()) == ([0, 3], [0, 0xFF102030])
    assert frame.camera.hidden == batch.ids[0]
    assert batch.scales is None and unpacked(batch).scales.tolist() == [[1, 1, 1]] * 2


def test_the_follow_camera_pulls_in_at_a_wall_at_once_and_backs_off_slowly():
    presented = following(lambda me: tc.Follow(me, distance=8), tc.Box(Vec3(0, 5, -3.5), Vec3(40, 10, 1)))
    presented.tick()
    cameras = [presented.tick(tc.Aim(yaw))[0].camera for yaw in [0, 0] + [pi] * 90]
    assert cameras[1].distance == pytest.approx(2.75) and cameras[1].slack * cameras[1].distance < 0.25
    assert 2.75 < cameras[2].distance < 3.3 and cameras[-1].distance == pytest.approx(8, abs=0.05)


@pytest.mark.parametrize("yaw", [0.0, 0.3, -0.3, -0.9, -pi / 2, 2.9])
def test_beside_a_wall_the_camera_neither_jitters_nor_sees_through_it(yaw):
    """The wall is of many blocks, and the walker rubs along it."""
    wall = [tc.Box(Vec3(1, 4, z), Vec3(1, 8, 1)) for z in range(-12, 40)]
    presented = following(tc.Follow, *wall, systems=[lambda w: w.all(Walker)[0].walk(Vec3(2, 0, 5))])
    cameras = [presented.tick(tc.Aim(yaw, -0.3))[0].camera for _ in range(240)][1:]
    positions = np.array([each.pivot - tc.Aim(yaw, -0.3).direction * each.distance for each in cameras])
    assert positions[:, 0].max() < 0.5 - 0.2 and positions[-1, 2] - positions[0, 2] > 15
    assert np.abs(np.diff(positions[120:], 2, axis=0)).max() < 0.0005


def test_an_orbit_turns_by_itself_whatever_the_mouse_does():
    presented = following(lambda me: tc.Orbit(me, yaw=1, speed=0.5))
    camera = [presented.tick(tc.Aim(3.0))[0].camera for _ in range(120)][-1]
    assert (camera.yaw, camera.slack) == (pytest.approx(2), 0)


def test_the_eyes_glide_up_a_stair():
    stair = tc.Box(Vec3(0, 0.15, 12), Vec3(4, 0.3, 20))
    presented = following(tc.FirstPerson, stair, systems=[lambda w: w.all(Walker)[0].walk(Vec3(0, 0, 4))])
    rises = np.diff([presented.tick()[0].camera.pivot.y for _ in range(90)])
    assert rises.sum() == pytest.approx(0.3, abs=0.01) and rises.max() < 0.1


def test_a_message_is_shown_for_a_while_and_a_new_level_brings_its_own_manifest():
    class Seated(Walker):
        seat: int = 0

    bank, sign = tc.Bank("cave", HUM), tc.place(tc.Trigger, message="Mind the gap")
    game = tc.Game(
        "Test",
        level=tc.Level(FLOOR, bank, sign, tc.place(Seated)),
        levels={"next": tc.Level(FLOOR, FLOOR)},
        systems=[lambda w: w.tick == 200 and w.go_to("next")],
    )
    presented = PresentedRun(game)
    first, frames = presented.presenter.manifest([]), [presented.tick()[0] for _ in range(202)]
    second = presented.presenter.manifest([])
    assert [[text.text for text in frames[n].hud] for n in (170, 190)] == [["Mind the gap"], []]
    assert [frames[n].stamp.manifest for n in (199, 200)] == [first.serial, second.serial] == [1, 2]
    assert [(len(each.scenery.painted), HUM in each.acoustics.sounds) for each in (first, second)] == [
        (12, True),
        (24, False),
    ]


def test_each_overlay_outlines_its_own_things():
    parts = tc.Box(Vec3(0, 1, 3), Vec3(6, 2, 1)), tc.place(tc.Trigger, pos=Vec3(5, 1, 0))
    level = tc.Level(tc.Box(Vec3(0, -0.5, 0), Vec3(16, 1, 16)), *parts, tc.place(Walker))
    presented = PresentedRun(
        tc.Game("Test", level=level, systems=[lambda w: w.all(Walker)[0].navigate(Vec3(0, 0, 6), 1)])
    )
    presented.tick()

    def ends(*overlays):
        frame = presented.presenter.present(0.0, tc.Aim(), FrameOptions(overlays=overlays), (0, 0))[0]
        return np.frombuffer(frame.lines, "f4").reshape(-1, 6)[:, :3]

    assert (len(ends()), len(ends("colliders")), len(ends("triggers"))) == (0, 2 * 36, 2 * 12)
    assert ends("triggers").mean(axis=0).tolist() == [5, 1, 0] and 3.3 < np.abs(ends("paths")[:, 0]).max() < 4
    x, y, z = ends("navigation").T
    assert len(x) > 5000 and not ((y < 1) & (np.abs(x) < 3.3) & (np.abs(z - 3) < 0.8)).any()


def test_a_teleport_cuts_the_camera_and_turns_a_first_person():
    presented = following(tc.FirstPerson, yaw=1.0)
    first, second = presented.tick()[0].camera, presented.tick()[0].camera
    presented.run.world.all(Walker)[0].teleport(Vec3(9, 0, 0), yaw=2.0)
    third = presented.tick()[0].camera
    assert (first.order, second.order, third.order) == (LookOrder(1, 1, 0),) * 2 + (LookOrder(2, 2, 0),)
    assert first.jumps == second.jumps != third.jumps and third.pivot.x == 9


class ArenaInput:
    """Samples intents for `arena`, whose controls are forward, left, back, right, jump, and four more."""

    def __init__(self):
        self.layout = definition_of(arena.game).rules.layout
        self.sampler = InputSampler(self.layout, incarnation=1)

    def do(self, held=(), presses=(0,) * 5, yaw=0.0, obeyed=1, commands=(), incarnation=2):
        down = [control in held for control in range(9)]
        self.sampler.receive(
            Intent(incarnation, down, [*presses, 0, 0, 0, 0], yaw, 0.0, (1, obeyed), list(commands))
        )
        return self.layout.decode(self.sampler.take_input(LookOrder(1, pi, 0.0)))


def test_sticks_follow_the_camera():
    assert [ArenaInput().do(held=[key]).move for key in (0, 3)] == [Vec2(0, 1), Vec2(-1, 0)]
    assert ArenaInput().do(held=[0], yaw=pi / 2).move == Vec2(1, 0)
    assert ArenaInput().do(held=[0, 1]).move.length == pytest.approx(1)
    assert ArenaInput().do(held=[0], obeyed=0).move == Vec2(0, -1)  # the order stands until it is obeyed


def test_no_tap_is_lost_between_ticks():
    inputs = ArenaInput()
    pads = [inputs.do(presses=(1, 0, 0, 0, 2)) for _ in range(3)]
    assert [(pad.move.y, pad.jump.pressed) for pad in pads] == [(1, True), (0, True), (0, False)]
    assert inputs.do(presses=(0, 0, 0, 0, 1), incarnation=3).jump.pressed


def test_a_restated_command_is_carried_out_once_and_presses_during_a_pause_are_dropped():
    inputs, pause, resume = ArenaInput(), Command(1, Pause(True)), Command(2, Pause(False))
    inputs.do(commands=[pause])
    assert inputs.sampler.paused
    assert not inputs.do(presses=(0, 0, 0, 0, 3), commands=[pause, resume]).jump.pressed
    inputs.do(commands=[pause])
    assert (inputs.sampler.paused, inputs.sampler.commanded) == (False, (2, 2))


def test_a_flame_keeps_its_key_when_one_before_it_goes_out_and_when_it_moves():
    def burn(w):
        for x in [(1, 2, 3), (2, 3), (2, 3.1), (2, 3.1, 2)][w.tick]:
            w.hold(tc.Effect(), at=Vec3(x, 0, 0))

    presented = PresentedRun(tc.Game("Test", systems=[burn]))
    three, two, moved, more = ([held.key for held in presented.tick()[0].held] for _ in range(4))
    assert three[1:] == two == moved == more[:2] and len(set(three)) == len(set(more)) == 3
