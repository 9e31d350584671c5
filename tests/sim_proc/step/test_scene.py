"""Oriented and Styled kinds, attachments, and the timing of clips."""

from itertools import pairwise
from math import nan, pi

import numpy as np
import pytest
from pytest import approx

import tercet as tc
from protocol.host.errors import GameError
from protocol.ipc.columns import unpacked
from protocol.values import clips
from sim_proc.net.smoothing import Smoother
from sim_proc.presenting.batches import batches
from sim_proc.presenting.mounts import mounts
from sim_proc.step.world import engine_of
from sim_proc.store.copies import copy_of
from tercet import Quat, Vec3

FLOOR = tc.Box(Vec3(0, -0.5, 0), Vec3(40, 1, 40))
CUBE, BALL = tc.Look("builtin:cube"), tc.Look("builtin:sphere", hide=["*Shield*"], color="red")


class Kart(tc.Entity, tc.Oriented):
    look = CUBE


class Post(tc.Entity):
    look = CUBE


class Knight(tc.Character, tc.Styled, tc.Oriented):
    look = tc.Look("builtin:robot")
    seat: int = 0


class Stage:
    """A sim whose one system does what a test asks for the next tick."""

    def __init__(self, *parts, **options):
        self.todo = []
        self.game = tc.Game("Scene", level=tc.Level(FLOOR, *parts), systems=[self.system], **options)
        self.sim = tc.Sim(self.game)
        self.w = self.sim.world
        self.store = engine_of(self.w).store

    def system(self, w):
        while self.todo:
            self.todo.pop()(w)

    def tick(self, action=None, count=1):
        self.todo += [action] if action else []
        for _ in range(count):
            self.sim.step()

    def spawn(self, kind, **fields):
        return self.w.spawn(kind, **fields)


@pytest.fixture
def stage():
    return Stage()


def test_yaw_stays_the_heading_of_the_rotation(stage):
    kart = stage.spawn(Kart, rotation=Quat.euler(1.0, 0.1, -0.3))
    assert kart.yaw == approx(1.0)
    kart.yaw = 7.5
    stage.tick()
    assert kart.yaw == 7.5
    assert (kart.rotation.yaw, kart.rotation.pitch, kart.rotation.roll) == approx((7.5 - 2 * pi, 0.1, -0.3))
    kart.rotation = Quat.euler(-2, 0.5)
    assert kart.yaw == approx(-2)
    assert kart.forward == approx(tc.Aim(-2, 0.5).direction)
    assert kart.forward.cross(kart.up) == approx(kart.right)
    assert stage.spawn(Kart, yaw=2.0).rotation == Quat.euler(yaw=2.0)


def test_either_column_may_be_written(stage):
    karts = [stage.spawn(Kart, rotation=Quat.euler(pitch=0.4)) for _ in range(2)]

    def write(w):
        w.all(Kart).column(Kart.yaw)[0] = 1.0
        w.all(Kart).column(Kart.rotation)[1] = Quat.euler(-1.0, roll=0.2).array * 3

    stage.tick(write)
    assert karts[0].rotation == approx(Quat.euler(1.0, 0.4))
    assert (karts[1].yaw, *karts[1].rotation) == approx((-1.0, *Quat.euler(-1.0, roll=0.2)))


def test_a_character_that_turns_as_it_walks_keeps_its_lean(stage):
    knight = stage.spawn(Knight, rotation=Quat.euler(roll=0.2))
    for _ in range(60):
        stage.tick(lambda w: knight.walk(Vec3(3, 0, 0)))
    assert (knight.yaw, knight.rotation.yaw, knight.rotation.roll) == approx((pi / 2, pi / 2, 0.2), abs=1e-3)


@pytest.mark.parametrize("wrong", [(0, 0, 0, 0), (nan, 0, 0, 1)])
def test_a_zero_or_nan_rotation_is_named(stage, wrong):
    kart = stage.spawn(Kart)
    with pytest.raises(ValueError, match=r"Kart\.rotation: expected a Quat that is neither zero nor NaN"):
        kart.rotation = Quat(*wrong)
    with pytest.raises(
        GameError, match=r"Kart\.rotation: its column holds .* in row 0, which is no rotation"
    ):
        stage.tick(lambda w: np.copyto(w.all(Kart).column(Kart.rotation), wrong))


