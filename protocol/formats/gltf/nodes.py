"""Reads the nodes of a glTF file's default scene, with their skins and animations."""

import numpy as np

from protocol.formats.gltf import schema
from protocol.formats.gltf.source import Source
from protocol.formats.models import Note, Skin
from protocol.formats.rigs import NODE_WIDTH, ROTATION, SCALE, TRANSLATION, UNMOVED, Channel, Clip, Rig

MAX_NODES = MAX_PARTS = 100_000
MAX_KEYS = 50_000_000  # numbers, in all the clips
_PATHS = {"translation": TRANSLATION, "rotation": ROTATION, "scale": SCALE}


class Nodes:
    """A document's nodes, renumbered so that parents come first, under a root of our own at 0."""

    def __init__(self, source: Source) -> None:
        self._source = source
        document = source.document
        if len(document.nodes) > MAX_NODES:
            source.fail("nodes", f"there are {len(document.nodes):,}; the limit is {MAX_NODES:,}")
        self.numbers: dict[int, int] = {}  # ours, by the file's
        self.weights: dict[int, range] = {}  # each node's among the morph weights, by the file's number
        self._parents = [-1]
        self._skins: dict[int, Skin] = {}
        self._keys = 0
        children = {child for node in document.nodes for child in node.children}
        tops = [index for index in range(len(document.nodes)) if index not in children]
        if document.scenes:
            self._descend(source.pick(document.scenes, document.scene, "scenes").nodes)
        else:
            self._descend(tops)
        self.shown = list(self.numbers)  # the file's numbers of the nodes in the scene
        if document.skins:  # a skeleton may stand outside the scene
            self._descend([top for top in tops if top not in self.numbers])

    def rig(self) -> Rig:
        """Return the rig of all the nodes, with its clips. This also fills `weights`."""
        document = self._source.document
        rest = [*UNMOVED]
        weights: list[float] = []
        matrices = {}
        parts = 0
        for index, number in self.numbers.items():
            node = document.nodes[index]
            rest += [*node.translation, *node.rotation, *node.scale]
            if node.matrix is not None:
                matrices[number] = np.array(node.matrix).reshape(4, 4).T
            if node.mesh is not None:
                mesh = self._source.pick(document.meshes, node.mesh, "meshes")
                parts += len(mesh.primitives)
                if parts > MAX_PARTS:
                    self._source.fail(
                        f"nodes[{index}]", f"takes the model past the limit of {MAX_PARTS:,} parts"
                    )
                count = max([0, *(len(primitive.targets) for primitive in mesh.primitives)])
                self.weights[index] = range(len(weights), len(weights) + count)
                given = (node.weights or mesh.weights)[:count]
                weights += given + [0.0] * (count - len(given))
        clips = [self._clip(n, animation) for n, animation in enumerate(document.animations)]
        names = ["", *(document.nodes[index].name for index in self.numbers)]
        return Rig(self._parents, np.array(rest + weights), matrices, clips, names)

    def notes(self) -> dict[int, Note]:
        """Return a note for each node in the scene that has custom properties or a light, by our number."""
        document = self._source.document
        notes = {}
        for index in self.shown:
            node = document.nodes[index]
            properties = node.extras if isinstance(node.extras, dict) else {}
            light = None
            if node.extensions.lamps.light is not None:
                lights = document.extensions.lamps.lights
                light = self._source.pick(lights, node.extensions.lamps.light, "lights")
            if properties or light:
                notes[self.numbers[index]] = Note(f"nodes[{index}]", node.name, properties, light)
        return notes

    def skin(self, index: int) -> Skin:
        """Return one of the file's skins, with its joints in our numbers."""
        if index not in self._skins:
            source = self._source
            place = f"skins[{index}]"
            skin = source.pick(source.document.skins, index, "skins")
            if not skin.joints or not self.numbers.keys() >= set(skin.joints):
                source.fail(place, "has no joints, or one that is not a node")
            binds = np.tile(np.identity(4), (len(skin.joints), 1, 1))
            if skin.inverse_bind_matrices is not None:
                given = source.accessor(skin.inverse_bind_matrices, "MAT4")[: len(binds)]
                if len(given) < len(binds):
                    source.fail(place, f"has {len(binds)} joints, and only {len(given)} matrices")
                binds[:] = given.reshape(-1, 4, 4).transpose(0, 2, 1)
            self._skins[index] = Skin([self.numbers[joint] for joint in skin.joints], binds)
        return self._skins[index]

    def _descend(self, roots: list[int]) -> None:
        """Number these nodes and all below them, depth first."""
        source = self._source
        pending = [(root, 0) for root in reversed(roots)]
        while pending:
            index, parent = pending.pop()
            node = source.pick(source.document.nodes, index, "nodes")
            if index in self.numbers:
                source.fail(f"nodes[{index}]", "has two parents, or is its own ancestor")
            self.numbers[index] = len(self._parents)
            self._parents.append(parent)
            pending += [(child, self.numbers[index]) for child in reversed(node.children)]

    def _clip(self, number: int, animation: schema.Animation) -> Clip:
        channels = []
        for channel in animation.channels:
            node, path = channel.target.node, channel.target.path
            if node is None or node not in self.numbers:
                continue
            sampler = self._source.pick(animation.samplers, channel.sampler, f"animations[{number}].samplers")
            place = f"animations[{number}].samplers[{channel.sampler}]"
            if columns := _PATHS.get(path):
                first = self.numbers[node] * NODE_WIDTH + columns.start
                width = columns.stop - columns.start
                channels.append(self._channel(sampler, first, width, f"VEC{width}", place))
            elif path == "weights" and (weights := self.weights.get(node)):
                first = len(self._parents) * NODE_WIDTH + weights.start
                channels.append(self._channel(sampler, first, len(weights), "SCALAR", place))
        return Clip(animation.name or str(number), channels)

    def _channel(
        self, sampler: schema.AnimationSampler, first: int, width: int, type_: str, place: str
    ) -> Channel:
        source = self._source
        times = source.accessor(sampler.input, "SCALAR")[:, 0].astype(np.float32)
        values = source.accessor(sampler.output, type_).astype(np.float32)
        shape = (len(times), 3, width) if sampler.interpolation == "CUBICSPLINE" else (len(times), width)
        if not len(times) or (np.diff(times) < 0).any() or values.size != np.prod(shape):
            source.fail(place, "its times are missing or out of order, or its values do not match them")
        self._keys += values.size
        if self._keys > MAX_KEYS:
            source.fail(place, f"takes the model's clips past the limit of {MAX_KEYS:,} numbers")
        return Channel(first, times, values.reshape(shape), sampler.interpolation, rotates=type_ == "VEC4")
