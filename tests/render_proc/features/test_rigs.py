"""Hidden nodes, attachments to bones, and fitted and partial clips, judged from pictures."""

from math import pi

import numpy as np
import pytest

import tercet as tc
from protocol.formats.rigs import UNMOVED, Rig
from protocol.ipc.messages.frame import Mount
from protocol.values import clips
from render_proc.features.models.missing_names import listed
from tercet import Quat, Vec3, live
from tests import needs
from tests.protocol.formats.gltf_files import accessor, square, write
from tests.protocol.ipc.snapshots import TICK, batch, frame, stamp
from tests.render_proc.features.scenes import CLEAR, WALL, batch_with, blue, box_of, changed
from tests.render_proc.offscreen import AHEAD, SIDE, OffscreenRenderer, red

PAIR = tc.Look("pair.gltf")
GEM = tc.Look("builtin:cube", scale=0.25, material=tc.Material("#000000", emissive="#00ff00"))
UP, DOWN, ARM = map(clips.code_of, ("Up", "Down", "arm"))
UNTURNED = tuple(Quat())


def pair():
    """A red square, `body`, and to its right a blue one, `hand`, which hangs from `arm`.

    They are half a metre wide. The clip `Up` lifts each by a metre in 2 s, and `Down` lowers each as far.
    """
    document = square()
    primitive = document["meshes"][0]["primitives"][0]
    document["meshes"] = [{"primitives": [primitive | {"material": n}]} for n in range(2)]
    document["materials"] = [
        {"pbrMetallicRoughness": {"baseColorFactor": color}, "extensions": {"KHR_materials_unlit": {}}}
        for color in ([1, 0, 0, 1], [0, 0, 1, 1])
    ]
    document["nodes"] = [
        {"name": "body", "mesh": 0, "scale": [0.25] * 3},
        {"name": "arm", "children": [2], "translation": [-1, 0, 0]},
        {"name": "Hand[1]", "mesh": 1, "scale": [0.25] * 3},
    ]
    document["scenes"] = [{"nodes": [0, 1]}]
    times = accessor(document, [[0], [2]])
    document["animations"] = [
        {
            "name": name,
            "samplers": [{"input": times, "output": accessor(document, [[0, 0, 0], [0, rise, 0]])}],
            "channels": [{"sampler": 0, "target": {"node": node, "path": "translation"}} for node in (0, 2)],
        }
        for name, rise in (("Up", 1), ("Down", -1))
    ]
    return document


@pytest.fixture(autouse=True)
def _pair(tmp_path):
    write(tmp_path / "pair.gltf", pair())


@pytest.fixture(params=["animated", "baked"])
def either(request, _opengl_3_3, tmp_path):
    with OffscreenRenderer((SIDE, SIDE), tmp_path, repeatable=request.param == "baked") as renderer:
        yield renderer


def green(picture):
    return picture[..., 1] > 1.8 * picture[..., [0, 2]].max(axis=-1) + 30


def middle(mask):
    low_x, low_y, high_x, high_y = box_of(mask)
    return (low_x + high_x) / 2, (low_y + high_y) / 2


def at_tick(renderer, tick, *batches, dt=TICK, **options):
    renderer.draw(frame(stamp(tick), *batches, **options), dt)
    return renderer.picture()


def heights(picture):
    """Of the body and of the hand."""
    return middle(red(picture))[1], middle(blue(picture))[1]


def near(*rows):
    return pytest.approx(np.array(rows), abs=0.04)


def gem(id_=50, **options):
    return batch([(1.5, -1.5, 4)], ids=[id_], look=GEM, kind=f"Gem{id_}", **options)


def mount(entity=50, parent=9, bone="hand[1]", offset=Vec3(0, 0, 0), rotation=UNTURNED):
    return Mount(entity, parent, clips.code_of(bone), bone, offset, rotation)


def test_a_hidden_node_hides_those_below_it_and_their_shadows(either):
    def picture(*hide):
        return either.render(batch([AHEAD], look=tc.Look("pair.gltf", hide=hide), static=True))

    wall = either.build(WALL, tc.Sun(Vec3(0, -1, 1))).render()
    whole, armless = picture(), picture("A*")
    assert blue(whole).any() and changed(whole, wall)[90:, 76:].any()
    assert red(armless).any() and not changed(armless, wall)[:, 76:].any()
    assert (picture("hand[1]") == armless).all() and (picture("*") == wall).all()
    assert either.warnings == []


