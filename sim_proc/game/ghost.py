"""`Ghost`, with which a view shows a run that was kept."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass

from protocol.values import checks
from sim_proc.step.entities import Entity
from sim_proc.step.world import checked_file_name

MAX_GHOSTS = 16  # in one view


@dataclass(frozen=True, slots=True)
class Ghost:
    """Shows the entities of a run that `w.keep` kept, in step with this run. It is only drawn.

    - `name`: what `w.keep` was given. Nothing is shown while the player has no run of that name.
    - `kind`: the kind to show, with its subclasses. Of a kind with a `seat`, only the player's own are shown.
    - `opacity`: from 0, which is not seen, to 1. Default 0.4.
    """

    name: str
    kind: type[Entity]
    _: KW_ONLY
    opacity: float = 0.4

    def __post_init__(self) -> None:
        checked_file_name(self.name, "Ghost.name")
        if not (isinstance(self.kind, type) and issubclass(self.kind, Entity)):
            raise TypeError(f"Ghost.kind: expected a subclass of tc.Entity, got {self.kind!r}")
        checks.number(self.opacity, "Ghost.opacity", 0, 1)


def check_ghosts(ghosts: Sequence[Ghost]) -> None:
    """Raise unless this is fit to be a view's `ghosts`."""
    if isinstance(ghosts, Ghost):
        raise TypeError("View.ghosts: expected a list; for just one, write [tc.Ghost(...)]")
    if len(checks.instance(ghosts, "View.ghosts", list, tuple)) > MAX_GHOSTS:
        raise ValueError(f"View.ghosts: has {len(ghosts)}; the limit is {MAX_GHOSTS}")
    for ghost in ghosts:
        checks.instance(ghost, "View.ghosts", Ghost)
