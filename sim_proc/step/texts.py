"""Typed text, as it goes along with a seat's input.

In memory, the code points of a text follow the words of the input that it came with. So it is stepped, saved
and rolled back as they are. A tape and a match carry it in a record of its own, and pack only the words.
"""

import re

from sim_proc.store.store import Words

MAX_TEXT = 1000  # characters
# Control characters, line breaks, overrides of the writing direction, and surrogates. They are listed, since
# Unicode's categories differ between versions of Python.
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def cleaned(text: str, limit: int) -> str:
    """Return the first `limit` characters of a text that are fit to be shown on one line."""
    return _UNPRINTABLE.sub("", text)[:limit]


def code_points(text: str) -> Words:
    return tuple(map(ord, text))


def text_after(words: Words, width: int) -> str:
    """Return the text that follows the `width` words of an input, or ""."""
    return "".join(map(chr, words[width:]))
