"""The names of assets: a path from the game's folder, or one of those that ship with Tercet."""

from typing import Any

from protocol.values.checks import one_of, text

BUILTIN = "builtin:"
BUILTIN_MODELS = tuple(BUILTIN + name for name in ("coin", "cube", "kart", "key", "robot", "sphere", "wheel"))
BUILTIN_SOUNDS = tuple(
    BUILTIN + name for name in ("click", "coin", "grind", "hurt", "jump", "river", "shot", "win")
)
PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".webp", ".tga")


def is_picture(name: str) -> bool:
    """Return whether an asset is named as a picture is. As a look's model, it is drawn as a sprite."""
    return name.lower().endswith(PICTURE_SUFFIXES)


def asset(value: Any, what: str, builtins: tuple[str, ...]) -> str:
    """Return an asset's name with forward slashes. A name that begins `builtin:` must be among `builtins`."""
    name = text(value.__fspath__() if hasattr(value, "__fspath__") else value, what, 4096)
    if not name.startswith(BUILTIN):
        return name.replace("\\", "/")
    if not builtins:
        raise ValueError(f"{what}: expected the name of a file, since none is built in; got {name!r}")
    return one_of(name, what, builtins)
