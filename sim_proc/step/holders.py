"""Finds what entities hang from, so that a character or a camera does not meet what it holds."""

import numpy as np

from protocol.kernels.decorators import Ints
from sim_proc.step.components import Attachment
from sim_proc.step.scene.oriented import MAX_DEPTH
from sim_proc.store.store import Store


def root_ids(store: Store, ids: Ints) -> Ints:
    """Return the id at the top of each entity's chain of attachments, or its own if it has no parent."""
    for attachments in store.nonempty(Attachment):
        order = attachments.peek("owner").argsort()
        owners, parents = attachments.peek("owner")[order], attachments.peek("parent")[order]
        for _ in range(MAX_DEPTH):
            places = owners[:-1].searchsorted(ids)
            is_attached = owners[places] == ids
            if not is_attached.any():
                break
            ids = np.where(is_attached, parents[places], ids)
    return ids


def held_with(store: Store, id_: int) -> Ints:
    """Return the ids of an entity and of all that attachments join it to."""
    root = root_ids(store, np.array([id_], np.int64))
    for attachments in store.nonempty(Attachment):
        owners = attachments.peek("owner")
        return np.concatenate((root, owners[root_ids(store, owners) == root]))
    return root
