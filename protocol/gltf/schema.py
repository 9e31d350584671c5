"""The parts of a glTF document that we read, with the types that its specification gives them."""

from typing import Annotated, Literal

from msgspec import Meta, Struct, field

Index = Annotated[int, Meta(ge=0, lt=1 << 31)]
Pair = tuple[float, float]
Triple = tuple[float, float, float]
Quad = tuple[float, float, float, float]
ComponentType = Literal[5120, 5121, 5122, 5123, 5125, 5126]
Wrap = Literal[33071, 33648, 10497]


class _Object(Struct, rename="camel"):
    pass


class Asset(_Object):
    version: str


class Buffer(_Object):
    byte_length: Index
    uri: str | None = None


class BufferView(_Object):
    buffer: Index
    byte_length: Index
    byte_offset: Index = 0
    byte_stride: Index = 0


class SparseIndices(_Object):
    buffer_view: Index
    component_type: Literal[5121, 5123, 5125]
    byte_offset: Index = 0


class SparseValues(_Object):
    buffer_view: Index
    byte_offset: Index = 0


class Sparse(_Object):
    count: Index
    indices: SparseIndices
    values: SparseValues


class Accessor(_Object):
    component_type: ComponentType
    count: Index
    type: Literal["SCALAR", "VEC2", "VEC3", "VEC4", "MAT2", "MAT3", "MAT4"]
    buffer_view: Index | None = None
    byte_offset: Index = 0
    normalized: bool = False
    sparse: Sparse | None = None


class Image(_Object):
    uri: str | None = None
    buffer_view: Index | None = None


class Sampler(_Object):
    mag_filter: int = 9729
    wrap_s: Wrap = 10497
    wrap_t: Wrap = 10497


class Texture(_Object):
    source: Index | None = None
    sampler: Index | None = None


class TextureTransform(_Object):
    offset: Pair = (0.0, 0.0)
    rotation: float = 0.0
    scale: Pair = (1.0, 1.0)
    tex_coord: Index | None = None


class TextureExtensions(Struct):
    transform: TextureTransform = field(default_factory=TextureTransform, name="KHR_texture_transform")


class TextureUse(_Object):
    index: Index
    tex_coord: Index = 0
    extensions: TextureExtensions = field(default_factory=TextureExtensions)


class MetallicRoughness(_Object):
    base_color_factor: Quad = (1.0, 1.0, 1.0, 1.0)
    base_color_texture: TextureUse | None = None


class Material(_Object):
    pbr_metallic_roughness: MetallicRoughness = field(default_factory=MetallicRoughness)
    emissive_factor: Triple = (0.0, 0.0, 0.0)
    emissive_texture: TextureUse | None = None
    alpha_mode: Literal["OPAQUE", "MASK", "BLEND"] = "OPAQUE"
    alpha_cutoff: float = 0.5
    double_sided: bool = False
    extensions: dict[str, object] = field(default_factory=dict)


class Primitive(_Object):
    attributes: dict[str, Index]
    indices: Index | None = None
    material: Index | None = None
    mode: Literal[0, 1, 2, 3, 4, 5, 6] = 4


class Mesh(_Object):
    primitives: list[Primitive]


class Node(_Object):
    children: list[Index] = field(default_factory=list)
    mesh: Index | None = None
    matrix: Annotated[list[float], Meta(min_length=16, max_length=16)] | None = None
    translation: Triple = (0.0, 0.0, 0.0)
    rotation: Quad = (0.0, 0.0, 0.0, 1.0)
    scale: Triple = (1.0, 1.0, 1.0)


class Scene(_Object):
    nodes: list[Index] = field(default_factory=list)


class Animation(_Object):
    name: str = ""


class Document(_Object):
    asset: Asset
    extensions_required: list[str] = field(default_factory=list)
    buffers: list[Buffer] = field(default_factory=list)
    buffer_views: list[BufferView] = field(default_factory=list)
    accessors: list[Accessor] = field(default_factory=list)
    images: list[Image] = field(default_factory=list)
    samplers: list[Sampler] = field(default_factory=list)
    textures: list[Texture] = field(default_factory=list)
    materials: list[Material] = field(default_factory=list)
    meshes: list[Mesh] = field(default_factory=list)
    nodes: list[Node] = field(default_factory=list)
    scenes: list[Scene] = field(default_factory=list)
    scene: Index = 0
    animations: list[Animation] = field(default_factory=list)
