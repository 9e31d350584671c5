"""Fits the tasks of a save, a host's snapshot or an edited game to the game's present scripts.

Nothing in them is trusted. A frame must stand at one of its script's awaits, and each of its values must be
one that packs to the form which it has.
"""

from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

import msgspec

from sim_proc.step.entities import Entity
from sim_proc.step.scripts import packed
from sim_proc.step.scripts.directory import Directory
from sim_proc.step.scripts.frames import Frame, Gather, Race, Result, Wait, decode_frame, encode_frame
from sim_proc.step.scripts.limits import MAX_DEPTH, MAX_TASKS, NEVER
from sim_proc.step.scripts.packing import Packer, Unstorable
from sim_proc.step.scripts.places import matching_places
from sim_proc.step.scripts.script import LOOP_PREFIX, START, Script
from sim_proc.step.scripts.tasks import Task
from sim_proc.step.scripts.tween import Tween, checked_goals
from sim_proc.step.scripts.waits import EventWait, Until
from sim_proc.store.images import ImageMismatch
from sim_proc.store.outlines import ScriptOutline
from sim_proc.store.store import Store


class Misfit(Exception):
    """A frame cannot go on in the present game. The message names its script."""


class _World:
    """Stands for the world while values are checked."""


class TaskFitter:
    """Rewrites the tasks of a store. `outlines` are those of the scripts as they were.

    With `on_restart`, a script that cannot go on begins again, and that function is told in a sentence.
    """

    def __init__(
        self,
        store: Store,
        directory: Directory,
        outlines: Mapping[str, ScriptOutline],
        on_restart: Callable[[str], None] | None = None,
    ) -> None:
        self._store = store
        self._scripts = directory.scripts.things
        self._packer = Packer(_World(), store, directory)
        self._outlines = outlines
        self._on_restart = on_restart
        self._places = cache(lambda name: matching_places(outlines[name], self._scripts[name].outline))
        self._restarted = False

    def fit(self) -> None:
        """Raises ImageMismatch."""
        tasks = self._store.table(Task)
        if tasks.count > MAX_TASKS:
            raise ImageMismatch(f"has {tasks.count:,} running scripts; the limit is {MAX_TASKS:,}")
        handles = tasks.handles()
        blobs, wakes = tasks.column("_frames"), tasks.column("_wake")
        for row, task in enumerate(handles):
            self._restarted = False
            try:
                blobs[row] = encode_frame(self._frame(_decoded(blobs[row]), 0))
            except Misfit as misfit:
                if self._on_restart is None:
                    raise ImageMismatch(f"does not fit this version of the game: {misfit}") from None
                self._on_restart(f"{misfit}, so it was stopped")
                tasks.remove(task)
            if self._restarted:
                wakes[row] = 0
        tasks.close_gaps()

    def _frame(self, frame: Frame, depth: int) -> Frame:
        script = self._scripts.get(frame.script)
        if script is None:
            raise Misfit(f"the script {frame.script[:80]} was running, and the game no longer has it")
        frame.arguments = self._arguments(script, frame.arguments)
        try:
            self._go_on(frame, script, depth)
        except Misfit as misfit:
            if self._on_restart is None or frame.arguments is None:
                raise
            self._on_restart(f"{misfit}, so {frame.script} was restarted")
            self._restarted = True
            return Frame(frame.script, START, frame.arguments, frame.arguments, None)
        return frame

    def _arguments(self, script: Script, forms: packed.Variables | None) -> packed.Variables | None:
        """Return the arguments with which a script could begin again, or None if it could not."""
        if forms is None:
            return None
        try:
            values = script.defaults | self._packer.unpack_variables(forms)
            if any(name not in values for name in script.places[START].live):
                return None
            return self._packer.pack_variables(script, START, values)
        except (ValueError, IndexError, RecursionError):
            return None

    def _go_on(self, frame: Frame, script: Script, depth: int) -> None:
        """Move a frame to its place in the present script, and check all that it holds."""
        name = frame.script
        outline = self._outlines.get(name)
        if outline is None or not 0 <= frame.place < len(outline.places):
            raise Misfit(f"the script {name} stands at no await of its own")
        was = outline.places[frame.place]
        waited = f"the script {name} was waiting at line {was.line}"
        place = self._places(name).get(frame.place)
        if place is None or (place == START) != (frame.wait is None):
            raise Misfit(f"{waited}, and that await is gone or has changed")
        known = frame.arguments or {}
        if place != START:
            known = {name: form for name, form in known.items() if name in script.unchanged_parameters}
        frame.variables = known | frame.variables
        if new := [each for each in script.places[place].live if each not in was.live and each not in known]:
            raise Misfit(f"{waited}, and now needs `{new[0].strip('<>')}` there, which it had not kept")
        frame.place = place
        try:
            frame.variables = self._variables(script, place, frame.variables)
            frame.wait = frame.wait and self._wait(frame.wait, script, place, depth + 1)
        except (ValueError, TypeError, IndexError, RecursionError) as error:
            raise Misfit(f"{waited}, and held {str(error)[:200]}") from None

    def _variables(self, script: Script, place: int, forms: packed.Variables) -> packed.Variables:
        live = script.places[place].live
        forms = {name: forms[name] for name in live if name in forms}
        for name in live:
            form = forms.get(name)
            if name.startswith("<finally") and name not in forms:
                raise Unstorable(f"nothing for {name}")
            if name.startswith(LOOP_PREFIX) and name in forms and not _is_loop(form):
                raise Unstorable(f"no loop for {name}")
            if name.startswith("<finally") and not isinstance(
                form, packed.PackedJump | packed.PackedError | None
            ):
                raise Unstorable(f"no error for {name}")
        return self._packer.pack_variables(script, place, self._packer.unpack_variables(forms))

    def _wait(self, node: Wait | Result, script: Script, place: int, depth: int) -> Any:
        """Check and return a node that a script waits for at a place. Raises ValueError or Misfit."""
        if depth > MAX_DEPTH + 1:
            raise ValueError(f"awaits that are more than {MAX_DEPTH} deep")
        match node:
            case Frame():
                return self._frame(node, depth)
            case Race(waits) | Gather(waits):
                if all(isinstance(wait, Result) for wait in waits):
                    raise ValueError("a race or a gather of nothing")
                waits[:] = [self._wait(wait, script, place, depth + 1) for wait in waits]
            case Result(value):
                self._packer.pack(self._packer.unpack(value))
            case Until(condition) if not 0 <= condition < len(script.places[place].conditions):
                raise ValueError("a condition that is not written there")
            case EventWait(source=source):
                self._packer.pack(self._packer.unpack(source))
            case Tween():
                self._check_tween(node)
        return node

    def _check_tween(self, tween: Tween) -> None:
        if not (0 <= tween.began <= self._store.tick and 0 < tween.ticks < NEVER):
            raise ValueError("a tween of an impossible length")
        target = self._packer.unpack(packed.PackedRow(tween.target))
        self._packer.pack(target)
        if not isinstance(target, Entity) or target.alive:
            for side in (0, 1):
                given = {name: self._packer.unpack(ends[side]) for name, ends in tween.ends.items()}
                held = checked_goals(target, given)
                if any(type(held[name]) is not type(given[name]) for name in given):
                    raise ValueError("a tween between values of another type")


def _is_loop(form: packed.Variable) -> bool:
    if isinstance(form, packed.PackedLoop):
        return not form.skips_despawned or all(isinstance(item, packed.PackedRow) for item in form.items)
    return isinstance(form, packed.PackedRange)


def _decoded(blob: bytes) -> Frame:
    try:
        return decode_frame(blob)
    except (msgspec.DecodeError, ValueError, RecursionError) as error:
        raise ImageMismatch(f"is damaged: a script's frames cannot be read: {str(error)[:200]}") from None
