"""JSON as people write it, with comments and trailing commas."""

import json
import re
from typing import Any

_STRING = r'"(?:[^"\\\n]|\\.)*+"?'
_COMMENTS = re.compile(rf"{_STRING}|(//[^\n]*|/\*.*?(?:\*/|\Z))", re.DOTALL)
_TRAILING_COMMAS = re.compile(rf"{_STRING}|(,)(?=\s*+(?:[\]}}]|\Z))")


def parsed(text: str) -> Any:
    """None if it says nothing. Raises ValueError, whose line and column are those of the text as written."""
    try:
        try:
            return json.loads(text)
        except json.JSONDecodeError:
            for pattern in (_COMMENTS, _TRAILING_COMMAS):
                text = pattern.sub(lambda found: re.sub(".", " ", found[1]) if found[1] else found[0], text)
            return json.loads(text) if text.strip() else None
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
