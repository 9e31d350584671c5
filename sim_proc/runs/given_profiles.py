"""Checks the profiles that a test gives to `tc.Sim` or `tc.FakeNet`."""

from collections.abc import Mapping
from typing import Any

from protocol.values import checks
from sim_proc.game.game import Game, definition_of
from sim_proc.store.kinds import Profile, fields_of
from sim_proc.store.profiles import ProfileCells, cells_of
from sim_proc.store.table import check_names

GivenProfile = Mapping[type[Profile], Mapping[str, Any]]  # for each kind, the values of some fields


def given_cells(game: Game, given: GivenProfile | None, what: str) -> ProfileCells:
    """Return the cells of a `profile=` argument, or raise an error that names `what` or the field."""
    cells: ProfileCells = {}
    if given is None:
        return cells
    for kind, values in checks.instance(given, what, Mapping).items():
        if kind not in definition_of(game).profile_kinds.values():
            raise TypeError(
                f"{what}: expected the game's kinds of tc.Profile as keys, "
                f"as in {{Records: {{'best': 5}}}}; got {kind!r}"
            )
        check_names(kind, checks.instance(values, f"{what}: {kind.__name__}", Mapping), [])
        for name, value in values.items():
            field = fields_of(kind)[name]
            cells[field] = cells_of(field, value)
    return cells
