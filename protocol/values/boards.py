"""Defines a leaderboard as a game declares it, a run's score, and a run's entry at a service."""

import re
from hashlib import sha256
from typing import Annotated, Literal
from unicodedata import category, normalize

from msgspec import Meta, Struct
from msgspec.structs import force_setattr

from protocol.host.errors import BadInput
from protocol.host.files import MIB
from protocol.values import checks
from protocol.values.checks import Value
from protocol.values.results import Result
from protocol.values.service_urls import service_url

MAX_UPLOAD = 4 * MIB
MAX_NAME = 64  # characters
NOBODY = "anonymous"
TIMES = "ticks", "seconds"  # the keys of a result that hold a time, where the lowest is best by default
_UNPRINTABLE = "Cc", "Cs", "Zl", "Zp"
_BLANK_LETTERS = "\u115f\u1160\u2800\u3164\uffa0"
_OVERRIDES = re.compile("[\u202a-\u202e\u2066-\u2069]")  # of the direction of all text that follows

Status = Literal[
    "queued", "ranked", "unranked", "duplicate", "diverged", "rejected", "unreadable", "stopped", "removed"
]


class Board(Value, frozen=True):
    """Which runs a game's leaderboard accepts, and how it orders them. Give it to `tc.Game` as `board`.

    `by` is the key of the result whose number is a run's score, and `best` says whether the `"lowest"` or
    the `"highest"` comes first. `best` must be given with `by`, unless that is `"ticks"` or `"seconds"`,
    where the lowest is best by default. With `best` alone, the score is the run's length in ticks.
    With neither, only results that have no keys but `won`, `ticks` and `seconds` rank, the fastest first.
    A run that finishes with `won=False` never ranks.

    A run must have `seats` players, by default 1, from start to finish, and the `seed` if one is given.
    `tercet play` sends a person's finished runs to `url`, by default nowhere. With `public_tapes=True`,
    anyone may download a ranked tape, and so copy the run.
    """

    by: str | None = None  # a key of what `w.finish` is given
    best: Literal["lowest", "highest"] | None = None
    seats: int = 1
    seed: int | None = None  # None accepts any
    url: str | None = None  # where a person's finished runs are sent
    public_tapes: bool = False  # whether anyone may download a ranked tape, and so copy the run

    def __post_init__(self) -> None:
        self._check("seats", checks.whole, 1, 64)
        self._check("public_tapes", checks.instance, bool)
        if self.by is not None:
            self._check("by", checks.text, 256)
        if self.best is not None:
            self._check("best", checks.one_of, ("lowest", "highest"))
        elif self.by in TIMES:
            force_setattr(self, "best", "lowest")
        elif self.by is not None:
            raise ValueError(
                f'Board.best: say which {self.by!r} comes first, with best="highest" or best="lowest"'
            )
        if self.seed is not None:
            self._check("seed", checks.whole, -(1 << 63), (1 << 64) - 1)
        if self.url is not None:
            self._check("url", lambda url, what: service_url(checks.text(url, what, 2000), what))


class Entry(Struct, frozen=True, kw_only=True):
    """A submitted run. All that it says of the run is what the service's own replay gave."""

    id: str
    name: str
    status: Status
    submitted: Annotated[str, Meta(description="In UTC, as in ISO 8601")]
    ok: Annotated[bool | None, Meta(description="Whether it verified; null while it is queued")] = None
    ticks: int = 0
    digest: str | None = None
    result: Result | None = None
    score: int | float | None = None
    rank: Annotated[
        int | None, Meta(description="From 1, for a player's best run. A duplicate has that of the first.")
    ] = None
    reason: Annotated[str | None, Meta(description="Why it is not ranked")] = None
    tick: Annotated[int | None, Meta(description="Of the first checkpoint that disagrees")] = None
    same_as: Annotated[str | None, Meta(description="The id of the run that this one repeats")] = None
    player: Annotated[str | None, Meta(description="The id of the player's key; null if unsigned")] = None
    best: Annotated[
        str | None,
        Meta(description="The id of the player's best run, if that is another"),
    ] = None
    best_rank: Annotated[int | None, Meta(description="The rank of the run under `best`")] = None
    provisional: Annotated[
        bool, Meta(description="Whether the verdict is from before a change, and has yet to be given again")
    ] = False


def player_id(public_key: bytes) -> str:
    """Return the short id by which a service shows a player's key."""
    return sha256(public_key).hexdigest()[:16]


def ranking_key(result: Result, board: Board) -> str | None:
    """Return the key of a result whose number is its score, or None if the run's length in ticks is."""
    if board.best is not None:
        return board.by
    return next((key for key in TIMES if key in result), None)


def score_of(result: Result | None, ticks: int, board: Board) -> int | float | str:
    """Return the score of a run that verified, or else the reason why it does not rank."""
    if result is None:
        return "the run was not finished"
    if not result.get("won", True):
        return "the run was not won"
    is_only_a_time = bool(result) and result.keys() <= {"won", *TIMES}
    if board.best is None and not is_only_a_time:
        return "the game does not say which runs are better; it needs a tc.Board with `by` or `best`"
    key = ranking_key(result, board)
    if key is None:
        return ticks
    score = result.get(key)
    if isinstance(score, bool) or not isinstance(score, int | float):
        return f"its result has no number under {key!r}"
    return score


def player_name(written: str) -> str:
    """Return a name as a board stores it, which is "anonymous" if nothing of it would be visible.

    Raise BadInput if it is too long, or holds control characters.
    """
    name = normalize("NFC", written).strip()
    if len(name) > MAX_NAME:
        raise BadInput(f"a name has at most {MAX_NAME} characters, and this one has {len(name):,}")
    if _OVERRIDES.search(name) or any(category(char) in _UNPRINTABLE for char in name):
        raise BadInput("a name cannot hold control characters")
    shows = any(category(char)[0] in "LNPS" and char not in _BLANK_LETTERS for char in name)
    return name if shows else NOBODY
