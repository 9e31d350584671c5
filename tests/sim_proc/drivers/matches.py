"""Real hosts and clients as tasks of one test, with real QUIC over a network in memory, on a mock clock."""

import os
from contextlib import closing
from functools import partial
from pathlib import Path

import trio

import tercet as tc
from protocol.formats.join_codes import JoinCode
from protocol.host.shared_memory import OwnedSharedMemory
from protocol.ipc.channels import CHANNELS
from protocol.ipc.options import Options
from protocol.ipc.reports import ClientNews, Failure, Launch, Listening, Notice, Outcome, Seated
from protocol.ipc.slot import slot_size
from protocol.ipc.worker import Worker
from sim_proc.drivers.hosting import host
from sim_proc.drivers.net_session import NetSession
from tests.sim_proc.net.memory_network import MemoryNetwork

DEADLINE = 100  # seconds on the mock clock, for anything


class Pad(tc.Input):
    fire: tc.Button = tc.button("f")


class Tally(tc.State):
    presses: int = 0
    joins: int = 0


def make_game(*systems, name="Taps", **options):
    """Return a game for two that counts joins and presses, and whose bot presses now and then."""

    def join(w, _seat):
        w.state(Tally).joins += 1

    def count(w):
        w.state(Tally).presses += sum(w.input(Pad, seat).fire.pressed for seat in w.seats)

    def bot(w, seat):
        return Pad(fire=tc.Button(pressed=tc.noise(w.tick, seat) < 0.1))

    usual = {"input": Pad, "seats": 2, "on_join": join, "bot": bot}
    return tc.Game(name, systems=[count, *systems], **(usual | options))


GAME = make_game()


async def until(condition):
    """Wait until the condition returns something true, and return that."""
    with trio.fail_after(DEADLINE):
        while not (found := condition()):
            await trio.sleep(0.05)
    return found


class End:
    """One end of a match: its worker, all that it has reported, and how its session ended."""

    def __init__(self, options, memory, incarnation=1):
        self.options = options
        self.memory = memory
        self.reports = []
        self.worker = Worker(Launch(incarnation, memory, options.for_role("sim"), 0), self.reports.append)
        self.scope = trio.CancelScope()
        self.task = None
        self.error = None
        self.ended_at = None
        self._ended = trio.Event()

    async def run(self, session):
        self.task = trio.lowlevel.current_task()
        with self.scope:
            try:
                await session()
            except (Exception, SystemExit) as error:
                self.error = error
        self.ended_at = trio.current_time()
        self._ended.set()

    async def ended(self, *, raising=()):
        with trio.fail_after(DEADLINE):
            await self._ended.wait()
        if self.error is not None and not isinstance(self.error, raising):
            raise self.error
        return self

    async def seated(self):
        return (await until(lambda: self.last(Seated))).seat

    async def hears(self, what):
        await until(lambda: what in self.news)

    def last(self, kind):
        return next((report for report in reversed(self.reports) if isinstance(report, kind)), None)

    @property
    def code(self):
        return JoinCode.parse(self.last(Listening).code)

    @property
    def news(self):
        return [report.what for report in self.reports if isinstance(report, ClientNews)]

    @property
    def notices(self):
        return [report.text for report in self.reports if isinstance(report, Notice)]

    @property
    def failure(self):
        return self.last(Failure)

    @property
    def state(self):
        """The ticks and the digest of its outcome."""
        outcome = self.last(Outcome)
        return outcome.ticks, outcome.digest


class Matches:
    """Starts hosts and clients in a nursery, on one network."""

    def __init__(self, nursery, owned):
        self.network = MemoryNetwork()
        self._nursery = nursery
        self._owned = owned

    def start_host(self, game=GAME, bind="127.0.0.1:0", **options):
        options = Options(subject="", bind=bind, match_key=os.urandom(32), **options)
        return self._run_host(End(options, self._memory()), game)

    def replace_host(self, dead, game=GAME):
        """Start the successor of a host, as its supervisor would."""
        return self._run_host(End(dead.options, dead.memory, dead.worker.incarnation + 1), game)

    def _run_host(self, end, game):
        self._nursery.start_soon(end.run, partial(host, end.worker, game, None, self.network))
        return end

    async def host(self, game=GAME, **options):
        """Start a host, and return it once it listens."""
        end = self.start_host(game, **options)
        await until(lambda: end.last(Listening))
        return end

    def join(self, code, game=GAME, **options):
        usual = {"subject": "", "code": str(code), "ticket": os.urandom(16), "sim_only": True, "bot": True}
        end = End(Options(**(usual | options)), self._memory())
        self._nursery.start_soon(end.run, NetSession(end.worker, game, None, Path(), self.network).play)
        return end

    async def under_way(self, game=GAME, **options):
        """Return a host and its one player, half a second into their match."""
        hosting = await self.host(game, **options)
        player = self.join(hosting.code, game)
        await hosting.hears("joined")
        await trio.sleep(0.5)
        return hosting, player

    def _memory(self):
        return {
            channel.name: self._owned.enter_context(
                closing(OwnedSharedMemory(channel.name, slot_size(channel.capacity)))
            ).memory
            for channel in CHANNELS
        }
