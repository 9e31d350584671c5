"""The names under which a game's scripts and classes are stored in frames."""

from collections.abc import Mapping
from typing import Generic, TypeVar

from sim_proc.step.scripts.script import Script
from sim_proc.store.outlines import ScriptOutline

T = TypeVar("T")


class Names(Generic[T]):
    """Gives a thing for its name, and a name for its thing."""

    def __init__(self, things: Mapping[str, T]) -> None:
        self.things = dict(things)
        self.names = {thing: name for name, thing in things.items()}

    def add(self, name: str, thing: T) -> None:
        self.things[name] = thing
        self.names[thing] = name


class Directory:
    """All that a game's frames may name: its scripts, its kinds, and its classes of enum and of exception."""

    def __init__(
        self, scripts: Mapping[str, Script], kinds: Mapping[str, type], classes: Mapping[str, type]
    ) -> None:
        self.scripts = Names(scripts)
        self.kinds = Names(kinds)
        self.classes = Names(classes)

    def name_of(self, script: Script) -> str:
        """Return a script's stored name. One that a test defined beside the game is taken in at first use."""
        if script not in self.scripts.names:
            if script.is_in_game_file:
                raise script.refusal(
                    0, "no save could find it again; define it at the top of a file, or in a class"
                )
            name = script.name
            while name in self.scripts.things:
                name += "'"
            self.scripts.add(name, script)
        return self.scripts.names[script]

    def outline_of(self, name: str) -> ScriptOutline | None:
        script = self.scripts.things.get(name)
        return None if script is None else script.outline
