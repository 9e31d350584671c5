"""The worker processes and the memory that they share. Closing a crew leaves nothing behind."""

import subprocess
from contextlib import ExitStack, closing, suppress

import msgspec

from protocol.channels import CHANNELS
from protocol.reports import STOP, Launch, Options, Report, Role
from protocol.slot import slot_size
from protocol.system import OwnedMemory, child_options, module_command
from runtime.events import Events

_decode_report = msgspec.json.Decoder(Report).decode


class Child:
    def __init__(self, role: Role, launch: Launch) -> None:
        options = {
            "stdin": subprocess.PIPE,
            "stdout": subprocess.PIPE,
            **child_options(launch.memory.values()),
        }
        self.role: Role = role
        self.process: subprocess.Popen[bytes] = subprocess.Popen(module_command(f"{role}_proc"), **options)
        self.asked_to_stop = False
        assert self.process.stdin is not None and self.process.stdout is not None
        self._orders, self._reports = self.process.stdin, self.process.stdout
        self._order(msgspec.json.encode(launch) + b"\n")

    def next_report(self) -> Report | None:
        """Blocks. Returns None once the worker has exited."""
        for line in self._reports:
            with suppress(msgspec.DecodeError):  # Python's start-up may print here, before the worker runs
                report: Report = _decode_report(line)
                return report
        self._reports.close()
        return None

    def ask_to_stop(self) -> None:
        self.asked_to_stop = True
        self._order(STOP)

    def close(self) -> None:
        self.process.kill()
        self.process.wait()
        with suppress(OSError):
            self._orders.close()

    def _order(self, line: bytes) -> None:
        with suppress(OSError):  # it has exited, which shows elsewhere
            self._orders.write(line)
            self._orders.flush()


class Crew:
    def __init__(self, options: Options, events: Events) -> None:
        self.options = options
        self.events = events
        self.children: dict[Role, Child] = {}
        self._owned = ExitStack()
        self._memory = {
            channel.name: self._owned.enter_context(
                closing(OwnedMemory(channel.name, slot_size(channel.capacity)))
            ).memory
            for channel in CHANNELS
        }
        self._incarnations = 0

    def start(self, role: Role) -> None:
        self._incarnations += 1
        child = Child(role, Launch(self._incarnations, self._memory, self.options))
        self.children[role] = self._owned.enter_context(closing(child))
        self.events.emit("started", process=role, pid=child.process.pid)

    def close(self) -> None:
        self._owned.close()
