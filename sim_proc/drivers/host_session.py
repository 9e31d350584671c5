"""Runs a match's server in real time."""

import threading
import time
from collections.abc import Iterable
from math import inf

import trio

from protocol.host.pacer import Pacer
from protocol.host.tasks import open_background
from protocol.host.token_buckets import TokenBucket
from protocol.ipc.reports import ClientNews, Listening, Ready
from protocol.ipc.worker import SimWorker
from sim_proc.compiling.kernel_waits import KernelWait
from sim_proc.compiling.kernels import KERNELS, compiling_in_background
from sim_proc.drivers.match_journal import MatchJournal
from sim_proc.drivers.match_saves import MatchSaves
from sim_proc.net.limits import WAKE_TIME
from sim_proc.net.quic.listener import Listener
from sim_proc.net.quic.receiving import receive_forever
from sim_proc.net.server import Server, ServerEvent, players_in
from sim_proc.runs.recording import Recording
from sim_proc.runs.run import Run

FAILURE_NOTICE_TIME = 0.5  # seconds for the clients to hear that the game has failed
RESCUE_NOTICE_TIME = 1.2  # the same after a stuck tick, in which they have hung up and must connect again
PROGRESS_INTERVAL = 0.1  # seconds; each report wakes the supervisor, whose time is a cost of hosting too
GAME_FAILED = "the game has failed on the host"
HOST_LEFT = "the host has ended the match"


