"""Arithmetic on arrays of unit quaternions, each a row of x, y, z and w."""

import numpy as np

from protocol.formats.rigs import Array


def about_y(angles: Array) -> Array:
    """Return the rotations that these yaws are."""
    rotations = np.zeros((len(angles), 4), np.float32)
    halves = angles / 2
    rotations[:, 1], rotations[:, 3] = np.sin(halves), np.cos(halves)
    return rotations


def product(outer: Array, inner: Array) -> Array:
    """Return the rotations that turn by `inner` and then by `outer`. Either may be a single row."""
    ax, ay, az, aw = outer.T
    bx, by, bz, bw = inner.T
    return np.column_stack(
        (
            aw * bx + ax * bw + ay * bz - az * by,
            aw * by + ay * bw + az * bx - ax * bz,
            aw * bz + az * bw + ax * by - ay * bx,
            aw * bw - ax * bx - ay * by - az * bz,
        )
    )


def matrices(rotations: Array) -> Array:
    """Return the rotations as matrices, in the shape (3, 3, rotations)."""
    x, y, z, w = np.ascontiguousarray(rotations.T) * 2**0.5
    xx, yy, zz, xy, xz, yz, wx, wy, wz = x * x, y * y, z * z, x * y, x * z, y * z, w * x, w * y, w * z
    return np.array(
        ((1 - yy - zz, xy - wz, xz + wy), (xy + wz, 1 - xx - zz, yz - wx), (xz - wy, yz + wx, 1 - xx - yy))
    )


def applied(turns: Array, vectors: Array) -> Array:
    """Multiply each row of `vectors` by its own one of the result of `matrices`."""
    x, y, z = np.ascontiguousarray(vectors.T)
    turned: Array = (turns[:, 0] * x + turns[:, 1] * y + turns[:, 2] * z).T
    return turned


def rotated(rotations: Array, vectors: Array) -> Array:
    return applied(matrices(rotations), vectors)


def nearest_to(linear: Array) -> Array:
    """Return the rotation that is nearest to each of these (any number, 3, 3) matrices, whatever its scale.

    The quaternion q of the rotation R that makes the trace of RᵀM greatest is the eigenvector of the greatest
    eigenvalue of the matrix below, since that trace is the quadratic form qᵀKq.
    """
    lengths = np.linalg.norm(linear, axis=1, keepdims=True)
    unit = np.nan_to_num(linear / np.maximum(lengths, 1e-20), posinf=0, neginf=0)
    unit[:, :, 0] *= np.where(np.linalg.det(unit) < 0, -1, 1)[:, None]  # no rotation is near a mirror
    (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = unit.transpose(1, 2, 0)
    form = np.array(
        (
            (xx - yy - zz, xy + yx, xz + zx, zy - yz),
            (xy + yx, yy - xx - zz, yz + zy, xz - zx),
            (xz + zx, yz + zy, zz - xx - yy, yx - xy),
            (zy - yz, xz - zx, yx - xy, xx + yy + zz),
        )
    )
    rotations: Array = np.linalg.eigh(form.transpose(2, 0, 1))[1][..., -1]
    return rotations
