"""Describes a task's frames in words, for `tc.diff` and `tercet inspect`. It needs no game."""

from collections.abc import Callable, Iterator
from typing import Any

import msgspec
import numpy as np

from protocol.values.vectors import Vec2, Vec3
from sim_proc.maths.quaternions import Quat
from sim_proc.step.scripts import packed
from sim_proc.step.scripts.frames import Frame, Gather, Race, Result, Wait, decode_frame
from sim_proc.step.scripts.tween import Tween
from sim_proc.step.scripts.waits import ChoiceWait, EventWait, Sleep, Until
from sim_proc.store.blobs import BlobCodec, decoded_blobs
from sim_proc.store.images import StoreImage
from sim_proc.store.outlines import ScriptOutline
from sim_proc.store.store import Store
from sim_proc.store.table import SERIAL_BITS, SERIAL_MASK, tag_of

MOST_DESCRIBED = 1000  # tasks of an image


class Describer:
    """Describes frames, given the name of the kind with each tag and the outline of each script."""

    def __init__(
        self, kind_named: Callable[[int], str | None], outline_of: Callable[[str], ScriptOutline | None]
    ) -> None:
        self._kind_named = kind_named
        self._outline_of = outline_of

    def frames(self, node: Wait | Result | None) -> Iterator[dict[str, Any]]:
        """Yield each frame in a tree, callers first, with its line, its variables and what it waits for."""
        if isinstance(node, Frame):
            yield {
                "script": node.script,
                "line": self._line(node),
                "locals": {
                    name: self._value(form) for name, form in node.variables.items() if not _is_world(form)
                },
                "awaits": self._wait(node.wait),
            }
            yield from self.frames(node.wait)
        elif isinstance(node, Race | Gather):
            for wait in node.waits:
                yield from self.frames(wait)

    def _line(self, frame: Frame) -> int | str:
        outline = self._outline_of(frame.script)
        if outline is None or not 0 <= frame.place < len(outline.places):
            return f"await {frame.place}"
        return outline.places[frame.place].line

    def _wait(self, node: Wait | Result | None) -> str:
        match node:
            case Frame(script):
                return script
            case Race(waits) | Gather(waits):
                return f"{type(node).__name__.lower()}({', '.join(map(self._wait, waits))})"
            case Result(value):
                return f"done with {self._value(value)}"
            case Sleep(until):
                return f"tick {until}"
            case Until():
                return "a condition"
            case Tween(target, began, ticks, ease, ends):
                ways = (f"{name} from {self._value(a)} to {self._value(b)}" for name, (a, b) in ends.items())
                when = f"{ease}, ticks {began} to {began + ticks}"
                return f"a tween of {self._row(target)}, {when}: {', '.join(ways)}"
            case EventWait(what, source, began):
                return f"{what} of {self._value(source)} after tick {began}"
            case ChoiceWait(seat, began):
                return f"a choice of {'any seat' if seat is None else f'seat {seat}'} after tick {began}"
        return "its start"

    def _value(self, form: packed.Variable) -> Any:
        """Return a plain value as it is, and any other as text."""
        match form:
            case packed.PackedVec2(x, y):
                return repr(Vec2(x, y))
            case packed.PackedVec3(x, y, z):
                return repr(Vec3(x, y, z))
            case packed.PackedQuat(parts):
                return repr(tuple.__new__(Quat, parts))
            case packed.PackedRow(id_):
                return self._row(id_)
            case packed.PackedKind(name):
                return name
            case packed.PackedMember(enum, names, bits):
                return f"{enum}.{'|'.join([*names, *([str(bits)] if bits else [])])}"
            case packed.PackedText(encoded):
                return encoded.decode(errors="backslashreplace")
            case packed.PackedTuple(items) | packed.PackedLoop(items):
                return tuple(map(self._value, items))
            case packed.PackedRange(start, stop, step):
                return f"range({start}, {stop}, {step})"
            case packed.PackedEvent(what, source, who, stop, entity):
                return f"Event{tuple(map(self._value, (what, source, who, stop, entity)))}"
            case packed.PackedJump(kind, value):
                return f"{kind} {self._value(value)}"
            case packed.PackedError(name, arguments, attributes):
                return f"{name}{tuple(map(self._value, (*arguments, *attributes.values())))}"
            case packed.PackedWorld():
                return "the world"
            case float() if abs(form) == float("inf"):  # which JSON cannot hold
                return repr(form)
        return form

    def _row(self, id_: int) -> str:
        return f"{self._kind_named(id_ >> SERIAL_BITS) or 'an entity'} #{id_ & SERIAL_MASK}"


def _is_world(form: packed.Variable) -> bool:
    return isinstance(form, packed.PackedWorld)


def frames_in(image: StoreImage) -> list[dict[str, Any]]:
    """Describe the frames of an image's first tasks, each with its task's number. Raises ValueError."""
    tasks = image.tables.get("tc.Task")
    if tasks is None or "_frames" not in tasks.columns:
        return []
    ids = np.frombuffer(tasks.ids, np.int64)[:MOST_DESCRIBED].tolist()
    blobs = decoded_blobs(tasks.columns["_frames"].cells, len(tasks.ids) // 8)
    describer = Describer({tag_of(name): name for name in image.tables}.get, image.scripts.get)
    return [
        {"task": id_ & SERIAL_MASK, **frame}
        for id_, blob in zip(ids, blobs, strict=False)
        for frame in describer.frames(decode_frame(blob))
    ]


class FramesCodec(BlobCodec):
    """Stores a task's tree, and names its parts by script and line."""

    holds = "frames"

    def parts(self, blob: bytes, store: Store) -> dict[str, object]:
        def kind_named(tag: int) -> str | None:
            table = store.table_with_tag(tag)
            return None if table is None else table.name

        parts: dict[str, object] = {}
        if not blob:  # it is in the middle of its step
            return parts
        root = decode_frame(blob)
        for frame in Describer(kind_named, store.outline_of).frames(root):
            script = frame["script"]
            while f"the line of {script}" in parts:
                script += "'"
            parts[f"the line of {script}"] = frame["line"]
            place = f"{script}, line {frame['line']}"
            parts |= {f"{name} in {place}": value for name, value in frame["locals"].items()}
            parts[f"the wait of {place}"] = frame["awaits"]
        parts[f"the arguments of {root.script}"] = msgspec.to_builtins(root.arguments)
        return parts
