"""`Oriented`, the base of the kinds that can tilt, stretch and be attached."""

from collections.abc import Callable
from typing import Any, ClassVar, Never

from protocol.values import checks
from protocol.values.vectors import ZERO, Vec3
from sim_proc.maths import rotations
from sim_proc.maths.quaternions import IDENTITY, Quat, checked_rotation
from sim_proc.step.components import Attachment, art_code, component_of
from sim_proc.step.entities import Entity, teleport_count
from sim_proc.step.scene.bases import ExtraBase, as_entity
from sim_proc.store.handles import READ_ONLY, table_of, write_unfollowed
from sim_proc.store.kinds import SPAWN
from sim_proc.store.table import SERIAL_MASK

MAX_DEPTH = 32  # attachments in a chain


def _turn_to_yaw(row: Any) -> None:
    row._tc_turned = True
    if row.yaw != row._tc_yaw:
        yaw = checks.number(row.yaw, f"{type(row).__name__}.yaw")
        write_unfollowed(row, "rotation", rotations.with_heading(row.rotation, yaw))
        row._tc_yaw = yaw


def _take_yaw_from_rotation(row: Any) -> None:
    row._tc_turned = True
    if (
        row.yaw == row._tc_yaw
    ):  # or else the column of yaws was written, and that write is still to be followed
        row._tc_yaw = rotations.yaw_for(row.rotation, row._tc_yaw)
        write_unfollowed(row, "yaw", row._tc_yaw)


def _agree_at_spawn(row: Any) -> None:
    fields = table_of(row).fields
    was_given_rotation = row.rotation != fields["rotation"].default and row.yaw == fields["yaw"].default
    if row.yaw and not was_given_rotation:
        _turn_to_yaw(row)
    elif row.rotation != IDENTITY:
        row._tc_yaw = row.yaw
        _take_yaw_from_rotation(row)


class Oriented(ExtraBase):
    """A base that lets a kind of entity tilt, stretch and be attached: `class Kart(tc.Entity, tc.Oriented)`.

    `rotation` is a `Quat`, and `yaw` stays its heading, so either may be assigned. `stretch` scales the
    picture along the entity's own axes (1 each way).
    """

    _tc_after_writes: ClassVar[dict[str, Callable[[Any], None]]] = {
        "yaw": _turn_to_yaw,
        "rotation": _take_yaw_from_rotation,
        SPAWN: _agree_at_spawn,
    }
    _tc_is_reconciled_later: ClassVar[bool] = False  # whether a later stage of the tick makes the two agree
    rotation: Quat = IDENTITY
    stretch: Vec3 = Vec3(1.0, 1.0, 1.0)
    _tc_yaw: float = 0.0  # `yaw` when it last agreed with `rotation`, which shows that its column was written
    _tc_turned: bool = False  # whether either has been assigned on this tick, even with the value that it had

    @property
    def forward(self) -> Vec3:
        """The direction in which the entity faces, with length 1."""
        return self.rotation.forward

    @property
    def up(self) -> Vec3:
        """The direction of the entity's top, with length 1."""
        return self.rotation.up

    @property
    def right(self) -> Vec3:
        """The direction of the entity's right-hand side, with length 1."""
        return self.rotation.right

    @property
    def parent(self) -> Entity | None:
        """The entity that this one is attached to, or None."""
        return parent_of(as_entity(self))

    @parent.setter
    def parent(self, _parent: Never) -> None:
        raise AttributeError(f"{type(self).__name__}.parent cannot be assigned; call `attach` or `detach`")

    def attach(
        self, parent: Entity, *, bone: str | None = None, offset: Vec3 = ZERO, rotation: Quat = IDENTITY
    ) -> None:
        """Make this entity follow `parent` from now on, and be despawned with it.

        It goes to `offset` metres from the parent along the parent's axes, turned by `rotation`. With `bone`
        it is drawn at that node of the parent's model, which moves only its picture.
        """
        entity = as_entity(self)
        store = table_of(entity).store
        if store.read_only:
            raise RuntimeError(f"attach: {READ_ONLY}")
        checks.instance(parent, "attach", Entity)
        offset = checks.vector(offset, "attach: offset")
        rotation = checked_rotation(rotation, "attach: rotation")
        anchor = rotation_of(parent)
        fields = {
            "parent": parent.id,
            "offset": offset,
            "rotation": rotation,
            "anchor_pos": parent.pos,
            "anchor_rotation": anchor,
            "teleports": teleport_count(parent),
            "bone": 0 if bone is None else art_code(store, bone, "attach: bone"),
        }
        attachment = component_of(entity, Attachment)
        if attachment is None or attachment.parent != parent.id:
            _check_chain(entity, parent)
            self.detach()
            store.table(Attachment).add({"owner": entity.id, **fields})
            entity.teleport(parent.pos + anchor * offset)
        else:
            for name, value in fields.items():
                setattr(attachment, name, value)
            entity.pos = parent.pos + anchor * offset
        self.rotation = anchor * rotation
        self._tc_turned = False

    def detach(self) -> None:
        """Stop following the parent, if there is one. The entity stays where it is."""
        if attachment := component_of(self, Attachment):
            table = table_of(attachment)
            if table.store.read_only:
                raise RuntimeError(f"detach: {READ_ONLY}")
            table.remove(attachment)


def rotation_of(entity: Entity) -> Quat:
    """Return how any entity is turned, whether its kind is `Oriented` or not."""
    return entity.rotation if isinstance(entity, Oriented) else Quat(*rotations.about_y(entity.yaw))


def parent_of(entity: Entity) -> Entity | None:
    attachment = component_of(entity, Attachment)
    parent: Entity | None = table_of(entity).store.find(attachment.parent) if attachment else None
    return parent


def _check_chain(child: Entity, parent: Entity) -> None:
    """Raise if attaching `child` to `parent` would make a cycle, or a chain that is too long."""
    chain = [child, parent]
    while chain[-1] is not child and len(chain) <= MAX_DEPTH + 1 and (above := parent_of(chain[-1])):
        chain.append(above)
    if chain[-1] is child:
        names = " to ".join(f"{type(each).__name__} #{each.id & SERIAL_MASK}" for each in chain)
        raise ValueError(f"attach: this would make a cycle, from {names}; detach one of them first")
    if len(chain) - 1 + _levels_below(child) > MAX_DEPTH:
        raise ValueError(f"attach: a chain of attachments has at most {MAX_DEPTH}")


def _levels_below(entity: Entity) -> int:
    """Return the length of the longest chain of attachments that hangs from an entity."""
    table = table_of(entity).store.table(Attachment)
    ids = [entity.id]
    for level in range(MAX_DEPTH):
        ids = [each.owner for each in table.handles_with("parent", ids)]
        if not ids:
            return level
    return MAX_DEPTH
