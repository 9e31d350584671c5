"""Finds where the awaits of an earlier version of a script stand in the present one.

The two lists of statements are aligned by the method of Needleman and Wunsch (1970). A pair of equal
statements scores EQUAL, and a pair of awaits that differ only in their arguments scores ALIKE.
"""

from collections import Counter

import numpy as np
from numpy.typing import NDArray

from sim_proc.step.scripts.script import START
from sim_proc.store.outlines import ScriptOutline

EQUAL, ALIKE = 3, 2


def matching_places(old: ScriptOutline, new: ScriptOutline) -> dict[int, int]:
    """Return the new number of each old place that can be recognised.

    Of several equal awaits that fit as well, the first is taken, so that nothing is skipped. One that is only
    alike must be the sole fit. An await that no alignment pairs may have moved, if its statement is unique.
    """
    old_at, new_at = _places_by_statement(old), _places_by_statement(new)
    scores = EQUAL * np.equal.outer(old.statements, new.statements).astype(np.int16)
    for row, was in old_at.items():
        alike = [at for at, now in new_at.items() if new.places[now].awaited == old.places[was].awaited]
        scores[row, alike] = np.maximum(scores[row, alike], ALIKE)
    before = _best_totals(scores)
    after = _best_totals(scores[::-1, ::-1])[::-1, ::-1]
    fits = (scores > 0) & (before[:-1, :-1] + scores + after[1:, 1:] == before[-1, -1])
    old_counts, new_counts = Counter(old.statements), Counter(new.statements)
    places = {START: START}
    for row, was in old_at.items():
        partners = [at for at in np.flatnonzero(fits[row]).tolist() if at in new_at]
        equal = [at for at in partners if scores[row, at] == EQUAL]
        text = old.statements[row]
        if equal or (len(partners) == 1 and fits[:, partners[0]].sum() == 1):
            places[was] = new_at[(equal or partners)[0]]
        elif not partners and old_counts[text] == new_counts[text] == 1:
            at = new.statements.index(text)
            if at in new_at and not fits[:, at].any():
                places[was] = new_at[at]
    return places


def _places_by_statement(outline: ScriptOutline) -> dict[int, int]:
    awaits = enumerate(outline.places[1:], 1)
    return {
        place.statement: number for number, place in awaits if 0 <= place.statement < len(outline.statements)
    }


def _best_totals(scores: NDArray[np.int16]) -> NDArray[np.int16]:
    """Return for each i and j the best total of an alignment of the first i rows with the first j columns."""
    totals = np.zeros((scores.shape[0] + 1, scores.shape[1] + 1), np.int16)
    for row, pairs in enumerate(scores):
        totals[row + 1, 1:] = np.maximum.accumulate(np.maximum(totals[row, 1:], totals[row, :-1] + pairs))
    return totals
