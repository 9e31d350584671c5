"""The service's SQLite database. Every change is on disk when its method returns."""

import json
import sqlite3
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from protocol.boards import Entry, Status
from protocol.errors import BadInput
from runtime.judging.messages import Copy, Ruling
from runtime.service.ranks import Key, Ranks

DATABASE_VERSION = 1
APPLICATION_ID = 0x54524354  # TRCT
_SCHEMA = f"""
BEGIN;
CREATE TABLE board (terms TEXT NOT NULL);
CREATE TABLE runs (
    number INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,  -- of the tape's bytes
    name TEXT NOT NULL,
    submitted TEXT NOT NULL,
    status TEXT NOT NULL DEFAULT 'queued',
    verdict TEXT NOT NULL DEFAULT '{{}}',  -- JSON
    sender TEXT NOT NULL DEFAULT '',  -- a tag, so that the queue is fair after a restart too
    judged_by TEXT,  -- which copy of the game
    identity BLOB UNIQUE,  -- of the run, once it is ranked
    place  -- its score, turned so that the lowest is best
);
CREATE TABLE tapes (number INTEGER PRIMARY KEY REFERENCES runs, tape BLOB NOT NULL);
CREATE INDEX in_order ON runs (status, place);
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {DATABASE_VERSION};
COMMIT;
"""
UNRANKED_BUDGET = 1 << 30  # bytes
_FAILED = "diverged", "rejected", "unreadable", "stopped"
_UNRANKED = *_FAILED, "unranked"
_UNRANKED_TAPES = f"SELECT number, length(tape) FROM runs NATURAL JOIN tapes WHERE status IN {_UNRANKED}"
_TERMS = {
    "tick_rate": "tick rate",
    "game": "game",
    "levels": "level",
    "by": "result to rank by",
    "best": "direction",
    "seats": "number of seats",
    "seed": "seed",
}


def id_of(tape: bytes) -> str:
    return sha256(tape).hexdigest()[:32]


