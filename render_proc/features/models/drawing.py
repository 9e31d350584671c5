"""Draws entities as instances of their models."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from protocol.formats.models import Floats
from protocol.formats.rigs import Array
from protocol.ipc.messages.frame import EVERY_VIEW
from protocol.ipc.messages.manifest import Manifest
from render_proc.features.models.appearances import Appearance, AppearanceKey
from render_proc.features.models.gpu_models import GpuModel
from render_proc.features.models.instances import (
    OPACITY,
    POSE,
    SCALE,
    Instances,
    instances_of,
    shape_keys,
    world_boxes,
)
from render_proc.features.models.library import ModelLibrary
from render_proc.features.models.missing_names import MissingNames
from render_proc.features.models.mounts import place_mounted, with_mounted
from render_proc.features.models.posing import BatchKey, ModelBatch, Poser
from render_proc.features.models.simplifying import BLURRED
from render_proc.pipeline.interpolator import PosedBatch
from render_proc.pipeline.passes import DrawCounts, FrameContext, Pass, RenderFeature
from render_proc.pipeline.shadow_casters import FAINTEST_CASTER, ShadowCasters, hash_rows

NO_SHADOW, MOVING, STATIC = range(3)
TOPS_AT_ONCE = 256  # one entity with a widget over it is seldom the only one of its kind
FARTHEST = 1e12  # metres; a game may put something at infinity
FAINTEST = 1.5 / 255  # opacity; the least alpha that a tint can hold stands for none


class _InstanceGroup(NamedTuple):
    """Instances of one appearance, ready to be culled and drawn. Each array has a row for each instance."""

    ids: NDArray[np.int64]
    rows: Instances
    centers: Array  # of their boxes in the world
    halves: Array
    casting: NDArray[np.intp]  # NO_SHADOW, MOVING or STATIC
    keys: NDArray[np.uint64]  # each changes whenever the instance's shadow would

    def select(self, mask: NDArray[np.bool_]) -> "_InstanceGroup":
        if np.count_nonzero(mask) == len(mask):
            return self
        rows = np.flatnonzero(mask)
        return _InstanceGroup._make(column.take(rows, axis=0) for column in self)


class ModelDrawing(RenderFeature):
    """Draws entities and casts their shadows. All with one appearance share a draw, whatever their kind.

    The first view of a picture poses and places them. Each view then culls them for itself.
    """

    def __init__(self, library: ModelLibrary, warn: Callable[[str], None]) -> None:
        self._library = library
        self._missing = MissingNames(warn)
        self._poser = Poser()
        self._still: dict[BatchKey, tuple[PosedBatch, _InstanceGroup]] = {}  # that the next picture may reuse
        self._groups: dict[Appearance, list[tuple[int, _InstanceGroup]]] = {}  # each with its pane
        self._tops: dict[int, float] = {}  # of the entities that have been asked about, by id
        self._opaque: list[tuple[Appearance, Instances, float]] = []  # each with the size of unseen detail

    @property
    def passes(self) -> Mapping[Pass, Callable[[FrameContext, DrawCounts], None]]:
        return {"opaque": self._draw_opaque, "translucent": self._draw_translucent}

    def load(self, manifest: Manifest) -> None:
        self._poser = Poser()
        self._still = {}
        self._groups = {}
        self._library.load(Path(manifest.folder), manifest.scenery.cuttings, manifest.looks)

    def cut(self) -> None:
        self._poser = Poser()

    def prepare(self, context: FrameContext) -> None:
        if context.view == 0:
            with np.errstate(all="ignore"):
                self._prepare_picture(context)
        context.model_top = self._top_of
        self._opaque = []
        self._library.translucent.clear()
        hidden = with_mounted(context.hidden, context.interpolated.frame.mounts) if context.hidden else []
        for appearance, groups in self._groups.items():
            shown = [group for pane, group in groups if pane in (EVERY_VIEW, context.pane)]
            if shown and appearance.surfaces:
                group = _joined(shown)
                if hidden:
                    group = group.select((group.ids[:, None] != hidden).all(axis=1))
                self._add_in_view(appearance, group, context)
                self._add_casters(appearance, group, context)

    def _prepare_picture(self, context: FrameContext) -> None:
        """Pose and place every instance, and upload the poses."""
        interpolated = context.interpolated
        batches = [
            self._model_batch(posed)
            for posed in interpolated.posed
            if len(posed.columns.ids) and posed.batch.fit != "shape"
        ]
        self._poser.pose(batches, context)
        self._tops = {}
        if interpolated.frame.mounts:
            place_mounted(interpolated.frame.mounts, batches, interpolated.seconds, self._missing)
        before, self._still = self._still, {}
        self._groups = {}
        texels: dict[GpuModel, list[Floats]] = {}
        for batch in batches:
            posed = batch.posed
            is_still = not (posed.batch.look.spin or batch.poses) and batch.columns is posed.columns
            earlier, group = before.get(batch.key, (None, None))
            if group is None or earlier is not posed or not is_still:
                group = _group(batch, context, texels)
            if is_still:
                self._still[batch.key] = posed, group
            self._groups.setdefault(batch.appearance, []).append((posed.batch.pane, group))
        for model, poses in texels.items():
            model.tables["poses"].fill_table(np.concatenate(poses))

    def _top_of(self, entity: int) -> float | None:
        """Return the height of the top of an entity's model, in its rest pose so that it does not bob."""
        if entity not in self._tops:
            for appearance, groups in self._groups.items():
                for _, group in groups:
                    first = int(np.searchsorted(group.ids, entity))
                    if first < len(group.ids) and group.ids[first] == entity:
                        rows = slice(first, first + TOPS_AT_ONCE)
                        bounds = appearance.bounds[None]
                        centers, halves = world_boxes(group.rows[rows], bounds, appearance, upright=False)
                        tops = centers[:, 1] + halves[:, 1]
                        self._tops.update(zip(group.ids[rows].tolist(), tops.tolist(), strict=True))
        return self._tops.get(entity)

    def _model_batch(self, posed: PosedBatch) -> ModelBatch:
        batch = posed.batch
        appearance = self._library.appearance(AppearanceKey.of(batch.look, batch.fit))
        model = appearance.model
        self._missing.check_clips(model.name, model.clip_table, batch.clip_names)
        self._missing.check_joints(model.name, model.rig, batch.joint_names)
        return ModelBatch(posed, appearance, posed.columns)

    def _add_in_view(self, appearance: Appearance, group: _InstanceGroup, context: FrameContext) -> None:
        """Cull instances, and hand the rest to the opaque pass and to the queue of what is translucent."""
        seen = group.select(context.camera.sees(group.centers, group.halves))
        if not len(seen.rows):
            return
        unseen = 0.0
        if self._library.simplifies:
            pixel = context.camera.pixel_at(seen.centers, seen.halves, context.size[1])
            unseen = _in_model_units(pixel, seen.rows)
        drawer, queue = self._library.drawer, self._library.translucent
        is_faded = seen.rows[:, OPACITY] < 1
        if np.count_nonzero(is_faded):
            faded, seen = seen.select(is_faded), seen.select(~is_faded)
            draw = partial(drawer.draw_faded, appearance, faded.rows, context, unseen)
            queue.add(faded.centers @ context.camera.forward, draw, singly=True)
        if len(seen.rows):
            self._opaque.append((appearance, seen.rows, unseen))
            if appearance.blended:
                draw = partial(drawer.draw_blended, appearance, seen.rows, context, unseen)
                queue.add(seen.centers @ context.camera.forward, draw)

    def _add_casters(self, appearance: Appearance, group: _InstanceGroup, context: FrameContext) -> None:
        for casting in (MOVING, STATIC):
            chosen = group.casting == casting
            if np.count_nonzero(chosen):
                _, rows, centers, halves, _, keys = group.select(chosen)
                cast = partial(self._cast, appearance, rows, context.shadow_texels)
                context.casters.append(
                    ShadowCasters(appearance.key, casting == STATIC, centers, halves, keys, cast)
                )

    def _cast(
        self,
        appearance: Appearance,
        rows: Instances,
        texels: list[float],
        numbers: NDArray[np.intp],
        cascade: int,
        counts: DrawCounts,
    ) -> None:
        rows = rows.take(numbers, axis=0)
        unseen = _in_model_units(BLURRED * texels[cascade], rows) if self._library.simplifies else 0.0
        self._library.drawer.cast(appearance, rows, cascade, unseen, counts)

    def _draw_opaque(self, context: FrameContext, counts: DrawCounts) -> None:
        for appearance, rows, unseen in self._opaque:
            self._library.drawer.draw_solid(appearance, rows, context, unseen, counts)

    def _draw_translucent(self, _context: FrameContext, counts: DrawCounts) -> None:
        self._library.translucent.draw(counts)


