"""`tercet sim`: the simulation alone, in this process."""

import os
from pathlib import Path

from protocol.host.run_outputs import RUN_OUTPUTS
from protocol.ipc.options import Options
from runtime.reporting.console import TimeProfile, printing_answers, tell
from runtime.reporting.event_file import EventFile
from runtime.reporting.interrupts import Interrupts, ending_on_signals
from sim_proc.compiling.kernels import JIT_TRIGGER, KERNELS
from sim_proc.game.callbacks import bot_inputs
from sim_proc.game.game import definition_of
from sim_proc.game.loader import GameFile
from sim_proc.game_kernels.advice import kernel_status
from sim_proc.levels.level import content_of
from sim_proc.runs.recording import Recording
from sim_proc.runs.run import Run
from sim_proc.runs.saves.folder import SaveFolder
from sim_proc.runs.saves.format import read_save
from sim_proc.runs.saves.resuming import resume
from sim_proc.runs.sim import step_headless
from sim_proc.runs.timing import report
from sim_proc.runs.timing.stage_timer import StageTimer

DEFAULT_SECONDS = 600.0  # of game time without --seconds, for a game that may never end


def simulate(options: Options, events: Path | None, as_json: bool, *, timed: bool = False) -> int:
    """Let the game's bot play as fast as it can, print the outcome, and return the exit code.

    If the run is `timed`, the outcome also says where the time of its ticks went.
    """
    JIT_TRIGGER.announce = tell
    RUN_OUTPUTS.watch([options.record])
    source = GameFile(options.subject)
    log = EventFile(events)
    log.emit("started", process="sim", pid=os.getpid())
    with ending_on_signals(source.files), printing_answers(as_json) as answers:
        try:
            with source.reporting_errors():
                game = source.load()
                definition = definition_of(game)
                level = definition.read_level(options.level)
                run = Run(game, definition.seed(options), level)
                timer = _start_timing(run) if timed else None
                tape = _play(run, options, log, Interrupts(source.files))
                outcome = run.outcome()
                profile = _profile_of(run, timer) if timer else None
        finally:
            log.emit("exited", process="sim", pid=os.getpid())
        answers.give_outcome(outcome, tape, profile)
    return 0


def _start_timing(run: Run) -> StageTimer:
    """Time a run's ticks, on the kernels that a player would have."""
    KERNELS.load_cached()
    timer = run.engine.stopwatch = StageTimer()
    return timer


def _profile_of(run: Run, timer: StageTimer) -> TimeProfile:
    """Return the times of a run that is over, with advice on its costly systems."""
    rows = []
    for time in timer.times():
        status = kernel_status(time.system, run.world) if time.system and report.is_costly(time) else None
        rows.append(report.ReportRow(time, status))
    if KERNELS.available and any(kernel.used and not kernel.compiled for kernel in KERNELS.entries):
        tell(
            "some of the engine's kernels are not compiled yet, so these times are too high; try a longer run"
        )
    return TimeProfile(report.as_json(rows, timer.ticks), report.as_table(rows, timer.ticks))


def _play(run: Run, options: Options, log: EventFile, interrupts: Interrupts) -> str | None:
    """Play to the end, and return where the tape is."""
    for text in content_of(run.level).warnings():
        tell(text)
    saves = SaveFolder(run.game.name, by_hand=False)
    if options.load is not None:
        path = saves.find(options.load)
        if warning := resume(run, read_save(path), path):
            tell(warning)
    recording = Recording(run, options.record, tell)

    def rescue() -> None:
        recording.finish(failed=True)
        log.emit("exited", process="sim", pid=os.getpid())

    problems: list[str] = []
    with interrupts.watching(rescue), recording:
        run.take(0)
        log.emit("ready", process="sim", pid=os.getpid())
        seconds = DEFAULT_SECONDS if options.seconds is None else options.seconds
        for _ in range(run.ticks_in(seconds)):
            interrupts.progressed()
            if run.over or interrupts.count:
                break
            output = step_headless(run, bot_inputs(run.game.bot, run.world))
            problems += [each.problem for each in saves.write_asked(run, output) if each.problem]
            recording.keep_up()
    for problem in dict.fromkeys(problems):
        tell(problem)
    if options.seconds is None and not (run.over or interrupts.count):
        tell(f"the game had not ended after {DEFAULT_SECONDS:g} s of game time; --seconds sets another limit")
    return recording.path
