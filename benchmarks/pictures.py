"""Checks that two renderers drew the same picture."""

import os
from pathlib import Path

import numpy as np
from PIL import Image

TOLERANCE = 16  # of 255, in any channel


def _means(picture, square):
    height, width, _ = picture.shape
    return picture.reshape(height // square, square, width // square, square, 3).mean(axis=(1, 3))


def share_of_same_pixels(name, ours, theirs, *, least, square=1):
    """Return the share of pixels that agree, and fail if it is below `least`. Black in both is left out.

    For pictures of random things, `square` compares the means of squares of so many pixels a side.
    With TERCET_BENCH_PICTURES set to a folder, both pictures are left there.
    """
    if folder := os.environ.get("TERCET_BENCH_PICTURES"):
        for side, picture in ("ours", ours), ("peer", theirs):
            Image.fromarray(picture.astype(np.uint8)).save(Path(folder, f"{name}-{side}.png"))
    ours, theirs = _means(ours, square), _means(theirs, square)
    lit = np.maximum(ours, theirs).max(axis=-1) > TOLERANCE
    share = np.mean(np.abs(ours - theirs).max(axis=-1)[lit] <= TOLERANCE)
    assert share >= least, f"{name}: only {share:.1%} of the pixels agree, so the two do not do the same work"
    return share
