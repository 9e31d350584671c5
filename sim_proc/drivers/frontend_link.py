"""Connects a session to the renderer and the mixer, through the channels in shared memory."""

from collections.abc import AsyncIterator, Collection, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace
from math import inf

import trio

from protocol.ipc import channels
from protocol.ipc.messages.manifest import MenuOptions
from protocol.ipc.messages.soundscape import Soundscape
from protocol.ipc.worker import SimWorker
from sim_proc.compiling.kernels import KERNELS
from sim_proc.drivers.input_sampler import InputSampler
from sim_proc.drivers.tick_clock import TickClock
from sim_proc.drivers.timing_overlay import TimingOverlay
from sim_proc.levels.level import content_of
from sim_proc.presenting.presenter import FrameOptions, PlayerState, Presenter
from sim_proc.step.inputs import Aim

LONGEST_SOUND_WAIT = 6.0  # seconds for which a finished run waits for its sounds
QUICK_START = 0.5  # seconds; a longer wait for the first picture is used to load the kernels
PICTURE_POLL_INTERVAL = 0.002  # seconds; shared memory cannot wake a task
LONGEST_HOLD = 1.0  # seconds for which keys stay down when the renderer says nothing
SHORTEST_SOUND_WAIT = 0.25  # seconds; it waits this long even if no mixer answers


class FrontendLink:
    """Sends a world's snapshots to the renderer and the mixer, and feeds their answers to the session.

    It also owns the session's `TickClock`, since the clock starts with the renderer's first picture.
    """

    def __init__(
        self,
        worker: SimWorker,
        presenter: Presenter,
        sampler: InputSampler,
        menus: MenuOptions,
        other_samplers: Sequence[InputSampler] = (),
    ) -> None:
        options = worker.options
        self.presenter = presenter
        self.sampler = sampler
        self.samplers = [sampler, *other_samplers]  # of each player of a split screen
        self.clock = TickClock(worker, presenter.world)
        # A person looks at the ending until they close the window.
        self.stays_after_end = options.by_hand and options.seconds is None
        # Where a simulation that died had got to, and where its player looked.
        self.inherited_tick: int | None = None
        self.inherited_look: Aim | None = None
        self.inherited_other_looks: list[Aim] = []

        self._worker = worker
        self._menus = menus
        self._intents = worker.reader(channels.INTENT)
        self._voices = worker.reader(channels.VOICES)
        self._frames = worker.writer(channels.FRAME)
        self._sounds = worker.writer(channels.SOUND)
        self._manifests = worker.writer(channels.MANIFEST)
        self._sent_serial = 0  # of the last manifest that was written
        self._overlays: Collection[str] = options.overlay
        self._timing = TimingOverlay(presenter.world)
        self._heard_at = trio.current_time()  # when the last intent came
        if soundscape := worker.reader(channels.SOUND).poll():
            self._inherit(soundscape)

    @property
    def now(self) -> float:
        """The time at which the latest tick was due, in seconds on the monotonic clock."""
        return self.clock.now

    @property
    def look(self) -> Aim:
        """Where the player looks."""
        return self.sampler.look(self.presenter.rig.order)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Wait for the renderer's first picture, and then start the clock: loading time is not game time."""
        async with KERNELS.loading_in_background():
            await self._wait_for_first_picture()
            async with self.clock.running(), self._timing.advising():
                yield

    async def next_due(self, at_least_every: float = inf) -> int:
        """Wait as `TickClock.next_due` does, read the channels, and return how many ticks are due."""
        due = await self.clock.next_due(at_least_every)
        self._receive()
        return due

    def present(self, frame_options: FrameOptions) -> None:
        """Write the world's frame and soundscape, and its manifest too if that has changed."""
        presenter, sampler = self.presenter, self.sampler
        self.clock.begin_measuring()  # the first picture shows what the camera's kernels cost
        remarks = [*frame_options.remarks, *self._timing.lines(shown="report" in self._overlays)]
        frame_options = replace(frame_options, overlays=self._overlays, remarks=remarks)
        first, *others = (
            PlayerState(each.look(pane.rig.order), each.commanded)
            for each, pane in zip(self.samplers, presenter.panes, strict=True)
        )
        frame, soundscape = presenter.present(self.now, first.look, frame_options, first.commanded, others)
        if presenter.serial != self._sent_serial:
            self._sent_serial = presenter.serial
            self._manifests.write(presenter.manifest(sampler.controls, self._menus))
            for warning in content_of(presenter.level).warnings():
                self._worker.notice(warning)
        self._frames.write(frame)
        self._sounds.write(soundscape)

    async def let_sounds_end(self, frame_options: FrameOptions) -> None:
        """Keep presenting a finished world until its last sounds have played out."""
        finished = trio.current_time()
        self.presenter.release_held()
        while not self._worker.stopping and self._is_still_sounding(trio.current_time() - finished):
            await self.next_due()
            self.present(frame_options)

    async def _wait_for_first_picture(self) -> None:
        began = trio.current_time()
        while not (self._worker.stopping or self.sampler.has_intent):
            await trio.sleep(PICTURE_POLL_INTERVAL)
            if trio.current_time() - began > QUICK_START:
                KERNELS.load_in_background()
            self._receive()
            self.clock.report_progress()

    def _inherit(self, soundscape: Soundscape) -> None:
        """Take over the sounds and the view that the last simulation left in the channels."""
        self.presenter.sounds.inherit(soundscape)
        self.inherited_tick = soundscape.stamp.tick
        self._receive()
        if intent := self._intents.latest:
            for sampler in self.samplers:
                sampler.forget_presses()
            self.sampler.requests.clear()  # they may have been carried out
            self.inherited_look = Aim(intent.yaw, intent.pitch)
            self.inherited_other_looks = [Aim(other.yaw, other.pitch) for other in intent.others]

    def _receive(self) -> None:
        """Read the renderer's intent and the mixer's voices. Release the keys if the renderer is silent."""
        if intent := self._intents.poll():
            self.sampler.receive(intent)
            for sampler, other in zip(self.samplers[1:], intent.others, strict=False):
                sampler.paused = self.sampler.paused
                sampler.receive(other)
            self._overlays = intent.overlays
            self._heard_at = trio.current_time()
        elif trio.current_time() - self._heard_at > LONGEST_HOLD:
            self._release_keys(pause=False)
        if 0 < self.sampler.renderer_incarnation <= self._worker.lost_renderer:
            self._release_keys(pause=self._worker.options.by_hand)
        if voices := self._voices.poll():
            self.presenter.sounds.placed = voices.placed

    def _release_keys(self, *, pause: bool) -> None:
        for sampler in self.samplers:
            sampler.release_keys(pause=pause)

    def _is_still_sounding(self, waited: float) -> bool:
        voices = self._voices.latest
        if voices is None or waited < SHORTEST_SOUND_WAIT:
            return waited < SHORTEST_SOUND_WAIT
        busy = voices.sounding > 0 or voices.last_cue < self.presenter.sounds.last_cue
        return busy and waited < LONGEST_SOUND_WAIT
