"""Notes which lines of a game run, and which clips it asks for, through Python's trace hook."""

import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from types import CodeType, FrameType
from typing import Any

from msgspec import Struct

from sim_proc.step.components import MAX_ART_NAMES
from sim_proc.step.entities import Entity

_ANIMATE = Entity.animate.__code__


class ClipUse(Struct, frozen=True):
    """A line of the game that has asked for a clip of a model."""

    file: str
    line: int
    model: str
    clip: str


class Trace(Struct):
    """The lines, functions, levels and clips that the runs have reached."""

    lines: dict[str, set[int]] = {}  # by file
    calls: dict[str, set[tuple[int, str]]] = {}  # by file: each function's first line, and its name
    levels: set[str] = set()
    clips: set[ClipUse] = set()


class Tracer:
    """Fills a trace. A function whose lines have all run is not followed line by line any more."""

    def __init__(self, trace: Trace, files: Collection[str]) -> None:
        self._trace = trace
        self._files = files
        self._unseen: dict[tuple[str, CodeType], set[int]] = {}  # equal code may stand in two files

    @contextmanager
    def tracing(self) -> Iterator[None]:
        """Record what runs inside the `with` block."""
        previous_hook = sys.gettrace()
        sys.settrace(self._on_call)
        try:
            yield
        finally:
            sys.settrace(previous_hook)

    def _on_call(self, frame: FrameType, _event: str, _argument: object) -> Any:
        code = frame.f_code
        if code.co_filename not in self._files:
            if code is _ANIMATE:
                self._note_clip(frame)
            return None
        if code.co_name.startswith("<"):  # a module, a lambda or a comprehension, none of which is reported
            return None
        file = code.co_filename
        if (file, code) not in self._unseen:
            self._trace.calls.setdefault(file, set()).add((code.co_firstlineno, code.co_name))
            self._unseen[file, code] = {line for *_, line in code.co_lines() if line}
        unseen = self._unseen[file, code]
        seen = self._trace.lines.setdefault(file, set())

        def on_line(frame: FrameType, _event: str, _argument: object) -> Any:
            if frame.f_lineno in unseen:
                unseen.remove(frame.f_lineno)
                seen.add(frame.f_lineno)
                frame.f_trace_lines = bool(unseen)
            return on_line

        return on_line(frame, "call", None) if unseen else None

    def _note_clip(self, frame: FrameType) -> None:
        """Record the arguments of a call of `Entity.animate`, if the game's own code made it."""
        look = frame.f_locals["self"].look
        clip = frame.f_locals["clip"]
        caller = frame.f_back
        if look is None or type(clip) is not str or len(self._trace.clips) >= MAX_ART_NAMES:
            return
        if caller is not None and caller.f_code.co_filename in self._files:
            name = clip.encode(errors="replace").decode()
            self._trace.clips.add(ClipUse(caller.f_code.co_filename, caller.f_lineno, look.model, name))
