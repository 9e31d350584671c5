"""Decides whether a worker that has exited is replaced, and how soon. It tells the player what it decides."""

from dataclasses import dataclass
from pathlib import Path

from protocol.host.errors import BadInput
from protocol.ipc.options import USUAL_PATIENCE, Role
from protocol.ipc.reports import Failure
from runtime.supervisor.faults import Fault, WorkerHistory
from runtime.supervisor.worker_group import WorkerGroup

FIRST_DELAY = 0.05  # seconds, after a second failure; each further one doubles it
MIXER_RETRY = 1.5  # times the patience, between the tries of a mixer that keeps failing
MOST_LAST_TRIES = 3  # workers that are started after the run's end, only to write a file
_NAMES = {"sim": "the simulation", "render": "the renderer", "audio": "the mixer"}


@dataclass(slots=True)
class Backoff:
    """Counts the failures of one kind that have come close together."""

    most: int
    forgiven_after: float  # seconds of work, for each failure
    _count: float = 0.0

    def worked(self, seconds: float) -> None:
        self._count = max(0.0, self._count - seconds / self.forgiven_after)

    def failed(self) -> float | None:
        """Return the seconds to wait, or None if that was one too many."""
        self._count = min(self._count + 1, self.most)
        if self._count > self.most - 1:
            return None
        return 0.0 if self._count < 2 else float(FIRST_DELAY * 2 ** (self._count - 2))


class RestartPolicy:
    """The policy for one role. It remembers how the earlier workers in that role have fared."""

    def __init__(self, group: WorkerGroup, role: Role) -> None:
        self._group = group
        self._options = group.options
        self._reporter = group.reporter
        self._role: Role = role
        self._name = _NAMES[role]
        self._has_loaded = False
        self._was_ready = False
        self._last_tries = 0
        # A kill from outside is not the worker's fault, so its back-off resets quickly.
        self._backoffs = {
            "outside": Backoff(most=10, forgiven_after=0.5),
            "own": Backoff(most=4, forgiven_after=30),
        }

    def delay_after(self, history: WorkerHistory, fault: Fault | None, *, ending: bool) -> float | None:
        """Return the seconds to wait before a worker is replaced, or None if it is not to be.

        `ending` says that the run is ending anyway. A failure that ends the run is given to the reporter.
        """
        self._has_loaded = self._has_loaded or history.healthy_for is not None
        self._was_ready = self._was_ready or history.ready
        if history.failure is not None:
            if self._is_fatal(history.failure, ending):
                self._fail_as_reported(history.failure)
                return None
            fault = Fault("own", "failed", history.failure.text)
        if fault is None:
            return None
        self._reporter.log.write("runtime", f"{self._name} {fault}")
        if not self._can_be_survived(history, fault, ending):
            return None
        if ending:
            return 0.0
        return self._backed_off(fault, history.healthy_for or 0.0)

    def takes_last_try(self) -> bool:
        """Return whether to start one more worker after the run's end, to write its tape or screenshot."""
        self._last_tries += 1
        if self._last_tries > MOST_LAST_TRIES:
            return False
        if self._role == "sim":
            return self._group.has_keyframe()
        return self._role == "render" and bool(self._options.screenshot) and not self._reporter.ending.failure

    def give_up(self, why: str, *, in_game: bool = False) -> None:
        """End the run with a failure. For the mixer, only say that there will be no sound."""
        if self._role == "audio":
            self._reporter.say(f"{self._name} {why}")
        else:
            self._tell_of_tape()
            self._reporter.fail(self._role, Failure(f"{self._name} {why}", 1, in_game))

    def _is_fatal(self, failure: Failure, ending: bool) -> bool:
        """Return whether a failure that the worker has reported would meet its successor too."""
        cannot_start = failure.exit_code == BadInput.exit_code and not self._was_ready
        return self._role == "sim" or (self._role == "render" and (cannot_start or ending))

    def _fail_as_reported(self, failure: Failure) -> None:
        if self._role == "sim" and failure.exit_code == BadInput.exit_code:
            self._tell_of_tape()
        self._reporter.fail(self._role, failure)

    def _can_be_survived(self, history: WorkerHistory, fault: Fault, ending: bool) -> bool:
        """Return whether a successor may get past a fault. If none can, say what that means for the run."""
        options = self._options
        if fault.cause == "game" and not self._has_loaded:  # Ctrl-C during a long load is no failure
            self._reporter.say(f"the game was interrupted here:\n{fault.stack}")
        elif ending and options.bind and not self._has_loaded:
            pass  # a host that is stopped while it loads has lost nothing
        elif fault.cause == "game":
            self.give_up(str(fault), in_game=True)
        elif history.finished and self._has_left_match(history, ending):
            self._reporter.say(f"{self._name} {fault.how} after the match had ended")
        elif options.single_process or self._has_lost_match():  # a thread cannot be replaced
            self.give_up(str(fault))
        elif self._role == "render" and fault.cause == "own" and not (self._was_ready or ending):
            # No picture has been drawn yet, so another renderer would fail in the same way.
            self.give_up(f"cannot start; it {fault}")
        else:
            return True
        return False

    def _has_left_match(self, history: WorkerHistory, ending: bool) -> bool:
        """Return whether a simulation that has reported its outcome leaves a successor nothing to do.

        A host that was killed may not have told every client of the end. A client that obeyed a signal has
        kept its seat.
        """
        if self._options.bind:
            return history.left_by_signal or ending
        return bool(self._options.code) and not history.left_by_signal

    def _has_lost_match(self) -> bool:
        """Return whether a host has begun a match with no journal, as under a low limit on file size."""
        return bool(self._options.bind) and self._was_ready and not self._group.has_keyframe()

    def _backed_off(self, fault: Fault, healthy_for: float) -> float | None:
        for backoff in self._backoffs.values():
            backoff.worked(healthy_for)
        if (delay := self._backoffs[fault.cause].failed()) is not None:
            self._reporter.say(f"{self._name} {fault.how}; starting another")
            return delay
        if self._role == "audio":
            self._reporter.say_once(f"the mixer keeps failing, so the game plays on in silence; it {fault}")
            return MIXER_RETRY * (self._options.patience or USUAL_PATIENCE)
        self.give_up(f"keeps failing; the last one {fault}")
        return None

    def _tell_of_tape(self) -> None:
        if (tape := self._options.record) and self._group.has_keyframe() and Path(tape).is_file():
            self._reporter.say_once(f"the tape so far is in {tape}")
