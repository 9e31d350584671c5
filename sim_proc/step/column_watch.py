"""`ColumnWatch`, by which a cache knows that the columns behind it have changed."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

FEW_ROWS = 256  # up to so many, it is quicker to copy a column than to compare it in place


class ColumnWatch:
    """Keeps a copy of some columns' bytes. A game can write to a column at any time, and nothing is told."""

    def __init__(self) -> None:
        self._known: list[bytes] | None = None

    def matches(self, columns: list[NDArray[Any]]) -> bool:
        known = self._known
        if not columns or len(columns[0]) <= FEW_ROWS:
            return known == list(map(np.ndarray.tobytes, columns))
        if known is None or list(map(len, known)) != [column.nbytes for column in columns]:
            return False
        return all(cells.startswith(column.data) for cells, column in zip(known, columns, strict=True))

    def remember(self, columns: list[NDArray[Any]]) -> None:
        self._known = list(map(np.ndarray.tobytes, columns))

    def forget(self) -> None:
        self._known = None
