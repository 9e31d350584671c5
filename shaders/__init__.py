"""GLSL 3.30, in files of its own. `#include "name.glsl"` pastes in a shared one, once."""

import re
from collections.abc import Iterable
from pathlib import Path

Texts = dict[str, str]  # by file name

_INCLUDE = re.compile(r'^#include "([\w.]+)"$', re.MULTILINE)
_texts: Texts = {}


def files() -> list[Path]:
    return [file for file in Path(__file__).parent.iterdir() if file.suffix in (".glsl", ".vert", ".frag")]


def read_all() -> Texts:
    global _texts
    _texts = {file.name: file.read_text(encoding="utf-8", errors="replace") for file in files()}
    return _texts


def in_use() -> Texts:
    return _texts or read_all()


def go_back_to(texts: Texts) -> bool:
    """Return whether those are others than the ones in use."""
    global _texts
    before, _texts = _texts, texts
    return before != texts


def source(name: str, defines: Iterable[str] = ()) -> str:
    return "".join(
        ["#version 330 core\n", *(f"#define {each}\n" for each in defines), _expanded(name, set())]
    )


def _expanded(name: str, done: set[str]) -> str:
    if name in done:
        return ""
    done.add(name)
    text = in_use().get(name, f"#error {name} is missing")
    return _INCLUDE.sub(lambda include: _expanded(include[1], done), text)
