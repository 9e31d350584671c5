"""A private PulseAudio, whose null sinks record sample for sample."""

import os
import subprocess
from pathlib import Path

import numpy as np

from tests import needs
from tests.system.runs import wait_for


class Pulse:
    """It has the sinks `null`, which is the default, and `other`."""

    def __init__(self, folder):
        self.folder = Path(folder)  # a short one, since it holds a socket
        (settings := self.folder / "client.conf").write_text("autospawn=no\n")
        self.env = dict.fromkeys(
            ("XDG_RUNTIME_DIR", "XDG_CONFIG_HOME", "PULSE_RUNTIME_PATH", "PULSE_STATE_PATH", "HOME"),
            str(folder),
        )
        self.env |= {"PULSE_SERVER": f"unix:{folder}/native", "PULSE_CLIENTCONFIG": str(settings)}
        self.server, self._recorders = None, []

    def start(self, sinks=("null",)):
        (socket := self.folder / "native").unlink(missing_ok=True)
        options = ["-n", "--daemonize=no", "--exit-idle-time=-1", "--use-pid-file=no", "--disable-shm=yes"]
        for sink in sinks:
            options += [
                "-L",
                f"module-null-sink sink_name={sink} rate=48000 channels=2 format=float32le norewinds=1",
            ]
        self.server = self._run(
            "pulseaudio", *options, "-L", f"module-native-protocol-unix socket={socket} auth-anonymous=1"
        )
        wait_for(socket.exists, "PulseAudio")
        form = ["--raw", "--format=float32le", "--rate=48000", "--channels=2", "--latency-msec=20"]
        for sink in sinks:
            with (self.folder / f"{sink}.raw").open("wb") as file:
                self._recorders.append(self._run("parec", "-d", f"{sink}.monitor", *form, stdout=file))
        wait_for(lambda: all(len(self.heard(sink)) for sink in sinks), "the recorder")
        return self

    def kill(self):
        for process in filter(None, (self.server, *self._recorders)):
            process.kill(), process.wait()
        self.server, self._recorders = None, []

    def heard(self, sink="null"):
        """Since the last start."""
        path = self.folder / f"{sink}.raw"
        return np.fromfile(path, np.float32, path.stat().st_size // 8 * 2).reshape(-1, 2)

    def _run(self, program, *arguments, **options):
        command = [needs.program(program), *arguments]
        return subprocess.Popen(command, env=os.environ | self.env, stderr=subprocess.DEVNULL, **options)
