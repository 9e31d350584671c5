"""Images: a store as plain data that describes itself, which another process or a later game can load."""

from collections.abc import Mapping
from typing import Annotated, Any

import numpy as np
from msgspec import Meta, Struct
from numpy.typing import NDArray

from protocol.values.results import Result
from sim_proc.store.blobs import BlobCodec, decoded_blobs
from sim_proc.store.copies import StoreCopy
from sim_proc.store.kinds import PROFILE_ROWS, REQUIRED, Field, Profile, Row, State, fields_of
from sim_proc.store.outlines import ScriptOutline
from sim_proc.store.store import Store, Words
from sim_proc.store.stored_names import stored_name_of
from sim_proc.store.table import MAX_ROWS, SERIAL_BITS, PackedContents, Table, TableContents, tag_of

Name = Annotated[str, Meta(max_length=65_536)]


class ImageMismatch(Exception):
    """An image holds what the game's kinds cannot. The message names the field."""


class ColumnImage(Struct, frozen=True):
    """One column of an image, with enough about its type to tell whether the field has changed."""

    holds: Name  # the field's type
    width: Annotated[int, Meta(ge=1)]  # cells in a row
    cells: memoryview  # little-endian
    members: dict[Name, int]  # of an enum, with what stands for each in a cell


class TableImage(Struct, frozen=True):
    """One table of an image: how many rows it has ever had, its ids, and its columns by stored name."""

    spawned: Annotated[int, Meta(ge=0, lt=1 << SERIAL_BITS)]
    ids: memoryview
    columns: dict[Name, ColumnImage]


class StoreImage(Struct, frozen=True, omit_defaults=True):
    """A whole store as plain data, with its tables by stored name."""

    tick: Annotated[int, Meta(ge=0)]
    rng: Annotated[int, Meta(ge=0)]
    seats: dict[int, Words]
    result: Result | None
    tables: dict[Name, TableImage]
    origins: dict[Name, Name] = {}  # where each kind is defined, so that no other of its name is taken for it
    scripts: dict[Name, ScriptOutline] = {}  # of the game's scripts, if any is running


def image_of(store: Store) -> StoreImage:
    """Return the image of a store, without the kinds that have never had a row."""
    tables = {table.stored_name: _table_image(table) for table in store.family(Row) if table.spawned}
    return StoreImage(store.tick, store.rng.state, dict(store.seats), store.result, tables)


def _table_image(table: Table[Any]) -> TableImage:
    columns = {
        field.stored_name: ColumnImage(
            field.codec.holds,
            field.blank.size,
            _bytes(field.codec.encoded(table.peek(name))),
            field.codec.members,
        )
        for name, field in table.fields.items()
    }
    return TableImage(table.spawned, _bytes(table.peek_ids().data), columns)


def _bytes(cells: memoryview) -> memoryview:
    return memoryview(cells.tobytes())


def copy_from_image(
    image: StoreImage, kinds: Mapping[str, type[Row]], *, check_cells: bool = False
) -> StoreCopy:
    """Convert an image to a copy for the game's present kinds. A field that the image lacks gets its default.

    A column whose type has not changed is taken bit for bit, since a game can write any number to it. With
    `check_cells`, each of its cells must stand for a value, as those of any other column must.
    """
    by_tag = {tag_of(name): kinds[name] for name in image.tables if name in kinds}
    tables: dict[type[Row], TableContents | PackedContents] = {}
    for name, table in image.tables.items():
        if name in kinds:
            tables[kinds[name]] = _fitted_table(table, kinds[name], by_tag, check_cells)
        elif len(table.ids):
            advice = f"if it was renamed, give its class stored_as={name!r}"
            raise ImageMismatch(f"{name}: the game has no kind of this name; {advice}")
    return StoreCopy(image.tick, image.rng, dict(sorted(image.seats.items())), image.result, tables)


def _fitted_table(
    table: TableImage, kind: type[Row], by_tag: Mapping[int, type[Row]], check_cells: bool
) -> TableContents:
    ids = _ids(table, kind)
    fields = {field.stored_name: field for field in fields_of(kind).values()}
    for name in table.columns:
        if len(ids) and name not in fields:
            raise ImageMismatch(
                f"{kind.__name__}.{name}: the game has no field of this name; "
                f"if it was renamed, annotate it with tc.StoredAs({name!r})"
            )
    columns = []
    for name, field in fields.items():
        if len(ids) and name in table.columns:
            columns.append(fitted_column(table.columns[name], field, len(ids), by_tag, check_cells))
        elif len(ids) and field.default is REQUIRED:
            raise ImageMismatch(f"{field.label}: this field is new, and has no default")
        else:
            columns.append(np.repeat(field.blank, len(ids), axis=0))
    return TableContents(table.spawned, ids, columns)


def _ids(table: TableImage, kind: type[Row]) -> NDArray[np.int64]:
    """Return a table's ids, after checking that they rise and belong to this kind."""
    if len(table.ids) % 8 or len(table.ids) > 8 * MAX_ROWS:
        raise ImageMismatch(f"{kind.__name__}: its ids are cut short, or are more than {MAX_ROWS:,}")
    ids = np.frombuffer(table.ids, np.int64).copy()
    first = tag_of(stored_name_of(kind)) << SERIAL_BITS
    if not ((ids > first).all() and (ids <= first + table.spawned).all() and (ids[1:] > ids[:-1]).all()):
        raise ImageMismatch(f"{kind.__name__}: its ids are out of order, or not of this kind")
    if issubclass(kind, State) and (len(ids), table.spawned) != (1, 1):
        raise ImageMismatch(f"{kind.__name__}: was a kind of entity, and is now a State")
    if issubclass(kind, Profile) and (len(ids), table.spawned) != (PROFILE_ROWS, PROFILE_ROWS):
        raise ImageMismatch(f"{kind.__name__}: was another sort of kind, and is now a Profile")
    return ids


def fitted_column(
    column: ColumnImage, field: Field, rows: int, by_tag: Mapping[int, type[Row]], check_cells: bool
) -> Any:
    """Return a stored column as a field lays it out now. Raises ImageMismatch."""
    codec = field.codec
    if column.holds != codec.holds:
        raise ImageMismatch(f"{field.label}: was of type {column.holds}, and is now of type {codec.holds}")
    is_blob = isinstance(codec, BlobCodec)
    if not is_blob and len(column.cells) != rows * column.width * field.blank.itemsize:
        raise ImageMismatch(f"{field.label}: does not have one value for each of {rows} rows")
    try:
        if is_blob:
            return decoded_blobs(column.cells, rows)
        cells = np.frombuffer(column.cells, codec.dtype).copy().reshape(rows, column.width)
        if check_cells or (column.width, column.members) != (field.blank.size, codec.members):
            cells = codec.adopt(cells, column.members, lambda id_: by_tag.get(id_ >> SERIAL_BITS))
        if cells.shape[1] != field.blank.size or (cells != cells).any():
            raise ValueError("is impossible")
    except ValueError as error:
        raise ImageMismatch(f"{field.label}: expects {codec.expected}, and a value {error}") from None
    return cells.reshape(rows, *codec.shape)
