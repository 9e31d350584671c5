"""The scripts of `keep` go on in a new simulation process."""

import psutil
import pytest
import trio

import tercet as tc
from tercet import live
from tercet.examples import keep
from tests.tercet.test_keep import part_of, play_until


@pytest.mark.long
@pytest.mark.usefixtures("compiled")
async def test_keep_is_won_though_its_simulation_is_killed_in_the_cutscene(monkeypatch, tmp_path):
    monkeypatch.setenv("PULSE_SERVER", f"unix:{tmp_path}/none")
    undisturbed, save = tc.Sim(keep.game), tmp_path / "cutscene.save"
    play_until(undisturbed, lambda w: part_of(w) == "cutscene")
    undisturbed.save(save)
    first_tick = undisturbed.world.tick
    play_until(undisturbed, lambda w: part_of(w) != "cutscene")
    last_tick = undisturbed.world.tick
    undisturbed.play(seconds=90)

    with trio.fail_after(300):
        async with live.play("keep", load=save, bot=True, headless=True, size=(32, 18)) as run:
            victim = await run.wait_for("ready", process="sim")
            status = await run.wait_for("status", after=victim)
            while status.tick < first_tick + 120:
                status = await run.wait_for("status", after=status)
            psutil.Process(victim.pid).kill()
            await run.wait_for("ready", process="sim", after=status)
            outcome = await run.finished()

    assert status.tick < last_tick - 120
    assert outcome.result["won"] and outcome.digest == undisturbed.digest
    assert tc.verify(keep.game, outcome.tape).result == outcome.result
