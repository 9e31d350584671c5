"""Faults that other engines and libraries are known to have had."""

import json
import os
import shutil
import sys
import time
from itertools import count, pairwise

import numpy as np
import pytest
import trio

import tercet as tc
from audio_proc.assets.blocks import BLOCK
from audio_proc.output.device import PROVEN, open_device
from audio_proc.output.device_start import start_device_process
from protocol.formats.gltf.reader import read_gltf
from render_proc.input.gamepads import Gamepads, import_sdl
from sim_proc.step.world import engine_of
from sim_proc.store.snapshot import digest
from tercet import Vec3
from tests import systems
from tests.protocol.formats.gltf_files import accessor, square, write
from tests.render_proc.input.virtual_pad import SOUTH, VirtualPad
from tests.sim_proc.games import Walker, sim_of
from tests.sim_proc.levels.test_meshes import hills
from tests.sim_proc.net import scrum
from tests.system import sound_card
from tests.system.runs import SMALL, wait_for
from tests.system.test_matches import NO_COMPILER, code_of
from tests.system.test_recovering import TINY, with_fault

TAPS = """
import tercet as tc

class Pad(tc.Input):
    tap: tc.Button = tc.button("space")

CLICK = tc.Cue(tc.Sound("builtin:click"), confirmed_only=True)  # so it has been to the host and back
game = tc.Game("Taps", input=Pad, systems=[lambda w: w.input(Pad, 0).tap.pressed and w.cue(CLICK)],
               bot=lambda w, seat: Pad(tap=tc.Button(pressed=w.tick % 40 == 0)))
"""
DRAG = (
    "from pyglet.window import Window as W; usual = W.dispatch_events; W.dispatch_events = lambda _: "
    "(open('dragged', 'w').close(), open('dropped').read(), setattr(W, 'dispatch_events', usual))"
)


@pytest.fixture
def card(tmp_path, monkeypatch):
    """Every process that the test starts plays on it."""
    shutil.copy(sound_card.__file__, tmp_path / "sounddevice.py")
    (tmp_path / "game.py").write_text(TAPS)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    return sound_card


async def test_a_device_is_found_by_its_name_after_the_list_is_reordered(card):
    for names in ["HDMI", "USB headset"], ["USB headset", "HDMI"], ["Speakers", "HDMI", "USB headset"]:
        card.CARDS.write_text(json.dumps(names))
        async with open_device("usb", start_device_process):
            assert card.OPENED.read_text() == "USB headset"


async def test_after_repeated_stalls_of_card_and_mixer_no_more_blocks_wait_than_at_first(card, monkeypatch):
    monkeypatch.setattr("audio_proc.output.device.LONGEST_GAP", 60)  # a busy machine is no frozen device
    waiting, underruns = [], count(1)

    def render():
        asked = PROVEN + len(waiting) + 1
        waiting.append(asked - len(card.played()))
        time.sleep(card.STALL * (len(waiting) % 10 == 0))
        return np.zeros((BLOCK, 2), np.float32)

    with trio.CancelScope() as playing:
        async with open_device("", start_device_process) as device:
            await device.play(
                render, lambda request: request.late and next(underruns) == 5 and playing.cancel()
            )
    assert set(waiting) == {1}


@pytest.mark.parametrize("playing", [True, False])
def test_a_card_whose_close_never_returns_does_not_hold_up_the_exit(start, card, playing):
    # With a recording to finish, the mixer is given ample time to leave by itself before it is killed.
    run = start("play", "game.py", *TINY, "--record-audio", "a.wav", env=NO_COMPILER)
    run.ready("sim"), run.until("audio_backend", lambda event: event["backend"] == "device")
    if not playing:
        card.STICK.touch()
        wait_for(card.STUCK.exists, "the card to hang")
    run.interrupt()
    assert [event["code"] for event in run.ended().events("exited")] == [0, 0, 0]
    assert card.STUCK.exists() != playing and run.complaints == []


