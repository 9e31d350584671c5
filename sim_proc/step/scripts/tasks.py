"""`Task`, the row of a running script, and the `Scheduler` that runs each task when it is due."""

from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
from numpy.typing import NDArray

from protocol.host.errors import GameError
from sim_proc.step.scripts.control import Cancelled
from sim_proc.step.scripts.describing import FramesCodec
from sim_proc.step.scripts.frames import Activation, Call, Frame, decode_frame, encode_frame, refusal_of
from sim_proc.step.scripts.limits import MAX_ROUNDS, MAX_TASKS, NEVER
from sim_proc.step.scripts.packing import Unstorable
from sim_proc.step.scripts.runner import FINISHED, UNSAFE, Runner
from sim_proc.step.scripts.script import START
from sim_proc.store.handles import READ_ONLY, table_of
from sim_proc.store.kinds import Spawned, built_in
from sim_proc.store.table import SERIAL_BITS, Table

if TYPE_CHECKING:
    from sim_proc.step.engine_state import EngineState

CANCELLED = -1  # in place of an owner's id; no entity has it, so the owner counts as despawned


@built_in
class Task(Spawned):
    """A running script, as `w.start` returns it. It is `alive` until the script has ended.

    A field of the type `tc.Task | None` can hold it, and reads as None once the script has ended.
    """

    _owner: int = 0  # an id, or 0
    _wake: int = 0  # the first tick on which it has something to do
    _frames: Annotated[bytes, FramesCodec()] = b""  # the encoded `Frame` at the root of its tree

    def cancel(self) -> None:
        """Stop the script at its await, when scripts next run, and run its `finally` clauses.

        It does nothing if the script has ended.
        """
        store = table_of(self).store
        if store.read_only:
            raise RuntimeError(f"task.cancel: {READ_ONLY}")
        if self.alive:
            self._owner = CANCELLED
            self._wake = 0
            store.removals += 1


class Scheduler:
    """Starts and runs one world's tasks. It keeps nothing that a result depends on."""

    def __init__(self, world: object, engine: "EngineState") -> None:
        self._store = engine.store
        self._tasks: Table[Task] = engine.store.table(Task)
        self._runner = Runner(world, engine, engine.script_directory(), self._is_cancelled)
        self._owner_tables: list[Table[Any]] = []
        self._owners_checked: list[int] = []  # how the tables stood when owners were last looked for

    def start(self, call: Call, owner: Spawned | None) -> Task:
        if self._tasks.count >= MAX_TASKS:
            raise OverflowError(f"w.start: at most {MAX_TASKS:,} scripts can run at once")
        try:
            arguments = self._runner.packer.pack_variables(call.script, START, call.values)
        except Unstorable as error:
            raise refusal_of(error, call.script, START) from None
        frame = Frame(self._runner.directory.name_of(call.script), START, arguments, arguments, None)
        return self._tasks.add({"_owner": 0 if owner is None else owner.id, "_frames": encode_frame(frame)})

    def run(self) -> None:
        """Run the tasks that are due, oldest first, and then any that those have started or cancelled."""
        for _ in range(MAX_ROUNDS):
            self._cancel_the_orphaned()
            due = (self._tasks.column("_wake") <= self._store.tick).nonzero()[0]
            if not len(due):
                return
            self._run_round(due)
        raise GameError(
            f"scripts have started each other {MAX_ROUNDS:,} times in one tick; "
            "put `await tc.next_tick()` before the w.start that goes round"
        )

    def _run_round(self, due: NDArray[np.intp]) -> None:
        """Let each of these rows take a step. No row moves meanwhile, but a new one may move the columns."""
        runner, tasks = self._runner, self._tasks
        safe_at = self._store.removals
        cells = tasks.cells
        owners, wakes, frames = (tasks.fields[name].index for name in ("_owner", "_wake", "_frames"))
        ids = tasks.ids().data
        for row in due.tolist():
            runner.row = row
            runner.safe_at = UNSAFE if cells[owners][row] == CANCELLED else safe_at
            runner.wake = NEVER
            runner.refused = 0
            frame = cells[frames][row]
            cells[frames][row] = b""  # a tree cannot be encoded in the middle of its step
            if type(frame) is bytes:
                frame = decode_frame(frame)
            try:
                frame = frame.step(runner, frame)
            except Cancelled:
                frame = FINISHED
            except BaseException:
                self._remove(ids[row])
                raise
            if type(frame) is Activation:
                cells[frames][row] = frame
                cells[wakes][row] = 0 if cells[owners][row] == CANCELLED else runner.wake
            else:
                self._remove(ids[row])

    def _remove(self, id_: int) -> None:
        task = self._tasks.find(id_)
        assert task is not None
        self._tasks.remove(task)

    def _is_cancelled(self, row: int) -> bool:
        """Return whether the task in a row was cancelled, or has lost its owner."""
        owner = self._tasks.cells[self._tasks.fields["_owner"].index][row]
        return owner != 0 and self._store.find(owner) is None

    def _cancel_the_orphaned(self) -> None:
        """Cancel each task whose owner is gone. It looks only after tasks or owners have changed."""
        if self._owners_checked == self._changes():
            return
        owners = self._tasks.column("_owner")
        tags = owners >> SERIAL_BITS
        self._owner_tables = []
        for tag in np.unique(tags[owners != 0]).tolist():
            rows = np.flatnonzero(tags == tag)
            if (table := self._store.table_with_tag(tag)) is not None:
                self._owner_tables.append(table)
                rows = rows[~np.isin(owners[rows], table.peek_ids())]
            owners[rows] = CANCELLED
            self._tasks.column("_wake")[rows] = 0
        self._owners_checked = self._changes()

    def _changes(self) -> list[int]:
        return [each for table in (self._tasks, *self._owner_tables) for each in (table.changes, table.count)]
