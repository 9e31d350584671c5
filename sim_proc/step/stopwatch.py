"""`Stopwatch`, by which a driver times the stages of a tick. The step itself has no clock."""

from collections.abc import Callable
from typing import Any, Protocol


class Stopwatch(Protocol):
    """Is told as each stage of a tick ends. It returns nothing, so no time can reach the world."""

    def start(self) -> None:
        """Note that a tick begins."""

    def lap(self, stage: str | Callable[[Any], None]) -> None:
        """Give the time since the last call to a stage of the engine, or to a system of the game."""

    def stop(self) -> None:
        """Note that the tick is done. A tick that raises does not get here."""