def test_hidden_parts_leave_the_bounds_and_do_not_move_the_feet(renderer, tmp_path):
    document = pair()
    document["nodes"][1]["translation"] = [-1, -1, 0]
    write(tmp_path / "low.gltf", document)
    whole, armless = tc.Look("low.gltf"), tc.Look("low.gltf", hide=["arm"])
    bodies = [
        box_of(red(renderer.render(batch([AHEAD], look=look, fit="feet")))) for look in (whole, armless)
    ]
    assert bodies[0] == bodies[1] == pytest.approx((-0.25, 1, 0.25, 1.5), abs=0.04)
    boxed = renderer.render(batch([AHEAD], look=armless, fit="box", scale=2))
    assert box_of(red(boxed)) == pytest.approx((-1, -1, 1, 1), abs=0.04)
    renderer.render(batch([(3, 0, 4)], look=armless))  # only the hand would be in view
    assert renderer.report["opaque"].draws == 0


def test_a_pattern_with_many_stars_takes_no_longer_than_its_length():
    assert Rig([-1], np.array(UNMOVED), names=["a" * 200]).matching("*a" * 100 + "*b") == []


def test_a_fitted_clip_follows_the_games_time_however_the_pictures_fall(either):
    def rise(tick, loops, dt):
        fitted = clips.fitted(UP, 10, loops, 0)
        return heights(
            at_tick(either, tick, batch_with([AHEAD], look=PAIR, clips=fitted, clips_began=3), dt=dt)
        )[0]

    shown = [(3, False, 0.5), (7, False, 0.001), (8, False, 9), (30, False, 0), (35, True, 0.1)]
    assert np.array([rise(*each) for each in shown]) == near(0, 0.4, 0.5, 1, 0.2)


def test_a_clip_that_began_between_two_rare_pictures_has_played_and_faded_in_meanwhile(renderer):
    at_tick(renderer, 0, batch([AHEAD], look=PAIR))
    rising = batch_with([AHEAD], look=PAIR, clips=clips.packed(UP, clips.SPEED_STEPS), clips_began=1)
    # A screenshot has no `dt`.
    assert np.array([heights(at_tick(renderer, tick, rising, dt=0))[0] for tick in (5, 7)]) == near(0.5, 0.75)


def striking(clip, began=2, joint=ARM, **options):
    """The pair goes down over 20 ticks, while this clip plays on its arm."""
    columns = {"partial_clips": clip, "partial_began": began, "partial_joints": joint} if clip else {}
    return batch_with(
        [AHEAD], look=options.pop("look", PAIR), clips=clips.fitted(DOWN, 20, False, 0), **columns, **options
    )


@pytest.mark.parametrize(
    "clip",
    [clips.fitted(UP, 4, False, 2 * TICK), clips.packed(UP, 2 * clips.SPEED_STEPS, False, 2 * TICK)],
    ids=["fitted", "at a speed"],
)
def test_a_partial_clip_fades_in_on_its_joints_alone_and_lets_go_at_its_end(either, clip):
    bodies, hands = np.array([heights(at_tick(either, tick, striking(clip))) for tick in range(2, 10)]).T
    assert bodies == near(*-np.arange(2, 10) / 20)
    assert hands == near(-0.1, (0.25 - 0.15) / 2, 0.5, 0.75, 1, (1 - 0.35) / 2, -0.4, -0.45)


def test_a_partial_clip_that_is_stopped_fades_out(renderer):
    looping = clips.fitted(UP, 10, True, 2 * TICK)
    shown = [(10, looping), (13, looping), (20, looping), (21, 0), (22, 0), (23, 0)]
    hands = [heights(at_tick(renderer, tick, striking(clip)))[1] for tick, clip in shown]
    assert np.array(hands) == near(0.8, 0.1, 0.8, 0.8, -0.1, -1)


def test_in_a_crowd_a_partial_clip_moves_only_its_own_entity(either):
    places = [AHEAD, (0, 0, 4), *[(0, 0, -9)] * 250]
    partial = np.zeros(len(places), np.int64)
    partial[1] = clips.fitted(UP, 4, False, 0)
    crowd = batch_with(places, look=PAIR, partial_clips=partial, partial_began=0, partial_joints=ARM)
    picture = at_tick(either, 4, crowd)
    assert np.array([box_of(blue(picture))[1::2], box_of(red(picture))[1::2]]) == near(
        (-0.25, 1.25), (-0.25, 0.25)
    )


