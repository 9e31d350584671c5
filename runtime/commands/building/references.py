"""Finds the names of files and modules in a game's code and data, without running it.

A trial run shows only what the game opens early. These names stand for what it may open later.
"""

import ast
import json
import posixpath
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from protocol.host.files import MIB

MAX_NAME = 260  # characters
MAX_SCANNED = 16 * MIB  # of one data file
_TEXT_SUFFIXES = (
    *(".json", ".jsonl", ".gltf", ".glb", ".map", ".txt", ".csv", ".tsv"),
    *(".toml", ".yaml", ".yml", ".xml", ".ini", ".cfg"),
)
_SUFFIX = re.compile(r"\.[A-Za-z0-9]{0,3}[A-Za-z][A-Za-z0-9]{0,9}$")
_PLACEHOLDER = re.compile(r"\{[^{}]*\}|%(\(\w+\))?[-+#0-9.]*[sdirx]|\[[^\]]+\]|\?")
_QUOTED = re.compile(r'"((?:[^"\\\n]|\\.)*)"')
_NEXT_LEVEL = re.compile(r'"(?:to|next|map)"\s*:?\s*"([^"\n]+)"')
_FOR_EDITORS = re.compile(r'"(\$schema|wad|_tb_\w+)"\s*:?\s*"[^"\n]*"')
_JOINING = {"Path", "PurePath", "join", "joinpath"}
_SAME_PATH = {"str", "fspath", "abspath", "realpath", "normpath", "resolve", "absolute", "as_posix"}
_OPENING = {"open", "listdir", "scandir", "walk", "glob", "iglob", "rglob"}
_READING = {"open", "read_text", "read_bytes"}
_LEVEL_PARTS = {"Hull", "Material", "Mesh"}
_IMPORTING = {"import_module", "__import__"}
_LISTING_MODULES = {"iter_modules", "walk_packages"}
_RUNNING_FILES = {"run_path", "spec_from_file_location"}
_PACKAGE_ATTRIBUTES = "__package__", "__name__", "__path__"


class FileReference(NamedTuple):
    """A string or an expression that may be the path of a file or a folder."""

    pattern: str  # a path with forward slashes, where * stands for a part that is computed
    line: int  # 0 in a data file
    from_working_folder: bool = False  # it is opened as it is written, with no folder before it
    is_for_a_level: bool = False  # a level uses it, and a level also looks in the folders above its own

    @property
    def is_in_code(self) -> bool:
        return self.line > 0


class References(NamedTuple):
    """All that one file refers to."""

    files: list[FileReference]
    strings: set[str]  # every short string, since any may fill the computed part of a name
    levels: set[str]  # patterns that may name a level file, less its suffix
    modules: set[str]  # those that `import_module` is given by name
    computed_modules: set[str]  # dotted names in which * stands for a computed part, such as "levels.*"


def has_suffix(pattern: str) -> bool:
    """Return whether a pattern ends in what looks like a file's suffix."""
    return bool(_SUFFIX.search(pattern))


def in_code(source: bytes) -> References:
    """Find the references in Python source. Its import statements are left to `imports_in`."""
    try:
        return _PathEvaluator(ast.parse(source)).references()
    except (SyntaxError, ValueError):  # the game cannot import it either
        return References([], set(), set(), set(), set())


def in_data(path: Path) -> References:
    """Find the references in the quoted strings and the cells of a level, a model or another text file."""
    text = _FOR_EDITORS.sub("", _text_of(path))
    quoted = {string for string in map(_unescaped, set(_QUOTED.findall(text))) if _may_be_a_name(string)}
    cells = {*quoted, *re.split(r"[\r\n,;\t=]|: |- ", text)}
    strings = {cell.strip(" '\"") for cell in cells if len(cell) <= MAX_NAME and "\0" not in cell}
    names = {name for string in strings if has_suffix(string) for name in (string, unquote(string))}
    paths = (posixpath.normpath(name.replace("\\", "/")) for name in names if not {"*", "\0"} & set(name))
    # A letter of an old code page, which was decoded as U+FFFD, may stand for any.
    files = [FileReference(re.sub("\ufffd+", "*", each), line=0) for each in sorted(paths)]
    levels = set(_NEXT_LEVEL.findall(text))
    return References(files, quoted, levels, modules=set(), computed_modules=set())