@pytest.mark.parametrize(
    ("name", "base"),
    [("rotation", "Oriented"), ("attach", "Oriented"), ("wear", "Styled"), ("opacity", "Styled")],
)
def test_a_name_without_its_base_names_the_base(stage, name, base):
    with pytest.raises(AttributeError, match=f"add the base tc.{base}"):
        getattr(stage.spawn(Post), name)
    with pytest.raises(TypeError, match=f"add the base tc.{base}"):
        stage.spawn(Post, **{name: 1})
    with pytest.raises(TypeError, match=rf"class Alone\(tc.Entity, tc.{base}\)"):
        type(tc.Entity)("Alone", (getattr(tc, base),), {})


def test_a_chain_follows_its_root_within_the_tick(stage):
    gun, turret, post = stage.spawn(Kart), stage.spawn(Kart), stage.spawn(Post, pos=Vec3(5, 0, 0))
    turret.attach(post, offset=Vec3(0, 1, 0), rotation=Quat.euler(pitch=pi / 2))
    gun.attach(turret, offset=Vec3(0, 0, 2))
    assert (gun.parent, post.alive, gun.pos) == (turret, True, approx((5, 3, 0)))
    turret.attach(post, offset=Vec3(0, 1, 0))
    stage.tick(lambda w: post.teleport(Vec3(1, 0, 0), yaw=pi / 2))
    assert (*gun.pos, gun.yaw) == approx((3, 1, 0, pi / 2))
    assert unpacked(batches(stage.store)[0]).teleports.tolist() == [2, 2]  # so neither is drawn on the way
    gun.detach()
    stage.tick(lambda w: post.teleport(Vec3()))
    assert (gun.parent, gun.pos) == (None, approx((3, 1, 0)))


def test_an_attached_entity_can_be_turned_and_moved_on_its_parent(stage):
    tank, turret = stage.spawn(Kart), stage.spawn(Kart)
    turret.attach(tank, offset=Vec3(0, 1, 0))

    def drive(w):
        tank.pos += Vec3(1, 0, 0)
        tank.yaw += 0.1
        turret.yaw = 0.4

    for _ in range(10):
        stage.tick(drive)
    assert (*turret.pos, turret.yaw) == approx((10, 1, 0, 0.4))
    stage.tick(lambda w: setattr(tank, "yaw", 2.0))
    assert turret.yaw == approx(1.4)
    aim = Quat.euler(0.3, 0.2)
    stage.tick(lambda w: setattr(turret, "rotation", aim), count=3)
    assert turret.rotation == approx(aim)


def test_a_chain_that_is_moved_as_a_whole_moves_once(stage):
    chain = [stage.spawn(Kart) for _ in range(3)]
    for parent, child in pairwise(chain):
        child.attach(parent, offset=Vec3(0, 1, 0))
    stage.tick(lambda w: np.subtract.at(w.all(Kart).column(Kart.pos), np.s_[:, 0], 100))
    assert [kart.pos for kart in chain] == [(-100, 0, 0), (-100, 1, 0), (-100, 2, 0)]


def test_a_child_follows_a_move_on_the_tick_when_it_is_attached(stage):
    parent, child, offset = stage.spawn(Kart), stage.spawn(Kart), Vec3(0.1, 0.7, 0.3)

    def attach_and_move(w):
        child.attach(parent, offset=offset, rotation=Quat.euler(0.1 * w.tick, 0.3, 0.2))
        parent.rotation = Quat.euler(w.tick, 0.7, -0.4 * w.tick)
        parent.pos += Vec3(0.3, 0.1, 0.7)

    for tick in range(40):
        stage.tick(attach_and_move)
        assert child.pos == approx(parent.pos + parent.rotation * offset)
        assert child.up == approx((parent.rotation * Quat.euler(0.1 * tick, 0.3, 0.2)).up)


def test_a_rider_stands_and_does_not_push_its_mount(stage):
    mount, rider = stage.spawn(Knight), stage.spawn(Knight)
    rider.attach(mount, offset=Vec3(0, 0.3, 0.3))
    stage.tick(count=30)
    assert mount.pos == approx((0, 0, 0), abs=0.01) and rider.grounded
    for _ in range(30):
        stage.tick(lambda w: mount.walk(Vec3(0, 0, 3)))
    assert mount.pos.z > 1
    assert stage.w.ray(rider.pos + Vec3(0, 9, 0.1), Vec3(0, -1, 0)).entity == rider


def test_a_yaw_in_the_column_outlasts_a_rotation_that_is_assigned(stage):
    kart = stage.spawn(Kart)

    def steer_and_lean(w):
        w.all(Kart).column(Kart.yaw)[:] += 1
        kart.rotation = kart.rotation * Quat.euler(roll=0.2)

    stage.tick(steer_and_lean)
    assert (kart.yaw, kart.rotation.yaw, kart.rotation.roll) == approx((1, 1, 0.2))


