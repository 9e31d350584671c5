"""Converts a Quake map's brushes to our axes, and paints them with the textures that can be found."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from math import pi
from pathlib import Path

import numpy as np

from protocol.host.paths import fold_case
from protocol.ipc.messages.manifest import Paint
from protocol.values.materials import plain_name
from sim_proc.collision.hulls import cross
from sim_proc.levels.brushes import UNSEEN, Brushes, aligned_mappings
from sim_proc.levels.meshes import ASSET_PARENTS
from sim_proc.levels.options import LevelDefaults
from sim_proc.levels.quake.placeholder_colors import placeholder_paint
from sim_proc.levels.quake.syntax import MapEntity, MapFile
from sim_proc.maths.functions import Array, cos, dot, length, sin
from sim_proc.step.layers import CLIP_LAYER, LEVEL_LAYER

UNITS_PER_METRE = 32
DEGREE = pi / 180
TEXTURE_FOLDER = "textures"
TEXTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".tga", ".webp")
UNSEEN_ENDINGS = ("clip", "skip", "nodraw", "caulk")  # a face with such a texture is not drawn
EMPTY_TEXTURES = {"trigger", "hint", "hintskip", "origin", "areaportal"}  # such a brush is no solid
NO_TEXTURE = {"__tb_empty", "null", "notex", ""}  # what editors write on a face that has been given none
LIQUID_PREFIXES = ("*", "!", "#")
MAX_FILES = 100_000  # that are looked through for a texture


def y_up(points: Array) -> Array:
    """Turn points from a map's axes, in which Z is up, to ours."""
    turned: Array = points[..., [0, 2, 1]] * (1, 1, -1)
    return turned


class BrushConverter:
    """Works out the plane, paint and texture mapping of all a map's faces, and gives them as `Brushes`."""

    def __init__(self, source: MapFile, folder: Path, defaults: LevelDefaults) -> None:
        self.missing: set[str] = set()  # the textures of faces that are drawn, if there is a folder of them
        self.met_bare_clip = False  # whether a clip brush has had a face with no texture
        self._source = source
        self._defaults = defaults
        self._not_found: set[str] = set()
        corners = y_up(source.points) / UNITS_PER_METRE
        normals = cross(corners[:, 0] - corners[:, 1], corners[:, 2] - corners[:, 1])
        sizes = length(normals)
        normals /= np.where(sizes > 0, sizes, 1.0)[:, None]
        # Three points in a line make no plane. With a distance of 1 and no normal, that face cuts nothing.
        self._faces = np.column_stack((normals, np.where(sizes > 0, dot(normals, corners[:, 1]), 1.0)))
        files = _texture_files(folder)
        self._names = [texture.rpartition("/")[2] for texture in source.map_text.textures]
        self._materials = [
            "" if name in NO_TEXTURE else plain_name(texture)
            for name, texture in zip(self._names, source.map_text.textures, strict=True)
        ]
        self._paints = [self._paint(texture, files) for texture in source.map_text.textures]
        textured = any(paint and paint.texture for paint in self._paints)
        self._mappings = _mappings(source, normals) if textured else np.zeros((len(normals), 2, 4))

    def brushes_of(self, entities: Sequence[MapEntity], *, as_trigger: bool = False) -> Brushes:
        """Return the brushes of some entities. As a trigger's, they are all unseen and all solid."""
        faces: list[int] = []
        may_be_seen: list[bool] = []  # for each face; those of a clip brush never are
        face_counts = []
        solid = []
        layers = []
        casts_shadow = []
        places = []
        for entity in entities:
            for line, first, end in self._source.brushes[entity.first_brush : entity.end_brush].tolist():
                names = {self._names[texture] for texture in self._source.face_styles[first:end, 0].tolist()}
                if "origin" in names or not (as_trigger or EMPTY_TEXTURES.isdisjoint(names)):
                    continue
                is_liquid = any(name.startswith(LIQUID_PREFIXES) for name in names)
                is_clip = self._is_clip(names)
                faces += range(first, end)
                may_be_seen += [not is_clip] * (end - first)
                face_counts.append(end - first)
                solid.append(as_trigger or not (is_liquid or entity.classname.endswith("illusionary")))
                layers.append(CLIP_LAYER if is_clip else LEVEL_LAYER)
                casts_shadow.append(not is_liquid and not any(name.startswith("sky") for name in names))
                places.append(f"line {line}")

        rows = np.array(faces, np.intp)
        textures, texture_of_face = np.unique(self._source.face_styles[rows, 0], return_inverse=True)
        paints = [None if as_trigger else self._paints[texture] for texture in textures.tolist()]
        has_paint = np.array([paint is not None for paint in paints], bool)
        paint_of_texture = np.cumsum(has_paint) - 1
        is_drawn = has_paint[texture_of_face] & np.array(may_be_seen, bool)
        painted_names = (self._source.map_text.textures[texture] for texture in textures[has_paint])
        self.missing |= self._not_found.intersection(painted_names)
        return Brushes(
            faces=self._faces[rows],
            face_counts=np.array(face_counts, np.intp),
            face_paints=np.where(is_drawn, paint_of_texture[texture_of_face], UNSEEN),
            face_materials=[self._materials[each] for each in self._source.face_styles[rows, 0].tolist()],
            mappings=self._mappings[rows],
            paints=[paint for paint in paints if paint],
            solid=solid,
            layers=layers,
            casts_shadow=casts_shadow,
            places=places,
        )

    def _is_clip(self, names: set[str]) -> bool:
        """Return whether a brush with these textures blocks only characters."""
        others = {name for name in names if not name.endswith("clip")}
        if others and others != names and others <= NO_TEXTURE:
            self.met_bare_clip = True
            return self._defaults.clip_with_bare_faces
        return not others

    def _paint(self, texture: str, files: dict[str, Path]) -> Paint | None:
        """Return a texture's picture, or a plain colour if it has none, or None if it is never drawn."""
        name = texture.rpartition("/")[2]
        if name.endswith(UNSEEN_ENDINGS) or name in EMPTY_TEXTURES:
            return None
        plain = placeholder_paint(name, liquid=name.startswith(LIQUID_PREFIXES))
        # No file's name on Windows can hold a star, so tools write it in these ways.
        spellings = (
            fold_case(each).replace("*", star) for each in (texture, name) for star in ("*", "#", "star_", "")
        )
        file = next((files[spelling] for spelling in spellings if spelling in files), None)
        if file is None or plain.finish == "sky":
            if files and plain.finish != "sky" and name not in NO_TEXTURE:
                self._not_found.add(texture)
            return plain
        return Paint((1.0, 1.0, 1.0), plain.finish, str(file))


