"""One worker process, as the supervisor sees it."""

import subprocess
from collections.abc import AsyncIterator
from contextlib import suppress

import msgspec
import trio

from protocol.reports import STOP, Launch, Report, Role
from protocol.system import child_options, module_command

_decode_report = msgspec.json.Decoder(Report).decode


class Child:
    def __init__(self, role: Role, process: trio.Process) -> None:
        assert process.stdin is not None and process.stdout is not None
        self.role: Role = role
        self.process = process
        self.asked_to_stop = False
        self._orders, self._reports = process.stdin, process.stdout

    @staticmethod
    async def start(role: Role, launch: Launch) -> "Child":
        options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, **child_options(launch.memory.values())}
        child = Child(role, await trio.lowlevel.open_process(module_command(f"{role}_proc"), **options))
        await child._order(msgspec.json.encode(launch) + b"\n")
        return child

    async def reports(self) -> AsyncIterator[Report]:
        """Until the process has exited."""
        pending = b""
        async with self._reports:
            async for chunk in self._reports:
                *lines, pending = (pending + chunk).split(b"\n")
                for line in lines:
                    # Python's own start-up may have printed here, before the worker took the pipe.
                    with suppress(msgspec.DecodeError):
                        yield _decode_report(line)
        await self.process.wait()

    async def stop(self, patience: float) -> None:
        """Ask, and after `patience` seconds kill."""
        self.asked_to_stop = True
        with trio.CancelScope(shield=True):
            with trio.move_on_after(patience):
                await self._order(STOP)
                await self.process.wait()
            if self.process.returncode is None:
                self.process.kill()
                await self.process.wait()
            await self._orders.aclose()

    async def _order(self, line: bytes) -> None:
        with suppress(trio.BrokenResourceError, trio.ClosedResourceError):  # it has exited, which shows elsewhere
            await self._orders.send_all(line)
