"""Starts real commands, and finds what they leave behind."""

import json
import os
import signal
import subprocess
import time
import uuid
from contextlib import suppress
from pathlib import Path

import psutil

from tests import systems

TERCET = systems.executable("tercet")
DEADLINE = 90  # seconds, for anything
SMALL = "--size", "320x180"
STRAIGHT_IN = *SMALL, "--no-title"


def wait_for(condition, what, seconds=DEADLINE):
    deadline = time.perf_counter() + seconds
    while not (found := condition()):
        assert time.perf_counter() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)
    return found


class Command:
    def __init__(self, folder, arguments, environment, program=TERCET):
        self._mark = uuid.uuid4().hex  # every process of the run inherits it
        self._events, self._out, self._err = (
            folder / f"{self._mark}.{kind}" for kind in ("events", "out", "err")
        )
        self._events.touch()
        self._launched = time.perf_counter()
        arguments = [
            *map(str, arguments),
            *(
                ("--events", self._events)
                * (arguments[0] in ("play", "replay", "view", "sim", "host", "join", "serve", "lobby"))
            ),
        ]
        inherited = {name: value for name, value in os.environ.items() if name != "DISPLAY"}
        environment = {**inherited, "PULSE_SERVER": f"unix:{folder}/none", **environment}
        with self._out.open("w") as out, self._err.open("w") as err:
            options = {"cwd": folder, "env": {**environment, "TEST_RUN": self._mark}}
            self.process = self._launch([program, *arguments], out, err, options)

    def _launch(self, command, out, err, options):
        return subprocess.Popen(command, stdout=out, stderr=err, **options, **systems.OWN_TERMINAL)

    @property
    def err(self):
        return self._err.read_text("utf-8", "replace")

    @property
    def complaints(self):
        about_sound = "tercet: no sound", "tercet: the sound is back"
        return [line for line in self.err.splitlines() if not line.startswith(about_sound)]

    @property
    def out(self):
        return self._out.read_text("utf-8", "replace")

    @property
    def answer(self):
        return json.loads(self.out)

    def now(self):
        """On the clock of its events, to within the time that Python takes to start."""
        return time.perf_counter() - self._launched

    def events(self, name):
        return [e for e in map(json.loads, self._events.read_text().split("\n")[:-1]) if e["event"] == name]

    def until(self, name, test=lambda event: True):
        def happened():
            ended = self.process.poll() is not None
            found = next(filter(test, self.events(name)), None)
            assert found or not ended, f"it ended before {name}:\n{self.err}"
            return found

        return wait_for(happened, name)

    def ready(self, role):
        """The latest process in this role, once it is ready."""

        def is_current(event):
            gone = {each["pid"] for each in self.events("exited") if each["code"]}
            return event["process"] == role and event["pid"] not in gone

        return self.until("ready", is_current)["pid"]

    def next_status(self):
        seen = len(self.events("status"))
        return wait_for(lambda: self.events("status")[seen:], "a status")[0]

    def processes(self):
        return [process.pid for process in systems.marked_processes(self._mark)]

    def python_process(self):
        """Return the command's own Python. On Windows it is below two launchers."""
        process = psutil.Process(self.process.pid)
        while systems.WINDOWS and Path(process.cmdline()[0]).parent == TERCET.parent:
            (process,) = [child for child in process.children() if "python" in child.cmdline()[0]]
        return process

    def interrupt(self):
        """Press Ctrl-C."""
        systems.press_ctrl_c(self.process)

    def send_signal(self, number):
        """Send a signal as a terminal does, to the command's whole group."""
        self.interrupt() if number == signal.SIGINT else os.killpg(self.process.pid, number)

    def stop(self):
        """Ask the command to end, as a service manager does. Windows has only Ctrl-C for that."""
        self.interrupt() if systems.WINDOWS else self.process.terminate()

    def ended(self, code=0):
        assert self.process.wait(DEADLINE) == code, self.err
        wait_for(lambda: not self.processes(), "every process of the run to end")
        return self

    def kill_all(self):
        for pid in self.processes():
            with suppress(OSError):
                systems.kill(pid)
        self.process.wait()