def test_an_entity_that_changes_its_look_plays_on(renderer, tmp_path):
    other = pair()
    other["animations"].reverse()
    write(tmp_path / "other.gltf", other)
    looks = [PAIR, PAIR, tc.Look("pair.gltf", color="#ffffff", hide=["arm"]), tc.Look("other.gltf"), PAIR]
    rising = clips.packed(UP, clips.SPEED_STEPS)
    seen = []
    for look in looks:  # the game's time stands still, so only the animator knows how far it has played
        worn = batch_with([AHEAD], look=look, clips=rising, variant=looks.index(look))
        seen.append(middle(red(renderer.render(worn, dt=0.4)))[1])
    assert np.array(seen) == near(0, 0.2, 0.4, 0.6, 0.8)


def test_a_mounted_entity_is_at_its_bone_in_the_same_picture_and_keeps_its_own_size(either):
    for tick in 0, 2, 5:
        parent = batch([AHEAD], ids=[9], look=PAIR, clips=clips.fitted(UP, 10, False, 0), scale=1.5)
        picture = at_tick(either, tick, gem(), parent, mounts=[mount(offset=Vec3(0, -0.75, 0))])
        x, y = middle(blue(picture))
        assert np.array((x, y)) == near(-1.5, 0.15 * tick)
        low_x, low_y, high_x, high_y = box_of(green(picture))
        assert np.array(middle(green(picture))) == near(x, y - 0.75)
        assert high_y - low_y == pytest.approx(0.27, abs=0.06) and high_x - low_x < 0.4


def test_mounts_chain_and_turn_on_a_model_with_no_clips(renderer, tmp_path):
    document = pair() | {"animations": []}
    document["nodes"][1]["rotation"] = list(Quat.axis_angle(Vec3(0, 0, 1), pi / 2))
    write(tmp_path / "still.gltf", document)
    back = tuple(Quat.axis_angle(Vec3(0, 0, 1), pi / 2))
    parents = batch([(1, 0, 4), (0, 0, -9)], ids=[9, 10], look=tc.Look("still.gltf"))
    # The second is upside down, a metre above the first one's hand. So its own hand points down.
    mounts = [mount(10, 9, offset=Vec3(1, 0, 0), rotation=back), mount(50, 10, offset=Vec3(1, 0, 0))]
    picture = renderer.render(gem(scale=(3, 1, 0.1)), parents, mounts=mounts)
    assert np.array(box_of(green(picture))) == near(0.875, -0.375, 1.125, 0.375)


def test_a_mounted_entitys_shadow_follows_its_bone(renderer):
    def shadow(tick):
        parent = batch(
            [AHEAD], ids=[9], look=tc.Look("pair.gltf", shadow=False), clips=clips.fitted(UP, 10, False, 0)
        )
        picture = at_tick(renderer, tick, still, parent, mounts=[mount()])
        return box_of(changed(picture, wall, 30)[:, :50], depth=6.5)[3]

    still = gem(static=True)
    wall = renderer.build(WALL, tc.Sun(Vec3(1, 0, 1))).render()
    assert shadow(10) - shadow(0) == pytest.approx(1, abs=0.1)


def test_an_entity_stays_where_it_is_without_its_parent_or_its_bone(renderer):
    parent = batch([AHEAD], ids=[9], look=PAIR)
    for mounts in [mount(parent=8)], [mount(bone="foot")], [mount(bone="foot")]:
        picture = renderer.render(gem(), parent, mounts=mounts)
        assert middle(green(picture)) == pytest.approx((1.5, -1.5), abs=0.06)
    assert renderer.warnings == [
        "pair.gltf: has no bone called 'foot' to attach to; it has arm, body, Hand[1]"
    ]


def test_a_missing_joint_or_pattern_is_named_once_and_changes_nothing(renderer):
    clip, look = clips.fitted(UP, 4, False, 0), tc.Look("pair.gltf", hide=["*hat"])
    wrong = striking(clip, joint=clips.code_of("spine"), look=look, fields={"joint_names": ["spine"]})
    assert np.array([heights(at_tick(renderer, 4, wrong)) for _ in range(2)]) == near(*[(-0.2, -0.2)] * 2)
    assert renderer.warnings == [
        "pair.gltf: has no node like '*hat' to hide; it has arm, body, Hand[1]",
        "pair.gltf: has no joint called 'spine' to play a clip on; it has arm, body, Hand[1]",
    ]


