"""The two failures that are not ours, and how each ends a command."""


class BadInput(ValueError):
    """A wrong call or an unreadable file. The message names the file, the place and the cause."""

    exit_code = 2


class GameError(RuntimeError):
    """The game broke one of the engine's rules."""

    exit_code = 1


def printable(text: str) -> str:
    """Escape control characters, so that a name read from a file cannot drive the terminal."""
    return "".join(char if char.isprintable() or char == "\n" else ascii(char)[1:-1] for char in text)
