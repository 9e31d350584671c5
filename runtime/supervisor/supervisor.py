"""Keeps one worker running in each role, and ends them all in order."""

import os
from functools import partial
from math import inf

import trio
from trio.lowlevel import enable_ki_protection

from protocol.children.child import Child, Exit, Limits, open_child
from protocol.children.framing import StackReport
from protocol.children.watchdog import SLOW_SHARE
from protocol.host.tasks import open_background, open_nursery
from protocol.ipc import reports
from protocol.ipc.options import Role
from protocol.ipc.reports import Report
from runtime.supervisor.faults import WorkerHistory, fault_of
from runtime.supervisor.remote_control import RemoteControl
from runtime.supervisor.restart_policy import RestartPolicy
from runtime.supervisor.worker_group import WorkerGroup

# All in seconds.
STATUS_INTERVAL = 1.0
STOPPING_TIME = 1.5  # that every worker gets to exit by itself
SAVING_TIME = 20.0  # for one that has a file to finish
HOST_STOPPING_TIME = 6.0  # in which a host waits for its clients to catch up

SHARES = {"sim": 1.0, "render": 0.5, "audio": 0.25}  # of the patience, for which each role may be silent
LOADING_SHARE = 3.0  # of the patience, for a renderer or a mixer to start. A game may load for any time.


class Supervisor:
    """Runs one task for each role, which attends to that role's worker and replaces it when it fails.

    The group's first workers have been started already. A KeyboardInterrupt in one of the tasks would kill
    the workers before they had finished their files, so each task leaves that to the main task.
    """

    def __init__(self, group: WorkerGroup) -> None:
        self.remote_control = RemoteControl()
        self._group = group
        self._options = group.options
        self._reporter = group.reporter
        self._ending = trio.Event()  # the run is to end
        self._hurried = trio.Event()
        self._simulation_gone = trio.Event()  # it goes first, so that a screenshot shows its last frame
        self._simulation: Child[Report] | None = None
        self._lost_renderer = 0  # the incarnation of the last renderer that died
        self._told_slow = False

    def stop(self) -> None:
        """Have the workers finish their files and exit."""
        self._ending.set()

    def hurry(self) -> None:
        """Stop, and wait only briefly for a slow tick, a slow disk or the clients of a match."""
        self._ending.set()
        self._hurried.set()
        if self._simulation is not None:
            self._simulation.send(reports.Hurry())

    async def run(self) -> None:
        """Return when the run has ended and every worker has exited. Cancelling this kills them."""
        async with open_background() as background:
            background.start_soon(self._report_status)
            async with open_nursery() as roles:
                for role in self._group.workers:
                    roles.start_soon(self._keep_running, role)

    @enable_ki_protection
    async def _keep_running(self, role: Role) -> None:
        policy = RestartPolicy(self._group, role)
        stopping = self._ending if role == "sim" else self._simulation_gone
        while True:
            history, ended = await self._attend(role, stopping)
            delay = policy.delay_after(history, fault_of(history, ended), ending=self._ending.is_set())
            if delay is None:
                break
            # Ctrl-C also kills a worker that has not yet left our process group, so the run may be ending.
            with trio.move_on_after(inf if self._ending.is_set() else delay):
                await stopping.wait()
            if stopping.is_set() and not policy.takes_last_try():
                break
            try:
                self._group.start(role)
            except OSError as error:
                policy.give_up(f"cannot be started: {os.strerror(error.errno or 0).lower()}")
                break
        if role != "audio":
            self._ending.set()
        if role == "sim":
            self._simulation_gone.set()

    async def _attend(self, role: Role, stopping: trio.Event) -> tuple[WorkerHistory, Exit]:
        """Take in the reports of the role's latest worker until it exits, and stop it when that is due."""
        process, incarnation = self._group.workers[role]
        history = WorkerHistory(role)
        on_print = partial(self._reporter.printed, role)
        child: Child[Report]
        async with (
            open_child(
                process, Report, self._limits(role), on_print=on_print, on_slow=self._on_slow
            ) as child,
            open_background() as background,
        ):
            background.start_soon(self._stop_when_due, role, child, stopping)
            if role == "sim":
                self._simulation = child
                child.send(reports.RendererLost(self._lost_renderer))
            elif role == "render":
                self.remote_control.attach(child)
            async for report in child:
                self._take_report(child, history, report)
            ended = await child.wait()
        history.healthy_for = child.watchdog.healthy_for
        history.was_asked_to_stop = stopping.is_set()
        history.left_by_signal = ended.code > 0
        self._reporter.exited(role, child.pid, ended.code)
        if ended.code:
            self._clean_up_after(role, incarnation)
        return history, ended

    def _limits(self, role: Role) -> Limits:
        if self._options.single_process:  # a thread cannot be killed, and may be at a breakpoint
            return Limits()
        patience = self._options.patience or inf
        loading = inf if role == "sim" else LOADING_SHARE * patience
        return Limits(silence=SHARES[role] * patience, loading=loading, inquires=True)

    def _take_report(self, child: Child[Report], history: WorkerHistory, report: Report) -> None:
        match report:
            case reports.Progress():
                child.watchdog.progressed(debugged=report.debugged)
            case reports.Ready():
                history.ready = True
            case reports.Outcome():
                history.finished = True
            case reports.Failure():
                history.failure = report
            case reports.Reply():
                self.remote_control.take_reply(report)
        self._reporter.note(history.role, child.pid, report)

    def _on_slow(self, seconds: float, answer: StackReport) -> None:
        if answer.in_game and not self._told_slow:
            self._told_slow = True
            self._reporter.say(f"the game has been busy for {seconds:.1f} s, here:\n{answer.stack}")

    def _clean_up_after(self, role: Role, incarnation: int) -> None:
        """Undo what a worker that died has left: half-written files, and keys that are held down."""
        self._group.remove_leftovers()
        if role == "render":
            self._lost_renderer = incarnation
            if self._simulation is not None:
                self._simulation.send(reports.RendererLost(incarnation))

    @enable_ki_protection
    async def _stop_when_due(self, role: Role, child: Child[Report], stopping: trio.Event) -> None:
        await stopping.wait()
        child.ask_to_stop()
        await trio.sleep(STOPPING_TIME)
        with trio.move_on_after(max(0.0, self._grace(role, child) - STOPPING_TIME)):
            await self._hurried.wait()
        await child.kill_overdue()

    def _grace(self, role: Role, child: Child[Report]) -> float:
        """Return the seconds that a worker may take to stop, if that is more than any worker gets."""
        options = self._options
        has_loaded = child.watchdog.healthy_for is not None
        if options.single_process:
            return SAVING_TIME
        if role != "sim":
            file = options.screenshot if role == "render" else options.record_audio
            return SAVING_TIME if file and not self._reporter.ending.failure else 0.0
        if options.bind and has_loaded:
            return HOST_STOPPING_TIME
        if has_loaded:  # it has to finish its tick, which may be a slow one
            return SLOW_SHARE * child.watchdog.limit
        return SAVING_TIME if self._group.has_keyframe() else 0.0  # a successor has to resume the run first

    @enable_ki_protection
    async def _report_status(self) -> None:
        deadline = trio.current_time()
        while True:
            deadline = max(deadline + STATUS_INTERVAL, trio.current_time())
            await trio.sleep_until(deadline)
            self._reporter.status()
