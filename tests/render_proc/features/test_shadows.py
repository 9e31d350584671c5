from math import sin

import numpy as np
import pytest
from msgspec.structs import replace

import tercet as tc
from protocol.values import clips
from tercet import Vec3
from tests.protocol.ipc.snapshots import batch, camera
from tests.render_proc.offscreen import SIDE, OffscreenRenderer

BALL = tc.Look("builtin:sphere")
GROUND = tc.Box(Vec3(0, -0.5, 0), Vec3(18, 1, 18), color="white", shadow=False)
PLACES = [(-6 + 1.1 * i, 0.4, -3 + 1.2 * j) for i in range(12) for j in range(5)]
DOWN = -1.55


@pytest.fixture(params=["entities", "level"])
def field(renderer, request):
    """Sixty static blocks and a ball. It returns what a frame's shadows cost."""
    built = [tc.Box(Vec3(*place), Vec3(0.4, 0.8, 0.4)) for place in PLACES] * (request.param == "level")
    renderer.build(GROUND, tc.Sun(Vec3(-4, -5, -0.01)), *built)

    def cost(ball=-0.6, sway=0.0, static=True):
        blocks = [batch(PLACES, scale=(0.4, 0.8, 0.4), static=static, kind="Block")] * (not built)
        view = camera(Vec3(sway, 0, 0), distance=9, pitch=-0.6)
        renderer.render(*blocks, batch([(0.05, 0.3, ball)], look=BALL, scale=0.5), view=view)
        return renderer.report["shadows"]

    return cost


def test_the_first_frame_draws_all_a_still_one_nothing_and_a_rolling_ball_only_itself(field):
    assert field().casters >= 61
    still, rolled = field(), field(ball=-0.4)
    assert (still.draws, still.casters, still.copies, still.resets) == (0, 0, 0, 0)
    assert (rolled.draws, rolled.casters, rolled.copies, rolled.resets) == (3, 3, 3, 0)


def test_a_walk_draws_few_casters_a_frame(field):
    field()
    times = np.arange(0, 18, 1 / 15)  # a whole sway, in frames four times as long as at 60 Hz
    casters = [field(-0.6 + 2.2 * sin(0.8 * t), 3 * sin(0.35 * t)).casters for t in times]
    print(f"{np.mean(casters):.2f} casters a frame")
    assert 3 < np.mean(casters) <= 8


@pytest.mark.parametrize("field", ["entities"], indirect=True)
def test_flipping_the_flag_is_noticed_on_the_next_frame(field):
    field()
    assert field(static=False).resets == 3 and field(ball=0, static=False).casters > 120
    assert field().casters > 120 and field(ball=0).casters == 3


def test_cached_and_uncached_give_the_same_picture_over_a_random_walk(renderer):
    dice, other = np.random.default_rng(5), OffscreenRenderer((SIDE, SIDE))
    other.pipeline.shadows.first.cache.enabled = False
    towers = [tc.Box(Vec3(x, 2, z), Vec3(1, 4, 1)) for x, z in dice.uniform(-60, 60, (150, 2))]
    for each in (renderer, other):
        each.build(tc.Box(Vec3(0, -0.5, 0), Vec3(140, 1, 140)), *towers)
    places, static, shown = (
        dice.uniform((-14, 0.5, -14), (14, 3, 14), (40, 3)),
        dice.random(40) < 0.6,
        np.ones(40, bool),
    )
    pivot, sun, scrolls = Vec3(), tc.Sun(), 0
    walking = clips.packed(clips.code_of("walk"), clips.SPEED_STEPS)
    for step in range(120):
        one, action = dice.integers(40), dice.integers(12)
        pivot += (
            Vec3(*dice.normal(size=3) * (0.7, 0.1, 0.7)) * (action < 5)
            + sun.direction * (action == 5) * (-1) ** step
        )
        pivot = Vec3(*dice.uniform((-12, 0, -12), (12, 2, 12))) if step % 23 == 22 else pivot
        sun = tc.Sun(Vec3(*dice.uniform(-1, 1, 3)).replace(y=-0.8)) if step % 31 == 30 else sun
        static[one] ^= action in (3, 6, 7)
        shown[one] ^= action in (4, 8, 9)
        places[one] += dice.normal(size=3) * (action in (2, 10))
        robot = batch(
            [(0, 0, 0)],
            look=tc.Look("builtin:robot"),
            clips=walking * (step % 40 < 20),
            static=step > 60,
            kind="R",
        )
        things = batch(places[shown], ids=np.flatnonzero(shown), static=static[shown]), robot
        options = {"view": camera(pivot, distance=22, pitch=-0.9, yaw=step / 9), "sun": sun}
        cached, uncached = renderer.render(*things, **options), other.render(*things, **options)
        assert np.abs(cached - uncached).max() <= 4, step
        scrolls += renderer.report["shadows"].copies > 3
    assert scrolls > 15


