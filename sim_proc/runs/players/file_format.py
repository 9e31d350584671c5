"""Reads and writes a player's files, which are laid out as a save is.

MAGIC
version, size of the body, xxh3 of the body     little-endian, of 4, 8 and 8 bytes
body                                            msgpack
"""

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

import msgspec
from xxhash import xxh3_64_intdigest

from protocol.host.errors import BadInput
from protocol.host.files import MIB, READ_LISTENER, check_file, explaining_os_errors
from protocol.host.scratch_files import holding_lock, lock_for
from protocol.host.writing import atomic_write, prepare_to_write

B = TypeVar("B")

LOCK_WAIT = 10.0  # seconds for another run to finish its write
_HEAD = struct.Struct("<IQQ")


@dataclass(frozen=True, slots=True)
class FileFormat(Generic[B]):
    """One such format. `noun` is what messages call a file of it, and `body` is the type that it holds."""

    noun: str
    magic: bytes
    version: int
    body: type[B]
    max_bytes: int

    def read(self, path: Path) -> B | None:
        """Return a file's body, or None if there is no such file. Raises BadInput."""
        with explaining_os_errors(path, "read"):
            if not path.exists():
                return None
            token = READ_LISTENER.set(lambda _path: None)  # or `--watch` would take a write for an edit
            try:
                check_file(path, self.max_bytes)
            finally:
                READ_LISTENER.reset(token)
            data = path.read_bytes()
        if not self.magic.startswith(data[: len(self.magic)]):
            raise BadInput(f"{path}: not a Tercet {self.noun}")
        body = data[len(self.magic) + _HEAD.size :]
        if not body:
            raise BadInput(f"{path}: is cut short, and holds nothing")
        version, size, checksum = _HEAD.unpack_from(data, len(self.magic))
        if version != self.version:
            raise BadInput(
                f"{path}: is of {self.noun} version {version}, and this Tercet reads up to {self.version}; "
                "it may be from a newer one"
            )
        if (len(body), xxh3_64_intdigest(body)) != (size, checksum):
            raise BadInput(f"{path}: is damaged: its checksum does not match")
        try:
            return msgspec.msgpack.decode(body, type=self.body)
        except (ValueError, OverflowError, RecursionError, msgspec.DecodeError) as error:
            raise BadInput(f"{path}: is damaged: {str(error)[:200]}") from None

    def write(self, path: Path, value: B) -> None:
        """Write a file whole or not at all. Raises BadInput."""
        body = msgspec.msgpack.encode(value)
        data = self.magic + _HEAD.pack(self.version, len(body), xxh3_64_intdigest(body)) + body
        if len(data) > self.max_bytes:
            raise BadInput(
                f"{path}: would be {len(data) / MIB:.0f} MiB; the limit is {self.max_bytes // MIB} MiB"
            )
        with atomic_write(path) as scratch:
            scratch.write_bytes(data)


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Keep other runs from changing a file, while this one reads it and then writes it. Raises BadInput."""
    prepare_to_write(path)
    with explaining_os_errors(path, "write"), holding_lock(lock_for(path), LOCK_WAIT):
        yield
