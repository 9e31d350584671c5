"""The materials and textures of a glTF document."""

import io
import warnings

import numpy as np
from numpy.typing import NDArray
from PIL import Image, UnidentifiedImageError

from protocol.gltf import schema
from protocol.gltf.source import Source
from protocol.models import Material, Texture

MAX_TEXTURE_SIDE = 8192
NEAREST = 9728


class Materials:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._images: dict[int, NDArray[np.uint8]] = {}
        self._textures: dict[int, Texture | None] = {}

    def get(self, index: int | None) -> tuple[Material, schema.TextureUse | None]:
        """A material, and which coordinates its texture uses."""
        if index is None:
            return Material(), None
        written = self._source.pick(self._source.document.materials, index, "materials")
        use = written.pbr_metallic_roughness.base_color_texture
        material = Material(
            color=written.pbr_metallic_roughness.base_color_factor,
            # Without the map that masks it, the factor would light up the whole surface.
            emissive=(0.0, 0.0, 0.0) if written.emissive_texture else written.emissive_factor,
            texture=self._texture(use.index) if use else None,
            alpha=written.alpha_mode,
            cutoff=written.alpha_cutoff,
            double_sided=written.double_sided,
            unlit="KHR_materials_unlit" in written.extensions,
        )
        return material, use

    def _texture(self, index: int) -> Texture | None:
        if index not in self._textures:
            source, sampler = self._source, schema.Sampler()
            written = source.pick(source.document.textures, index, "textures")
            if written.sampler is not None:
                sampler = source.pick(source.document.samplers, written.sampler, "samplers")
            wrap, smooth = (sampler.wrap_s, sampler.wrap_t), sampler.mag_filter != NEAREST
            pixels = None if written.source is None else self._image(written.source)
            self._textures[index] = None if pixels is None else Texture(pixels, wrap, smooth)
        return self._textures[index]

    def _image(self, index: int) -> NDArray[np.uint8]:
        if index not in self._images:
            source, place = self._source, f"images[{index}]"
            image = source.pick(source.document.images, index, "images")
            if image.buffer_view is not None:
                data = bytes(source.view(image.buffer_view))
            elif image.uri is not None:
                data = source.fetch(image.uri, place)
            else:
                source.fail(place, "has neither a uri nor a bufferView")
            self._images[index] = self._decode(data, place)
        return self._images[index]

    def _decode(self, data: bytes, place: str) -> NDArray[np.uint8]:
        try:
            with warnings.catch_warnings(action="ignore"):
                image = Image.open(io.BytesIO(data), formats=("PNG", "JPEG", "WEBP"))
                if max(image.size) <= MAX_TEXTURE_SIDE:
                    return np.asarray(image.convert("RGBA"))
            cause = f"is {image.width}x{image.height}; the limit is {MAX_TEXTURE_SIDE} a side"
        except UnidentifiedImageError:
            cause = "is not a PNG or JPEG image"
        except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
            cause = f"cannot be decoded: {error}"
        self._source.fail(place, cause)
