import math

import numpy as np
import pytest

import tercet as tc
from protocol.host.errors import GameError
from sim_proc.compiling.kernels import KERNELS
from tercet import Quat, Vec3
from tests.sim_proc.bodies.scenes import G, Scene

RESTING = Vec3(0, 0.55, 0)
PLAIN = tc.Box(Vec3(0, -0.5, 0), Vec3(1000, 1, 1000))
RATES_AND_MASSES = [(60, 1000), (30, 2), pytest.param(120, 40_000, marks=pytest.mark.long)]


class Car(tc.Vehicle):
    shape = tc.Cuboid(Vec3(1.6, 0.6, 3.6))
    wheels = tuple(
        tc.Wheel(Vec3(x, -0.2, z), steers=z > 0, driven=z < 0) for x in (-0.8, 0.8) for z in (-1.2, 1.2)
    )
    grips = {"ice": 0.1}  # noqa: RUF012


class Deck(tc.Mover):
    pass


class Plank(tc.RigidBody):
    shape = tc.Cuboid(Vec3(4, 0.2, 12))


@pytest.fixture(autouse=True)
def _compiled():
    tc.Game("Vehicles")  # which has the bodies' kernels included
    KERNELS.load_now()


def on_the_flat(speed=0, rate=60, ground=PLAIN, **fields):
    scene = Scene(ground, tick_rate=rate)
    return scene, scene.spawn(Car, **{"pos": RESTING, "velocity": Vec3(0, 0, speed), **fields})


def slide_of(car):
    return math.atan2(-car.velocity.dot(car.right), car.velocity.dot(car.forward))


@pytest.mark.parametrize(("rate", "mass"), RATES_AND_MASSES)
def test_it_speeds_up_and_brakes_in_a_straight_line_at_any_rate_and_mass(rate, mass):
    scene, car = on_the_flat(rate=rate, mass=mass)
    speeds = scene.trace(8, lambda: car.speed, lambda w: car.drive(1))
    assert speeds[rate] == pytest.approx(8, abs=0.2)
    assert np.argmax(speeds > 27) / rate == pytest.approx(4.6, abs=0.1)
    assert 29.7 < car.speed <= 30 and car.grounded and car.skid == 0
    start, speed = car.pos.z, car.velocity.z
    scene.run(3, lambda w: car.drive(brake=1))
    assert car.pos.z - start == pytest.approx(speed**2 / (2 * 12), rel=0.02)
    assert abs(car.speed) < 0.01 and abs(car.pos.x) < 0.5


def test_the_throttle_brakes_and_then_reverses():
    scene, car = on_the_flat(12)
    speeds = scene.trace(4, lambda: car.speed, lambda w: car.drive(-1))
    assert speeds[30] == pytest.approx(6, abs=0.2) and speeds[-1] == pytest.approx(-9, abs=0.1)


