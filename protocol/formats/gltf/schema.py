"""Declares the parts of a glTF document that we read, with the types that its specification gives them."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, field

Index = Annotated[int, Meta(ge=0, lt=1 << 31)]
Pair = tuple[float, float]
Triple = tuple[float, float, float]
Quad = tuple[float, float, float, float]
ComponentType = Literal[5120, 5121, 5122, 5123, 5125, 5126]
Wrap = Literal[33071, 33648, 10497]
DRACO, INSTANCING = "KHR_draco_mesh_compression", "EXT_mesh_gpu_instancing"


class _Object(Struct, rename="camel"):
    """The base of glTF's objects, whose JSON keys are in camelCase."""


class Asset(_Object):
    """Says which version of glTF the file is."""

    version: str


class Buffer(_Object):
    """Bytes in a file or a data URI. With no `uri`, they are the binary chunk of a .glb."""

    byte_length: Index
    uri: str | None = None


class BufferView(_Object):
    """A range of a buffer."""

    buffer: Index
    byte_length: Index
    byte_offset: Index = 0
    byte_stride: Index = 0


class SparseIndices(_Object):
    """Where the numbers of a sparse accessor's replaced elements are stored."""

    buffer_view: Index
    component_type: Literal[5121, 5123, 5125]
    byte_offset: Index = 0


class SparseValues(_Object):
    """Where the values of a sparse accessor's replaced elements are stored."""

    buffer_view: Index
    byte_offset: Index = 0


class Sparse(_Object):
    """Replaces some of an accessor's elements."""

    count: Index
    indices: SparseIndices
    values: SparseValues


class Accessor(_Object):
    """A typed array in a buffer view. With no view, it is all zeros."""

    component_type: ComponentType
    count: Index
    type: Literal["SCALAR", "VEC2", "VEC3", "VEC4", "MAT2", "MAT3", "MAT4"]
    buffer_view: Index | None = None
    byte_offset: Index = 0
    normalized: bool = False
    sparse: Sparse | None = None


class Image(_Object):
    """An encoded image, in a file, a data URI or a buffer view."""

    uri: str | None = None
    buffer_view: Index | None = None


class Sampler(_Object):
    """How a texture is filtered and wrapped, in OpenGL's numbers."""

    min_filter: Literal[9728, 9729, 9984, 9985, 9986, 9987] = 9987
    mag_filter: Literal[9728, 9729] = 9729
    wrap_s: Wrap = 10497
    wrap_t: Wrap = 10497


class OtherSource(_Object):
    """An image that takes the place of a texture's own."""

    source: Index


class ImageExtensions(Struct):
    """The extensions of a texture that choose its image."""

    webp: OtherSource | None = field(default=None, name="EXT_texture_webp")


class Texture(_Object):
    """An image with a sampler."""

    extensions: ImageExtensions = field(default_factory=ImageExtensions)
    source: Index | None = None
    sampler: Index | None = None


class TextureTransform(_Object):
    """Moves, turns and scales texture coordinates. The rotation is in radians."""

    offset: Pair = (0.0, 0.0)
    rotation: float = 0.0
    scale: Pair = (1.0, 1.0)
    tex_coord: Index | None = None


class TextureExtensions(Struct):
    """The extensions of a `TextureUse` that we read."""

    transform: TextureTransform = field(default_factory=TextureTransform, name="KHR_texture_transform")


class TextureUse(_Object):
    """A material's reference to a texture, which glTF calls a textureInfo."""

    index: Index
    tex_coord: Index = 0
    scale: float = 1.0  # of a normal map
    strength: float = 1.0  # of an occlusion map
    extensions: TextureExtensions = field(default_factory=TextureExtensions)


class MetallicRoughness(_Object):
    """A surface in glTF's own model of materials."""

    base_color_factor: Quad = (1.0, 1.0, 1.0, 1.0)
    base_color_texture: TextureUse | None = None
    metallic_factor: float = 1.0
    roughness_factor: float = 1.0
    metallic_roughness_texture: TextureUse | None = None


class EmissiveStrength(_Object):
    """Multiplies a material's emissive colour."""

    emissive_strength: float = 1.0


class SpecularGlossiness(_Object):
    """A surface in the older specular-glossiness model."""

    diffuse_factor: Quad = (1.0, 1.0, 1.0, 1.0)
    diffuse_texture: TextureUse | None = None
    specular_factor: Triple = (1.0, 1.0, 1.0)
    glossiness_factor: float = 1.0
    specular_glossiness_texture: TextureUse | None = None


class MaterialExtensions(Struct):
    """The extensions of a material that we read."""

    glossy: SpecularGlossiness | None = field(default=None, name="KHR_materials_pbrSpecularGlossiness")
    unlit: dict[str, object] | None = field(default=None, name="KHR_materials_unlit")
    emissive: EmissiveStrength = field(
        default_factory=EmissiveStrength, name="KHR_materials_emissive_strength"
    )