@pytest.mark.unhurried
@pytest.mark.long
@systems.not_windows("named pipe among its files")
def test_a_drag_of_five_seconds_in_a_match_stops_neither_ticks_sound_nor_network(
    start, screen, card, tmp_path
):
    os.mkfifo("dropped")
    with_fault(tmp_path, "render", DRAG, when="os.path.exists('now') and not os.path.exists('done')")
    host = start("host", "game.py", env=NO_COMPILER)
    player = start("join", "game.py", code_of(host), *SMALL, "--bot", env=screen.env | NO_COMPILER)
    player.ready("sim"), (tmp_path / "now").touch()
    wait_for((tmp_path / "dragged").exists, "the drag")
    before, heard = player.next_status(), len(card.played())

    # Far more ticks than a client may run ahead without its host.
    after = player.until("status", lambda status: status["tick"] >= before["tick"] + 300)
    wait_for(lambda: sum(a == 0 < b for a, b in pairwise(card.played()[heard:])) >= 5, "five clicks")
    assert after["frames"] == before["frames"]

    (tmp_path / "dropped").write_text("")
    player.until("status", lambda status: status["frames"] > after["frames"] + 10)
    host.interrupt()
    assert len(player.ended().events("started")) == 3 and len(player.events("seated")) == 1
    assert host.ended().events("away") == host.events("desync") == []


def test_a_pad_that_is_there_before_the_launch_is_found_lets_go_and_comes_back():
    sdl = import_sdl()
    sdl.SDL_Init(sdl.SDL_INIT_JOYSTICK)
    try:
        pad = VirtualPad().plug()
        sdl.SDL_FlushEvents(sdl.SDL_FIRSTEVENT, sdl.SDL_LASTEVENT)
        pads = Gamepads()
        for _ in range(2):
            assert list(pads.poll()) == [] and pads.names == ["Virtual"]
            pad.press(SOUTH)
            assert list(pads.poll()) == [("pad_south", True, 0)]
            pad.unplug()
            assert list(pads.poll()) == [("pad_south", False, 0)] and pads.names == []
            pad.plug()
    finally:
        sdl.SDL_Quit()


def test_constant_misprediction_at_300_ms_raises_no_desync_until_one_is_planted(compiled):
    net = tc.FakeNet(scrum.make(digest_every=1), seats=2, latency=0.15)
    net.play(seconds=1)
    before = [peer.rollbacks for peer in net.peers]
    net.play(seconds=4)
    # The host sends 30 times a second, and nearly each time a guess was wrong.
    assert all(peer.rollbacks - earlier > 110 for peer, earlier in zip(net.peers, before, strict=True))
    assert net.in_sync() and net.desyncs == []
    net.peers[1].confirmed.state(scrum.Tally).joins += 1
    net.play(seconds=2)
    assert [len(peer.desyncs) for peer in net.peers] == [0, 1] and net.in_sync()


def test_a_world_that_was_rolled_back_across_spawns_and_despawns_has_the_hosts_ids_and_order(compiled):
    def bot(w, seat):
        return scrum.bot(w, seat) if w.tick < 180 else scrum.Pad()

    net = tc.FakeNet(scrum.game, seats=3, latency=0.15)
    net.play(bot, seconds=4)
    shown = net.peers[0].world
    tick, ids, guessed = shown.tick, [each.id for each in shown.all(tc.Entity)], digest(shown._store)
    net.play(bot, seconds=1)
    (replay := tc.Replay(scrum.game, net.tape)).seek(tick)
    assert ids == [each.id for each in replay.world.all(tc.Entity)]
    assert guessed == digest(engine_of(replay.world).store)
    assert net.rollbacks > 100 and sum(pawn.drops for pawn in net.world.all(scrum.Pawn)) > 10


def test_interleaved_and_bufferless_accessors_load(tmp_path):
    document, corners = square(), [[1, -1, 0], [-1, -1, 0], [-1, 1, 0], [1, 1, 0]]
    rows = accessor(document, [[9, *corner] for corner in corners])
    document["bufferViews"][-1]["byteStride"] = 16
    document["accessors"][rows] |= {"type": "VEC3", "byteOffset": 4}
    document["meshes"][0]["primitives"][0]["attributes"]["POSITION"] = rows
    document["accessors"][1] = {"componentType": 5126, "count": 4, "type": "VEC2"}
    assert read_gltf(write(tmp_path / "a.gltf", document)).parts[0].mesh.positions.tolist() == corners


def test_a_walk_on_a_hundred_thousand_triangles_runs_little_more_code_than_one_on_a_thousand(plain):
    def lines_run(side):
        sim, lines, before = sim_of(hills(side)), count(), sys.gettrace()
        walker = sim.world.spawn(Walker, pos=Vec3(-4, 3, 0))
        sim.play(seconds=1)

        def trace(*_event):
            next(lines)
            return trace

        sys.settrace(trace)
        try:
            for _ in range(60):
                walker.walk(Vec3(6, 0, 1))
                sim.step()
        finally:
            sys.settrace(before)
        assert walker.grounded and walker.pos.x > 0
        return next(lines)

    assert lines_run(226) < 2 * lines_run(24)
