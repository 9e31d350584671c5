"""Plays a game, and tests in three ways that it is deterministic.

Every move is rolled back and made again. The run is resumed from some of its saves. Then it is replayed in a
process that behaves like another machine. Each must give the same state after every system.
"""

import time
from collections.abc import Callable, Iterator
from math import inf

from msgspec import Struct, field
from msgspec.structs import replace

from protocol.host.errors import BadInput, GameError, GameErrorAtLine
from protocol.values import hud
from sim_proc.checking.problem import Problem
from sim_proc.checking.running import move_sources
from sim_proc.checking.running.desyncs import copy_from, desync_problem, first_difference
from sim_proc.checking.running.fresh_process import call_in_fresh_process
from sim_proc.checking.running.staged_run import CheckTarget, Move, StagedRun, StageState
from sim_proc.checking.running.switches import SWITCHES
from sim_proc.checking.running.tracing import Trace
from sim_proc.compiling.kernels import GAME_KERNELS
from sim_proc.game.loader import GameFile
from sim_proc.game.props import Prop
from sim_proc.game.rule_versions import RULE_VERSIONS, RULES_VERSION, unknown_rules
from sim_proc.game.views import View, view_of
from sim_proc.runs.playback import level_for
from sim_proc.runs.tapes.reader import TapeReader
from sim_proc.runs.tapes.recorder import Recorder
from sim_proc.runs.tapes.records import Header
from sim_proc.runs.tapes.tape import Tape, reader_of
from sim_proc.store.copies import copy_of, put_back
from sim_proc.store.images import ImageMismatch, StoreImage
from sim_proc.store.profiles import profile_in
from sim_proc.store.snapshot import digest

DEFAULT_SECONDS = 20.0  # of game time in each run, if no more is asked for
DEFAULT_TIME_LIMIT = 10.0  # seconds after which such a run is cut short
UNCOMPILED_TIME = 3.0  # seconds for which the other machine leaves the game's kernels uncompiled
VIEW_EVERY = 7  # ticks
SAVE_EVERY = 53  # moves, at first; saves are taken less often as the run goes on
SAVES_TRIED = 3

_HIDDEN = "it depends on more than the world; keep state in a tc.State, use w.rng, and go through no set"
ROLLED_BACK = f"when it is rolled back and run again{{}}: {_HIDDEN}"
RESUMED = f"after a save is loaded{{}}: {_HIDDEN}"
ON_ANOTHER_MACHINE = (
    "in a process with another hash seed and an older processor{}: look for the order of a set, "
    "a hash, maths that is not tc's, or state outside the world"
)


class Trial(Struct, frozen=True):
    """What `tercet check` is to play: a game for some `seconds` of game time, or the moves of a `tape`."""

    target: CheckTarget
    seed: int
    seconds: float | None
    tape: str | None


class Findings(Struct):
    """The problems that the runs showed, the ticks that they played, and what they used."""

    problems: list[Problem]
    ticks: int
    fonts: set[str] = set()  # the fonts, images and buses are those that the views named
    images: set[str] = set()
    buses: set[str] = set()
    trace: Trace = field(default_factory=Trace)


class ReplayJob(Struct, frozen=True):
    """A request to make the moves of a tape in a fresh copy of the game."""

    target: CheckTarget
    tape: bytes
    resume: tuple[int, StoreImage] | None = None  # after so many moves, from this state
    watch: tuple[int, int] | None = None  # the move and the stage to trace line by line, and stop at


class ReplayResult(Struct):
    """What a `ReplayJob` gave: the hashes of its states, and the error that ended it, if any."""

    hashes: list[list[int]]  # for each move, those of its stages; first the level's
    state: StageState | None = None  # after the watched stage
    failure: Problem | None = None


def run_trials(trial: Trial) -> Findings:
    """Check the run on the trial's tape, or else one run by the game's bot and one with random inputs.

    The second run begins with the profile that the first has left.
    """
    findings = Findings([], 0)
    if trial.tape is None:
        first = _CheckedRun(trial, trial.seed, RULES_VERSION, findings)
        first.check(move_sources.bot_moves(first.staged))
        # A random profile might be one that the game could never have made.
        earned = {} if findings.problems else profile_in(first.staged.store, 0)
        second = _CheckedRun(trial, trial.seed + 1, RULES_VERSION, findings)
        second.check(move_sources.random_moves(second.staged, earned))
        return findings
    reader = reader_of(Tape.load(trial.tape))
    version = reader.header.rules
    if version not in RULE_VERSIONS:
        raise BadInput(f"{reader.name}: {unknown_rules(version)}")
    run = _CheckedRun(trial, reader.header.seed, version, findings)
    _check_tape_fits(run.staged, reader, trial)
    run.check(move_sources.tape_moves(reader))
    return findings


