"""Reads the materials and textures of a glTF document."""

from collections.abc import Callable
from math import cos, sin

import numpy as np
from numpy.typing import NDArray

from protocol.formats import images
from protocol.formats.gltf import schema
from protocol.formats.gltf.source import Source
from protocol.formats.models import Map, Material, Slot, Texture
from protocol.host.errors import BadInput

MAX_PIXELS = 1 << 28  # in all the textures of a model


class Materials:
    """Converts a document's materials on demand, and decodes each image only once."""

    def __init__(self, source: Source, warn: Callable[[str], None] | None) -> None:
        """With `warn`, an unreadable image is reported and drawn as a chequer. Without, it is an error."""
        self._source = source
        self._warn = warn
        self._images: dict[int, NDArray[np.uint8]] = {}
        self._pixels = 0
        self._textures: dict[int, Texture | None] = {}

    def get(self, index: int | None) -> tuple[Material, list[int]]:
        """Return a material, and the numbers of the one or two sets of texture coordinates that it uses."""
        if index is None:
            return Material(metallic=0.0, roughness=0.8), []  # the specification's own is a dull metal
        written = self._source.pick(self._source.document.materials, index, "materials")
        surface = written.pbr_metallic_roughness
        extensions = written.extensions
        specular = None
        if glossy := extensions.glossy:  # the file's metallic-roughness is then only for readers that lack it
            red, green, blue = map(_clamped, glossy.specular_factor)
            specular = red, green, blue
            surface = schema.MetallicRoughness(
                base_color_factor=glossy.diffuse_factor,
                base_color_texture=glossy.diffuse_texture,
                metallic_factor=0.0,
                roughness_factor=1 - glossy.glossiness_factor,
                metallic_roughness_texture=glossy.specular_glossiness_texture,
            )
        uses: dict[Slot, schema.TextureUse | None] = {"base": surface.base_color_texture}
        if extensions.unlit is None:
            uses |= {"metal": surface.metallic_roughness_texture, "normal": written.normal_texture}
            uses |= {"occlusion": written.occlusion_texture, "emissive": written.emissive_texture}
        sets = list(dict.fromkeys(_coordinate_set(use) for use in uses.values() if use))[:2]
        maps = [(slot, use, self._texture(use.index)) for slot, use in uses.items() if use]
        glow = extensions.emissive.emissive_strength
        red, green, blue = (part * glow for part in written.emissive_factor)
        material = Material(
            color=surface.base_color_factor,
            emissive=(red, green, blue),
            metallic=_clamped(surface.metallic_factor),
            roughness=_clamped(surface.roughness_factor),
            maps=tuple(_map(slot, use, texture, sets) for slot, use, texture in maps if texture),
            alpha=written.alpha_mode,
            cutoff=written.alpha_cutoff,
            double_sided=written.double_sided,
            unlit=extensions.unlit is not None,
            specular=specular,
            name=written.name if isinstance(written.name, str) else "",
        )
        return material, sets

    def _texture(self, index: int) -> Texture | None:
        if index not in self._textures:
            source = self._source
            sampler = schema.Sampler()
            written = source.pick(source.document.textures, index, "textures")
            if written.sampler is not None:
                sampler = source.pick(source.document.samplers, written.sampler, "samplers")
            settings = (sampler.wrap_s, sampler.wrap_t), (sampler.min_filter, sampler.mag_filter)
            image = written.source if written.extensions.webp is None else written.extensions.webp.source
            self._textures[index] = None if image is None else Texture(self._image(image), *settings)
        return self._textures[index]

    def _image(self, index: int) -> NDArray[np.uint8]:
        if index not in self._images:
            try:
                self._images[index] = self._decode(index)
            except BadInput as error:
                if self._warn is None:
                    raise
                self._warn(f"{error}; a pink chequer stands in")
                self._images[index] = images.chequer()
            self._pixels += self._images[index].size // 4
            if self._pixels > MAX_PIXELS:
                self._source.fail(
                    f"images[{index}]", f"takes the model past the limit of {MAX_PIXELS:,} pixels"
                )
        return self._images[index]

    def _decode(self, index: int) -> NDArray[np.uint8]:
        source = self._source
        place = f"images[{index}]"
        image = source.pick(source.document.images, index, "images")
        if image.buffer_view is None and image.uri is None:
            source.fail(place, "has neither a uri nor a bufferView")
        data = (
            source.fetch(image.uri or "", place)
            if image.buffer_view is None
            else source.view(image.buffer_view)
        )
        try:
            return images.decoded(bytes(data))
        except ValueError as error:
            source.fail(place, str(error))


def _clamped(factor: float) -> float:
    return min(max(factor, 0.0), 1.0)


def _coordinate_set(use: schema.TextureUse) -> int:
    changed = use.extensions.transform.tex_coord
    return use.tex_coord if changed is None else changed


def _map(slot: Slot, use: schema.TextureUse, texture: Texture, sets: list[int]) -> Map:
    """Return a map whose coordinates include the use's KHR_texture_transform."""
    transform = use.extensions.transform
    c, s = cos(transform.rotation), sin(transform.rotation)
    across, down = transform.scale
    u_weights, v_weights = (c * across, s * down), (-s * across, c * down)
    u_offset, v_offset = transform.offset
    if sets[1:] == [_coordinate_set(use)]:
        u, v = (0.0, 0.0, *u_weights, u_offset), (0.0, 0.0, *v_weights, v_offset)
    else:
        u, v = (*u_weights, 0.0, 0.0, u_offset), (*v_weights, 0.0, 0.0, v_offset)
    return Map(slot, texture, u, v, use.scale * use.strength)