def _texture_files(folder: Path) -> dict[str, Path]:
    """Return the pictures in the nearest folder of textures, by their path in it and by their bare name."""
    files: dict[str, Path] = {}
    for parent in (folder, *folder.parents[:ASSET_PARENTS]):
        with suppress(OSError):
            for root, file in _pictures_in(parent):
                files[fold_case(file.relative_to(root).with_suffix("").as_posix())] = file
                files.setdefault(fold_case(file.stem), file)
        if files:
            break
    return files


def _pictures_in(parent: Path) -> Iterator[tuple[Path, Path]]:
    """Yield each picture in a folder's "textures", in any letter case, together with that subfolder."""
    for root in sorted(parent.iterdir()):
        if root.name.lower() == TEXTURE_FOLDER:
            for file in sorted(islice(root.rglob("*.*"), MAX_FILES)):
                if file.suffix.lower() in TEXTURE_SUFFIXES:
                    yield root, file


def _mappings(source: MapFile, normals: Array) -> Array:
    """Return each face's mapping from a position in metres to a texel: (faces, 2, 4)."""
    alignments = np.array([_alignment(text) for text in source.map_text.alignments])[source.face_styles[:, 1]]
    is_valve = alignments[:, 0] > 0
    axes = alignments[:, 1:9].reshape(-1, 2, 4)
    turns = alignments[:, 9]
    scales = alignments[:, 10:]
    # The Standard form turns its axes in the face's nearest plane.
    mappings = aligned_mappings(normals)
    u, v = mappings[:, 0].copy(), mappings[:, 1].copy()
    c, s = cos(turns * DEGREE)[:, None], sin(turns * DEGREE)[:, None]
    mappings[:, 0] = u * c - v * s
    mappings[:, 1] = u * s + v * c
    mappings[is_valve, :, :3] = y_up(axes[is_valve, :, :3])
    mappings *= UNITS_PER_METRE / np.where(np.abs(scales) > 1e-6, scales, 1.0)[..., None]
    mappings[..., 3] = axes[..., 3]
    return mappings


def _alignment(text: str) -> list[float]:
    """Parse a face's texture alignment into twelve numbers.

    They are: 1 for Valve's form or 0 for the Standard one; the u axis and its offset; the v axis and its
    offset; a turn in degrees; and two scales. The Standard form has no axes, so they are zeros.
    """
    try:
        numbers = [
            min(max(float(word), -1e6), 1e6) for word in text.replace("[", " ").replace("]", " ").split()
        ]
    except ValueError:
        numbers = []
    if "[" in text and len(numbers) >= 11:
        return [1, *numbers[:11]]
    across, down, *rest = numbers[:5] if len(numbers) >= 5 else [0, 0, 0, 1, 1]
    return [0, 0, 0, 0, across, 0, 0, 0, down, *rest]
