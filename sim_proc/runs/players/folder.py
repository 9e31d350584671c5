"""Names the files of a game's local players, in the user's data folder."""

from pathlib import Path

from protocol.host.folders import game_folder


class PlayerFolder:
    """Finds one game's profiles and ghosts. A run that is not played `by_hand` has files of its own.

    A player is given by the seat that they have in a local run, so `player-1` is 0.
    """

    def __init__(self, game_name: str, *, by_hand: bool) -> None:
        self._path = game_folder("players", game_name)
        self._prefix = "player" if by_hand else "headless"

    def profile(self, player: int) -> Path:
        return self._path / f"{self._prefix}-{player + 1}.profile"

    def ghost(self, player: int, name: str) -> Path:
        return self._path / f"{self._prefix}-{player + 1}.{name}.ghost"
