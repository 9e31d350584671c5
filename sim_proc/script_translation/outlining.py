"""Makes the outline of a simplified script. Comments and blank lines do not change its hashes."""

import ast
from collections.abc import Iterator

from xxhash import xxh3_64_intdigest

from sim_proc.source.trees import Block, awaited_in, own_nodes


def statement_hashes(body: Block) -> tuple[list[int], dict[ast.Await, int]]:
    """Return a hash of each statement, without those inside it, and the index of each await's statement."""
    statements = [node for node in own_nodes(body) if isinstance(node, ast.stmt)]
    hashes = list(map(_hash, statements))
    return hashes, {awaited: index for index, each in enumerate(statements) if (awaited := awaited_in(each))}


def _hash(node: ast.AST) -> int:
    return xxh3_64_intdigest(ascii(list(_words(node))).encode()) >> 32


def _words(node: ast.AST) -> Iterator[object]:
    yield type(node).__name__
    for _, value in ast.iter_fields(node):
        for item in value if isinstance(value, list) else [value]:
            if isinstance(item, ast.AST):
                if not isinstance(item, ast.stmt):
                    yield from _words(item)
            elif item is not None:
                yield item


def awaited_name(node: ast.expr) -> str:
    """Return what an await waits for without its arguments, as in "race(volley, until)".

    Parts of one name keep their arguments, since nothing else would show that they have changed places.
    """
    if not isinstance(node, ast.Call):
        return type(node).__name__
    name = str(getattr(node.func, "attr", None) or getattr(node.func, "id", ""))
    if name not in ("race", "gather"):
        return name
    names = list(map(awaited_name, node.args))
    parts = (
        f"{each} {_hash(part)}" if names.count(each) > 1 else each
        for each, part in zip(names, node.args, strict=True)
    )
    return f"{name}({', '.join(parts)})"
