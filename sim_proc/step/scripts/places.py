"""Finds where the awaits of an earlier version of a script stand in the present one."""

from collections import Counter
from difflib import SequenceMatcher

from sim_proc.step.scripts.script import START
from sim_proc.store.outlines import ScriptOutline


def matching_places(old: ScriptOutline, new: ScriptOutline) -> dict[int, int]:
    """Return the new number of each old place that can be recognised.

    An await is recognised if its statement is the only such in both versions, or if a comparison of the
    versions' statements pairs it with one that is unchanged, or that waits for the same with other arguments.
    """
    old_at, new_at = (
        {place.statement: number for number, place in enumerate(each.places) if number != START}
        for each in (old, new)
    )
    pairs = {START: START}
    for tag, old_range, new_range in _comparison(old.statements, new.statements):
        olds = [old_at[index] for index in old_range if index in old_at]
        news = [new_at[index] for index in new_range if index in new_at]
        if tag == "equal":
            pairs.update(zip(olds, news, strict=False))
            continue
        for awaited in {old.places[number].awaited for number in olds}:
            were = [number for number in olds if old.places[number].awaited == awaited]
            are = [number for number in news if new.places[number].awaited == awaited]
            if len(were) == len(are):
                pairs.update(zip(were, are, strict=True))
    unique_old, unique_new = _unique_awaits(old, old_at), _unique_awaits(new, new_at)
    moved = {number: unique_new[text] for text, number in unique_old.items() if text in unique_new}
    taken = set(moved.values())
    return {number: found for number, found in pairs.items() if found not in taken} | moved


def _comparison(old: tuple[int, ...], new: tuple[int, ...]) -> list[tuple[str, range, range]]:
    """Return the spans of two lists of statements that are equal, and those that were replaced.

    The common beginning is taken first. So what is inserted among repeated lines comes after an await that
    could stand on either side of it, and is not skipped.
    """
    same = next((index for index, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), None)
    same = min(len(old), len(new)) if same is None else same
    spans = [("equal", range(same), range(same))]
    for tag, *ends in SequenceMatcher(None, old[same:], new[same:], autojunk=False).get_opcodes():
        old_start, old_end, new_start, new_end = (end + same for end in ends)
        spans.append((tag, range(old_start, old_end), range(new_start, new_end)))
    return spans


def _unique_awaits(outline: ScriptOutline, place_at: dict[int, int]) -> dict[int, int]:
    """Return the places whose statement occurs only once, by its hash."""
    counts = Counter(outline.statements)
    texts = enumerate(outline.statements)
    return {text: place_at[index] for index, text in texts if index in place_at and counts[text] == 1}
