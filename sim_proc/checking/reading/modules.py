"""Parses a game's modules, and follows the imports between them."""

import ast
from collections.abc import Iterator
from pathlib import Path

from protocol.host.errors import BadInput
from protocol.host.files import read_bytes
from protocol.host.text import decode_python
from sim_proc.game.imports import follow_imports, import_folder, module_files
from sim_proc.game.loader import MAX_SOURCE_BYTES
from sim_proc.source.scopes import Imported, Scope, Scopes, imported_name


class Modules(Scopes):
    """The syntax trees and scopes of a game's main file, and of its own modules that this leads to."""

    def __init__(self, main: Path) -> None:
        super().__init__()
        self.by_path: dict[Path, Scope] = {}  # without a suffix
        self._root = main.parent
        self._main_file = main
        self.texts = follow_imports([main], _read_source, self._files_run_by)
        for file, text in self.texts.items():
            self.by_path[_module_path(file)] = self.add(_parsed(file, text), file)
        self.main = self.by_path[_module_path(main)]

    def imported(self, node: ast.Import | ast.ImportFrom, alias: ast.alias, file: Path) -> Imported:
        if isinstance(node, ast.Import):
            return _resolved(alias.name if alias.asname else imported_name(alias), self._root), None
        folder = import_folder(node.level, file, self._root)
        return _resolved(node.module, folder) if node.module else folder, alias.name

    def _files_run_by(self, name: str, folder: Path) -> Iterator[Path]:
        """Yield the game's files that an import runs: the module's, and those of the packages above it."""
        for path in _paths_along(name, folder):
            file = _file_of(path)
            if file is not None and path != _module_path(self._main_file):
                yield file


def _parsed(file: Path, text: str) -> ast.Module:
    try:
        return ast.parse(text, str(file))
    except (SyntaxError, UnicodeError) as error:
        line = getattr(error, "lineno", None) or 1
        raise BadInput(f"{file}: line {line}: {getattr(error, 'msg', error)}") from None


def _read_source(file: Path) -> str:
    return decode_python(read_bytes(file, MAX_SOURCE_BYTES), file) if file.stat().st_size else ""


def _module_path(file: Path) -> Path:
    """Return the key of a file's module in `Modules.by_path`."""
    return file.parent if file.stem == "__init__" else file.with_suffix("")


def _file_of(module: Path) -> Path | None:
    return next((file for file in module_files(module) if file.is_file()), None)


def _paths_along(name: str, folder: Path) -> list[Path]:
    """Return `folder/a` and `folder/a/b` for "a.b". Tercet itself is never one of the game's modules."""
    parts = name.split(".")
    if parts[0] == "tercet":
        return []
    return [folder.joinpath(*parts[:count]) for count in range(1, len(parts) + 1)]


def _resolved(name: str, folder: Path) -> Path | str:
    """Return the path of a module that is the game's own, or else its name."""
    paths = _paths_along(name, folder)
    is_own = any(_file_of(path) or (path.is_dir() and any(path.glob("*.py"))) for path in paths)
    return paths[-1] if is_own else name