class Material(_Object):
    """How a primitive's surface looks."""

    pbr_metallic_roughness: MetallicRoughness = field(default_factory=MetallicRoughness)
    emissive_factor: Triple = (0.0, 0.0, 0.0)
    emissive_texture: TextureUse | None = None
    normal_texture: TextureUse | None = None
    occlusion_texture: TextureUse | None = None
    alpha_mode: Literal["OPAQUE", "MASK", "BLEND"] = "OPAQUE"
    alpha_cutoff: float = 0.5
    double_sided: bool = False
    extensions: MaterialExtensions = field(default_factory=MaterialExtensions)
    name: object = None  # one that is no string is ignored


class Draco(_Object):
    """Where a primitive's Draco stream is, and Draco's id for each attribute in it."""

    buffer_view: Index
    attributes: dict[str, Index]


class PrimitiveExtensions(Struct):
    """The extensions of a primitive that we read."""

    draco: Draco | None = field(default=None, name=DRACO)


class Primitive(_Object):
    """Geometry with one material. Its attributes and morph targets name accessors."""

    attributes: dict[str, Index]
    indices: Index | None = None
    material: Index | None = None
    mode: Literal[0, 1, 2, 3, 4, 5, 6] = 4
    targets: Annotated[list[dict[str, Index]], Meta(max_length=256)] = field(default_factory=list)
    extensions: PrimitiveExtensions = field(default_factory=PrimitiveExtensions)


class Mesh(_Object):
    """Primitives, with the default weights of their morph targets."""

    primitives: list[Primitive]
    weights: list[float] = field(default_factory=list)


class Spot(_Object):
    """The cone of a spot light, in radians."""

    outer_cone_angle: float = 0.7854


class Lamp(_Object):
    """A light of KHR_lights_punctual."""

    type: Literal["point", "spot", "directional"]
    color: Triple = (1.0, 1.0, 1.0)
    intensity: float = 1.0
    range: float | None = None
    spot: Spot | None = None


class _Lamps(_Object):
    """The object of KHR_lights_punctual, on a node or on the document."""

    light: Index | None = None  # of a node
    lights: list[Lamp] = field(default_factory=list)  # of the document


class _Lighting(Struct):
    """The extension that both a node and the document may have."""

    lamps: _Lamps = field(default_factory=_Lamps, name="KHR_lights_punctual")


class Instancing(_Object):
    """The accessors that place the copies of a node's mesh."""

    attributes: dict[str, Index] = field(default_factory=dict)


class NodeExtensions(_Lighting):
    """The extensions of a node that we read."""

    instancing: Instancing = field(default_factory=Instancing, name=INSTANCING)


class Node(_Object):
    """A place in the scene's tree, given as a matrix or as a translation, a rotation and a scale."""

    children: list[Index] = field(default_factory=list)
    mesh: Index | None = None
    skin: Index | None = None
    weights: list[float] = field(default_factory=list)
    matrix: Annotated[list[float], Meta(min_length=16, max_length=16)] | None = None
    translation: Triple = (0.0, 0.0, 0.0)
    rotation: Quad = (0.0, 0.0, 0.0, 1.0)
    scale: Triple = (1.0, 1.0, 1.0)
    name: str = ""
    extras: Any = None
    extensions: NodeExtensions = field(default_factory=NodeExtensions)


class Scene(_Object):
    """The root nodes of one scene."""

    nodes: list[Index] = field(default_factory=list)


class Skin(_Object):
    """The nodes that bend a mesh, and the accessor of their inverse bind matrices."""

    joints: list[Index]
    inverse_bind_matrices: Index | None = None


class AnimationTarget(_Object):
    """The node and the property that a channel animates."""

    path: str
    node: Index | None = None


class AnimationChannel(_Object):
    """Connects a sampler with its target."""

    sampler: Index
    target: AnimationTarget


class AnimationSampler(_Object):
    """The accessors of a channel's times (`input`) and values (`output`)."""

    input: Index
    output: Index
    interpolation: Literal["LINEAR", "STEP", "CUBICSPLINE"] = "LINEAR"


class Animation(_Object):
    """One clip."""

    name: str = ""
    channels: list[AnimationChannel] = field(default_factory=list)
    samplers: list[AnimationSampler] = field(default_factory=list)


class Document(_Object):
    """The JSON of a glTF file. Its objects refer to each other by their indices in these lists."""

    asset: Asset
    extensions_used: list[str] | None = None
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
    skins: list[Skin] = field(default_factory=list)
    animations: list[Animation] = field(default_factory=list)
    extensions: _Lighting = field(default_factory=_Lighting)