def replay_tape(job: ReplayJob) -> ReplayResult:
    """Replay a tape in a fresh copy of the game, from its start or from a save."""
    reader = reader_of(Tape(job.tape))
    run = StagedRun(job.target, reader.header.seed, reader.header.rules)
    began = time.perf_counter()
    moves = list(move_sources.tape_moves(reader))
    initial = run.initial_state()
    result = ReplayResult([[initial.state_hash]], initial)
    first = 0
    last, stage = job.watch or (len(moves), 0)
    try:
        if job.resume:
            first, image = job.resume
            result.hashes = [[] for _ in range(first + 1)]  # nothing before the save is compared
            put_back(run.store, copy_from(image, run))
        for number, move in enumerate(moves[first:last], first + 1):
            watched = job.watch is not None and number == last
            states = run.make_move(move, with_images=watched, traced_stage=stage if watched else None)
            result.hashes.append([state.state_hash for state in states])
            result.state = states[stage] if watched else None
            if time.perf_counter() > began + UNCOMPILED_TIME:
                GAME_KERNELS.compiling = "at once"
    except ImageMismatch as error:
        result.failure = Problem(str(run.source.path), 1, f"a save of this game does not load: {error}")
    except (Exception, SystemExit) as error:
        result.failure = problem_from_error(run.source, error, run.store.tick)
    return result


def replay_uncompiled(job: ReplayJob) -> ReplayResult:
    """Replay a tape with the game's kernels as plain Python at first, which must give the same bits."""
    GAME_KERNELS.compiling = "never"
    return replay_tape(job)


def problem_from_error(source: GameFile, error: BaseException, tick: int | None = None) -> Problem:
    """Return an error as a problem at the game's last line in it. One of the engine's own is raised again."""
    if isinstance(error, GameErrorAtLine):
        return Problem(error.file, error.line, error.text, tick)
    frames = source.frames_in(error)
    if not frames and not isinstance(error, GameError):
        raise error
    place = (frames[-1].filename, frames[-1].lineno or 1) if frames else (str(source.path), 1)
    when = "while loading" if tick is None else f"on tick {tick}"
    return Problem(*place, f"{when}, the game fails with {type(error).__name__}: {error}", tick)