def test_a_rotation_at_spawn_wins_over_a_default_yaw(stage):
    class Turned(tc.Entity, tc.Oriented):
        yaw: float = 1.0

    given = [{}, {"rotation": Quat.euler(2.0)}, {"yaw": 0.5, "rotation": Quat.euler(2.0)}]
    spawned = [stage.spawn(Turned, **fields) for fields in given]
    assert [each.yaw for each in spawned] == approx([1, 2, 0.5]) == [each.rotation.yaw for each in spawned]


def test_it_follows_a_walking_character_and_an_attached_character_does_not_fall(stage):
    knight, hat = stage.spawn(Knight), stage.spawn(Kart)
    hat.attach(knight, offset=Vec3(0, 2, 0))
    rider = stage.spawn(Knight)
    rider.attach(stage.spawn(Post, pos=Vec3(9, 5, 9)))
    for _ in range(20):
        stage.tick(lambda w: knight.walk(Vec3(3, 0, 0)))
        assert (*hat.pos, hat.yaw) == approx((*knight.pos + Vec3(0, 2, 0), knight.yaw))
    assert knight.pos.x > 0.3 and rider.pos == (9, 5, 9)


def test_what_is_attached_is_despawned_with_its_parent(stage):
    post, arm, hand, other = stage.spawn(Post), stage.spawn(Kart), stage.spawn(Kart), stage.spawn(Kart)
    arm.attach(post)
    hand.attach(arm)
    other.attach(stage.spawn(Post))
    hand.animate("wave", only="wrist")
    stage.w.despawn(post)
    assert (arm.alive, hand.alive, other.alive) == (False, False, True)
    rows = {table.name: len(table) for table in stage.store.tables.values()}
    assert (rows["tc.Attachment"], rows["tc.PartialClip"]) == (1, 0)


def test_a_cycle_is_named_and_changes_nothing(stage):
    a, b, c = (stage.spawn(Kart) for _ in range(3))
    b.attach(a)
    c.attach(b)
    with pytest.raises(ValueError, match="a cycle, from Kart #1 to Kart #3 to Kart #2 to Kart #1"):
        a.attach(c)
    with pytest.raises(ValueError, match="a cycle, from Kart #2 to Kart #2"):
        b.attach(b)
    assert (a.parent, b.parent) == (None, a)


def test_a_chain_has_a_limit_from_either_end(stage):
    links = [stage.spawn(Kart) for _ in range(33)]
    for parent, child in pairwise(links):
        child.attach(parent, offset=Vec3(1, 0, 0))
    for child, parent in (stage.spawn(Kart), links[-1]), (links[0], stage.spawn(Post)):
        with pytest.raises(ValueError, match="at most 32"):
            child.attach(parent)
    stage.tick(lambda w: setattr(links[0], "pos", Vec3(100, 0, 0)))
    assert links[-1].pos == (132, 0, 0)


def test_a_player_takes_its_sword_and_its_look_to_the_next_level():
    stage = Stage(levels={"next": tc.Level(FLOOR, tc.Start(Vec3(7, 0, 7)))})
    knight, sword, litter, horse = (
        stage.spawn(Knight),
        stage.spawn(Kart),
        stage.spawn(Kart),
        stage.spawn(Post),
    )
    sword.attach(knight)
    knight.attach(horse)
    knight.wear(BALL)
    stage.tick(lambda w: w.go_to("next"))
    assert (sword.parent, sword.pos, knight.parent) == (knight, (7, 0, 7), None)
    assert not litter.alive and not horse.alive
    assert BALL in [batch.look for batch in batches(stage.store)]


def test_a_bone_moves_only_the_picture_and_takes_along_what_hangs_from_it(stage):
    knight, gem, sword = stage.spawn(Knight), stage.spawn(Kart), stage.spawn(Kart)
    gem.attach(sword, offset=Vec3(0, 0, 1))
    sword.attach(knight, bone="handslot.r", offset=Vec3(0, 1, 0), rotation=Quat.euler(yaw=pi / 2))
    assert sword.pos == knight.pos + Vec3(0, 1, 0)
    first, second = mounts(stage.store)
    assert (first.entity, first.parent, first.name) == (sword.id, knight.id, "handslot.r")
    assert (second.entity, second.parent, second.offset) == (gem.id, knight.id, approx((1, 1, 0)))
    knight.visible = False
    assert not any(batch.ids.nbytes for batch in batches(stage.store))


