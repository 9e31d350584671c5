"""One thing that `check` found."""

from msgspec import Struct


class Problem(Struct, frozen=True, omit_defaults=True):
    file: str
    line: int
    message: str  # what is wrong, and what to write instead
    tick: int | None = None  # these two if it showed in a run
    system: str | None = None
