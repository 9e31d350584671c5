"""Edits the line that a player types into a text field."""

from unicodedata import category

from render_proc.pipeline.passes import Draft

EDITING_KEYS = "backspace", "delete", "left", "right", "home", "end"


class TextEditor:
    """A line of at most `limit` characters, with a caret. It is `active` while it has the keyboard."""

    def __init__(self) -> None:
        self.limit = 0
        self.active = False
        self._before = self._after = ""  # the text on each side of the caret

    @property
    def draft(self) -> Draft:
        return Draft(self._before + self._after, len(self._before) if self.active else None)

    def insert(self, text: str) -> None:
        """Insert as much of a text as there is room for, without its control characters."""
        room = self.limit - len(self._before) - len(self._after)
        self._before += "".join(each for each in text if category(each) not in ("Cc", "Cs"))[: max(0, room)]

    def press(self, name: str) -> None:
        """Obey one of the `EDITING_KEYS`."""
        before, after = self._before, self._after
        self._before, self._after = {
            "backspace": (before[:-1], after),
            "delete": (before, after[1:]),
            "left": (before[:-1], before[-1:] + after),
            "right": (before + after[:1], after[1:]),
            "home": ("", before + after),
            "end": (before + after, ""),
        }[name]

    def take(self) -> str:
        """Return the text, and empty the line."""
        text = self._before + self._after
        self._before = self._after = ""
        return text
