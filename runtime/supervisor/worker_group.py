"""The worker processes of one run, and the memory that they share."""

import os
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path
from typing import NamedTuple

from protocol.children.process import ChildProcess, Process
from protocol.host.errors import BadInput
from protocol.host.scratch_files import remove_leftovers
from protocol.host.shared_memory import OwnedSharedMemory, SharedMemory
from protocol.ipc.channels import CHANNELS, KEYFRAME
from protocol.ipc.options import PASSWORD_VARIABLE, Options, Role, WorkerOptions
from protocol.ipc.reports import Launch
from protocol.ipc.slot import Slot, slot_size
from runtime.reporting.outputs import remove_own_leftovers
from runtime.supervisor.run_reporter import RunReporter

Spawn = Callable[[Role, Launch[WorkerOptions]], Process]


def spawn_worker(role: Role, launch: Launch[WorkerOptions]) -> Process:
    """Start a worker's process. Only the simulation's environment may hold the match's password."""
    environment = {} if role == "sim" else {PASSWORD_VARIABLE: None}
    return ChildProcess(f"{role}_proc", launch, memories=launch.memory.values(), environment=environment)


class StartedWorker(NamedTuple):
    """A worker's process, and the number that no other worker of the run has."""

    process: Process
    incarnation: int


class WorkerGroup:
    """Owns a run's shared memory and the latest process in each role. Closing it leaves nothing behind."""

    def __init__(self, options: Options, reporter: RunReporter, spawn: Spawn = spawn_worker) -> None:
        self.options = options
        self.reporter = reporter
        self.workers: dict[Role, StartedWorker] = {}
        self._spawn = spawn
        self._incarnations = 0
        with ExitStack() as owned:
            try:
                self.memory = {
                    channel.name: owned.enter_context(
                        closing(OwnedSharedMemory(channel.name, slot_size(channel.capacity)))
                    ).memory
                    for channel in CHANNELS
                }
            except BadInput:  # `ulimit -f` allows no shared memory
                if options.bind is None:
                    raise
                # A host shares only its journal. Without that it runs, but has no successor or crash folder.
                self.memory = {each.name: SharedMemory(slot_size(each.capacity)) for each in CHANNELS}
            self._owned = owned.pop_all()

    def start(self, role: Role) -> None:
        """Start a worker, in place of the last one in its role. Raises OSError."""
        self._incarnations += 1
        options = self.options.for_role(role)
        launch = Launch(self._incarnations, self.memory, options, os.getpid(), role in self.workers)
        process = self._spawn(role, launch)
        self.workers[role] = StartedWorker(process, launch.incarnation)
        self.reporter.started(role, process.pid)

    def has_keyframe(self) -> bool:
        """Return whether a simulation has begun the run, so that another one could go on with it."""
        return Slot(self.memory[KEYFRAME.name].attach()).written

    def remove_leftovers(self) -> None:
        """Remove the files that a dead worker had half written."""
        remove_own_leftovers()
        for path in filter(None, (self.options.record, self.options.screenshot)):
            remove_leftovers(Path(path).parent)

    def close(self) -> None:
        for worker in self.workers.values():
            worker.process.close()
        self._owned.close()
