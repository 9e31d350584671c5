import os
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests import needs
from tests.system.runs import Command, wait_for


@pytest.fixture
def start(tmp_path):
    commands = []

    def start(*arguments, env=None, **options):
        commands.append(Command(tmp_path, arguments, env or {}, **options))
        return commands[-1]

    yield start
    for command in commands:
        command.kill_all()


@contextmanager
def serving(program, *arguments, **options):
    with subprocess.Popen(
        [needs.program(program), *arguments], stderr=subprocess.DEVNULL, **options
    ) as process:
        try:
            yield process
        finally:
            process.terminate()


class Screen:
    def __init__(self, server):
        self.server = server
        self.env = {"DISPLAY": f":{server.stdout.readline().strip()}"}

    def do(self, actions):
        command = [needs.program("xdotool"), *actions.split()]
        return subprocess.run(command, env=self.env, check=True, capture_output=True, text=True).stdout


@pytest.fixture
def screen():
    arguments = "-displayfd", "1", "-screen", "0", "320x180x24", "-nolisten", "tcp", "-noreset"
    with serving("Xvfb", *arguments, stdout=subprocess.PIPE, text=True) as server:
        yield Screen(server)


@pytest.fixture
def speakers():
    """A private PulseAudio. Yields the environment that reaches it, and the file of what it played."""
    with tempfile.TemporaryDirectory(prefix="pulse") as folder:  # a socket's path must be short
        heard, settings = Path(folder, "heard.raw"), Path(folder, "client.conf")
        settings.write_text("autospawn=no\n")
        env = dict.fromkeys(
            ("XDG_RUNTIME_DIR", "XDG_CONFIG_HOME", "PULSE_RUNTIME_PATH", "PULSE_STATE_PATH"), folder
        )
        env |= {"PULSE_SERVER": f"unix:{folder}/native", "PULSE_CLIENTCONFIG": str(settings)}
        server = [
            *("-n", "--daemonize=no", "--exit-idle-time=-1", "--use-pid-file=no", "--disable-shm=yes"),
            *("-L", "module-null-sink sink_name=null rate=48000 channels=2 format=float32le norewinds=1"),
            *("-L", f"module-native-protocol-unix socket={folder}/native auth-anonymous=1"),
        ]
        recorder = "-d null.monitor --raw --format=float32le --rate=48000 --channels=2 --latency-msec=20"
        with serving("pulseaudio", *server, env=os.environ | env), heard.open("wb") as file:
            wait_for(Path(folder, "native").exists, "PulseAudio")
            with serving("parec", *recorder.split(), env=os.environ | env, stdout=file):
                wait_for(lambda: heard.stat().st_size, "the recorder")
                yield env, heard
