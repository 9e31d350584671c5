"""Batches with the columns that most kinds lack, and ways to measure pictures of them."""

import numpy as np
from msgspec.structs import replace
from PIL import Image

import tercet as tc
from protocol.ipc.columns import packed, unpacked
from tercet import Vec3
from tests.protocol.ipc.snapshots import batch
from tests.render_proc.offscreen import SIDE, extent

FOCAL = SIDE / 2 / np.tan(0.5)  # pixels that a metre spans from a metre away
WALL = tc.Box(Vec3(0, 0, 7), Vec3(99, 99, 1), color="white")
CLEAR = tc.Sky(fog=0)


def batch_with(positions, *, variant=0, fields=None, **options):
    """Return a batch that may have any column, as one value for all its rows or as one for each."""
    names = (
        "rotations",
        "opacities",
        "emissives",
        "clips_began",
        "partial_clips",
        "partial_began",
        "partial_joints",
    )
    more = {name: options.pop(name) for name in names if name in options}
    plain = batch(positions, **options)
    shapes = {name: (len(positions), 4) if name == "rotations" else len(positions) for name in more}
    columns = {name: np.broadcast_to(np.array(value), shapes[name]) for name, value in more.items()}
    return replace(plain, variant=variant, **packed(unpacked(plain)._replace(**columns)), **fields or {})


def blue(picture):
    return picture[..., 2] > 1.8 * picture[..., :2].max(axis=-1) + 30


def changed(picture, other, by=12):
    return np.abs(picture - other).max(axis=-1) > by


def box_of(mask, depth=4):
    """Return the low x and y and the high x and y of a mask, in metres at this depth."""
    top, bottom, left, right = (SIDE / 2 - np.array(extent(mask))) * depth / FOCAL
    return right, bottom, left, top


def save_picture(path, rows):
    Image.fromarray(np.array(rows, np.uint8)).save(path)
