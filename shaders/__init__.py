"""GLSL 3.30, in files of its own. `#include "name.glsl"` pastes in a shared one."""

import re
from pathlib import Path

_FOLDER = Path(__file__).parent
_INCLUDE = re.compile(r'^#include "([\w.]+)"$', re.MULTILINE)


def source(name: str) -> str:
    return "#version 330 core\n" + _expanded(name)


def _expanded(name: str) -> str:
    text = (_FOLDER / name).read_text(encoding="utf-8")
    return _INCLUDE.sub(lambda include: _expanded(include[1]), text)