@pytest.mark.parametrize(("rate", "mass"), RATES_AND_MASSES)
@pytest.mark.parametrize(("speed", "radius"), [(4, 4.3), (15, 15.8), (29, 56)])
def test_full_lock_turns_right_as_tightly_as_the_tyres_allow_and_never_rolls_it(speed, radius, rate, mass):
    scene, car = on_the_flat(speed, rate, mass=mass, top_speed=speed + 1)
    turns, rolls = scene.trace(
        2, lambda: (car.angular_velocity.y, car.rotation.roll), lambda w: car.drive(1, 1)
    ).T
    assert -car.speed / turns[-1] == pytest.approx(radius, rel=0.03)
    assert abs(turns[rate // 30]) < 0.3 * abs(turns[-1])  # the steering eases in
    assert np.abs(rolls).max() < 0.05 and abs(slide_of(car)) < 0.3 and car.skid < 0.1


@pytest.mark.parametrize(("rate", "mass"), RATES_AND_MASSES)
def test_the_handbrake_holds_a_drift_that_ends_when_it_is_let_go(rate, mass):
    scene, car = on_the_flat(20, rate, mass=mass)
    slides = scene.trace(2, lambda: slide_of(car), lambda w: car.drive(1, 1, handbrake=True))
    assert slides[rate:].min() > 0.5 and slides.max() < 0.6 and car.skid == 1 and car.speed > 13
    slides = scene.trace(1, lambda: slide_of(car), lambda w: car.drive(1))
    assert abs(slides[-1]) < 0.02 and slides.min() > -0.1 and car.skid == 0


@pytest.mark.parametrize(("rate", "mass"), RATES_AND_MASSES)
def test_a_crooked_jump_lands_on_the_wheels_with_no_bounce(rate, mass):
    scene, car = on_the_flat(15, rate, mass=mass, pos=Vec3(0, 4, 0), rotation=Quat.euler(0, 0.5, 0.4))
    heights, grounded = scene.trace(2, lambda: (car.pos.y, car.grounded), lambda w: car.drive()).T
    landing = grounded.argmax()
    assert landing > 0.7 * rate and grounded[landing:].all()
    assert heights.min() > 0.31 and heights[heights.argmin() :].max() < 0.6  # the body is 0.3 m deep
    assert car.up.y > 0.999 and car.speed > 13


@pytest.mark.parametrize(("rate", "mass"), RATES_AND_MASSES)
def test_a_parked_car_stays_on_a_slope_and_sleeps_until_it_is_driven(rate, mass):
    tilt = Quat.euler(0, 0.3, 0.2)
    slope = tc.Box(tilt * Vec3(0, -0.5, 0), Vec3(50, 1, 50), rotation=tilt)
    scene, car = on_the_flat(0, rate, slope, mass=mass, pos=tilt * RESTING, rotation=tilt)
    scene.run(1.5, lambda w: car.drive())
    assert car.asleep and car.grounded and (car.pos - tilt * RESTING).length < 0.02
    scene.run(0.5, lambda w: car.drive(1))
    assert not car.asleep and car.speed > 2


def test_a_car_that_cannot_sleep_does_not_creep():
    class Restless(Car):
        sleeps = False

    tilt = Quat.euler(0, 0.3, 0.2)
    scene = Scene(tc.Box(tilt * Vec3(0, -0.5, 0), Vec3(50, 1, 50), rotation=tilt))
    car = scene.spawn(Restless, pos=tilt * RESTING, rotation=tilt)
    scene.run(2)
    parked = car.pos
    scene.run(3)
    assert not car.asleep and (car.pos - parked).length < 0.003


def test_ice_has_less_grip():
    scene, car = on_the_flat(10, ground=tc.Box(PLAIN.center, PLAIN.size, material=tc.Material(name="ice")))
    scene.run(1)
    assert 10 - car.speed == pytest.approx(0.1 * 1.5 * G * 1.125, rel=0.05) and car.skid == 1


def test_a_larger_car_rests_higher():
    scene, car = on_the_flat(scale=2, pos=Vec3(0, 1.3, 0))
    scene.run(2)
    assert car.pos.y == pytest.approx(1.1, abs=0.01) and car.asleep


def test_a_sleeping_car_rides_a_mover_and_falls_when_that_goes():
    scene, car = on_the_flat(pos=RESTING + Vec3(0, 2, 0))
    deck = scene.spawn(Deck, pos=Vec3(0, 1.5, 0), size=Vec3(6, 1, 6))
    scene.run(1)
    assert car.asleep

    def move(w):
        deck.pos += Vec3(2, 0.5, 0) * w.dt

    scene.run(2, move)
    assert (car.pos - deck.pos - Vec3(0, 1.05, 0)).length < 0.2 and abs(car.speed) < 0.01
    assert car.velocity == pytest.approx((2, 0.5, 0), abs=0.01)
    scene.run(2)
    assert car.asleep
    scene.w.despawn(deck)
    scene.run(1.5)
    assert car.pos.y == pytest.approx(0.55, abs=0.03)


def test_a_car_tips_a_seesaw_and_both_sleep():
    scene, car = on_the_flat(pos=RESTING + Vec3(0, 1.1, 3))
    plank = scene.spawn(Plank, pos=Vec3(0, 1, 0), mass=200)
    scene.spawn(tc.HingeJoint, a=plank, pos=plank.pos, axis=Vec3(1, 0, 0))
    scene.run(4)
    assert plank.rotation.pitch == pytest.approx(-0.15, abs=0.01) and plank.asleep and car.asleep
    assert car.rotation.pitch == pytest.approx(-0.15, abs=0.02)


@pytest.mark.parametrize("mass", [1, 5000])
def test_a_car_rests_on_a_loose_plank_and_drives_off_it(mass):
    scene, car = on_the_flat(pos=RESTING + Vec3(0, 0.2, 0))
    plank = scene.spawn(Plank, pos=Vec3(0, 0.1, 0), mass=mass)
    scene.run(2)
    assert car.asleep and plank.asleep and car.pos.y == pytest.approx(0.75, abs=0.01)
    scene.run(2, lambda w: car.drive(1))
    assert car.speed > 14 and (plank.pos - Vec3(0, 0.1, 0)).length < 0.1


def test_wheels_do_not_stand_on_their_own_car_or_what_hangs_from_it():
    class Low(Car):
        shape = tc.Compound(Car.shape, (tc.Cuboid(Vec3(2, 0.05, 3)), Vec3(0, -0.33, 0)))

    class Skirt(tc.Entity, tc.Oriented, tc.Shaped):
        shape = tc.Cuboid(Vec3(2, 0.05, 3))

    scene = Scene(PLAIN)
    car = scene.spawn(Low, pos=RESTING)
    scene.spawn(Skirt).attach(car, offset=Vec3(0, -0.4, 0))
    scene.run(1, lambda w: car.drive(1))
    assert car.pos.y == pytest.approx(0.55, abs=0.01) and car.speed > 7


def weave(w):
    for car in w.all(Car):
        car.drive(1, 2 * tc.noise(w.tick // 15) - 1, handbrake=w.tick % 40 > 25)


def weaving_game():
    ramp = tc.Box(Vec3(0, 0.4, 6), Vec3(20, 0.8, 4), ramp="+z", material=tc.Material(name="ice"))
    level = tc.Level(PLAIN, ramp, tc.place(Car, pos=RESTING, velocity=Vec3(0, 0, 14)))
    return tc.Game("Weave", level=level, systems=[weave])


def digests_of(sim, ticks):
    return [sim.step() or sim.digest for _ in range(ticks)]


def test_plain_and_compiled_give_the_same_bits(request):
    game = weaving_game()
    compiled = digests_of(tc.Sim(game), 90)
    request.getfixturevalue("plain")
    assert digests_of(tc.Sim(game), 90) == compiled


def test_a_save_and_a_rewind_go_on_alike(tmp_path):
    sim, other = tc.Sim(game := weaving_game()), tc.Sim(game)
    digests_of(sim, 30)
    sim.save(tmp_path / "a.save")
    expected = digests_of(sim, 60)
    other.load(tmp_path / "a.save")
    sim.rewind(seconds=1)
    assert digests_of(other, 60) == expected == digests_of(sim, 60)
    assert tc.verify(game, sim.tape).ok


@pytest.mark.parametrize(
    "fields",
    [
        {"spring": 0, "spring_damping": 0, "grip": 0, "top_speed": 0, "max_steer": 0},
        dict.fromkeys(
            ("spring", "spring_damping", "grip", "acceleration", "braking", "assist", "max_steer"), 1000
        ),
        {"gravity_scale": 0},
        {"scale": 0},
        {"rotation": Quat.euler(roll=math.pi)},
    ],
)
def test_extreme_settings_give_no_nan(fields):
    scene, car = on_the_flat(10, **fields)
    scene.run(0.5, weave)
    assert np.isfinite([*car.pos, *car.rotation, car.speed, car.skid]).all()


def test_mistakes_are_named():
    scene, car = on_the_flat()
    with pytest.raises(ValueError, match="drive: steer"):
        car.drive(1, math.nan)
    with pytest.raises(ValueError, match=r"Wheel\.radius"):
        tc.Wheel(Vec3(), 0)
    with pytest.raises(ValueError, match=r"Train\.wheels: has 16; the limit is 12"):

        class Train(Car):
            wheels = Car.wheels * 4

    with pytest.raises(ValueError, match=r"Skate\.grips\['ice'\]"):

        class Skate(Car):
            grips = {"ice": -1}  # noqa: RUF012

    car.grip = -1
    with pytest.raises(GameError, match=r"Car\.grip must be from 0 to 1000, and is -1\.0 in row 0"):
        scene.run(0)


def test_a_vehicle_needs_wheels():
    class Sledge(tc.Vehicle):
        shape = tc.Cuboid()

    scene = Scene()
    scene.spawn(Sledge)
    with pytest.raises(GameError, match="Sledge has no wheels"):
        scene.run(0)


def test_the_centre_of_mass_follows_the_wheels_unless_it_is_given():
    class Tall(Car):
        wheels = tuple(tc.Wheel(wheel.pos + Vec3(0, -1, 0)) for wheel in Car.wheels)

    class Given(Car):
        center_of_mass = Vec3(0, 1, 0)

    assert [kind.center_of_mass.y for kind in (Car, Tall, Given)] == pytest.approx([-0.2, -1.2, 1])
