"""Components: rows that the engine adds to some entities, so that the others store nothing for them."""

from typing import Annotated, TypeVar

from protocol.values import checks, clips
from protocol.values.vectors import ZERO, Vec3
from sim_proc.maths.quaternions import IDENTITY, Quat
from sim_proc.store.codecs import CosmeticIntCodec
from sim_proc.store.handles import refuse_despawned, table_of
from sim_proc.store.kinds import Spawned, built_in
from sim_proc.store.store import Store

C = TypeVar("C", bound="Component")

MAX_ART_NAMES = 4096


@built_in
class Component(Spawned):
    """The base of the components. An entity has at most one of each kind, which is removed with it."""

    owner: int  # the entity's id


@built_in
class Attachment(Component):
    """Makes its owner follow the entity `parent`."""

    parent: int
    offset: Vec3 = ZERO  # these two are the owner's pose, in the frame of the anchor
    rotation: Quat = IDENTITY
    anchor_pos: Vec3 = ZERO  # the anchor is the parent's pose when the owner last followed it
    anchor_rotation: Quat = IDENTITY
    teleports: int = 0  # the parent's count at that time
    bone: Annotated[int, CosmeticIntCodec()] = 0  # the code of its name


@built_in
class PartialClip(Component):
    """A clip that plays on one joint of its owner's model and on those below it."""

    joint: int = 0  # the code of its name
    clip: int = 0  # packed by `clips.packed`
    began: int = 0  # a tick


def component_of(entity: Spawned, kind: type[C]) -> C | None:
    """Return an entity's component of this kind, if it has one."""
    if not entity.alive:
        refuse_despawned(type(entity).__name__)
    for table in table_of(entity).store.nonempty(kind):
        for component in table.handles_with("owner", [entity.id]):
            return component
    return None


def art_code(store: Store, name: object, what: str) -> int:
    """Return the code of a clip's or a bone's name, and note the name for a warning that a model lacks it."""
    checked = checks.text(name, what, 256)
    code = clips.code_of(checked)
    if len(store.art_names) < MAX_ART_NAMES:
        store.art_names[code] = checked
    return code


def despawn(entity: Spawned) -> None:
    """Remove an entity with its components, and all that is attached to it."""
    table = table_of(entity)
    table.remove(entity)
    store = table.store
    removed = [entity.id] if store.nonempty(Component) else []
    while removed:  # each round goes one link further, and looks through each table once
        children = []
        for components in store.nonempty(Component):
            for component in components.handles_with("owner", removed):
                components.remove(component)
            if components.kind is Attachment:
                children = [store.find(each.owner) for each in components.handles_with("parent", removed)]
        removed = []
        for child in filter(None, children):
            table_of(child).remove(child)
            removed.append(child.id)
