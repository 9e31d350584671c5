"""`Tween`, the leaf of a task's tree that moves some fields of a row to new values over some ticks."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from protocol.values.colors import color_with_alpha
from sim_proc.maths.helpers import clamp, lerp
from sim_proc.maths.quaternions import Quat
from sim_proc.step.scripts.easing import EASINGS, Ease
from sim_proc.step.scripts.packed import Value
from sim_proc.step.scripts.runner import FINISHED, Finished, Node, Runner
from sim_proc.step.scripts.waits import Stored
from sim_proc.store.handles import id_of, table_of
from sim_proc.store.kinds import Field, Row, fields_of
from sim_proc.store.table import check_names

if TYPE_CHECKING:
    from sim_proc.step.scripts.frames import Activation


def _blend_colors(start: str | None, end: str | None, share: float) -> tuple[float, ...]:
    """Blend two tints. No tint counts as white."""
    ends = (bytes.fromhex((color_with_alpha(each or "#ffffff", "tint") + "ff")[1:9]) for each in (start, end))
    return tuple(clamp(lerp(a, b, share) / 255, 0.0, 1.0) for a, b in zip(*ends, strict=True))


_BLENDS: dict[str, Callable[[Any, Any, float], Any]] = {
    "float": lerp,
    "int": lambda start, end, share: start + round((end - start) * share),
    "Vec2": lerp,
    "Vec3": lerp,
    "Quat": Quat.slerp,
    "colour": _blend_colors,
}


class Tween(Stored, tag="tween"):
    target: int  # the id of an entity, a State or a Profile
    began: int  # a tick
    ticks: int
    ease: Ease
    ends: dict[str, tuple[Value, Value]]  # each field's first and last value

    def step(self, runner: Runner, frame: "Activation") -> Node | Finished:
        runner.checkpoint(frame)
        target: Row | None = runner.store.find(self.target)
        if target is None:
            return FINISHED
        done = runner.store.tick - self.began
        unpack = runner.packer.unpack
        if done >= self.ticks:
            for name, (_, end) in self.ends.items():
                setattr(target, name, unpack(end))
            return FINISHED
        if done > 0:
            share = EASINGS[self.ease](done / self.ticks)
            for name, (start, end) in self.ends.items():
                blend = _BLENDS[fields_of(type(target))[name].codec.holds]
                setattr(target, name, blend(unpack(start), unpack(end), share))
        runner.wake_on(runner.store.tick + 1)
        return self


def checked_goals(target: Row, goals: Mapping[str, object]) -> dict[str, Any]:
    """Return the values that a row's fields would hold if they were given these, or raise."""
    check_names(type(target), goals, [])
    return {name: _as_held(target, fields_of(type(target))[name], goal) for name, goal in goals.items()}


def _as_held(target: Row, field: Field, value: object) -> Any:
    if field.codec.holds not in _BLENDS or field.name.startswith("_"):
        raise TypeError(
            f"tc.tween: {field.label} is no number, vector, Quat or tint, so it cannot be blended"
        )
    cells = field.codec.cells_of(field.blank.copy())
    field.put(cells, 0, value)
    if not np.isfinite(cells).all():
        raise ValueError(f"tc.tween: {field.label} cannot be moved to or from infinity")
    return field.codec.read(cells, 0, table_of(target).store)


def begin_tween(runner: Runner, target: Row, seconds: float, ease: Ease, goals: Mapping[str, Any]) -> Tween:
    pack = runner.packer.pack
    starts = checked_goals(target, {name: getattr(target, name) for name in goals})
    ends = {name: (pack(starts[name]), pack(goal)) for name, goal in sorted(goals.items())}
    return Tween(id_of(target), runner.store.tick, runner.ticks_in(seconds), ease, ends)
