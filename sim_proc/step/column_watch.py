"""`ColumnWatch`, by which a cache knows that the columns behind it have changed."""

from typing import Any

from numpy.typing import NDArray


class ColumnWatch:
    """Keeps a copy of some columns' bytes. A game can write to a column at any time, and nothing is told."""

    def __init__(self) -> None:
        self._known: list[Any] | None = None

    def matches(self, columns: list[NDArray[Any]]) -> bool:
        return self._known == columns  # a bytearray compares itself with any buffer, and copies nothing

    def remember(self, columns: list[NDArray[Any]]) -> None:
        self._known = [bytearray(column.data) for column in columns]

    def forget(self) -> None:
        self._known = None