def test_a_worn_look_is_rolled_back_and_is_not_in_the_digest():
    dressed, plain = Stage(), Stage()
    for stage in dressed, plain:
        stage.tick(lambda w: [w.spawn(Knight, pos=Vec3(x, 0, 0), emissive="white") for x in (0, 5)], count=5)
    before = copy_of(dressed.store)
    dressed.tick(lambda w: w.all(Knight)[1].wear(BALL))
    plain.tick()
    assert dressed.sim.digest == plain.sim.digest and not tc.diff(dressed.w, plain.w)
    shown = {batch.look: unpacked(batch) for batch in batches(dressed.store)}
    assert {look: each.positions[:, 0].tolist() for look, each in shown.items()} == {
        Knight.look: [0],
        BALL: [5],
    }
    assert shown[BALL].emissives.tolist() == [0xFFFFFFFF] and shown[BALL].opacities is None
    engine_of(dressed.w).restore(before)
    assert [batch.look for batch in batches(dressed.store)] == [Knight.look]


def test_looks_that_nobody_wears_are_dropped(stage):
    knight = stage.spawn(Knight)
    for size in range(1, 1100):
        knight.wear(tc.Look("builtin:cube", scale=size))
    assert [batch.look.scale for batch in batches(stage.store)] == [1099]
    knight.wear(None)
    assert [batch.look for batch in batches(stage.store)] == [Knight.look]


def test_a_worn_look_cannot_name_another_machine(stage):
    stage.spawn(Knight).wear(tc.Look(r"\\elsewhere\share\knight.glb"))
    assert [batch.look for batch in batches(stage.store)] == [Knight.look]


def test_a_tint_may_have_an_alpha(stage):
    post = stage.spawn(Post, tint=(1, 0, 0, 0.5))
    assert post.tint == "#ff000080"
    assert unpacked(batches(stage.store)[0]).tints.tolist() == [0x80FF0000]


def ticks_that_pass(stage, entity, share, count, each_tick=lambda w: None):
    found = []

    def look(w):
        each_tick(w)
        if tc.clip_passed(entity, share):
            found.append(w.tick)

    for _ in range(count):
        stage.tick(look)
    return found


@pytest.mark.parametrize(
    ("options", "share", "expected"),
    [
        ({"seconds": 0.8, "loop": False}, 0.4, [20]),
        ({"seconds": 0.5, "loop": False}, 0.1, [3]),
        ({"seconds": 0.5, "loop": False, "only": "spine"}, 1, [30]),
        ({"seconds": 0.5}, 0, [0, 30, 60]),
        ({"seconds": 0.5}, 1, [30, 60]),
        ({}, 0.5, []),
    ],
)
def test_a_fitted_clip_passes_each_share_once_a_round(stage, options, share, expected):
    post = stage.spawn(Post)
    post.animate("chop", **options)
    assert ticks_that_pass(stage, post, share, 70) == expected


def test_a_clip_on_a_part_plays_again_once_it_has_ended_and_leaves_the_gait(stage):
    knight = stage.spawn(Knight)

    def strike(w):
        knight.animate("chop", loop=False, seconds=0.5, only="spine")

    assert ticks_that_pass(stage, knight, 0.5, 70, strike) == [15, 46]
    (batch,) = batches(stage.store)
    columns = unpacked(batch)
    assert (batch.clip_names, batch.joint_names) == (["chop"], ["spine"])
    assert clips.unpacked(columns.clips[0]).name == clips.code_of("idle")
    assert (clips.unpacked(columns.partial_clips[0]).ticks, columns.partial_began[0]) == (30, 62)
    knight.animate(None, only="spine")
    assert unpacked(batches(stage.store)[0]).partial_clips is None


def test_a_rollback_that_tilts_an_entity_is_smoothed(stage):
    before, after = Quat.euler(3, 0.2, -0.4), Quat.euler(-3, -0.3, 0.5)
    kart, smoother = stage.spawn(Kart, rotation=before), Smoother()
    noted = smoother.note(stage.store)
    kart.rotation = after
    smoother.absorb(noted, stage.store)
    nearness = []
    for _ in range(3):
        shown = smoother.overlay_of(stage.w).all(Kart)[0].rotation
        nearness.append([abs(np.dot(shown, each)) for each in (before, after)])
        smoother.fade(0.2)
    assert nearness[0][0] == approx(1) and nearness[0][1] < nearness[1][1] < nearness[2][1] == approx(
        1, abs=1e-4
    )
    assert kart.rotation == after
