"""Reads the text of a Quake .map, Standard or Valve 220.

{                                                      an entity
"classname" "worldspawn"
{                                                      a brush
( x y z ) ( x y z ) ( x y z ) texture alignment...     a face: three points, clockwise from outside
}
}
"""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import NoReturn

from protocol.errors import BadInput
from protocol.files import MIB, decode_text, read_bytes
from sim_proc.collision.hulls import MAX_PLANES

MAX_BYTES = 64 * MIB
MAX_BRUSHES = 100_000
MAX_ENTITIES = 100_000
FARTHEST_POINT = 1e8  # map units

_POINT = r"\( \s*+ ([^\s()]++) \s++ ([^\s()]++) \s++ ([^\s()]++) \s*+ \) \s*+"
_TOKEN = re.compile(
    rf"""
    (?: \s++ | (?://|;)[^\n]*+ | /\*.*?(?:\*/|\Z) )*+
    (?:
        (?P<face> {_POINT} {_POINT} {_POINT} (?P<texture> "[^"\n]*+" | \S++ ) [-+.\deE \t\[\]]*+ )
        # Editors disagree on escapes, so a quote ends a value only where a value could end.
      | (?P<pair> "(?P<key>[^"\n]*+)" [ \t]*+ "(?P<value>.{{0,65536}}?)"
            (?= [ \t]*+(?:\n|//|[{{}}]|\Z) | [ \t]++" ) )
      | (?P<open> \{{ ) | (?P<close> \}} )
      | (?P<patch> patchDef\d \s*+ \{{ [^}}]*+ \}} )
      | (?P<other> [^\n]{{1,60}} ) | (?P<end> \Z )
    )
    """,
    re.VERBOSE | re.DOTALL,
)
_POINT_GROUPS = range(2, 11)


@dataclass(slots=True)
class MapBrush:
    line: int
    points: list[list[float]] = field(default_factory=list)  # nine numbers a face
    textures: list[str] = field(default_factory=list)


@dataclass(slots=True)
class MapEntity:
    line: int
    keys: dict[str, str] = field(default_factory=dict)
    brushes: list[MapBrush] = field(default_factory=list)

    @property
    def classname(self) -> str:
        return self.keys.get("classname", "").strip().lower()


@dataclass(slots=True)
class MapFile:
    path: Path
    entities: list[MapEntity] = field(default_factory=list)
    patch_lines: list[int] = field(default_factory=list)


def read_map(path: Path) -> MapFile:
    return _Parser(path, decode_text(read_bytes(path, MAX_BYTES))).parse()


class _Parser:
    def __init__(self, path: Path, text: str) -> None:
        self._map = MapFile(path)
        self._text = text
        self._token: re.Match[str] | None = None
        self._line, self._counted_to = 1, 0
        self._brushes = 0

    def parse(self) -> MapFile:
        while (kind := self._next()) == "open":
            self._map.entities.append(self._entity())
            if len(self._map.entities) > MAX_ENTITIES:
                self._fail(f"more than {MAX_ENTITIES:,} entities, which is the limit")
        if kind != "end" or not self._map.entities:
            self._expected("the { that opens an entity of a Quake map")
        return self._map

    def _entity(self) -> MapEntity:
        entity = MapEntity(self._here())
        while (kind := self._next()) != "close":
            if kind == "pair":
                entity.keys[self._group("key").lower()] = self._group("value")
            elif kind != "open":
                self._expected(f'"key" "value", a brush, or the }} of the entity at line {entity.line}')
            elif brush := self._brush():
                entity.brushes.append(brush)
        return entity

    def _brush(self) -> MapBrush | None:
        brush, is_patch = MapBrush(self._here()), False
        self._brushes += 1
        if self._brushes > MAX_BRUSHES:
            self._fail(f"more than {MAX_BRUSHES:,} brushes, which is the limit")
        while (kind := self._next()) != "close":
            if kind == "face":
                brush.points.append(self._points())
                brush.textures.append(self._group("texture").strip('"').lower())
            elif kind == "patch":
                is_patch = True
            elif self._group(kind).startswith("brushDef"):
                self._fail("brush primitives are not supported; save the map as Standard or Valve 220")
            else:
                self._expected(
                    f"( x y z ) ( x y z ) ( x y z ) texture, or the }} of the brush at line {brush.line}"
                )
            if len(brush.points) > MAX_PLANES:
                self._fail(f"a brush has more than {MAX_PLANES} faces, which is the limit")
        if is_patch:
            self._map.patch_lines.append(brush.line)
        return None if is_patch else brush

    def _points(self) -> list[float]:
        assert self._token is not None
        written = self._token.group(*_POINT_GROUPS)
        try:
            numbers = list(map(float, written))
            if sum(map(abs, numbers)) < FARTHEST_POINT:
                return numbers
        except ValueError:
            pass
        self._fail(f"a face's points must be numbers below {FARTHEST_POINT:g}, got {' '.join(written)[:120]}")

    def _next(self) -> str:
        self._token = _TOKEN.match(self._text, self._token.end() if self._token else 0)
        assert self._token is not None and self._token.lastgroup is not None
        return self._token.lastgroup

    def _group(self, name: str) -> str:
        assert self._token is not None
        return self._token[name]

    def _here(self) -> int:
        assert self._token is not None and self._token.lastgroup is not None
        start = self._token.start(self._token.lastgroup)
        self._line += self._text.count("\n", self._counted_to, start)
        self._counted_to = start
        return self._line

    def _expected(self, what: str) -> NoReturn:
        assert self._token is not None and self._token.lastgroup is not None
        found = self._group(self._token.lastgroup).split("\n")[0][:60]
        self._fail(f"expected {what}, got {found!r}" if found else f"the file ends; expected {what}")

    def _fail(self, cause: str) -> NoReturn:
        raise BadInput(f"{self._map.path}: line {self._here()}: {cause}")
