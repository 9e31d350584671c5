"""Calls one of our functions in a fresh process, with another environment."""

import importlib
import os
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TypeVar, get_type_hints

from msgspec import msgpack

from protocol.errors import BadInput, GameError
from protocol.system import child_options, module_command

J = TypeVar("J")
R = TypeVar("R")


def elsewhere(function: Callable[[J], R], job: J, environment: Mapping[str, str]) -> R:
    """Its annotations say how to decode the job and the answer. What the game prints there is dropped."""
    with tempfile.TemporaryDirectory(prefix="tercet-") as name:
        folder, options = Path(name), child_options()
        (folder / "job").write_bytes(msgpack.encode(job))
        options["env"] |= environment
        command = module_command(__name__, function.__module__, function.__name__, name)
        with (folder / "log").open("wb") as log:
            child = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=log, stderr=log, **options)
        with child:
            child.wait()
        if (folder / "answer").exists():
            answer: R = msgpack.decode(
                (folder / "answer").read_bytes(), type=get_type_hints(function)["return"]
            )
            return answer
        said = (folder / "log").read_bytes()[-2000:].decode(errors="replace").strip()
        if (folder / "refusal").exists():
            raise BadInput((folder / "refusal").read_text(encoding="utf-8"))
        raise GameError(
            f"the process that ran the game ended with code {child.returncode}:\n{said}".strip(":\n")
        )


def _serve(module: str, name: str, folder: Path) -> None:
    function = getattr(importlib.import_module(module), name)
    job = msgpack.decode((folder / "job").read_bytes(), type=next(iter(get_type_hints(function).values())))
    try:
        (folder / "answer").write_bytes(msgpack.encode(function(job)))
    except BadInput as error:
        (folder / "refusal").write_text(str(error), encoding="utf-8", errors="backslashreplace")


def _exit_with_parent(lifeline: int) -> None:
    os.read(lifeline, 1)
    os._exit(1)


if __name__ == "__main__":
    threading.Thread(target=_exit_with_parent, args=(os.dup(0),), daemon=True).start()
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    _serve(sys.argv[1], sys.argv[2], Path(sys.argv[3]))
    os._exit(0)
