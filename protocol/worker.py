"""A worker's life: read the launch, report to the supervisor, and never outlive it."""

import gc
import importlib
import os
import signal
import sys
import threading
import time
import traceback
from contextlib import suppress
from typing import BinaryIO, NoReturn, TypeVar

import msgspec

from protocol.channels import Channel, Reader, Writer
from protocol.errors import BadInput, GameError
from protocol.reports import Failure, Launch, Notice, Progress, Report
from protocol.system import STOP_SIGNALS

M = TypeVar("M")

ORPHAN_GRACE = 1.0  # seconds in which a worker may finish its files once the supervisor is gone
PROGRESS_INTERVAL = 0.1
COLLECT_AFTER = 20_000  # allocations; at Python's 700, the collector takes a tenth of the start-up


class Worker:
    def __init__(self, launch: Launch, reports: BinaryIO) -> None:
        self.options = launch.options
        self.incarnation = launch.incarnation
        self.stopping = False
        self._memory = launch.memory
        self._reports = reports
        self._reporting = threading.Lock()
        self._next_progress = 0.0

    def writer(self, channel: Channel[M]) -> Writer[M]:
        return Writer(channel, self._memory[channel.name])

    def reader(self, channel: Channel[M]) -> Reader[M]:
        return Reader(channel, self._memory[channel.name])

    def report(self, report: Report) -> None:
        with self._reporting, suppress(OSError):  # the supervisor may be gone
            self._reports.write(msgspec.json.encode(report) + b"\n")
            self._reports.flush()

    def notice(self, text: str) -> None:
        self.report(Notice(_encodable(text)))

    def fail(self, text: str, exit_code: int) -> None:
        self.report(Failure(_encodable(text), exit_code))

    def progress(self, now: float, **counts: int) -> None:
        if now >= self._next_progress:
            self._next_progress = now + PROGRESS_INTERVAL
            self.report(Progress(counts))

    def stop(self, *_signal: object) -> None:
        self.stopping = True


def run_worker(module: str) -> NoReturn:
    """Run the module's `main(worker)`. It is imported late, so that a slow import is already watched."""
    gc.set_threshold(COLLECT_AFTER)
    orders, reports = _take_pipes()
    if not (launch := orders.readline()):
        os._exit(0)
    worker = Worker(msgspec.json.decode(launch, type=Launch), reports)
    for number in STOP_SIGNALS:
        signal.signal(number, worker.stop)
    threading.Thread(target=_watch, args=(orders, worker), name="lifeline", daemon=True).start()
    try:
        importlib.import_module(module).main(worker)
    except (BadInput, GameError) as error:
        worker.fail(str(error), error.exit_code)
    except Exception:
        worker.fail(f"a fault in Tercet itself:\n{traceback.format_exc().rstrip()}", 1)
    with suppress(OSError):
        sys.stdout.flush()
    # Exit handlers would wait for a sound server or a display that may never answer.
    os._exit(0)


def _take_pipes() -> tuple[BinaryIO, BinaryIO]:
    """Move the pipes aside, so that a game's `print` and `input` cannot touch them."""
    orders, reports = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    return orders, reports


def _watch(orders: BinaryIO, worker: Worker) -> None:
    """Runs in a thread, so that it works while the main one is stuck."""
    for _ in orders:
        worker.stop()
    worker.stop()
    time.sleep(ORPHAN_GRACE)
    os._exit(1)


def _encodable(text: str) -> str:
    """A file name need not be valid Unicode."""
    return text.encode(errors="backslashreplace").decode()
