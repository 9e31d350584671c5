"""Labels, lights and held effects between two ticks: from the game's view to the moment that is drawn."""

from pathlib import Path

import msgspec
import pytest

import tercet as tc
from protocol.ipc.messages.frame import Frame
from render_proc.pipeline.interpolator import Interpolator
from sim_proc.game.callbacks import bot_inputs
from sim_proc.presenting.presenter import FrameOptions, Presenter
from sim_proc.runs.run import Run
from tercet import Vec3

ABOVE = Vec3(0, 1, 0)


class Car(tc.Entity):
    look = tc.Look("builtin:cube")
    number: int = 0


def halfway(system, labels=lambda w: [], *, starts=(0.0,), ticks=6, every=1):
    """Yield the moment halfway between each two frames that the renderer gets, and the cars' places."""
    cars = [tc.place(Car, pos=Vec3(x, 0, 0), number=number) for number, x in enumerate(starts)]
    game = tc.Game(
        "Test", level=tc.Level(*cars), systems=[system], tick_rate=1, view=lambda w, _: tc.View(hud=labels(w))
    )
    run, interpolator = Run(game, seed=0), Interpolator()
    run.join(0)
    presenter = Presenter(game, run.world, Path(), incarnation=1)
    for tick in range(ticks + 1):
        frame = presenter.present(tick, tc.Aim(), FrameOptions(), (0, 0))[0]
        if tick % every == 0:
            interpolator.add(msgspec.msgpack.decode(msgspec.msgpack.encode(frame), type=Frame))
        if tick % every == 0 and tick:
            interpolated = interpolator.at(tick + 1 - every / 2)
            yield interpolated, [Vec3(*pos) for pos in interpolated.posed[0].columns.positions.tolist()]
        presenter.collect(run.step(bot_inputs(None, run.world)), tick + 1)


def drive(speed):
    def system(w):
        for car in w.all(Car):
            car.pos += Vec3(speed * (-1) ** car.number, 0, 0)

    return system


@pytest.mark.parametrize("every", [1, 3])
@pytest.mark.parametrize("speed", [0.4, 6])
@pytest.mark.parametrize(
    ("text", "offset"),
    [
        (lambda w, car: "Same", ABOVE),
        (lambda w, car: "abcdefg"[w.tick], ABOVE),
        (lambda w, car: f"Car {car.number}", Vec3(0.5, 1, 0.2)),
    ],
)
def test_a_label_stays_over_its_car_at_any_speed_even_where_two_swap_places(text, offset, speed, every):
    def labels(w):
        return [tc.Label(text(w, car), car.pos + offset) for car in w.all(Car)]

    for interpolated, cars in halfway(drive(speed), labels, starts=(-9, 9), every=every):
        assert [label.at for label in interpolated.panes[0].hud] == [
            pytest.approx(car + offset, abs=1e-4) for car in cars
        ]


def test_labels_that_come_go_and_change_places_in_the_list_do_not_slide():
    def labels(w):
        shown = [
            tc.Label(str(car.number), car.pos + ABOVE) for car in w.all(Car) if (car.number + w.tick) % 3
        ]
        return shown[:: (-1) ** w.tick]

    for interpolated, cars in halfway(drive(0.3), labels, starts=(0, 0, 1)):
        assert len(interpolated.panes[0].hud) == 2
        for label in interpolated.panes[0].hud:
            assert label.at == pytest.approx(cars[int(label.text)] + ABOVE, abs=1e-4)


@pytest.mark.parametrize("bob", [0, 0.1])
@pytest.mark.parametrize("far", [0.5, 30])
def test_a_label_teleports_with_its_car(far, bob):
    def hop(w):
        car = w.all(Car).one()
        car.teleport(car.pos + Vec3(far, 0, 0))

    for interpolated, (car,) in halfway(
        hop, lambda w: [tc.Label("A", w.all(Car).one().pos + ABOVE * bob * w.tick)]
    ):
        assert interpolated.panes[0].hud[0].at.x == car.x == far * interpolated.frame.stamp.tick


def test_a_sign_stays_while_a_car_passes_under_it_and_the_next_sign_does_not_slide_from_it():
    def signs(w):
        return [tc.Label("Shop", Vec3(2, 3, 0)), tc.Label("ab"[w.tick % 2], Vec3(w.tick % 2 / 2, 3, 5))]

    for interpolated, _ in halfway(drive(1), signs):
        assert [label.at.x for label in interpolated.panes[0].hud] == [
            2,
            interpolated.frame.stamp.tick % 2 / 2,
        ]


def test_a_label_that_moves_by_itself_is_blended_while_its_number_changes():
    for interpolated, _ in halfway(drive(0), lambda w: [tc.Label(f"{w.tick} s", Vec3(w.tick, 0, 9))]):
        assert interpolated.panes[0].hud[0].at.x == interpolated.seconds


@pytest.mark.parametrize("place", [lambda car: {"source": car}, lambda car: {"at": car.pos}])
def test_held_lights_and_effects_stay_on_their_cars_as_they_come_and_go(place):
    def burn(w):
        drive(6)(w)
        for car in w.all(Car)[: 1 + w.tick % 2]:
            w.hold(tc.Light(), **place(car)), w.hold(tc.Effect(), **place(car))

    for interpolated, cars in halfway(burn, starts=(0, 50)):
        lit = cars[: 2 - interpolated.frame.stamp.tick % 2]
        assert (
            [light.at for light in interpolated.lights]
            == [each.burst.at for each in interpolated.held]
            == lit
        )


def test_a_held_spot_turns_between_ticks():
    def turn(w):
        w.hold(tc.Light(direction=ABOVE), source=w.all(Car).one(), direction=tc.Aim(w.tick).direction)

    *_, (interpolated, _) = halfway(turn, ticks=2)
    assert interpolated.lights[0].direction == pytest.approx(tc.Aim(0.5).direction)


def test_what_is_held_on_a_car_is_on_it_though_the_car_moves_later_in_the_tick():
    def burn(w):
        car = w.all(Car).one()
        w.hold(tc.Light(), source=car), w.hold(tc.Effect(), source=car), drive(6)(w)

    for interpolated, (car,) in halfway(burn):
        assert interpolated.lights[0].at == interpolated.held[0].burst.at == car
