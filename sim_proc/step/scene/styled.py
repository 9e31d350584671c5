"""`Styled`, the base of the kinds whose entities each have a look of their own.

A worn look is saved and rolled back with the world, as text in a table of its own. No game can read it back,
so it is left out of the digest, and an author may change it without voiding a tape.
"""

from functools import lru_cache
from typing import Annotated

import msgspec
import numpy as np
from xxhash import xxh3_64_intdigest

from protocol.values import checks
from protocol.values.colors import Color
from protocol.values.looks import Look
from sim_proc.step.scene.bases import ExtraBase
from sim_proc.store.codecs import CosmeticIntCodec, CosmeticTextCodec, TintCodec
from sim_proc.store.kinds import Spawned, built_in
from sim_proc.store.store import Store

LONGEST_LOOK = 1024  # characters of JSON
MAX_WORN_LOOKS = 1024  # different ones at a time


@built_in
class WornLook(Spawned):
    """A look that some entity wears."""

    code: Annotated[int, CosmeticIntCodec()]
    json: Annotated[str, CosmeticTextCodec(LONGEST_LOOK)]


class Styled(ExtraBase):
    """A base that lets each entity of a kind look different: `class Knight(tc.Character, tc.Styled)`.

    `opacity` goes from 0, which is not seen, to 1. `emissive` is a colour in which the entity glows whatever
    the light, or None. "white" makes it flash white.
    """

    opacity: float = 1.0
    emissive: Annotated[Color | None, TintCodec()] = None
    _tc_look: Annotated[int, CosmeticIntCodec()] = 0  # the code of a `WornLook`, or 0 for the kind's own

    def wear(self, look: Look | None) -> None:
        """Draw this entity with `look` in place of its kind's. None goes back to the kind's."""
        checks.instance(look, "wear", Look, type(None))
        if look is None:
            self._tc_look = 0
            return
        code, json = _encoded(look)
        before, self._tc_look = self._tc_look, code
        store = self._table.store
        if code != before and not store.table(WornLook).handles_with("code", [code]):
            _drop_unworn(store)
            if len(store.table(WornLook)) >= MAX_WORN_LOOKS:
                self._tc_look = before
                raise OverflowError(
                    f"wear: at most {MAX_WORN_LOOKS:,} different looks can be worn at once; "
                    "for colours and sizes, use `tint` and `scale`"
                )
            store.table(WornLook).add({"code": code, "json": json})


def worn_look(store: Store, code: int) -> Look | None:
    """Return the look with this code. It is None if a save or a host has given no valid one."""
    rows = [row for table in store.nonempty(WornLook) for row in table.handles_with("code", [code])]
    try:
        return _decoded(rows[0].json) if rows else None
    except (ValueError, OverflowError):
        return None


@lru_cache(maxsize=MAX_WORN_LOOKS)
def _encoded(look: Look) -> tuple[int, str]:
    json = msgspec.json.encode(look).decode()
    if len(json) > LONGEST_LOOK:
        raise ValueError(
            f"wear: the look's names come to {len(json):,} characters, and the limit is {LONGEST_LOOK:,}; "
            "one name with a * can hide many nodes"
        )
    return xxh3_64_intdigest(json.encode()) >> 1 or 1, json


@lru_cache(maxsize=MAX_WORN_LOOKS)
def _decoded(json: str) -> Look | None:
    look = msgspec.json.decode(json, type=Look)
    files = look.model, (look.material and look.material.albedo) or ""
    # On Windows, opening such a path would contact another machine.
    return None if any(file.startswith("//") for file in files) else look


def _drop_unworn(store: Store) -> None:
    table = store.table(WornLook)
    worn = np.concatenate([each.peek("_tc_look") for each in store.nonempty(Styled)])
    for row in table.handles(np.flatnonzero(~np.isin(table.peek("code"), worn))):
        table.remove(row)
