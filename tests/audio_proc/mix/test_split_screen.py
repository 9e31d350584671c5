from pathlib import Path

import pytest

import tercet as tc
from sim_proc.presenting.presenter import Presenter
from tercet import Vec3
from tests.audio_proc.mix_harness import Ears, level, tone


def test_each_sound_is_heard_by_the_nearest_player_on_that_players_side(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    low, high = (tone(pitch, loop=True, attenuation=tc.LinearRolloff(2, 10)) for pitch in (400, 900))

    def hum(w):
        w.hold(low, at=Vec3(2, 0, 0))
        w.hold(high, at=Vec3(502, 0, 0))

    def view(w, seat):  # the two face opposite ways
        return tc.View(listener=tc.Listener(Vec3(500 * seat, 0, 0), Vec3(0, 0, 1 if seat else -1)))

    game = tc.Game("Two", level=tc.Level(tc.Bank("test", low, high)), seats=2, systems=[hum], view=view)
    ears = Ears(game=game)
    ears.run.join(1)
    ears.presenter = Presenter(game, ears.run.world, Path(), incarnation=1, players=2)
    heard = ears.hear(0.4)[-9600:]
    assert (*level(heard, 400), *level(heard, 900)) == pytest.approx((0, 1, 1, 0), abs=0.02)