class _CheckedRun:
    """One run that is played, recorded, and then compared with its replays."""

    def __init__(self, trial: Trial, seed: int, version: int, findings: Findings) -> None:
        seed %= 1 << 64
        self.staged = StagedRun(trial.target, seed, version, findings.trace)
        self._trial = trial
        self._findings = findings
        rules = self.staged.definition.rules
        words = len(rules.layout.neutral)
        self._recorder = Recorder(Header(version, "", 0, None, 0, seed, rules.tick_rate, words))
        findings.trace.levels.add(self.staged.world.level)
        self._hashes = [[self.staged.initial_state().state_hash]]  # as in ReplayResult
        self._moves: list[tuple[int, Move]] = []  # each with its tick
        self._saves: list[tuple[int, StoreImage]] = []  # each with the number of moves before it

    def check(self, moves: Iterator[Move]) -> None:
        """Add the run's first problem to the findings, unless they have one at that line already."""
        problem = self._play_with_rollbacks(moves) or self._resume_saves() or self._replay_in_fresh_process()
        findings = self._findings
        findings.ticks += self.staged.store.tick
        known = {(each.file, each.line) for each in findings.problems}
        if problem and (problem.file, problem.line) not in known:
            findings.problems.append(problem)

    def _play_with_rollbacks(self, moves: Iterator[Move]) -> Problem | None:
        store = self.staged.store
        most_moves = deadline = inf
        if self._trial.seconds is not None:
            most_moves = store.tick_rate * self._trial.seconds
        elif self._trial.tape is None:
            most_moves = store.tick_rate * DEFAULT_SECONDS
            deadline = time.perf_counter() + DEFAULT_TIME_LIMIT
        try:
            for count, move in enumerate(moves):
                if problem := self._make_twice(move):
                    return problem
                if store.result is not None or count >= most_moves or time.perf_counter() > deadline:
                    break
        except BadInput:
            raise
        except (Exception, SystemExit) as error:
            return problem_from_error(self.staged.source, error, store.tick)
        return None

    def _resume_saves(self) -> Problem | None:
        """Replay from a few saves, which are spread over the run and include its last."""
        stride = max(1, len(self._saves) // SAVES_TRIED)
        newest_first = self._saves[::-stride][:SAVES_TRIED]
        for save in reversed(newest_first):
            if problem := self._compare(replay_tape, RESUMED, save):
                return problem
        return None

    def _replay_in_fresh_process(self) -> Problem | None:
        return self._compare(
            lambda job: call_in_fresh_process(replay_uncompiled, job, SWITCHES), ON_ANOTHER_MACHINE
        )

    def _make_twice(self, move: Move) -> Problem | None:
        """Make a move, roll it back and make it again. Record it if both gave the same states."""
        run = self.staged
        before = copy_of(run.store)

        def again(traced_stage: int | None = None) -> list[StageState]:
            put_back(run.store, before)
            return run.make_move(move, with_images=True, traced_stage=traced_stage)

        first = run.make_move(move, with_images=True, with_coverage=True)
        second = again()
        hashes = [state.state_hash for state in first]
        stage = first_difference(hashes, [state.state_hash for state in second])
        if stage is not None:
            ours = again(stage)[stage]
            theirs = again(stage)[stage]
            if ours.state_hash == theirs.state_hash:  # it shows only the first time
                ours, theirs = first[stage], second[stage]
            return desync_problem(run, before.tick, run.function_at(move, stage), ROLLED_BACK, ours, theirs)
        if run.output and run.output.rewind_to is not None:  # no run keeps such a tick
            put_back(run.store, before)
        else:
            self._record(before.tick, move, hashes)
        return None

    def _record(self, tick: int, move: Move, hashes: list[int]) -> None:
        """Put a move on the tape. From time to time, also ask for the views and take a save."""
        run = self.staged
        if isinstance(move, dict):
            self._recorder.add_tick(move)
        else:
            self._recorder.add(move)
        self._moves.append((tick, move))
        self._hashes.append(hashes)
        self._findings.trace.levels.add(run.world.level)
        if tick % VIEW_EVERY == 0 or run.store.result is not None:
            digest(run.store)  # which refuses NaN
            for seat in run.world.seats:
                with run.tracing():
                    view = view_of(run.game.view, run.world, seat)
                self._note_names(view)
        save_interval = SAVE_EVERY * (1 + len(self._saves) // 8)
        if len(self._moves) % save_interval == 0:
            self._saves.append((len(self._moves), run.definition.image_of(run.store)))

    def _note_names(self, view: View) -> None:
        self._findings.buses.update(view.buses or ())
        for prop in view.props:
            if isinstance(prop, Prop) and prop.look is not None:
                self._findings.trace.art.note_look(prop.look)
        for widget in hud.everything_in(view.hud):
            if isinstance(widget, hud.Image):
                self._findings.images.add(widget.image)
            elif font := getattr(widget, "font", None):
                self._findings.fonts.add(font)

    def _compare(
        self,
        replay: Callable[[ReplayJob], ReplayResult],
        how: str,
        resume: tuple[int, StoreImage] | None = None,
    ) -> Problem | None:
        """Replay the run's tape. At the first stage that differs, replay it both ways again with tracing."""
        job = ReplayJob(self._trial.target, self._recorder.ending_with(), resume)
        result = replay(job)
        for number, hashes in enumerate(result.hashes):
            stage = first_difference(self._hashes[number], hashes)
            if stage is None:
                continue
            job = replace(job, watch=(number, stage))
            ours = replay_tape(replace(job, resume=None)).state or StageState(0)
            theirs = replay(job).state or StageState(0)
            tick, move = self._moves[number - 1] if number else (0, None)
            function = None if move is None else self.staged.function_at(move, stage)
            return desync_problem(self.staged, tick, function, how, ours, theirs)
        return result.failure


def _check_tape_fits(staged: StagedRun, reader: TapeReader, trial: Trial) -> None:
    level_for(staged.game, reader, staged.level if trial.target.level else None)
    if reader.header.words != len(staged.definition.rules.layout.neutral):
        raise BadInput(
            f"{reader.name}: is a tape of {reader.header.game!r}, whose inputs are not this game's"
        )
