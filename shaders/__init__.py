"""GLSL 3.30, in files of its own. `#include "name.glsl"` pastes in a shared one, once."""

import re
from collections.abc import Iterable
from pathlib import Path

_FOLDER = Path(__file__).parent
_INCLUDE = re.compile(r'^#include "([\w.]+)"$', re.MULTILINE)


def source(name: str, defines: Iterable[str] = ()) -> str:
    return "".join(
        ["#version 330 core\n", *(f"#define {each}\n" for each in defines), _expanded(name, set())]
    )


def _expanded(name: str, done: set[str]) -> str:
    if name in done:
        return ""
    done.add(name)
    text = (_FOLDER / name).read_text(encoding="utf-8")
    return _INCLUDE.sub(lambda include: _expanded(include[1], done), text)
