"""`lerp`, `clamp`, `approach` and `wrap_angle`."""

from math import inf, nan, pi, remainder

import numpy as np
import pytest

import tercet as tc
from tercet import Vec2, Vec3


def test_lerp_is_exact_at_its_ends_and_goes_beyond_them():
    assert [tc.lerp(2, 4, t) for t in (-1, 0, 0.25, 2)] == [0, 2, 2.5, 6]
    assert tc.lerp(1e17, 0.1, 1) == 0.1 and tc.lerp(0.1, 0.1, 0.3) == 0.1
    assert repr(tc.lerp(Vec3(0, 2, 4), (2, 2, 0), 0.5)) == repr(Vec3(1.0, 2.0, 2.0))
    assert tc.lerp(np.zeros((3, 3)), Vec3(2, 4, 6), np.array([0, 0.5, 1])).tolist()[1] == [1, 2, 3]


def test_ints_stay_ints():
    results = tc.clamp(7, 0, 5), tc.clamp(7, 0, 5.0), tc.approach(10, 0, 3), tc.approach(10, 0, 0.5)
    assert repr(results) == "(5, 5.0, 7, 9.5)"
    assert repr(tc.clamp(np.array([-1, 9]), 0, 5).tolist()) == "[0, 5]"


def test_approach_goes_straight_and_stops_at_the_goal():
    assert [tc.approach(1.0, goal, 0.5) for goal in (-9, 0.7, 1.2, 9)] == [0.5, 0.7, 1.2, 1.5]
    assert tc.approach(Vec2(), Vec2(6, 8), 5) == Vec2(3, 4)
    assert tc.approach(Vec3(0.3, 0, 0), Vec3(0.1, 0.2, 0), inf) == Vec3(0.1, 0.2, 0)
    assert tc.approach(Vec3(1, 2, 3), Vec3(1, 2, 3), 0) == Vec3(1, 2, 3)


def test_wrap_angle_gives_the_same_direction_and_leaves_a_small_angle_alone():
    for angle in (4.0, -4.0, 100.0, -1e5):
        assert tc.wrap_angle(angle) == pytest.approx(remainder(angle, 2 * pi), abs=1e-14)
    assert [tc.wrap_angle(angle) for angle in (1e-300, pi, -pi, -0.1)] == [1e-300, pi, -pi, -0.1]


def test_an_array_gets_the_bits_of_its_numbers_and_rows():
    dice = np.random.default_rng(1)
    a, b = dice.choice([0.0, -0.0, 1.0, *dice.normal(0, 9, 20)], (2, 300, 3))
    t = dice.choice([0.0, 1.0, 0.3, 7.7], 300)
    rows = [
        (Vec3(*p), Vec3(*q), share) for p, q, share in zip(a.tolist(), b.tolist(), t.tolist(), strict=True)
    ]
    for function in (tc.lerp, tc.approach):
        assert function(a, b, t).tobytes() == np.array([function(*row) for row in rows]).tobytes()
    x, y = a[:, 0], b[:, 0]
    for function, arrays in (
        (tc.lerp, (x, y, t)),
        (tc.approach, (x, y, t)),
        (tc.clamp, (x, y, y + t)),
        (tc.wrap_angle, (x,)),
    ):
        assert function(*arrays).tobytes() == np.array(list(map(function, *arrays))).tobytes()


@pytest.mark.parametrize("wrap", [float, lambda number: np.full(2, number)])
@pytest.mark.parametrize(
    ("function", "arguments", "error"),
    [
        (tc.lerp, (inf, 0, 0.5), "would be NaN"),
        (tc.clamp, (0, 2, 1), "`low` is above `high`"),
        (tc.clamp, (nan, 0, 1), "NaN"),
        (tc.approach, (0, 1, -1), "`step` is negative"),
        (tc.wrap_angle, (inf,), "not a finite number"),
    ],
)
def test_what_has_no_answer_raises(wrap, function, arguments, error):
    with pytest.raises(ValueError, match=error):
        function(wrap(arguments[0]), *arguments[1:])


@pytest.mark.parametrize(
    ("call", "error"),
    [
        (lambda: tc.lerp(tc.Quat(), tc.Quat(), 0.5), "use `a.slerp"),
        (lambda: tc.approach(Vec2(), Vec3(), 1), "two numbers or two vectors"),
        (lambda: tc.clamp(Vec3(), 0, 1), "expected numbers or arrays"),
        (lambda: tc.wrap_angle("1"), "expected numbers"),
    ],
)
def test_a_wrong_type_is_named(call, error):
    with pytest.raises(TypeError, match=error):
        call()
