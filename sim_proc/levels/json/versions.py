"""What differs between the versions of a JSON level.

Version 2 adds "rotation" to brushes and meshes, and keeps the alpha of a material's "baseColor". In version 1
such a key is the author's own and such an alpha is dropped. A file with no "version" is of version 1.
"""

from collections.abc import Iterator
from contextlib import suppress
from copy import deepcopy
from typing import Any

from protocol.values import colors
from sim_proc.levels.file_rotations import rotation_in

ROTATION = "rotation"


def is_version_1(document: Any) -> bool:
    try:
        return float(document.get("version", 1)) < 2
    except (AttributeError, TypeError, ValueError, OverflowError):  # which the schema then reports
        return True


def as_newest(document: Any) -> Any:
    """Return a document that means in the newest version what this one means in its own.

    An author's own "rotation" gets an underscore, and a material's colour loses its alpha.
    """
    if not is_version_1(document) or not (any(_turned_shapes(document)) or any(_with_alpha(document))):
        return document
    document = deepcopy(document)
    for _, shape in _turned_shapes(document):
        key = f"_{ROTATION}"
        while key in shape:
            key = f"_{key}"
        shape[key] = shape.pop(ROTATION)
    for material, opaque in _with_alpha(document):
        material["baseColor"] = opaque
    return document


def ignored_rotations(document: Any) -> Iterator[str]:
    """Yield the place of each "rotation" that does nothing only because the document is of version 1."""
    if is_version_1(document):
        for place, shape in _turned_shapes(document):
            with suppress(ValueError):
                rotation_in(shape[ROTATION], ROTATION)
                yield place


def _turned_shapes(document: Any) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield each brush and mesh that has the key "rotation", with its place. Any type may be wrong."""
    shapes = [*_objects_in(document, "brushes", ""), *_objects_in(document, "meshes", "")]
    for place, entity in _objects_in(document, "entities", ""):
        for key, value in entity.items():
            if key.lower() == "brushes":
                shapes += _objects_in(entity, key, f"{place}.")
            elif key.lower() == "mesh" and isinstance(value, dict):
                shapes.append((f"{place}.{key}", value))
    return ((place, shape) for place, shape in shapes if ROTATION in shape)


def _objects_in(holder: Any, key: str, prefix: str) -> list[tuple[str, dict[str, Any]]]:
    items = holder.get(key) if isinstance(holder, dict) else None
    if not isinstance(items, list):
        return []
    return [(f"{prefix}{key}[{number}]", item) for number, item in enumerate(items) if isinstance(item, dict)]


def _with_alpha(document: Any) -> Iterator[tuple[dict[str, Any], Any]]:
    """Yield each material whose colour is partly transparent, with that colour made opaque."""
    materials = document.get("materials") if isinstance(document, dict) else None
    for material in materials.values() if isinstance(materials, dict) else ():
        color = material.get("baseColor") if isinstance(material, dict) else None
        if isinstance(color, list) and len(color) == 4 and color[3] != 1:
            yield material, color[:3]
        elif isinstance(color, str):
            with suppress(ValueError):  # which the reader then reports
                code = colors.color_with_alpha(color, "baseColor")
                if len(code) > 7:
                    yield material, code[:7]
