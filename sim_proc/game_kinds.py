"""Picks one game's kinds from the registry, which may also hold other games' kinds of the same names."""

from collections.abc import Iterable, Mapping
from pathlib import PurePath
from types import FunctionType, ModuleType
from typing import Any

from sim_proc.store.kinds import BUILT_IN, Row
from sim_proc.store.registry import SITES, Site

Kinds = dict[str, type[Row]]  # by name
Origins = dict[str, str]  # by a kind's name: where it is defined, as in "monsters.py:Orc:0"


class GameKinds:
    def __init__(self, site: Site, scopes: list[dict[str, Any]]) -> None:
        """`site` is where the game was made. `scopes` are the globals there, and those of its functions."""
        self._site, self._scopes = site, scopes
        self._origins: dict[type[Row], str] = {}

    def own(self, given: Iterable[object]) -> Kinds:
        """Return the engine's kinds, those defined while the game loaded, and those beside what it imports.

        Where two share a name, one that the game holds itself wins, and then the last one before the game.
        """
        held = [*given, *(value for scope in self._scopes for value in list(scope.values()))]
        held_kinds = {value for value in held if isinstance(value, type) and value in SITES}
        files = {scope.get("__file__") for scope in self._scopes}
        modules = {scope.get("__name__") for scope in self._scopes}
        modules |= {value.__name__ for value in held if type(value) is ModuleType}
        modules |= {value.__module__ for value in held if isinstance(value, type | FunctionType)}

        def is_own(site: Site) -> bool:
            loaded_with_it = site.package is not None or not site.importers.isdisjoint(files)
            return not site.late and (loaded_with_it or site.module in modules or _is_engine(site))

        def rank(kind: type[Row]) -> tuple[bool, bool, bool, int]:
            site = SITES[kind]
            return kind in held_kinds, not _is_engine(site), site.serial < self._site.serial, site.serial

        kinds = {kind for kind in self._visible() if is_own(SITES[kind])} | held_kinds
        return {kind.__name__: kind for kind in sorted(kinds, key=rank)}

    def origins(self, kinds: Iterable[type[Row]]) -> Origins:
        return {kind.__name__: self._origin(kind) for kind in kinds if not kind.__name__.startswith(BUILT_IN)}

    def named(self, names: Iterable[str], origins: Mapping[str, str], own: Kinds) -> Kinds:
        """Return the kinds that a save means by these names. A name that no kind answers to is left out.

        A kind that has moved since the save is found by its name alone, and so is any kind of a save
        that has no origins.
        """
        wanted, found = set(names), dict(own)
        for kind in self._visible():
            if (name := kind.__name__) not in wanted:
                continue
            is_named_exactly = origins.get(name) == self._origin(kind)
            if is_named_exactly or not (name in origins or name in own):
                found[name] = kind
        return found

    def _visible(self) -> list[type[Row]]:
        """Return all kinds, oldest first, but those of another load of a game's files."""
        return [kind for kind, site in list(SITES.items()) if site.package in (None, self._site.package)]

    def _origin(self, kind: type[Row]) -> str:
        """One class statement may run many times. Its kinds are counted from the moment the game was made."""
        if kind not in self._origins:
            site, made = SITES[kind], self._site.serial
            repeats = [
                SITES[other].serial
                for other in self._visible()
                if (other.__qualname__, SITES[other].file) == (kind.__qualname__, site.file)
            ]
            between = sum(site.serial < serial < made for serial in repeats)
            since = sum(made < serial <= site.serial for serial in repeats)
            self._origins[kind] = f"{self._place(site)}:{kind.__qualname__}:{since - between}"
        return self._origins[kind]

    def _place(self, site: Site) -> str:
        """Name a kind's module alike however the game was started, and wherever its folder lies."""
        file, folder = PurePath(site.file), PurePath(self._site.file).parent
        if site.file and self._site.file and file.is_relative_to(folder) and not _is_engine(site):
            return file.relative_to(folder).as_posix()
        return site.module


def _is_engine(site: Site) -> bool:
    """A kind that the engine makes later, as for `tercet view`, belongs to one game alone."""
    return site.module.startswith("sim_proc.") and site.file in site.importers
