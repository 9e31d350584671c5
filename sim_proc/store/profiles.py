"""One player's profiles as plain data, which a tape, a match and the player's file all hold.

The data is a msgpack map of kinds, each a map of fields, by their stored names. A field is a column of one
row, as in a save. A tape and a match leave out the fields that have their defaults, so a new player's
profiles take no bytes at all.
"""

from collections.abc import Iterator, Mapping
from typing import Any

import msgspec
from numpy.typing import NDArray

from sim_proc.store.images import ColumnImage, ImageMismatch, Name, fitted_column
from sim_proc.store.kinds import Field, Profile, fields_of
from sim_proc.store.store import Store
from sim_proc.store.stored_names import stored_name_of

MAX_PROFILE_BYTES = 64 << 10  # of one player's data

ProfileImage = dict[Name, dict[Name, ColumnImage]]
ProfileKinds = Mapping[str, type[Profile]]  # by stored name
ProfileCells = dict[Field, bytes]  # one row of each field; a field that is left out has its default

_DECODER = msgspec.msgpack.Decoder(ProfileImage)


def profile_in(store: Store, seat: int) -> ProfileCells:
    """Return the fields of a seat's profiles that do not have their defaults."""
    cells = {
        field: table.peek(name)[seat].tobytes()
        for table in store.family(Profile)
        for name, field in table.fields.items()
    }
    return without_defaults(cells)


def put_profile(store: Store, seat: int, cells: ProfileCells) -> None:
    """Replace all of a seat's profiles."""
    for field in (*profile_in(store, seat), *cells):
        column = store.table(field.kind).column(field.name)
        column[seat : seat + 1].data.cast("B")[:] = cells.get(field, field.blank.tobytes())


def without_defaults(cells: ProfileCells) -> ProfileCells:
    return {field: row for field, row in cells.items() if row != field.blank.tobytes()}


def profile_image(cells: ProfileCells) -> ProfileImage:
    """Return the fields with their names and types, in the order of those names."""
    image: ProfileImage = {}
    for field in sorted(cells, key=lambda field: (stored_name_of(field.kind), field.stored_name)):
        column = ColumnImage(
            field.codec.holds, field.blank.size, memoryview(cells[field]), field.codec.members
        )
        image.setdefault(stored_name_of(field.kind), {})[field.stored_name] = column
    return image


def encode_profile(cells: ProfileCells) -> bytes:
    """Return the data for a tape or a match. Equal profiles give equal bytes."""
    image = profile_image(without_defaults(cells))
    return msgspec.msgpack.encode(image) if image else b""


def decode_profile(data: bytes, kinds: ProfileKinds) -> ProfileCells:
    """Return the fields in the data of a tape or a match, each of them checked. Raises ImageMismatch."""
    try:
        image = _DECODER.decode(data) if data else {}
    except (ValueError, RecursionError, msgspec.DecodeError) as error:
        raise ImageMismatch(str(error)[:100]) from None
    return {field: checked_cells(field, column) for field, column in known_columns(image, kinds)}


def known_columns(image: ProfileImage, kinds: ProfileKinds) -> Iterator[tuple[Field, ColumnImage]]:
    """Yield each of the game's fields that an image holds, with its column. Any other is passed over."""
    for name, kind in kinds.items():
        for field in fields_of(kind).values():
            if (column := image.get(name, {}).get(field.stored_name)) is not None:
                yield field, column


def checked_cells(field: Field, column: ColumnImage) -> bytes:
    """Return a stored value's cells, if the game itself could have assigned it. Raises ImageMismatch."""
    fitted: NDArray[Any] = fitted_column(column, field, 1, {}, check_cells=True)
    try:
        return cells_of(field, field.codec.read(fitted.reshape(-1).data, 0, Store(0)))
    except (TypeError, ValueError):
        raise ImageMismatch(f"{field.label}: expects {field.codec.expected}, and a value is not") from None


def cells_of(field: Field, value: Any) -> bytes:
    """Return the cells of a field's value. Raises TypeError or ValueError if it does not fit."""
    if isinstance(value, str):
        value.encode()  # which refuses a lone surrogate, since no message could carry one
    row = field.blank.copy()
    field.put(row.reshape(-1).data, 0, value)
    return row.tobytes()
