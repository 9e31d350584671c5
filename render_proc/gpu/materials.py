"""Turns the description of a material into the defines, uniforms and textures that material.glsl reads.

The level and the models both describe theirs as a `protocol.formats.models.Material`, and are drawn through
this, so that equal materials look the same.
"""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from protocol.formats.models import LINEAR, NEAREST, TRILINEAR, Material, Texture
from protocol.host.errors import BadInput
from render_proc.gpu.gl import Program, Uniform
from render_proc.gpu.textures import GpuTexture

PIXEL_ART = 128  # a picture that is no wider keeps its squares from close by

Uploads = dict[tuple[Texture, bool], GpuTexture]  # by the texture, and whether its colours are in sRGB


class GpuMaterial(NamedTuple):
    """All that a draw must set for one material."""

    defines: tuple[str, ...]
    uniforms: dict[str, Uniform]
    textures: dict[str, GpuTexture]  # by sampler

    @staticmethod
    def of(material: Material, uploads: Uploads) -> "GpuMaterial":
        """Upload those of a material's textures that are not in `uploads` yet, and add them to it."""
        flags = {
            "MATT": material.is_matt,
            "UNLIT": material.unlit,
            "MASKED": material.alpha == "MASK",
            "BLENDED": material.alpha == "BLEND",
            "EMISSIVE": any(material.emissive),
        }
        uniforms: dict[str, Uniform] = {"base_color": material.color, "emissive": material.emissive}
        uniforms |= {name: float(getattr(material, name)) for name in ("cutoff", "metallic", "roughness")}
        colored = {"base", "emissive"}  # the slots whose pictures are in sRGB
        if material.specular is not None:
            flags["SPECULAR"] = True
            uniforms["specular"] = material.specular
            colored.add("metal")
        textures = {}
        for each in material.maps:
            is_srgb = each.slot in colored
            key = each.texture, is_srgb
            if key not in uploads:
                uploads[key] = GpuTexture.of_surface(each.texture, srgb=is_srgb)
            flags[f"{each.slot.upper()}_MAP"] = True
            textures[f"{each.slot}_map"] = uploads[key]
            uniforms |= {f"{each.slot}_u": each.u[:4], f"{each.slot}_v": each.v[:4]}
            uniforms[f"{each.slot}_rest"] = each.u[4], each.v[4], each.strength
        return GpuMaterial(tuple(name for name, on in flags.items() if on), uniforms, textures)

    def extended(self, *defines: str, **uniforms: Uniform) -> "GpuMaterial":
        """Return the material with more defines, and with more uniforms or other values for them."""
        return GpuMaterial((*self.defines, *defines), self.uniforms | uniforms, self.textures)

    def use(self, program: Program, *defines: str, **uniforms: Uniform) -> None:
        """Make a program current with this material, and with more defines and uniforms."""
        program.use(*defines, *self.defines, **self.uniforms, **uniforms)
        for sampler, texture in self.textures.items():
            texture.bind(sampler)


def read_albedo(path: Path, warn: Callable[[str], None]) -> Texture:
    """Return the picture of a material. One that cannot be read is reported, and is a pink chequer."""
    from protocol.formats import images  # a game with no pictures starts sooner without it

    try:
        pixels = images.read_image(path)
    except BadInput as error:
        warn(f"{error}; a pink chequer is drawn in its place")
        pixels = images.chequer()
    return Texture(pixels, filters=(TRILINEAR, NEAREST if max(pixels.shape) <= PIXEL_ART else LINEAR))