def test_edges_do_not_crawl_as_the_tiles_follow_the_camera(renderer):
    """The eye stands still, and only the pivot that it looks at comes nearer."""
    renderer.build(GROUND, tc.Sun(Vec3(0.7, -1, 0.3)), tc.Box(Vec3(0, 1, 0), Vec3(0.5, 2, 0.5)))
    eye, way, tiles, pictures = Vec3(0.8, 2, -1), tc.Aim(0, -0.9).direction, set(), []
    for distance in np.linspace(0.5, 5, 12).tolist():
        pictures.append(renderer.render(view=camera(eye + way * distance, distance=distance, pitch=-0.9)))
        tiles.add(renderer.pipeline.shadows.first.cache._drawn[0].tile)
    assert len(tiles) > 3 and np.ptp(pictures, axis=0).max() <= 3
    assert np.ptp(pictures[0][:, : SIDE // 2, 0]) > 40


@pytest.mark.parametrize(("quality", "metres"), [("low", 0.003), ("medium", 0.015), ("high", 0.015)])
def test_an_edge_is_soft_over_some_width(quality, metres, _opengl_3_3):
    roof = tc.Box(Vec3(2, 2, 0), Vec3(4, 0.1, 4))
    renderer = OffscreenRenderer((SIDE, SIDE), quality=quality).build(GROUND, roof, tc.Sun(Vec3(0, -1, 0)))
    across = from_above(renderer, distance=0.15)[SIDE // 3]
    between = (across > across.min() + 14) & (across < across.max() - 8)
    assert np.ptp(across) > 40 and between.mean() * 0.15 * 2 * np.tan(0.5) > metres


def from_above(renderer, *batches, at=Vec3(), distance=2):
    return renderer.render(*batches, view=camera(at, distance=distance, pitch=DOWN))[..., 0]


def test_a_caster_far_towards_the_sun_casts_and_one_that_is_told_not_to_does_not(renderer):
    renderer.build(GROUND, tc.Sun(Vec3(0, -1, 0)))
    lit = from_above(renderer).mean()
    assert from_above(renderer, batch([(0, 5000, 0)], scale=9)).mean() < lit - 40
    assert (
        from_above(renderer, batch([(0, 9, 0)], scale=3, look=tc.Look("builtin:cube", shadow=False))).mean()
        == lit
    )


@pytest.mark.parametrize("width", [20, 20_000])
def test_however_large_the_level_a_coin_lies_on_its_shadow_and_open_ground_has_none(renderer, width):
    renderer.build(tc.Box(Vec3(0, -0.5, 0), Vec3(width, 1, width), color="white"), tc.Sun(Vec3(1, -0.7, 0.4)))
    bare, slab = from_above(renderer), from_above(renderer, batch([(0, 0.05, 0)], scale=(0.5, 0.1, 0.5)))
    assert np.ptp(bare) < 14 and (slab < bare - 25).sum() > 100


@pytest.mark.parametrize("quality", ["low", "medium"])
def test_no_sun_leaks_into_the_corners_of_a_shut_room(_opengl_3_3, quality):
    walls = [
        tc.Box(Vec3(*np.roll((side, 0, 0), axis)), Vec3(*np.roll((0.25, 4.25, 4.25), axis)))
        for axis in range(3)
        for side in (-2, 2)
    ]
    renderer = OffscreenRenderer((SIDE, SIDE), quality=quality)
    for direction in (Vec3(1, -1, 1), Vec3(-1, -0.2, 0.5), Vec3(0.1, -1, 0.1)):
        for yaw, pitch in ((0.8, -0.6), (-0.8, 0.6), (2.4, -0.6), (4, 0.6)):
            sunny, dark = (
                renderer.build(*walls, tc.Sun(direction, intensity=n)).render(
                    view=camera(yaw=yaw, pitch=pitch)
                )
                for n in (5, 0)
            )
            assert (sunny == dark).all()


def test_a_stray_entity_changes_no_shadow_whether_or_not_it_is_static(renderer):
    renderer.build(GROUND, tc.Box(Vec3(0, 1, 0), Vec3(1, 2, 1)))
    tiles = []
    for static in (False, True):
        renderer.render(batch([(0, -1e4, 0)], static=static))
        tiles.append(renderer.pipeline.shadows.first.cache._drawn[2].tile)
    assert tiles[0] == tiles[1] and tiles[0].texel < 0.5


@pytest.mark.parametrize("quality", ["low", "high"])
def test_the_casters_that_a_repeatable_picture_leaves_out_make_no_difference(quality, _opengl_3_3):
    dice = np.random.default_rng(7)
    towers = batch([(x, 3, z) for x, z in dice.uniform(-60, 60, (300, 2))], scale=(0.6, 6, 0.6))
    with OffscreenRenderer((64, 64), quality=quality, repeatable=True) as renderer:
        renderer.build(tc.Box(Vec3(0, -0.5, 0), Vec3(140, 1, 140)), tc.Sun(Vec3(2, -1, 1)))
        planner = renderer.pipeline.shadows.first._redraw
        for x, z, yaw in dice.uniform(-30, 30, (6, 3)):
            view = replace(camera(Vec3(x, 7, z)), yaw=yaw, pitch=-0.4)
            culled, few = renderer.render(towers, view=view), renderer.report["shadows"].casters
            with pytest.MonkeyPatch.context() as patch:
                patch.setattr(planner, "_filter_reach", 1e6)
                assert np.array_equal(renderer.render(towers, view=view), culled)
            assert few < renderer.report["shadows"].casters * 0.6


def test_a_repeatable_picture_keeps_the_levels_shadows_and_they_do_not_depend_on_the_past(_opengl_3_3):
    dice = np.random.default_rng(8)
    towers = [tc.Box(Vec3(x, 3, z), Vec3(0.6, 6, 0.6)) for x, z in dice.uniform(-20, 20, (100, 2))]
    views = [camera(Vec3(0.07 * step, 7, 0), pitch=-0.6) for step in range(20)]
    with OffscreenRenderer((64, 64), quality="low", repeatable=True) as renderer:
        renderer.build(tc.Box(Vec3(0, -0.5, 0), Vec3(40, 1, 40)), *towers, tc.Sun(Vec3(2, -1, 1)))
        pictures, resets = [], 0
        for view in views:
            pictures.append(renderer.render(view=view))
            resets += renderer.report["shadows"].resets
        assert 2 < resets < 8
        for view, picture in zip(reversed(views), reversed(pictures), strict=True):
            assert np.array_equal(renderer.render(view=view), picture)
