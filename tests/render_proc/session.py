"""A whole session in this process: the simulation, the messages, the renderer and the players' devices."""

from itertools import count
from math import inf
from pathlib import Path

import msgspec
import numpy as np

import tercet as tc
from protocol.ipc.messages.frame import Frame
from protocol.ipc.messages.intent import Intent
from protocol.ipc.messages.manifest import MenuOptions
from protocol.ipc.options import Options
from render_proc.input.intents import Intents
from render_proc.ui.front_end import FrontEnd
from sim_proc.drivers.input_sampler import InputSampler
from sim_proc.presenting.presenter import FrameOptions, PlayerState, Presenter
from sim_proc.runs.run import Run

INCARNATIONS = count(1)
GROUND = tc.Box(tc.Vec3(0, -0.5, 0), tc.Vec3(60, 1, 60), color="white")


def sent(message, kind):
    return msgspec.msgpack.decode(msgspec.msgpack.encode(message), type=kind)


class Session:
    def __init__(self, renderer, view, *parts, size=(160, 90), players=1, **options):
        self.game = tc.Game("Test", level=tc.Level(GROUND, *parts), view=view, seats=players, **options)
        self.run = Run(self.game, seed=0)
        for seat in range(players):
            self.run.join(seat)
        self.w, self.renderer = self.run.world, renderer
        incarnation = next(INCARNATIONS)  # so that the renderer blends nothing from an earlier session
        self.presenter = Presenter(self.game, self.w, Path(), incarnation, players)
        self.samplers = [InputSampler(self.run.rules.layout, incarnation) for _ in range(players)]
        manifest = self.presenter.manifest(self.samplers[0].controls, MenuOptions(self.samplers[0].labels))
        options = Options(subject="game.py", no_title=True).for_role("render")
        self.front_end = FrontEnd(options, Intents(1), renderer.warnings.append, successor=False)
        self.front_end.load(manifest, (1920, 1080))
        self.router = self.front_end.router
        renderer.size = size
        renderer.load(manifest)
        self._receive()
        self.draw()

    def _receive(self):
        intent = sent(self.router.intent(), Intent)
        for sampler, each in zip(self.samplers, (intent, *intent.others), strict=True):
            sampler.receive(each)

    def step(self):
        """Run one tick on what the devices have done, and return the first seat's input."""
        self._receive()
        inputs = [
            self.run.rules.layout.with_text(sampler.take_input(pane.rig.order), sampler.take_text())
            for sampler, pane in zip(self.samplers, self.presenter.panes, strict=True)
        ]
        output = self.run.step(dict(enumerate(inputs)))
        self.presenter.collect(output, self.w.tick / 60)
        return self.w.input(self.run.rules.layout.kind, 0)

    def present(self):
        first, *others = (
            PlayerState(sampler.look(pane.rig.order), sampler.commanded)
            for sampler, pane in zip(self.samplers, self.presenter.panes, strict=True)
        )
        frame, self.soundscape = self.presenter.present(
            self.w.tick / 60, first.look, FrameOptions(), first.commanded, others
        )
        self.frame = sent(frame, Frame)
        self.renderer.add(self.frame)
        self.front_end.observe(self.frame)
        return self.frame

    def draw(self, now=inf):
        self.present()
        pipeline = self.renderer.pipeline
        looks = [(player.intents.yaw, player.intents.pitch) for player in self.router.players]
        ui = self.front_end.ui_layer(0.0, None, "")
        self.report = pipeline.scene.draw(now, 1 / 60, looks, self.renderer.size, ui)
        self.router.show(pipeline.hud.menu_targets, pipeline.shown_panes())
        return self.renderer.picture()

    def tap(self, *names, player=0):
        for name in names:
            self.router.press(name, player)
            self.router.release(name, player)

    def click(self, x, y):
        self.router.move_pointer(x, y)
        self.tap("mouse_left")


def middle(mask):
    """The middle of the true pixels, across and down."""
    rows, columns = np.nonzero(mask)
    assert len(rows)
    return float(columns.mean()) + 0.5, float(rows.mean()) + 0.5


def blue(picture):
    return picture[..., 2] > 2.2 * picture[..., :2].max(axis=-1) + 30