class HostSession:
    """A match's host: one task receives packets, and another paces the ticks and sends after each.

    The match ends with the game, or when the worker is stopped. Each round is committed to the journal before
    anything of it is sent.
    """

    def __init__(
        self,
        worker: SimWorker,
        server: Server,
        listener: Listener,
        recording: Recording,
        journal: MatchJournal,
        saves: MatchSaves,
    ) -> None:
        self._worker = worker
        self._server = server
        self._listener = listener
        self._recording = recording
        self._run = server.history.run
        self._journal = journal
        self._saves = saves
        self._kernel_wait = KernelWait(KERNELS, worker.notice)
        # Nobody may fill the terminal or the disk, and strangers may not crowd out the news of players.
        self._news_limit = TokenBucket(per_second=2, burst=100)
        self._refusal_limit = TokenBucket(per_second=0.2, burst=100)
        self._next_progress = -inf
        self._reported_outcome = False
        self._rescued = False  # whether the lifeline's thread has taken over the tape and the socket

    async def play(self, *, resumed: bool = False, short_code: str | None = None) -> None:
        """Run the match to its end. If the game fails, the clients are told, and its error is raised.

        A worker that is stopping already does not begin the match, or its tape. It ends a `resumed` one.
        """
        worker = self._worker
        async with compiling_in_background(worker.notice, self._kernel_wait), open_background() as nursery:
            if worker.stopping and not resumed:
                return
            nursery.start_soon(receive_forever, self._listener)
            try:
                self._recording.refuse_input()
                # The keyframe comes before the tape's file, so a successor can finish any tape that is begun.
                self._journal.commit_keyframe(self._server.state())
                with self._recording:
                    async with self._saves.writing():
                        self._begin(short_code)
                        await self._advance_until_done()
            except trio.Cancelled:
                self._server.abandon(HOST_LEFT)  # closing the listener sends that
                raise
            except BaseException:
                await self._tell_clients_of_failure()
                raise

    def _begin(self, short_code: str | None) -> None:
        self._server.history.on_saves = self._save
        self._run.before_change = self._before_change
        self._worker.on_rescue = self._rescue
        self._kernel_wait.forget()
        self._report_progress()
        self._worker.report(Listening(str(self._listener.code), short_code))
        self._worker.report(Ready())

    async def _advance_until_done(self) -> None:
        pacer = Pacer(self._run.world.dt, trio.current_time())
        while not self._server.done:
            wait = pacer.wait(trio.current_time())
            await trio.sleep(wait if wait < 1.5 * WAKE_TIME else WAKE_TIME)
            self._advance(pacer)
            await self._commit()
            self._send()

    def _advance(self, pacer: Pacer) -> None:
        """Take what has come, and run the ticks that are due."""
        worker, server = self._worker, self._server
        now = trio.current_time()
        self._report_progress()
        KERNELS.switch_if_ready()
        for connection in self._listener.drain(now):
            server.accept(connection, now)
        if worker.stopping or worker.hurried:
            server.end()
        if worker.hurried:  # it does not wait for everyone to catch up
            server.abandon(HOST_LEFT)
        due = pacer.take_due(now)
        try:
            server.advance(now, 0 if self._kernel_wait.still_waiting(now) else due)
        finally:
            self._halt_if_rescued()
        self._kernel_wait.begin_if_slow(trio.current_time(), pacer)

    async def _commit(self) -> None:
        """Put the round in the journal.

        A keyframe waits until the saves are on disk, since a successor repeats only those after it.
        """
        journal = self._journal
        if journal.needs_keyframe:
            await self._saves.wait()
        if journal.needs_keyframe or (journal.wants_keyframe and not self._saves.busy):
            journal.commit_keyframe(self._server.state())
        else:
            journal.commit(self._server.state())

    def _send(self) -> None:
        """Tell the clients, the tape's file and the supervisor of a round that is committed."""
        server = self._server
        now = trio.current_time()
        self._listener.flush(now)
        self._recording.keep_up()
        while server.events:
            self._report_news(server.events.pop(0), now)
        if server.ending is not None and not self._reported_outcome:
            self._report_outcome()

    def _save(self, names: Iterable[str]) -> None:
        self._saves.save(names, players_in(self._server.state()))

    def _report_outcome(self) -> None:
        """Finish the tape and report, before the wait for the clients, so that a kill then loses nothing."""
        self._reported_outcome = True
        self._recording.finish(failed=False)
        self._worker.report(self._run.outcome())

    def _report_news(self, event: ServerEvent, now: float) -> None:
        limit = self._refusal_limit if event.what == "refused" else self._news_limit
        if limit.grants(now):
            self._worker.report(ClientNews(event.what, event.seat, self._run.store.tick, event.detail))

    def _before_change(self, _run: Run) -> None:
        self._journal.write_tail()
        self._report_progress()

    def _report_progress(self) -> None:
        self._halt_if_rescued()
        now = trio.current_time()
        if now >= self._next_progress:
            self._next_progress = now + PROGRESS_INTERVAL
            self._worker.progress(now, tick=self._run.store.tick)

    async def _tell_clients_of_failure(self) -> None:
        """Abandon the match, and keep sending for long enough that its clients hear of it."""
        has_clients = self._server.has_clients
        self._server.abandon(GAME_FAILED)
        with trio.move_on_after(FAILURE_NOTICE_TIME, shield=True):
            while has_clients:
                self._turn_clients_away(trio.current_time())
                await trio.sleep(WAKE_TIME)

    def _rescue(self) -> None:
        """Finish the tape and tell the clients, when a tick cannot be left.

        The lifeline's thread calls this, since trio is stuck with the tick. A kill comes next.
        """
        self._rescued = True
        self._recording.finish(failed=True)
        has_clients = self._server.has_clients
        self._server.abandon(GAME_FAILED)
        deadline = time.perf_counter() + RESCUE_NOTICE_TIME
        while has_clients and time.perf_counter() < deadline:
            self._turn_clients_away(time.perf_counter())
            time.sleep(WAKE_TIME)
        self._saves.write_pending()

    def _halt_if_rescued(self) -> None:
        """Wait for the kill, if a tick that was given up has ended after all."""
        if self._rescued:
            threading.Event().wait()

    def _turn_clients_away(self, now: float) -> None:
        """Do one round of an abandoned match, which also tells a client that is connecting again."""
        for connection in self._listener.drain(now):
            self._server.accept(connection, now)
        self._server.turn_away(now)
        self._listener.flush(now)
