"""Sets up other interpreters beside ours: another version, and one for arm64 under qemu."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from tests import needs

# All that the simulation imports.
WHEELS = "cachetools", "filelock", "msgpack", "msgspec", "numba", "numpy", "platformdirs", "xxhash"
LIBRARIES = "libc6", "libgcc-s1", "libstdc++6", "libgomp1", "zlib1g", "libexpat1", "libffi8", "libssl3"
LIBRARIES += "libbz2-1.0", "liblzma5", "libuuid1"


def run(*command, **options):
    """The deadline allows for compiling every kernel under an emulator."""
    return subprocess.run(
        command, check=True, timeout=3600, stdout=subprocess.PIPE, text=True, **options
    ).stdout


def install_wheels(folder, version, *options):
    pip = sys.executable, "-m", "pip", "install", "--quiet", "--only-binary=:all:", "--target", folder
    run(*pip, "--python-version", version, "--constraint", needs.ROOT / "constraints.txt", *options, *WHEELS)


def another_version(folder, *more):
    """Return the command that runs the newest other Python, with our dependencies in `folder`."""
    pyenv = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv")
    for version in (f"3.{minor}" for minor in range(14, 10, -1) if minor != sys.version_info.minor):
        found = [*pyenv.glob(f"versions/{version}.*/bin/python"), shutil.which(f"python{version}")]
        for python in filter(None, found):
            if subprocess.call([python, "-c", ""], stderr=subprocess.DEVNULL) == 0:  # a shim may lead nowhere
                if not (Path(folder) / f"for-{version}").exists():
                    install_wheels(folder, version, "--upgrade", "--ignore-requires-python", *more)
                    (Path(folder) / f"for-{version}").touch()
                return [python, "-S"]
    needs.lacking("no second Python, of version 3.11 or later, is on the PATH or in pyenv")


def arm64(folder):
    """Return the command that runs Debian's Python for arm64, with our dependencies in `folder`."""
    qemu, root, state = needs.program("qemu-aarch64-static"), folder / "_root", folder / "_apt"
    (state / "lists" / "partial").mkdir(parents=True)
    (state / "status").touch()
    settings = {
        "APT::Architecture": "arm64",
        "APT::Architectures": "arm64",
        "APT::Sandbox::User": "root",
        "Dir::State": state,
        "Dir::State::status": state / "status",
        "Dir::Cache": state,
    }
    apt = [f"-o{name}={value}" for name, value in settings.items()]
    subprocess.call(
        [needs.program("apt-get"), *apt, "update", "-qq"]
    )  # one stale source is no reason to stop
    version = ".".join(run("apt-cache", *apt, "show", "python3").split("Version: ")[1].split(".")[:2])
    python = f"python{version}-minimal", f"libpython{version}-minimal", f"libpython{version}-stdlib"
    run("apt-get", *apt, "download", "-qq", *python, *LIBRARIES, cwd=state)
    for package in state.glob("*.deb"):
        run("dpkg-deb", "--extract", package, root)
    install_wheels(folder, version, *(f"--platform=manylinux{tag}_aarch64" for tag in ("_2_28", "2014")))
    return [qemu, "-cpu", "neoverse-n1", "-L", root, root / "usr" / "bin" / f"python{version}", "-S"]
