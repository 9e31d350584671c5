"""Works out what attachments change in the picture: what is drawn at a bone, and what is hidden."""

import numpy as np

from protocol.ipc.messages.frame import Mount
from sim_proc.step.components import Attachment
from sim_proc.step.scene.following import EntityRows
from sim_proc.step.scene.oriented import MAX_DEPTH
from sim_proc.store.store import Store


def hidden_with_parents(store: Store) -> list[int]:
    """Return the ids of the entities that hang, directly or not, from one that is not `visible`."""
    for attachments in store.nonempty(Attachment):
        owners, parents = attachments.peek("owner"), attachments.peek("parent")
        hidden = ~EntityRows(store, parents).gather("visible", bool)
        found: list[int] = []
        while len(found) < np.count_nonzero(hidden):
            found = owners[hidden].tolist()
            hidden |= np.isin(parents, found)
        return found
    return []


def mounts(store: Store) -> list[Mount]:
    """Return a mount for each entity that is attached to a bone, or hangs from one that is."""
    tables = [table for table in store.nonempty(Attachment) if np.count_nonzero(table.peek("bone"))]
    if not tables:
        return []
    owners, parents, bones = (tables[0].peek(name) for name in ("owner", "parent", "bone"))
    is_mounted = bones != 0
    while (more := np.isin(parents, owners[is_mounted]) & ~is_mounted).any():
        is_mounted |= more
    by_owner = {each.owner: each for each in tables[0].handles(np.flatnonzero(is_mounted))}
    found = []
    for attachment in by_owner.values():
        chain = [attachment]
        while len(chain) < MAX_DEPTH and chain[-1].parent in by_owner:
            chain.append(by_owner[chain[-1].parent])
        if mount := _mount(store, chain):
            found.append((len(chain), mount))
    return [mount for _, mount in sorted(found, key=lambda each: each[0])]


def _mount(store: Store, chain: list[Attachment]) -> Mount | None:
    """Return the mount of a chain's first entity on the nearest bone above it, if there is one."""
    offset, rotation = chain[0].offset, chain[0].rotation
    for link in chain:
        if link is not chain[0]:
            offset = link.offset + link.rotation * offset
            rotation = link.rotation * rotation
        if link.bone:
            name = store.art_names.get(link.bone, "")
            x, y, z, w = rotation
            return Mount(chain[0].owner, link.parent, link.bone, name, offset, (x, y, z, w))
    return None
