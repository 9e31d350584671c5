"""Draws translucent things from back to front, in a bounded number of draws."""

from collections.abc import Callable
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from render_proc.pipeline.passes import DrawCounts

MOST_PIECES = 512  # that are sorted against each other, shared out among the sources

Draw = Callable[[NDArray[np.intp], DrawCounts], None]  # takes the indices of things, the farthest first


class _Source(NamedTuple):
    """Things that one call can draw."""

    order: NDArray[np.intp]  # the farthest first
    depths: NDArray[np.floating]  # in that order
    draw: Draw
    singly: bool


class TranslucentQueue:
    """Gathers the translucent things of one view from several sources, and draws them in one order.

    The things of each source are sorted exactly. They are then cut into pieces, which are sorted against the
    other sources' pieces. A piece is one thing unless there are very many.
    """

    def __init__(self) -> None:
        self._sources: list[_Source] = []

    def clear(self) -> None:
        self._sources = []

    def add(self, depths: NDArray[np.floating], draw: Draw, *, singly: bool = False) -> None:
        """Add things at these depths in view. With `singly`, no two pieces of them share a call."""
        if len(depths):
            order = np.argsort(-depths)
            self._sources.append(_Source(order, depths[order], draw, singly))

    def draw(self, counts: DrawCounts) -> None:
        """Draw all that has been added, and forget it."""
        sources, self._sources = self._sources, []
        if len(sources) == 1 and not sources[0].singly:
            sources[0].draw(sources[0].order, counts)
            return
        pieces = []
        for number, source in enumerate(sources):
            count = min(len(source.order), max(1, MOST_PIECES // len(sources)))
            edges = np.arange(count + 1) * len(source.order) // count
            depths = source.depths[(edges[:-1] + edges[1:]) // 2].tolist()
            spans = pairwise(edges.tolist())
            pieces += [(-depth, number, span) for depth, span in zip(depths, spans, strict=True)]
        for number, run in groupby(sorted(pieces), key=lambda piece: piece[1]):
            source = sources[number]
            neighbours = [span for _, _, span in run]
            if not source.singly:
                neighbours = [(neighbours[0][0], neighbours[-1][1])]
            for start, stop in neighbours:
                source.draw(source.order[start:stop], counts)