def _text_of(path: Path) -> str:
    """Return the text of a data file, or "" if its suffix is not that of a text format."""
    suffix = path.suffix.lower()
    if suffix not in _TEXT_SUFFIXES:
        return ""
    with path.open("rb") as file:
        if suffix == ".glb":  # its JSON comes first, after 12 bytes and a length
            length = int.from_bytes(file.read(20)[12:16], "little")
            return file.read(min(length, MAX_SCANNED)).decode(errors="replace")
        data = file.read(MAX_SCANNED)
    return data.decode(json.detect_encoding(data), errors="replace")


def _unescaped(quoted: str) -> str:
    with suppress(ValueError):
        if "\\" in quoted:
            return str(json.loads(f'"{quoted}"'))
    return quoted


class _PathEvaluator:
    """Evaluates each expression of a module as a path, as far as its strings and its constants allow.

    A part that cannot be known before the game runs becomes a star.
    """

    def __init__(self, tree: ast.Module) -> None:
        self._nodes = list(ast.walk(tree))
        self._calls = [node for node in self._nodes if isinstance(node, ast.Call)]
        self._called = set(map(_function_name, self._calls))
        self._constants = _constants_in(self._nodes)
        self._values: dict[ast.AST, str] = {}
        # Docstrings, and the expressions that are only a part of a longer one.
        statements = (node.value for node in self._nodes if isinstance(node, ast.Expr))
        self._parts: set[ast.AST] = {each for each in statements if isinstance(each, ast.Constant)}

    def references(self) -> References:
        values = {node: self._value(node) for node in self._nodes if isinstance(node, ast.expr)}
        values = {node: value for node, value in values.items() if value.strip("*") and _may_be_a_name(value)}
        strings = set(values.values())
        imported = {self._module_imported_by(call) for call in self._calls}
        return References(
            files=list(self._files(values)),
            strings=strings,
            levels=self._level_names(strings),
            modules={name.partition("*")[0].rstrip(".") for name in imported} - {""},
            computed_modules={name for name in imported if "*" in name},
        )

    def _files(self, values: dict[ast.expr, str]) -> Iterator[FileReference]:
        """Yield a reference for each whole expression that looks like a path, or that is opened."""
        opened = {call.args[0] for call in self._calls if call.args and _function_name(call) in _OPENING}
        from_working_folder = set() if "chdir" in self._called else set(self._opened_as_written())
        level_parts = [call for call in self._calls if _function_name(call) in _LEVEL_PARTS]
        for_a_level = {argument for call in level_parts for argument in _arguments_of(call)}
        for node, value in values.items():
            if node not in self._parts and (has_suffix(value) or "/" in value or node in opened):
                for pattern in _patterns_of(value):
                    yield FileReference(
                        pattern, node.lineno, node in from_working_folder, node in for_a_level
                    )

    def _level_names(self, strings: set[str]) -> set[str]:
        """Return the strings that may name a level. There are none unless the module can change levels."""
        keywords = {keyword.arg for call in self._calls for keyword in call.keywords}
        if "go_to" not in self._called and not keywords & {"to", "next"}:
            return set()
        return {string for string in strings if "/" not in string and not string.startswith("*")}

    def _module_imported_by(self, call: ast.Call) -> str:
        """Return the dotted name that a call imports, with * for each computed part, or else "".

        A name that starts with a dot is relative to the package of the calling module.
        """
        function = _function_name(call)
        arguments = _arguments_of(call)
        if function in _RUNNING_FILES:
            return "*"
        if not arguments:
            return ""
        if function in _LISTING_MODULES:
            return self._module_name(arguments[0]) + ".*"
        if function not in _IMPORTING:
            return ""
        name = self._module_name(arguments[0])
        if self._value(arguments[0]).startswith(".") and len(arguments) > 1:
            return self._module_name(arguments[1]) + name
        return name

    def _module_name(self, node: ast.AST) -> str:
        """Return the value of an expression for a module's name. The calling module's own package is ""."""
        match node:
            case ast.Name(name) if name in _PACKAGE_ATTRIBUTES:
                return ""
            case ast.Attribute(package, name) if name in _PACKAGE_ATTRIBUTES:
                return ast.unparse(package)
            case ast.FormattedValue(value):
                return self._module_name(value)
            case ast.JoinedStr(pieces):
                return "".join(map(self._module_name, pieces))
            case ast.BinOp(left, ast.Add(), right):
                return self._module_name(left) + self._module_name(right)
        return self._value(node)

    def _opened_as_written(self) -> Iterator[ast.expr]:
        """Yield the name in `open("name")` and in `Path("name").read_text()`."""
        for call in self._calls:
            match call:
                case ast.Call(ast.Name("open"), [ast.Constant() as name, *_]):
                    yield name
                case ast.Call(ast.Attribute(ast.Call(ast.Name("Path"), [ast.Constant()]) as path, method)):
                    if method in _READING:
                        yield path

    def _value(self, node: ast.AST) -> str:
        """Return an expression's value as a pattern."""
        if node not in self._values:
            self._values[node] = "*"  # a constant may be defined by way of itself
            self._values[node] = self._evaluate(node)[: 2 * MAX_NAME]
        return self._values[node]

    def _part(self, node: ast.AST) -> str:
        """Return the value of a part of a longer expression. The part is then no reference by itself."""
        self._parts.add(node)
        return self._value(node)

    def _evaluate(self, node: ast.AST) -> str:
        match node:
            case ast.Constant(str(text)):
                return text.replace("\\", "/")
            case ast.Name("__file__"):
                self._parts.add(node)
                return "./module"  # so that its parent is "."
            case ast.Name(name) if name in self._constants:
                return self._value(self._constants[name])
            case ast.FormattedValue(value):
                return self._part(value)
            case ast.JoinedStr(pieces):
                return "".join(map(self._part, pieces))
            case ast.BinOp(left, ast.Add(), right):
                return self._part(left) + self._part(right)
            case ast.BinOp(left, ast.Div(), right):
                return f"{self._part(left)}/{self._part(right)}"
            case ast.BinOp(left, ast.Mod()) | ast.Call(ast.Attribute(left, "format")):
                return _PLACEHOLDER.sub("*", self._part(left))
            case ast.Attribute(path, "parent"):
                return f"{self._part(path)}/.."
            case ast.Subscript(ast.Attribute(path, "parents"), ast.Constant(int(above))):
                return self._part(path) + "/.." * min(above + 1, MAX_NAME)
            case ast.Call():
                return self._evaluate_call(node)
        return "*"

    def _evaluate_call(self, call: ast.Call) -> str:
        name = _function_name(call)
        owner = call.func.value if isinstance(call.func, ast.Attribute) else None
        if name == "home":
            return "~"
        path = call.args[0] if call.args else owner
        if name in _SAME_PATH and path:
            return self._part(path)
        if not call.args:
            return "*"
        if name == "dirname":
            return f"{self._part(call.args[0])}/.."
        if name == "with_name" and owner:
            return f"{self._part(owner)}/../{self._part(call.args[0])}"
        if name in ("glob", "iglob", "rglob") and owner:
            between = "/**/" if name == "rglob" else "/"
            return self._part(owner) + between + _PLACEHOLDER.sub("*", self._part(call.args[0]))
        if name in _JOINING and not isinstance(owner, ast.Constant):
            pieces = [owner, *call.args] if name == "joinpath" and owner else call.args
            joined = "/".join(map(self._part, pieces))
            return joined if "/" in joined else f"./{joined}"
        return "*"


