"""`tc.Sim` runs the simulation alone, as fast as it goes: for tests, tools and `tercet sim`."""

from copy import deepcopy
from os import PathLike
from pathlib import Path
from typing import Self

from protocol.values import checks
from protocol.values.results import Result
from sim_proc.compiling.kernels import JIT_TRIGGER
from sim_proc.game.callbacks import Bot, bot_inputs
from sim_proc.game.game import Game, checked_game, definition_of
from sim_proc.levels.level import Level
from sim_proc.runs.given_profiles import GivenProfile, given_cells
from sim_proc.runs.run import Run
from sim_proc.runs.saves.format import read_save, write_save
from sim_proc.runs.saves.keeping import keep_persons_save
from sim_proc.runs.saves.resuming import resume, save_of
from sim_proc.runs.tapes.tape import Tape
from sim_proc.step.inputs import Input
from sim_proc.step.outputs import TickOutput
from sim_proc.step.world import ReadWorld, World, engine_of
from sim_proc.store.differences import Difference, differences
from sim_proc.store.store import Words


class Sim:
    """Runs a game in this process with no window, sound or clock, for tests and tools.

    Seat 0 is taken from the start. `seed` defaults to the seed of the game's board, or else to 0. `level`
    takes the place of the game's own level. `profile` gives seat 0 other values than the defaults, as in
    `{Records: {"best_ticks": 500}}`. No player's profile or ghost is read or written.
    """

    def __init__(
        self,
        game: Game,
        *,
        seed: int | None = None,
        level: Level | None = None,
        profile: GivenProfile | None = None,
    ) -> None:
        checked_game(game, "Sim")
        if seed is None:
            seed = definition_of(game).board.seed or 0
        self._run = Run(game, checks.whole(seed, "Sim: seed", -(1 << 63), (1 << 64) - 1), level)
        self._run.give_profile(0, given_cells(game, profile, "Sim: profile"))
        self._run.join(0)
        self._saved: dict[Path, int] = {}  # the digest of the last save that this wrote to each path

    def __copy__(self) -> Self:
        return self.copy()

    def __deepcopy__(self, memo: dict[int, object]) -> Self:
        """Return `copy()`, with deep copies of the attributes that a subclass has added."""
        memo[id(self)] = branch = self.copy()
        added = {name: value for name, value in vars(self).items() if name not in ("_run", "_saved")}
        vars(branch).update(deepcopy(added, memo))
        return branch

    def copy(self) -> Self:
        """Return a branch: a run that stands where this one does, and is independent from here on.

        The branch has the whole tape so far, and can be saved and rewound as this run can. The same inputs
        give both the same digests. Entities that were taken from this run's world stay those of this run.
        `copy.copy` and `copy.deepcopy` also make a branch.
        """
        branch = object.__new__(type(self))
        vars(branch).update(vars(self))
        branch._run = self._run.fork()
        branch._saved = dict(self._saved)
        return branch

    @property
    def world(self) -> World:
        """The world as it stands.

        A test may change it, but such a change is not on the tape, which then will not verify.
        """
        return self._run.world

    @property
    def result(self) -> Result | None:
        """What `w.finish` was given, or None while the game goes on."""
        return self.world.result

    @property
    def digest(self) -> str:
        """A hash of the whole world as it stands, as 16 hex digits."""
        return self._run.outcome().digest

    @property
    def tape(self) -> Tape:
        """The tape of the run so far, which `verify` and `Replay` accept."""
        return self._run.tape()

    def join(self, seat: int, *, profile: GivenProfile | None = None) -> None:
        """Take a seat, which calls the game's `on_join`. A seat that is taken raises ValueError.

        `profile` is as for `Sim`, and by default the player has none.
        """
        if checks.whole(seat, "join: seat", 0, self._run.game.seats - 1) in self.world.seats:
            raise ValueError(f"join: seat {seat} is taken")
        self._run.give_profile(int(seat), given_cells(self._run.game, profile, "join: profile"))
        if not self._run.over:
            self._run.join(int(seat))

    def leave(self, seat: int) -> None:
        """Give up a seat, which calls the game's `on_leave`. A seat that is not taken raises ValueError."""
        if seat not in self.world.seats:
            raise ValueError(f"leave: seat {seat} is not taken")
        if not self._run.over:
            self._run.leave(int(seat))

    def step(self, *inputs: Input) -> None:
        """Run one tick. The inputs go to the taken seats in order, and the other seats get neutral ones."""
        layout = self._run.rules.layout
        seats = self.world.seats
        if len(inputs) > len(seats):
            raise ValueError(f"step: got {len(inputs)} inputs for {len(seats)} taken seats")
        words = dict.fromkeys(seats, layout.neutral)
        for seat, given in zip(seats, inputs, strict=False):
            words[seat] = layout.encode(checks.instance(given, "step", layout.kind))
        if not self._run.over:
            step_headless(self._run, words)

    def play(self, bot: Bot | None = None, *, seconds: float) -> None:
        """Let a bot play every taken seat for `seconds` of game time, or until the game ends.

        The default is the game's own bot.
        """
        run = self._run
        bot = bot or run.game.bot
        for _ in range(run.ticks_in(checks.number(seconds, "play: seconds", 0))):
            if run.over:
                break
            step_headless(run, bot_inputs(bot, run.world))

    def rewind(self, *, seconds: float) -> None:
        """Undo `seconds` of game time, at most back to the start or the last load.

        The tape forgets it too.
        """
        run = self._run
        ticks = run.ticks_in(checks.number(seconds, "rewind: seconds", 0))
        run.rewind(run.store.tick - ticks)

    def save(self, path: str | PathLike[str]) -> None:
        """Write a save. A file that is no save raises ValueError, and a player's save is kept as a copy."""
        file = Path(path)
        save = save_of(self._run)
        keep_persons_save(file, own_digest=self._saved.get(file))
        write_save(file, save)
        self._saved[file] = save.digest

    def load(self, path: str | PathLike[str]) -> None:
        """Go on from a save. A save that is refused raises ValueError, and changes nothing."""
        resume(self._run, read_save(Path(path)), Path(path))


def diff(left: ReadWorld, right: ReadWorld) -> list[Difference]:
    """Return everything in which two worlds differ. The list is empty if they are equal."""
    stores = (engine_of(checks.instance(world, "diff", ReadWorld)).store for world in (left, right))
    return list(differences(*stores))


def step_headless(run: Run, inputs: dict[int, Words]) -> TickOutput:
    """Step a run that nobody watches or hears, and that can therefore wait for its kernels to compile."""
    with JIT_TRIGGER:
        return run.step(inputs)
