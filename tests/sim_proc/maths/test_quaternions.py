from itertools import pairwise
from math import cos, nan, pi, sin

import numpy as np
import pytest
from pytest import approx

import tercet as tc
from tercet import Quat, Vec3

DICE = np.random.default_rng(3)
ANGLES = [tuple(each) for each in (DICE.uniform(-1, 1, (40, 3)) * (pi, 1.5, pi)).tolist()]


def matrix(yaw, pitch, roll):
    """The same rotation, from the textbook's three matrices."""
    about_y = [[cos(yaw), 0, sin(yaw)], [0, 1, 0], [-sin(yaw), 0, cos(yaw)]]
    about_x = [[1, 0, 0], [0, cos(pitch), sin(pitch)], [0, -sin(pitch), cos(pitch)]]
    about_z = [[cos(roll), -sin(roll), 0], [sin(roll), cos(roll), 0], [0, 0, 1]]
    return np.array(about_y) @ about_x @ about_z


def same(a, b):
    return abs(np.dot(a, b)) == approx(1, abs=1e-12)


def test_euler_angles_turn_as_the_matrices_do_and_are_read_back():
    for angles in ANGLES:
        q = Quat.euler(*angles)
        assert q * Vec3(1, 2, 3) == approx(matrix(*angles) @ (1, 2, 3))
        assert (q.yaw, q.pitch, q.roll) == approx(angles)
        assert q.forward == approx(tc.Aim(*angles[:2]).direction)


def test_the_signs_are_left_up_and_leaning_right():
    assert Quat().right == (-1, 0, 0)
    assert Quat.euler(yaw=0.3).forward.dot(Quat().right) < 0
    assert Quat.euler(pitch=0.3).forward.y > 0
    assert Quat.euler(roll=0.3).up.dot(Quat().right) > 0
    assert Quat.axis_angle(Vec3(0, 5, 0), 0.3) == approx(Quat.euler(yaw=0.3))


def test_a_product_does_its_right_side_first_and_an_inverse_undoes():
    for first, second in pairwise(ANGLES):
        a, b = Quat.euler(*first), Quat.euler(*second)
        assert (a * b) * Vec3(1, 2, 3) == approx(a * (b * Vec3(1, 2, 3)))
        assert a * a.inverse() == approx(Quat())


def test_looking_finds_a_rotation_from_its_axes():
    for angles in ANGLES:
        q = Quat.euler(*angles)
        assert same(Quat.looking(q.forward * 7, up=q.up + q.forward), q)
        assert same(Quat.looking(q.forward), Quat.euler(*angles[:2]))


@pytest.mark.parametrize("way", [Vec3(0, 1, 0), Vec3(0, -1, 0)])
def test_looking_straight_up_or_down_is_defined(way):
    assert Quat.looking(way).forward == approx(way)
    assert Quat.looking(way, up=Vec3(1, 0, 0)).up == approx((1, 0, 0))
    assert Quat.euler(yaw=1, pitch=way.y * pi / 2).yaw == approx(1)


def test_slerp_takes_the_shorter_way_at_an_even_pace():
    start, end = Quat.euler(yaw=3), Quat.euler(yaw=-2)
    for share in (0, 0.25, 0.9, 1):
        assert same(start.slerp(end, share), Quat.euler(yaw=3 + share * (2 * pi - 5)))
    assert start.slerp(start, 0.5) == approx(start)


def test_aligning_tilts_by_the_least_angle():
    slope = Vec3(0.3, 1, -0.2).normalized()
    q = Quat.euler(yaw=1)
    axis = Vec3(0, 1, 0).cross(slope)
    assert q.aligned(up=slope).up == approx(slope)
    assert q.aligned(slope) * q.inverse() * axis == approx(axis)
    upside_down = q.aligned(Vec3(0, -1, 0))
    assert (*upside_down.up, *upside_down.forward) == approx((0, -1, 0, *q.forward))


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: Quat.euler(pitch=nan), "Quat.euler: pitch"),
        (lambda: Quat.axis_angle(Vec3(), 1), "axis: a direction cannot be zero"),
        (lambda: Quat.looking(Vec3()), "direction: a direction cannot be zero"),
        (lambda: Quat().slerp(Quat(0, 0, 0, 0), 0.5), "other: .* is no rotation"),
        (lambda: Quat() * 0.5, "use slerp"),
        (lambda: 2 * Quat(), "multiplying them"),
        (lambda: Quat() + Quat(), "multiplying them"),
    ],
)
def test_a_mistake_is_named(mistake, message):
    with pytest.raises((TypeError, ValueError), match=message):
        mistake()