def _constants_in(nodes: list[ast.AST]) -> dict[str, ast.expr]:
    """Return the value of each name that is bound only once in a module, by an assignment."""
    names = (node for node in nodes if isinstance(node, ast.Name))
    bindings = Counter(name.id for name in names if isinstance(name.ctx, ast.Store))
    bindings.update(node.arg for node in nodes if isinstance(node, ast.arg))
    constants = {}
    for node in nodes:
        if isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            for target in targets:
                if isinstance(target, ast.Name) and bindings[target.id] == 1:
                    constants[target.id] = node.value
    return constants


def _patterns_of(value: str) -> Iterator[str]:
    """Yield the patterns to look for, less any computed folders at the start and computed name at the end."""
    parts = posixpath.normpath(value).split("/")
    while parts and set(parts[0]) == {"*"}:
        parts.pop(0)
    while parts and set(parts[-1]) == {"*"}:
        parts.pop()
    pattern = "/".join(parts)
    if has_suffix(pattern) or pattern[:1] not in ("", "*"):  # or else it is a text, such as f"{a}/{b} m"
        yield pattern
    if _SUFFIX.fullmatch(value):  # as in `name.endswith(".dat")`
        yield f"*{value}"


def _may_be_a_name(value: str) -> bool:
    return len(value) <= MAX_NAME and value.isprintable()


def _arguments_of(call: ast.Call) -> list[ast.expr]:
    return [*call.args, *(keyword.value for keyword in call.keywords)]


def _function_name(call: ast.Call) -> str:
    return str(getattr(call.func, "id", None) or getattr(call.func, "attr", ""))
