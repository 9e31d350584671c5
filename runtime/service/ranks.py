"""Finds a run's rank, and the run at a rank, without counting all that are better. SQLite alone cannot."""

import sqlite3
from bisect import bisect_right
from itertools import accumulate
from math import inf

Key = tuple[float, int]  # a run's place and number

STRETCH = 2048  # runs from one milestone to the next, or up to twice that
_FROM = """
SELECT place, number FROM runs WHERE status = 'ranked' AND place = :place AND number >= :number
UNION ALL SELECT place, number FROM runs WHERE status = 'ranked' AND place > :place
ORDER BY place, number LIMIT :limit OFFSET :offset
"""


class Ranks:
    def __init__(self, db: sqlite3.Connection, total: int) -> None:
        self._db = db
        self._milestones: list[Key] = [(-inf, 0)]
        self._counts = [total]  # from each milestone on
        while self._counts[-1] > 2 * STRETCH:
            self._split(len(self._counts) - 1)

    def count(self, key: Key, change: int) -> None:
        """Call it once a run has been ranked or removed."""
        self._counts[at := bisect_right(self._milestones, key) - 1] += change
        if self._counts[at] > 2 * STRETCH:
            self._split(at)

    def rank_of(self, key: Key) -> int:
        at = bisect_right(self._milestones, key) - 1
        return sum(self._counts[:at]) + bisect_right(self._keys(at, 0, self._counts[at]), key)

    def numbers(self, offset: int, limit: int) -> list[int]:
        before = [0, *accumulate(self._counts[:-1])]
        at = bisect_right(before, offset) - 1
        return [number for _, number in self._keys(at, offset - before[at], limit)]

    def _split(self, at: int) -> None:
        self._milestones.insert(at + 1, self._keys(at, STRETCH, 1)[0])
        self._counts[at : at + 1] = STRETCH, self._counts[at] - STRETCH

    def _keys(self, milestone: int, offset: int, limit: int) -> list[Key]:
        place, number = self._milestones[milestone]
        return self._db.execute(
            _FROM, {"place": place, "number": number, "limit": limit, "offset": offset}
        ).fetchall()
