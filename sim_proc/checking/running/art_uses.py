"""Notes the clips, the nodes and the looks that a running game names, so that `check` can look them up."""

from types import FrameType

from msgspec import Struct

from protocol.values.looks import Look
from sim_proc.step.components import MAX_ART_NAMES
from sim_proc.step.entities import Entity
from sim_proc.step.scene.oriented import Oriented
from sim_proc.step.scene.styled import Styled

ANY_MODEL = ""  # for an entity that may wear any look by the time that it is drawn
_ANIMATE, _ATTACH, _WEAR = Entity.animate.__code__, Oriented.attach.__code__, Styled.wear.__code__
WATCHED_CALLS = frozenset(map(id, (_ANIMATE, _ATTACH, _WEAR)))  # the ids of their code


class NameUse(Struct, frozen=True):
    """A line of the game that has named a clip or a node of a model."""

    file: str
    line: int
    model: str
    name: str


class ArtUses(Struct):
    """What the runs have named."""

    clips: set[NameUse] = set()
    nodes: set[NameUse] = set()  # bones, and joints for `only`
    looks: set[Look] = set()  # that were worn or shown

    def note_call(self, frame: FrameType, caller: FrameType) -> None:
        """Record the arguments of one of the WATCHED_CALLS. They have not been checked yet."""
        given = frame.f_locals
        if frame.f_code is _ANIMATE:
            _note(self.clips, caller, given["self"], given["clip"])
            _note(self.nodes, caller, given["self"], given["only"])
        elif frame.f_code is _ATTACH:
            _note(self.nodes, caller, given["parent"], given["bone"])
        else:
            self.note_look(given["look"])

    def note_look(self, look: object) -> None:
        if isinstance(look, Look) and len(self.looks) < MAX_ART_NAMES:
            self.looks.add(look)


def _note(uses: set[NameUse], caller: FrameType, entity: object, name: object) -> None:
    if type(name) is not str or len(uses) >= MAX_ART_NAMES:
        return
    if isinstance(entity, Styled):
        model = ANY_MODEL
    elif isinstance(entity, Entity) and entity.look is not None:
        model = entity.look.model
    else:
        return
    uses.add(
        NameUse(caller.f_code.co_filename, caller.f_lineno, model, name.encode(errors="replace").decode())
    )
