"""`BlobCodec`, for state that has no fixed size, such as the frames of a script.

Its column holds one `bytes` object for each row. Those are immutable, so a copy of the store shares them.
Digests and images hold the column as a msgpack array of binaries.

A row that is in use may hold a working form instead: any object that `bytes()` converts. It is converted when
the column is next copied, hashed or compared, so state that changes on every tick is not encoded that often.
"""

from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from sim_proc.store.codecs import Cells, Codec

if TYPE_CHECKING:
    from sim_proc.store.store import Store


class BlobCodec(Codec):
    """Stores bytes of any length. Only the engine's own kinds have such fields."""

    expected = "bytes"
    holds = "bytes"
    dtype = "object"

    def cells_of(self, column: NDArray[Any]) -> Cells:
        return column

    def encoded(self, column: NDArray[Any]) -> memoryview:
        return memoryview(msgspec.msgpack.encode(settle(column)))

    def write(self, cells: Cells, row: int, value: Any) -> None:
        cells[row] = value

    def parts(self, blob: bytes, store: "Store") -> dict[str, object]:
        """Return what a blob holds, by labels, so that a difference can be named."""
        raise NotImplementedError


def settle(column: NDArray[Any]) -> list[bytes]:
    """Turn each working form in a column into its bytes, and return all the rows."""
    blobs: list[Any] = column.tolist()
    if set(map(type, blobs)) - {bytes}:
        blobs = list(map(bytes, blobs))
        column[:] = np.fromiter(blobs, object, len(blobs))
    return blobs


def decoded_blobs(encoded: memoryview, rows: int) -> NDArray[Any]:
    """Return the column that `BlobCodec.encoded` made. Raises ValueError."""
    try:
        blobs = msgspec.msgpack.decode(encoded, type=list[bytes])
    except msgspec.DecodeError:
        raise ValueError("is damaged") from None
    if len(blobs) != rows:
        raise ValueError("is missing")
    return np.fromiter(blobs, object, rows)
