"""Finds, for `tercet check`, the clips and the nodes that a game names and its models do not have."""

import os
from collections.abc import Callable, Collection, Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

from protocol.formats.gltf.reader import MODEL_SUFFIXES, read_gltf
from protocol.formats.models import Model
from protocol.host.errors import BadInput
from protocol.values.assets import BUILTIN_MODELS, is_picture
from protocol.values.clips import code_of
from protocol.values.looks import Look
from render_proc.features.models import builtin
from render_proc.features.models.clip_table import REST, ClipTable
from render_proc.features.models.missing_names import listed
from render_proc.features.models.skeleton import Skeleton
from sim_proc.checking.problem import Problem
from sim_proc.checking.reading.spellings import Spelling, Spellings, nearest
from sim_proc.checking.running.art_uses import ANY_MODEL, NameUse
from sim_proc.checking.running.trials import Findings
from sim_proc.game.game import Game, definition_of
from sim_proc.levels.level import Level
from sim_proc.presenting.declared import declared


class _NameKind(NamedTuple):
    """One sort of name that a game looks up in a model."""

    noun: str
    relation: str  # between the noun and the name
    names_in: Callable[[ClipTable], list[str]]
    is_in: Callable[[ClipTable, str], bool]


def _node_names(table: ClipTable) -> list[str]:
    return table.skeleton.rig.node_names


_CLIP = _NameKind(
    "clip", "called", lambda table: table.names, lambda table, name: table.number_of(code_of(name)) != REST
)
_NODE = _NameKind(
    "node", "called", _node_names, lambda table, name: table.skeleton.rig.node_with(code_of(name)) is not None
)
_PATTERN = _NameKind("node", "like", _node_names, lambda table, name: bool(table.skeleton.rig.matching(name)))


def missing_names(
    game: Game, level: Level, run: Findings, spellings: Spellings, texts: Collection[str], main: Path
) -> Iterator[Problem]:
    """Yield the clips, bones, joints and hidden nodes that a look or a run names, and their model lacks.

    Where no run reached a call, or its entity may wear any look, any of the game's models will do. `texts`
    are the strings in the game's source, among which are the models of looks that no run has made.
    """
    art = run.trace.art
    kinds = definition_of(game).kinds(level).values()
    found = [
        *declared(game, Look),
        *(getattr(kind, "look", None) for kind in kinds),
        *sorted(art.looks, key=repr),
    ]
    looks = list(dict.fromkeys(look for look in found if isinstance(look, Look)))
    models = _Models(main.parent, [*(look.model for look in looks), *_models_among(texts, main.parent)])

    def use_of(look: Look, keyword: str, name: str) -> NameUse:
        places = [each for each in spellings.passed_as(keyword) if each.text == name]
        place = places[0] if places else spellings.anywhere(name) or Spelling(str(main), 1, "")
        return NameUse(place.file, place.line, look.model, name)

    def not_run(places: list[Spelling], uses: set[NameUse]) -> set[NameUse]:
        names = {use.name for use in uses}
        return {
            NameUse(file, line, ANY_MODEL, text)
            for file, line, text in places
            if text not in names or line not in run.trace.lines.get(file, ())
        }

    clips = art.clips | not_run(spellings.passed_to("animate", 0, "clip"), art.clips)
    clips |= {use_of(look, "clip", look.clip) for look in looks if look.clip is not None}
    # Both of these are keywords only, so no call has so many other arguments.
    written = spellings.passed_to("animate", 9, "only") + spellings.passed_to("attach", 9, "bone")
    yield from models.lacking(_CLIP, clips)
    yield from models.lacking(_NODE, art.nodes | not_run(written, art.nodes))
    yield from models.lacking(_PATTERN, {use_of(look, "hide", name) for look in looks for name in look.hide})


class _Models:
    """The game's models, each read when a name is first looked up in it."""

    def __init__(self, folder: Path, names: list[str]) -> None:
        self._names = list(dict.fromkeys(names))
        self._table_of = cache(lambda model: _read(model, folder))

    def lacking(self, kind: _NameKind, uses: set[NameUse]) -> Iterator[Problem]:
        for use in uses:
            tables = [
                self._table_of(model) for model in (self._names if use.model == ANY_MODEL else [use.model])
            ]
            # A model that cannot be read is a problem of its own.
            if not tables or any(table is None or kind.is_in(table, use.name) for table in tables):
                continue
            names = list(
                dict.fromkeys(name for table in filter(None, tables) for name in kind.names_in(table))
            )
            lack = "none of the game's models has a" if use.model == ANY_MODEL else f"{use.model} has no"
            advice = _suggestion(kind.noun, use.name, names)
            yield Problem(use.file, use.line, f"{lack} {kind.noun} {kind.relation} {use.name!r}; {advice}")


def _models_among(texts: Collection[str], folder: Path) -> Iterator[str]:
    for text in sorted(texts):
        is_file = text.lower().endswith(MODEL_SUFFIXES) and os.path.isfile(folder / text)  # noqa: PTH113 (it never raises)
        if is_file or text in BUILTIN_MODELS:
            yield text


def _read(model: str, folder: Path) -> ClipTable | None:
    """Return a model's clips, which also hold its rig, or None if it cannot be read."""
    if is_picture(model):
        return ClipTable(Skeleton(Model([])))
    try:
        read = builtin.MAKERS[model]() if model in builtin.MAKERS else read_gltf(folder / model, folder)
    except BadInput:
        return None
    return ClipTable(Skeleton(read))


def _suggestion(noun: str, wanted: str, names: list[str]) -> str:
    """Return the nearest name as a question, or else a list of the names."""
    if (match := nearest(wanted.replace("*", ""), names)) is not None:
        return f"did you mean {match!r}?"
    return f"the {noun}s are {listed(names, wanted)}" if names else f"there are no {noun}s"