class Store:
    """One thread at a time may use it."""

    def __init__(self, path: Path, copy: Copy) -> None:
        self._build = id_of(msgspec.json.encode(copy))
        self._sign = 1 if copy.board.best == "lowest" else -1
        try:
            self._db = sqlite3.connect(path, check_same_thread=False)
        except sqlite3.Error as error:
            raise BadInput(f"{path}: cannot be opened: {error}") from None
        try:
            self._open(path, copy)
            self.counts = Counter[Status](
                dict(self._db.execute("SELECT status, count(*) FROM runs GROUP BY 1"))
            )
            self._unranked_bytes: int = sum(size for _, size in self._db.execute(_UNRANKED_TAPES))
            self._ranks = Ranks(self._db, self.counts["ranked"])
        except (sqlite3.Error, ValueError) as error:
            self._db.close()
            if isinstance(error, BadInput):
                raise
            raise BadInput(f"{path}: cannot be opened: {error}") from None

    def close(self) -> None:
        self._db.close()

    def add(self, tape: bytes, name: str, sender: str = "") -> bool:
        """Return whether it joins the queue. One that failed does so again once the game has changed."""
        id_, now = id_of(tape), time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
        with self._changing(id_, "queued") as before:
            if before is None:
                self._db.execute("INSERT INTO runs (id, name, submitted) VALUES (?, ?, ?)", (id_, name, now))
            elif before not in _FAILED or self._value("judged_by", id_) == self._build:
                return False
            number = self._value("number", id_)
            self._db.execute(
                "UPDATE runs SET status = 'queued', verdict = '{}', sender = ? WHERE number = ?",
                (sender, number),
            )
            self._drop_tape(number, before)
            self._db.execute("INSERT INTO tapes VALUES (?, ?)", (number, tape))
        return True

    def queued(self) -> list[tuple[str, str]]:
        """The sender and the id of each."""
        return self._db.execute(
            "SELECT sender, id FROM runs WHERE status = 'queued' ORDER BY number"
        ).fetchall()

    def tape(self, id_: str) -> bytes | None:
        row = self._db.execute(
            "SELECT tape FROM tapes JOIN runs USING (number) WHERE id = ?", (id_,)
        ).fetchone()
        return None if row is None else bytes(row[0])

    def settle(self, id_: str, ruling: Ruling) -> Status | None:
        """Only a run that is queued takes a verdict, so it never has two."""
        verdict: dict[str, Any] = {
            key: getattr(ruling, key)
            for key in ("ok", "ticks", "digest", "result", "score", "reason", "tick")
        }
        status: Status = ruling.status if ruling.status != "verified" else "unranked"
        identity = place = None
        if first := self._db.execute("SELECT id FROM runs WHERE identity = ?", (ruling.identity,)).fetchone():
            status = "duplicate"
            verdict |= {"same_as": first[0], "reason": "this run was submitted before"}
        elif ruling.score is not None:
            status, identity = "ranked", ruling.identity
            place = 2.0**63 if self._sign * ruling.score == 1 << 63 else self._sign * ruling.score
        with self._changing(id_, status) as before:
            if before != "queued":
                return None
            self._db.execute(
                "UPDATE runs SET status = ?, verdict = ?, identity = ?, place = ?, judged_by = ? "
                "WHERE id = ?",
                (status, json.dumps(verdict), identity, place, self._build, id_),
            )
            number = self._value("number", id_)
            if status == "duplicate" or (status == "unreadable" and ruling.ticks == 0):
                self._drop_tape(number, before)
            elif status != "ranked":
                self._keep_within_budget(number)
        return status

    def remove(self, id_: str) -> bool:
        """Its identity stays, so that the run cannot come back."""
        verdict = json.dumps({"ok": False, "reason": "the board's keeper took it off"})
        with self._changing(id_, "removed") as before:
            self._db.execute(
                "UPDATE runs SET status = 'removed', name = '', verdict = ?, place = NULL WHERE id = ?",
                (verdict, id_),
            )
            self._drop_tape(before and self._value("number", id_), before)
        return before is not None

    def entry(self, id_: str) -> Entry | None:
        if not (found := self._entries("id = ?", id_)):
            return None
        key = self._key(found[0].same_as or id_)
        return replace(found[0], rank=key and self._ranks.rank_of(key))

    def page(self, status: Status, offset: int, limit: int) -> list[Entry]:
        """Of ranked runs the best come first, and otherwise the earliest."""
        if status != "ranked":
            return self._entries("status = ? ORDER BY place, number LIMIT ? OFFSET ?", status, limit, offset)
        numbers = enumerate(self._ranks.numbers(offset, limit), offset + 1)
        return [replace(self._entries("number = ?", number)[0], rank=rank) for rank, number in numbers]

    def _value(self, column: str, id_: str) -> Any:
        return self._db.execute(f"SELECT {column} FROM runs WHERE id = ?", (id_,)).fetchone()[0]

    def _drop_tape(self, number: int | None, status: Status | None) -> None:
        dropped = self._db.execute(
            "DELETE FROM tapes WHERE number = ? RETURNING length(tape)", (number,)
        ).fetchall()
        if status not in ("queued", "ranked"):
            self._unranked_bytes -= sum(size for (size,) in dropped)

    def _keep_within_budget(self, new: int) -> None:
        """Of the tapes that are not ranked, the oldest give way, a tenth of the budget at a time."""
        self._unranked_bytes += self._db.execute(
            "SELECT length(tape) FROM tapes WHERE number = ?", (new,)
        ).fetchone()[0]
        if self._unranked_bytes > UNRANKED_BUDGET:
            for number, _ in self._db.execute(f"{_UNRANKED_TAPES} ORDER BY number").fetchall():
                if self._unranked_bytes > 0.9 * UNRANKED_BUDGET:
                    self._drop_tape(number, "unranked")

    def _key(self, id_: str) -> Key | None:
        key: Key | None = self._db.execute(
            "SELECT place, number FROM runs WHERE id = ? AND place NOT NULL", (id_,)
        ).fetchone()
        return key

    def _entries(self, where: str, *values: object) -> list[Entry]:
        rows = self._db.execute(
            f"SELECT id, name, submitted, status, verdict FROM runs WHERE {where}", values
        )
        return [
            Entry(id=id_, name=name, submitted=submitted, status=status, **json.loads(verdict))
            for id_, name, submitted, status, verdict in rows
        ]

    @contextmanager
    def _changing(self, id_: str, to: Status) -> Iterator[Status | None]:
        """Yield its status, and keep the counts and ranks true."""
        (before,) = self._db.execute("SELECT status FROM runs WHERE id = ?", (id_,)).fetchone() or (None,)
        changes, old_key = self._db.total_changes, self._key(id_)
        with self._db:
            yield before
        if self._db.total_changes > changes:
            self.counts.subtract([before] if before else [])
            self.counts[to] += 1
            if key := old_key or self._key(id_):
                self._ranks.count(key, -1 if old_key else 1)

    def _open(self, path: Path, copy: Copy) -> None:
        db = self._db
        owner, version = (
            db.execute(f"PRAGMA {key}").fetchone()[0] for key in ("application_id", "user_version")
        )
        if owner != APPLICATION_ID and db.execute("SELECT 1 FROM sqlite_master").fetchone():
            raise BadInput(f"{path}: is the database of some other program")
        if version > DATABASE_VERSION:
            raise BadInput(
                f"{path}: is of version {version}, and this Tercet reads up to {DATABASE_VERSION}; "
                "it may be from a newer one"
            )
        db.execute("PRAGMA journal_mode = WAL")
        db.execute("PRAGMA synchronous = FULL")
        db.execute("PRAGMA fullfsync = ON")  # which macOS needs for that to hold
        if version == 0:
            db.executescript(_SCHEMA)
        ours = {
            "game": copy.game,
            "levels": copy.levels,
            "tick_rate": copy.tick_rate,
            **msgspec.to_builtins(copy.board),
        }
        ours = {key: ours[key] for key in _TERMS}
        if db.execute("SELECT 1 FROM runs").fetchone():
            theirs = json.loads(db.execute("SELECT terms FROM board").fetchone()[0])
            if theirs["levels"] in copy.levels_by_rules:  # the same level, as an older Tercet read it
                theirs["levels"] = copy.levels
            for key, what in _TERMS.items():
                if theirs[key] != ours[key]:
                    raise BadInput(
                        f"{path}: holds a board with another {what}; give a new board its own --data"
                    )
        with db:
            db.execute("DELETE FROM board")
            db.execute("INSERT INTO board VALUES (?)", (json.dumps(ours),))