def test_of_many_names_the_nearest_are_listed():
    said = listed([*(f"bone{n}" for n in range(50)), "Round_Shield"], "*sheild")
    assert said.startswith("Round_Shield, ") and said.endswith(" and 31 more, which `tercet inspect` lists")


def test_a_view_leaves_out_its_hidden_entity_with_what_it_holds_and_advances_nothing(renderer, in_context):
    def picture():
        parent = batch([AHEAD], ids=[9], look=PAIR, clips=clips.packed(UP, clips.SPEED_STEPS))
        return renderer.render(gem(), parent, dt=0.5, mounts=[mount(offset=Vec3(0, 0.5, 0))])

    wall = renderer.build(WALL, CLEAR, tc.Sun(Vec3(1, 0, 1))).render()
    picture()
    first = picture()
    in_context.update(view=1, hidden=9)
    assert (picture() == wall).all()
    in_context.update(view=2, hidden=0)
    assert (picture() == first).all() and green(first).any() and heights(first)[0] > 0.2


def knight_game(*, own_sword, strikes):
    """Return a game in which a black knight runs. His sword is his model's, a red entity, or None."""
    model = str(needs.data("models/kaykit/Knight.glb"))

    class Knight(tc.Character):
        look = tc.Look(model, "#000000", hide=["*Sword*", "*Shield"])

    class Sword(tc.Entity, tc.Oriented):
        look = tc.Look("builtin:cube", material=tc.Material("#000000", emissive="#ff0000"))

    class Armed(tc.Character):
        look = tc.Look(model, "#000000", hide=["2H_Sword", "*Offhand", "*Shield"])

    def join(w, _seat):
        knight = w.spawn(Armed if own_sword else Knight)
        if own_sword is False:
            sword = w.spawn(Sword, stretch=Vec3(0.3, 1.4, 0.2))
            sword.attach(knight, bone="handslot.r", offset=Vec3(0, 0.7, 0))

    def fight(w):
        knight = w.all(Armed if own_sword else Knight).one()
        knight.walk(Vec3(0, 0, 4))
        knight.animate("Running_A")
        if strikes and w.tick == 5:
            knight.animate("1H_Melee_Attack_Chop", loop=False, seconds=0.8, only="spine")

    def view(w, _seat):
        knight = w.all(Armed if own_sword else Knight).one()
        return tc.View(tc.Orbit(knight.pos + Vec3(0, 1.2, 0.4), distance=6, yaw=pi / 2, pitch=0, fov=0.7))

    floor = tc.Box(Vec3(0, -0.5, 0), Vec3(99, 1, 99), color="white")
    level = tc.Level(floor, tc.Sun(intensity=0), tc.Sky(ambient=2))
    return tc.Game("Knight", level=level, on_join=join, systems=[fight], view=view)


def test_the_knight_runs_while_he_strikes_with_one_sword_in_his_hand(_opengl_3_3):
    def pictures(**options):
        sim = tc.Sim(game := knight_game(**options))
        taken = []
        with live.Renderer(game, size=(SIDE, SIDE)) as renderer:
            for ticks in 35, 8:  # just after the blow, and half a stride later
                sim.play(seconds=ticks / 60)
                taken.append(renderer.draw(sim.world).astype(int))
        return taken

    running, bare = pictures(own_sword=None, strikes=False), pictures(own_sword=None, strikes=True)
    own, attached = pictures(own_sword=True, strikes=True), pictures(own_sword=False, strikes=True)
    feet = np.s_[93:]
    assert changed(*bare, 60)[feet].sum() > 30
    for moment in range(2):
        moved = changed(running[moment], bare[moment], 60)
        assert moved.sum() > 100 and moved[feet].sum() < 5
        # Where the model's own sword stands out from the knight, the attached one is drawn too.
        sword = changed(own[moment], bare[moment], 60)
        assert sword.sum() > 60 and red(attached[moment])[sword].mean() > 0.7
        # The two-handed sword, which is hidden, would reach much further.
        assert box_of(sword)[0] == pytest.approx(box_of(red(attached[moment]))[0], abs=0.1)
