"""`Task`, the row of a running script, and the `Scheduler` that runs each task when it is due."""

from functools import partial
from typing import Annotated, Any

import numpy as np

from protocol.host.errors import GameError
from sim_proc.step.scripts.control import Cancelled
from sim_proc.step.scripts.describing import FramesCodec
from sim_proc.step.scripts.frames import Call, Frame, decode_frame, encode_frame, kept_variables
from sim_proc.step.scripts.limits import MAX_ROUNDS, MAX_TASK_BYTES, MAX_TASKS
from sim_proc.step.scripts.runner import Finished, Runner
from sim_proc.step.scripts.script import START
from sim_proc.store.handles import READ_ONLY, table_of
from sim_proc.store.kinds import Spawned, built_in
from sim_proc.store.table import SERIAL_BITS, Table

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


def is_cancelled(task: Task) -> bool:
    """Return whether a task was cancelled, or has lost its owner."""
    owner = task._owner
    return owner != 0 and task._table.store.find(owner) is None


class Scheduler:
    """Starts and runs one world's tasks. It keeps nothing that a result depends on."""

    def __init__(self, runner: Runner) -> None:
        self._runner = runner
        self._store = runner.store
        self._tasks: Table[Task] = runner.store.table(Task)
        self._owner_tables: list[Table[Any]] = []
        self._owners_checked: list[int] = []  # how the tables stood when owners were last looked for

    def start(self, call: Call, owner: Spawned | None) -> Task:
        if self._tasks.count >= MAX_TASKS:
            raise OverflowError(f"w.start: at most {MAX_TASKS:,} scripts can run at once")
        arguments = kept_variables(self._runner, call.script, START, call.values)
        frame = Frame(self._runner.directory.name_of(call.script), START, arguments, arguments, None)
        return self._tasks.add({"_owner": 0 if owner is None else owner.id, "_frames": self._encoded(frame)})

    def run(self) -> None:
        """Run the tasks that are due, oldest first, and then any that those have started or cancelled."""
        tasks = self._tasks
        for _ in range(MAX_ROUNDS):
            self._wake_the_orphaned()
            due = (tasks.peek("_wake") <= self._store.tick).nonzero()[0]
            if not len(due):
                return
            for task in tasks.handles(due):
                self._run_task(task)
        raise GameError(
            f"scripts have started each other {MAX_ROUNDS:,} times in one tick; "
            "put `await tc.next_tick()` before the w.start that goes round"
        )

    def _run_task(self, task: Task) -> None:
        runner = self._runner
        runner.begin_task(partial(is_cancelled, task))
        frame = decode_frame(task._frames)
        try:
            has_ended = type(frame.step(runner, frame)) is Finished
        except Cancelled:
            has_ended = True
        if has_ended:
            self._tasks.remove(task)
        else:
            task._frames = self._encoded(frame)
            task._wake = 0 if task._owner == CANCELLED else runner.wake

    def _encoded(self, frame: Frame) -> bytes:
        encoded = encode_frame(frame)
        if len(encoded) > MAX_TASK_BYTES:
            text = f"its task keeps {len(encoded):,} bytes; the limit is {MAX_TASK_BYTES:,}"
            raise self._runner.directory.scripts.things[frame.script].refusal(frame.place, text)
        return encoded

    def _wake_the_orphaned(self) -> None:
        """Make due each task whose owner is gone. It looks only after tasks or owners have changed."""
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
            self._tasks.column("_wake")[rows] = 0
        self._owners_checked = self._changes()

    def _changes(self) -> list[int]:
        return [each for table in (self._tasks, *self._owner_tables) for each in (table.changes, table.count)]
