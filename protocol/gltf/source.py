"""A glTF document with the bytes behind it: the container, its buffers and its accessors."""

import base64
import os
import struct
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn, TypeVar
from urllib.parse import unquote, urlsplit

import msgspec
import numpy as np
from numpy.typing import NDArray

from protocol.errors import BadInput
from protocol.files import MIB, as_stored, decode_text, read_bytes
from protocol.gltf import schema

T = TypeVar("T")

MAX_BYTES = 512 * MIB
MAX_ELEMENTS = 15_000_000  # in one accessor
EXTENSIONS = (
    "KHR_lights_punctual",
    "KHR_materials_unlit",
    "KHR_mesh_quantization",
    "KHR_texture_transform",
    "KHR_materials_emissive_strength",
    "EXT_texture_webp",
)
_COMPONENTS = {5120: "<i1", 5121: "<u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
_WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT4": 16}


class Source:
    def __init__(self, path: Path, root: Path) -> None:
        """The model may name only files under `root`."""
        self._path, self._root = path, root
        self._buffers: dict[int, memoryview] = {}
        data = read_bytes(path, MAX_BYTES)
        text, self._binary = self._chunks(data) if data.startswith(b"glTF") else (data, None)
        try:
            self.document = msgspec.json.decode(decode_text(text), type=schema.Document)
        except (msgspec.DecodeError, RecursionError) as error:
            self.fail("not a glTF 2.0 model", str(error))
        if not self.document.asset.version.startswith("2"):
            self.fail("asset.version", f"is {self.document.asset.version[:20]}, and only glTF 2 is supported")
        for name in self.document.extensions_required:
            if name not in EXTENSIONS:
                self.fail("extensionsRequired", f"{name[:80]} is not supported; export without it")

    def fail(self, place: str, cause: str) -> NoReturn:
        raise BadInput(f"{self._path}: {place}: {cause}")

    def pick(self, items: Sequence[T], index: int, name: str) -> T:
        if index >= len(items):
            self.fail(f"{name}[{index}]", f"is used, but there are only {len(items)}")
        return items[index]

    def accessor(self, index: int, *types: str) -> NDArray[Any]:
        """One row for each element. Normalised integers come as floats."""
        accessor, place = self.pick(self.document.accessors, index, "accessors"), f"accessors[{index}]"
        if accessor.type not in types:
            self.fail(place, f"expected {' or '.join(types)}, got {accessor.type}")
        if accessor.count > MAX_ELEMENTS:
            self.fail(place, f"has {accessor.count:,} elements; the limit is {MAX_ELEMENTS:,}")
        dtype, width = np.dtype(_COMPONENTS[accessor.component_type]), _WIDTHS[accessor.type]
        if accessor.buffer_view is None:
            rows = np.zeros((accessor.count, width), dtype)
        else:
            rows = self._rows(
                accessor.buffer_view, accessor.byte_offset, (accessor.count, width), dtype, place
            )
        if sparse := accessor.sparse:
            where, what, index_type = (
                sparse.indices,
                sparse.values,
                _COMPONENTS[sparse.indices.component_type],
            )
            at = self._rows(
                where.buffer_view, where.byte_offset, (sparse.count, 1), np.dtype(index_type), place
            )
            if (at >= accessor.count).any():
                self.fail(place, "a sparse index is beyond its count")
            rows[at[:, 0]] = self._rows(
                what.buffer_view, what.byte_offset, (sparse.count, width), dtype, place
            )
        if dtype.kind == "f" and not np.isfinite(rows).all():
            self.fail(place, "holds NaN or infinity")
        if accessor.normalized and dtype.kind != "f":
            return np.maximum(rows / np.float32(np.iinfo(dtype).max), -1)
        return rows

    def view(self, index: int) -> memoryview:
        view = self.pick(self.document.buffer_views, index, "bufferViews")
        data = self._buffer(view.buffer)[view.byte_offset :][: view.byte_length]
        if len(data) < view.byte_length:
            self.fail(f"bufferViews[{index}]", "runs past the end of its buffer; is the file cut short?")
        return data

    def fetch(self, uri: str, place: str) -> bytes:
        if uri.startswith("data:"):
            try:
                return base64.b64decode(uri.partition(",")[2])
            except ValueError:
                self.fail(place, "its data is not valid base64")
        if urlsplit(uri.partition("/")[0]).scheme or uri.startswith("//"):
            self.fail(place, f"{uri[:80]} is not a relative path, and a model may name only files beside it")
        file = as_stored(self._path.parent / unquote(uri).replace("\\", "/"))
        homes = os.path.realpath(self._root), os.path.realpath(self._path.parent)  # its own may be a link
        if "\0" not in str(file) and not any(map(Path(os.path.realpath(file)).is_relative_to, homes)):
            self.fail(place, f"{uri[:200]} is outside {self._root}")
        try:
            return read_bytes(file, MAX_BYTES)
        except BadInput as error:
            self.fail(place, str(error))

    def _buffer(self, index: int) -> memoryview:
        if index not in self._buffers:
            buffer, place = self.pick(self.document.buffers, index, "buffers"), f"buffers[{index}]"
            if buffer.uri is not None:
                self._buffers[index] = memoryview(self.fetch(buffer.uri, place))
            elif self._binary is not None:
                self._buffers[index] = self._binary
            else:
                self.fail(place, "has no uri, and the file has no binary chunk")
        return self._buffers[index]

    def _rows(self, view: int, offset: int, shape: tuple[int, int], dtype: np.dtype[Any], place: str) -> Any:
        data, size = self.view(view), shape[1] * dtype.itemsize
        stride = self.document.buffer_views[view].byte_stride or size
        if shape[0] == 0:
            return np.zeros(shape, dtype)
        if offset + stride * (shape[0] - 1) + size > len(data):
            self.fail(place, f"runs past the end of bufferViews[{view}]")
        return np.ndarray(shape, dtype, data, offset, (stride, dtype.itemsize)).copy()

    def _chunks(self, data: bytes) -> tuple[bytes, memoryview | None]:
        chunks: dict[bytes, memoryview] = {}
        at = 12
        while at + 8 <= len(data) and len(chunks) < 2:
            size, kind = struct.unpack_from("<I4s", data, at)
            if at + 8 + size > len(data) or size == 0:
                self.fail(f"byte {at}", "a chunk is empty or runs past the end; is the file cut short?")
            chunks[kind] = memoryview(data)[at + 8 : (at := at + 8 + size)]
        if b"JSON" not in chunks:
            self.fail("byte 12", "expected the JSON chunk of a glTF 2.0 binary")
        return bytes(chunks[b"JSON"]), chunks.get(b"BIN\0")
