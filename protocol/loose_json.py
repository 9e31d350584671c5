"""JSON as people write it, with comments and trailing commas."""

import json
import re
from typing import Any

MAX_DEPTH = 100  # well short of where copying or writing it would overflow the stack
_TOO_DEEP = f"it is nested too deeply; the limit is {MAX_DEPTH} levels"
_STRING = r'"(?:[^"\\\n]|\\.)*+"?'
_COMMENTS = re.compile(rf"{_STRING}|(//[^\n]*|/\*.*?(?:\*/|\Z))", re.DOTALL)
_TRAILING_COMMAS = re.compile(rf"{_STRING}|(,)(?=\s*+(?:[\]}}]|\Z))")


def parsed(text: str) -> Any:
    """None if it says nothing. Raises ValueError, whose line and column are those of the text as written."""
    try:
        try:
            return _shallow(json.loads(text))
        except json.JSONDecodeError:
            for pattern in (_COMMENTS, _TRAILING_COMMAS):
                text = pattern.sub(lambda found: re.sub(".", " ", found[1]) if found[1] else found[0], text)
            return _shallow(json.loads(text)) if text.strip() else None
    except RecursionError:
        raise ValueError(_TOO_DEEP) from None


def _shallow(value: Any) -> Any:
    layer: list[Any] = [[value]]
    for _ in range(MAX_DEPTH + 1):
        inner = (each.values() if isinstance(each, dict) else each for each in layer)
        if not (layer := [item for items in inner for item in items if type(item) in (list, dict)]):
            return value
    raise ValueError(_TOO_DEEP)
