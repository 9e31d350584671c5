"""Colours: a name, "#rrggbb", or red, green and blue from 0 to 1, all in sRGB. Some may have an alpha too."""

from functools import lru_cache
from typing import TYPE_CHECKING, Any

from protocol.values.checks import number
from protocol.values.leniency import LENIENT

if TYPE_CHECKING:
    Color = str | tuple[float, float, float] | tuple[float, float, float, float]
else:  # msgspec allows one type of tuple in a union
    Color = str | tuple[float, ...]

# Softer than the CSS colours of the same names, so that they sit well together under a sun.
PALETTE = {
    "white": "#ffffff",
    "gray": "#9a9ea6",
    "grey": "#9a9ea6",
    "black": "#16171a",
    "red": "#e23b35",
    "orange": "#f28a2e",
    "gold": "#ffc62e",
    "yellow": "#f7e147",
    "lime": "#a5d844",
    "green": "#5aa552",
    "teal": "#2aa79b",
    "cyan": "#52d6e6",
    "azure": "#3d9bf0",
    "blue": "#3558d6",
    "purple": "#8b52c9",
    "pink": "#f28ab8",
    "brown": "#8f5f3a",
    "sand": "#d9c398",
}


def color(value: Any, what: str) -> str:
    """Return the colour of something that cannot be transparent, such as a light, as "#rrggbb"."""
    code = color_with_alpha(value, what)
    if len(code) > 7:
        raise ValueError(f'{what}: this colour cannot be transparent, so write "{code[:7]}"; got {value!r}')
    return code


def color_with_alpha(value: Any, what: str) -> str:
    """Return a colour as "#rrggbb", or as "#rrggbbaa" if it is partly transparent."""
    code = None
    if isinstance(value, tuple | list) and len(value) in (3, 4):
        code = "#" + "".join(f"{round(255 * number(part, what, 0, 1)):02x}" for part in value)
    elif isinstance(value, str):
        code = _look_up(value.lower())
    if code is None:
        raise ValueError(
            f'{what}: expected a colour such as "gold", "#ffc62e" or (1, 0.8, 0.2), got {value!r}'
        )
    return code[:7] if code[7:] == "ff" or LENIENT.get() else code


def alpha_of(value: Color) -> float:
    """Return how opaque a colour is, from 0 to 1."""
    return int(color_with_alpha(value, "color")[7:] or "ff", 16) / 255


def as_argb(code: str) -> int:
    """Return a checked colour as 0xAARRGGBB. Its alpha is at least 1, so that 0 can stand for no colour."""
    return max(1, int(code[7:] or "ff", 16)) << 24 | int(code[1:7], 16)


@lru_cache(maxsize=1024)
def _look_up(name: str) -> str | None:
    """Return the "#rrggbb" or "#rrggbbaa" of a name in the palette or in CSS, or None."""
    if name in PALETTE:
        return PALETTE[name]
    if len(name) in (7, 9) and name[0] == "#" and set(name[1:]) <= set("0123456789abcdef"):
        return name
    from PIL import ImageColor  # slow to import, and most games never get here

    try:
        return "#" + "".join(f"{part:02x}" for part in ImageColor.getrgb(name))
    except ValueError:
        return None


def srgb(value: Color) -> tuple[float, float, float]:
    """Return a colour's red, green and blue from 0 to 1, in sRGB."""
    red, green, blue = bytes.fromhex(color_with_alpha(value, "color")[1:7])
    return red / 255, green / 255, blue / 255


def linear(value: Color) -> tuple[float, float, float]:
    """Return a colour's red, green and blue in linear light, in which they can be added."""
    red, green, blue = map(decoded, srgb(value))
    return red, green, blue


def decoded(part: Any) -> Any:
    """Convert an sRGB number from 0 to 1, or an array of them, to linear light."""
    dark = part <= 0.04045
    # Multiplying by the flag chooses a branch for each item of an array, with no import of numpy.
    return dark * part / 12.92 + (1 - dark) * ((part + 0.055) / 1.055) ** 2.4
