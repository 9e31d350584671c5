"""`Material`, which describes a surface of a level or of a model."""

from protocol.values import checks, colors
from protocol.values.assets import asset
from protocol.values.checks import Value
from protocol.values.colors import Color


class Material(Value, frozen=True):
    """How the surface of a `Box`, a `Heightfield` or a `Look` appears.

    - `color`: a name, "#rrggbb" or three numbers from 0 to 1. It tints the picture, if there is one, and
      an alpha makes it transparent. Default "white".
    - `albedo`: the path of a picture that is tiled over the surface. Default None.
    - `texels_per_metre`: how many of the picture's pixels cover one metre. Default 64.
    - `roughness`: from 0, polished, to 1, matt. Default 1.
    - `metallic`: from 0 to 1. Default 0.
    - `emissive`: the colour that it glows in, even with no light. Default black, which is no glow.
    """

    color: Color = "white"
    albedo: str | None = None
    texels_per_metre: float = 64.0
    roughness: float = 1.0
    metallic: float = 0.0
    emissive: Color = "#000000"

    def __post_init__(self) -> None:
        self._check("color", colors.color_with_alpha)
        self._check("emissive", colors.color)
        self._check("texels_per_metre", checks.number, 0.001, 100_000)
        self._check("roughness", checks.number, 0, 1)
        self._check("metallic", checks.number, 0, 1)
        if self.albedo is not None:
            self._check("albedo", asset, ())
