"""Loads models, and the pictures of looks' materials, and keeps them for as long as they are needed."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from protocol.formats.models import Model, Texture
from protocol.host.errors import BadInput
from protocol.host.long_work import may_take_long
from protocol.ipc.messages.manifest import SceneryRange
from protocol.values.assets import is_picture
from protocol.values.looks import Look
from render_proc.features.models import builtin
from render_proc.features.models.appearances import Appearance, AppearanceKey, appearance_of
from render_proc.features.models.gpu_models import GpuModel, upload
from render_proc.features.models.instance_drawer import InstanceDrawer
from render_proc.features.models.missing_names import MissingNames
from render_proc.features.models.sprites import sprite_model
from render_proc.gpu.materials import Uploads, read_albedo
from render_proc.pipeline.translucency import TranslucentQueue

MOST_APPEARANCES = 4096  # that are kept


class ModelLibrary:
    """Loads each model once, by name. It also holds what the features that draw models share.

    Those features draw with `drawer`, and sort what is translucent together in `translucent`. If the library
    `simplifies`, its models can be drawn without the detail that is too small to see.
    """

    def __init__(self, warn: Callable[[str], None], *, simplifies: bool = False) -> None:
        self.simplifies = simplifies
        self.drawer = InstanceDrawer()
        self.translucent = TranslucentQueue()
        self._folder = Path()
        self._warn = warn
        self._missing = MissingNames(warn)
        self._models: dict[str, GpuModel] = {}
        self._appearances: dict[AppearanceKey, Appearance] = {}
        self._pictures: dict[str, Texture] = {}  # of looks' materials
        self._uploaded_pictures: Uploads = {}
        self._scenery_ranges: dict[str, SceneryRange] = {}
        self._listed: set[str] = set()  # the models and pictures that the level named when it was loaded
        self._whole_models: dict[str, Model] = {}  # kept while a level's scenery is cut out of them

    def load(self, folder: Path, scenery_ranges: dict[str, SceneryRange], looks: list[Look]) -> None:
        """Load a level's looks, and free the files of the level before that this one does not name.

        A file that no level named was loaded when the game first used it, and it stays.
        """
        names = {look.model for look in looks}
        names |= {look.material.albedo for look in looks if look.material and look.material.albedo}
        stale = self._listed.difference(names).union(self._scenery_ranges)
        if folder != self._folder:
            stale.update(self._models, self._pictures)
        self._appearances = {}
        for name in stale & self._models.keys():
            self._models.pop(name).delete()
        for name in stale & self._pictures.keys():
            if uploaded := self._uploaded_pictures.pop((self._pictures.pop(name), True), None):
                uploaded.delete()
        self._folder = folder
        self._scenery_ranges = scenery_ranges
        self._listed = names
        for look in looks:
            self.appearance(AppearanceKey.of(look, "origin"))
        self._whole_models.clear()

    def appearance(self, key: AppearanceKey) -> Appearance:
        """Return an appearance, loading its files if need be.

        A model that cannot be read is reported, and is a pink cube.
        """
        if (known := self._appearances.get(key)) is not None:
            return known
        if len(self._appearances) >= MOST_APPEARANCES:
            self._appearances = {}
        self._appearances[key] = self._new_appearance(key)
        return self._appearances[key]

    @may_take_long
    def _new_appearance(self, key: AppearanceKey) -> Appearance:
        name = key.model
        with np.errstate(all="ignore"):
            if name not in self._models:
                instances = self.drawer.instances
                self._models[name] = upload(name, self._read(name), instances, simplifies=self.simplifies)
            model = self._models[name]
            self._missing.check_patterns(name, model.rig, key.hide)
            return appearance_of(key, model, self._picture, self._uploaded_pictures)

    def _picture(self, name: str) -> Texture:
        if name not in self._pictures:
            self._pictures[name] = read_albedo(self._folder / name, self._warn)
        return self._pictures[name]

    def _read(self, name: str) -> Model:
        """Return a built-in model, a part of the level's scenery, a sprite, or the model in a file."""
        if name in builtin.MAKERS:
            return builtin.MAKERS[name]()
        if (scenery_range := self._scenery_ranges.get(name)) is not None:
            if scenery_range.model not in self._whole_models:
                self._whole_models[scenery_range.model] = self._read_file(
                    scenery_range.model, scenery_range.skipped
                )
            whole = self._whole_models[scenery_range.model]
            nodes = range(len(whole.rig.parents)) if scenery_range.nodes is None else set(scenery_range.nodes)
            return Model([part for part in whole.parts if part.node in nodes], replace(whole.rig, clips=[]))
        if is_picture(name):
            return sprite_model(read_albedo(self._folder / name, self._warn).pixels)
        return self._read_file(name)

    def _read_file(self, name: str, skipped: tuple[str, ...] = ()) -> Model:
        # Imported here, since a game of built-in models starts sooner without it.
        from protocol.formats.gltf.reader import read_gltf

        try:
            model = read_gltf(self._folder / name, self._folder, self._warn, skipped)
        except BadInput as error:
            self._warn(f"{error}; a pink cube is drawn in its place")
            return builtin.placeholder()
        for warning in model.warnings:
            self._warn(warning)
        return model
