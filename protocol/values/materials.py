"""`Material`, which describes a surface of a level or of a model."""

from protocol.values import checks, colors
from protocol.values.assets import asset
from protocol.values.checks import Value
from protocol.values.colors import Color

LONGEST_NAME = 256


class Material(Value, frozen=True):
    """How the surface of a `Box`, a `Heightfield` or a `Look` appears.

    - `color`: a name, "#rrggbb" or three numbers from 0 to 1. It tints the picture, if there is one, and
      an alpha makes it transparent. Default "white".
    - `albedo`: the path of a picture that is tiled over the surface. Default None.
    - `texels_per_metre`: how many of the picture's pixels cover one metre. Default 64.
    - `roughness`: from 0, polished, to 1, matt. Default 1.
    - `metallic`: from 0 to 1. Default 0.
    - `emissive`: the colour that it glows in, even with no light. Default black, which is no glow.
    - `name`: what `Hit.material` is for a part of the level that has it. Default "", which means the name of
      the picture without its folder and suffix, if there is a picture.
    """

    color: Color = "white"
    albedo: str | None = None
    texels_per_metre: float = 64.0
    roughness: float = 1.0
    metallic: float = 0.0
    emissive: Color = "#000000"
    name: str = ""

    def __post_init__(self) -> None:
        self._check("color", colors.color_with_alpha)
        self._check("emissive", colors.color)
        self._check("texels_per_metre", checks.number, 0.001, 100_000)
        self._check("roughness", checks.number, 0, 1)
        self._check("metallic", checks.number, 0, 1)
        if self.albedo is not None:
            self._check("albedo", asset, ())
        self._check("name", checks.text, LONGEST_NAME)
        if self.name != plain_name(self.name):
            raise ValueError(f'Material.name: cannot begin with "#" or end with "+", got {self.name!r}')


def plain_name(text: str) -> str:
    """Return the name of a material that a file calls `text`.

    A saved level calls a material that has no name by its colour, and tells two of one name apart by a "+".
    """
    return "" if text.startswith("#") else text[:LONGEST_NAME].rstrip("+")


def name_of(material: Material) -> str:
    """Return the name that a hit gives for a material."""
    if material.name or material.albedo is None:
        return material.name
    file = material.albedo.replace("\\", "/").rpartition("/")[2]
    return plain_name(file.rpartition(".")[0] or file)
