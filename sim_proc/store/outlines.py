"""The outlines of scripts, which an image holds beside their frames. No digest holds them."""

from typing import Annotated

from msgspec import Meta, Struct

MAX_SCRIPT_STATEMENTS = 4096
Hash = Annotated[int, Meta(ge=0, lt=1 << 32)]


class AwaitOutline(Struct, frozen=True, array_like=True):
    """One place at which a script can stand: its start, or one of its awaits."""

    line: int
    statement: int  # its index among the script's statements
    awaited: str  # what it waits for, without the arguments
    live: tuple[str, ...]  # the variables that are kept while it waits


class ScriptOutline(Struct, frozen=True, array_like=True):
    """Enough of a script's source to name its places, and to find them again after an edit."""

    statements: Annotated[tuple[Hash, ...], Meta(max_length=MAX_SCRIPT_STATEMENTS)]  # a hash of each
    places: Annotated[tuple[AwaitOutline, ...], Meta(max_length=MAX_SCRIPT_STATEMENTS)]
