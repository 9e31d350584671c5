"""Keeps which clips an entity plays. The step knows a clip's name and timing, and nothing of the model."""

from math import ceil

from protocol.values import checks, clips
from sim_proc.step.components import PartialClip, art_code, component_of
from sim_proc.store.handles import READ_ONLY, table_of
from sim_proc.store.kinds import Spawned
from sim_proc.store.store import Store


def packed_clip(
    store: Store, name: str, *, loop: bool, speed: float, fade: float, seconds: float | None
) -> int:
    """Check the arguments of `animate`, and pack them into one number."""
    code = art_code(store, name, "animate")
    steps = checks.number(speed, "animate: speed", 0, 100) * clips.SPEED_STEPS
    fade = checks.number(fade, "animate: fade", 0, 60)
    if seconds is None:
        return int(clips.packed(code, round(steps), bool(loop), fade))
    if speed != 1:
        raise ValueError("animate: give `speed` or `seconds`, and not both")
    seconds = checks.number(seconds, "animate: seconds", 0, clips.LONGEST_FIT / store.tick_rate)
    return clips.fitted(code, max(1, round(seconds * store.tick_rate)), bool(loop), fade)


def play_partly(entity: Spawned, clip: int, joint: str, *, restart: bool) -> None:
    """Play a packed clip on one joint and those below it, in place of any other that plays on a part."""
    store = table_of(entity).store
    code = art_code(store, joint, "animate: only")
    partial = component_of(entity, PartialClip)
    if partial is None:
        _check_writable(store)
        store.table(PartialClip).add({"owner": entity.id, "joint": code, "clip": clip, "began": store.tick})
        return
    is_same = (clips.unpacked(clip).name, code) == (clips.unpacked(partial.clip).name, partial.joint)
    if restart or not is_same or _has_ended(partial.clip, store.tick - partial.began):
        partial.began = store.tick
    partial.joint = code
    partial.clip = clip


def stop_partial_clip(entity: Spawned) -> None:
    if partial := component_of(entity, PartialClip):
        _check_writable(table_of(entity).store)
        table_of(partial).remove(partial)


def passes(entity: Spawned, whole_clip: int, whole_began: int, share: float) -> bool:
    """Return whether an entity's fitted clip passes a share of its length on this tick.

    A fitted clip on a part of the skeleton counts while it lasts, and otherwise the whole skeleton's does.
    """
    tick = table_of(entity).store.tick
    clip, elapsed = whole_clip, tick - whole_began
    partial = component_of(entity, PartialClip)
    if partial and clips.unpacked(partial.clip).ticks and not _has_ended(partial.clip, tick - partial.began):
        clip, elapsed = partial.clip, tick - partial.began
    settings = clips.unpacked(clip)
    if not settings.ticks:
        return False
    due = ceil(share * settings.ticks - 1e-9)  # so that 0.1 of 30 ticks is 3, however it was rounded
    if settings.loops:
        return bool(elapsed >= due and (elapsed - due) % settings.ticks == 0)
    return bool(elapsed == due)


def _has_ended(clip: int, elapsed: int) -> bool:
    """Return whether a clip is known to be over after so many ticks. Only a fitted one can be."""
    settings = clips.unpacked(clip)
    return bool(not settings.loops and 0 < settings.ticks < elapsed)


def _check_writable(store: Store) -> None:
    if store.read_only:
        raise RuntimeError(f"animate: {READ_ONLY}")
