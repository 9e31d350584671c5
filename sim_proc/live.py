"""Drives a run in real time, between the renderer and the mixer."""

import time
from pathlib import Path

from protocol import channels
from protocol.errors import BadInput
from protocol.pacer import Pacer
from protocol.reports import Ready
from protocol.worker import Worker
from sim_proc.game_loader import GameFile
from sim_proc.kernels import KERNELS
from sim_proc.levels.level import read_level
from sim_proc.player import Player
from sim_proc.presenting.presenter import Presenter
from sim_proc.recording import recording
from sim_proc.run import Run
from sim_proc.step.inputs import Aim

SEAT = 0
LONGEST_FAREWELL = 6.0  # seconds for which a finished run waits for its sounds
SHORTEST_FAREWELL = 0.25  # for a mixer that is not there


def main(worker: Worker) -> None:
    options = worker.options
    if options.viewing:
        from sim_proc.viewer import viewer  # a game starts sooner without the model reader

        path = Path(options.subject)
        game, folder = viewer(path), path.absolute().parent
        Live(worker, Run(game, options.seed), folder).play()
        return
    source = GameFile(options.subject)
    with source.blamed():
        game = source.load()
        if options.bot and game.bot is None:
            raise BadInput(
                f"{source.path}: the game has no bot, which --bot and playing with no display need"
            )
        level = read_level(Path(options.level)) if options.level else None
        Live(worker, Run(game, options.seed, level), source.path.parent).play()


class Live:
    def __init__(self, worker: Worker, run: Run, folder: Path) -> None:
        self._worker = worker
        self._options = options = worker.options
        self._run = run
        self._last_tick = None if options.seconds is None else run.ticks_in(options.seconds)
        self._player = Player(run.rules.layout, worker.incarnation)
        self._presenter = Presenter(run, SEAT, folder, worker.incarnation)
        self._intents, self._voices = worker.reader(channels.INTENT), worker.reader(channels.VOICES)
        self._frames, self._sounds = worker.writer(channels.FRAME), worker.writer(channels.SOUND)
        self._pacer = Pacer(run.world.dt, next_deadline=0.0)

    def play(self) -> None:
        worker, run = self._worker, self._run
        if warning := run.level._warning():
            worker.notice(warning)
        try:
            with recording(run, self._options.record, worker.notice) as keep_up:
                run.join(SEAT)
                self._wait_for_picture()
                KERNELS.load_in_background()
                while not (worker.stopping or run.over or run.store.tick == self._last_tick):
                    self._advance(self._next_due())
                    keep_up()
        finally:
            KERNELS.stop()
        if KERNELS.problem:
            worker.notice(f"the kernels ran as plain Python, since compiling them failed: {KERNELS.problem}")
        worker.report(run.outcome())
        if run.over:
            self._linger()

    def _wait_for_picture(self) -> None:
        """Loading time is not game time."""
        self._worker.writer(channels.MANIFEST).write(self._presenter.manifest)
        self._present(time.monotonic())
        while not (self._worker.stopping or self._player.present):
            time.sleep(0.002)
            self._listen()
        self._pacer.next_deadline = time.monotonic()

    def _next_due(self) -> int:
        time.sleep(self._pacer.wait(time.monotonic()))
        self._listen()
        return self._pacer.take_due(time.monotonic())

    def _listen(self) -> None:
        if intent := self._intents.poll():
            self._player.receive(intent)

    def _advance(self, due: int) -> None:
        run, now = self._run, self._pacer.last_deadline
        KERNELS.switch_if_ready()
        for _ in range(0 if self._player.paused else due):
            if run.over or run.store.tick == self._last_tick:
                break
            if self._options.bot:
                run.step({SEAT: run.ask(run.game.bot, SEAT)})
            else:
                run.step({SEAT: self._player.take_input(self._presenter.rig.order)})
            self._presenter.collect(now)
            if run.store.tick == 1:
                self._worker.report(Ready())
        if due:
            self._present(now)
        self._worker.progress(now, tick=run.store.tick)

    def _present(self, now: float) -> None:
        run, player, layout = self._run, self._player, self._run.rules.layout
        look, steered = player.look(self._presenter.rig.order), False
        if self._options.bot and layout.aim and run.store.tick > 0:
            look, steered = Aim(*getattr(run.world.input(layout.kind, SEAT), layout.aim)), True
        frame, soundscape = self._presenter.present(now, look, steered, player.paused, player.commanded)
        self._frames.write(frame)
        self._sounds.write(soundscape)

    def _linger(self) -> None:
        """A person looks at the ending until they close the window. Any other run lets its sounds end."""
        options, finished = self._options, time.monotonic()
        watched = not (options.bot or options.headless or options.seconds is not None)
        self._presenter.release_held()
        while not self._worker.stopping and (watched or self._sounding(time.monotonic() - finished)):
            self._advance(self._next_due())

    def _sounding(self, waited: float) -> bool:
        self._voices.poll()
        if (voices := self._voices.latest) is None or waited < SHORTEST_FAREWELL:
            return waited < SHORTEST_FAREWELL
        busy = voices.sounding > 0 or voices.last_cue < self._presenter.signals.last_sound
        return busy and waited < LONGEST_FAREWELL