def _group(batch: ModelBatch, context: FrameContext, texels: dict[GpuModel, list[Floats]]) -> _InstanceGroup:
    """Return the instances of one batch. If they are animated, add their poses to their model's `texels`."""
    appearance, columns, poses = batch.appearance, batch.columns, batch.poses
    upright = columns.rotations is None
    rows = instances_of(batch.posed.batch, columns, appearance, context.interpolated.seconds)
    boxes: Array = appearance.bounds[None]
    keys = np.zeros(len(rows), np.uint64) if context.repeatable else shape_keys(rows, upright=upright)
    if poses is not None:
        assert appearance.model.rest is not None
        table = texels.setdefault(appearance.model, [appearance.model.rest])
        rows[:, POSE] = sum(map(len, table)) + poses.choices * poses.texels.shape[1]
        table.append(poses.texels.reshape(-1, 4))
        boxes = poses.boxes[poses.choices]
        if poses.nodes is not None and not context.repeatable:
            keys = keys ^ hash_rows(poses.nodes)[poses.choices]
    centers, halves = world_boxes(rows, boxes, appearance, upright=upright)
    x, y, z = (np.abs(centers) + halves).T
    is_drawn = (x + y + z < FARTHEST) & (rows[:, OPACITY] > FAINTEST)
    return _InstanceGroup(columns.ids, rows, centers, halves, _casting(batch, rows), keys).select(is_drawn)


def _joined(groups: list[_InstanceGroup]) -> _InstanceGroup:
    if len(groups) == 1:
        return groups[0]
    return _InstanceGroup._make(np.concatenate(columns) for columns in zip(*groups, strict=True))


def _in_model_units(metres: float, rows: Instances) -> float:
    """Return a length in the units of the largest of these instances."""
    return metres / max(float(rows[:, SCALE].max()), 1e-9)


def _casting(batch: ModelBatch, rows: Instances) -> NDArray[np.intp]:
    """Return NO_SHADOW, MOVING or STATIC for each entity."""
    look = batch.posed.batch.look
    if not look.shadow:
        return np.full(len(rows), NO_SHADOW)
    # What only one pane shows would have the static atlas drawn again for each view.
    may_be_static = not look.spin and batch.posed.batch.pane == EVERY_VIEW
    casting = np.where(batch.columns.statics & may_be_static, STATIC, MOVING)
    casting[rows[:, OPACITY] <= FAINTEST_CASTER] = NO_SHADOW
    return casting
