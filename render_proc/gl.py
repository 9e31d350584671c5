"""The little of OpenGL that the renderer uses, with numpy arrays in place of pointers."""

import ctypes
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pyglet import gl

import shaders

FRAME_BINDING = 1  # pyglet keeps 0 for itself
_SET_UNIFORM = {1: gl.glUniform1f, 3: gl.glUniform3f, 4: gl.glUniform4f}


def _new(generate: Any) -> int:
    name = gl.GLuint()
    generate(1, ctypes.byref(name))
    return int(name.value)


def switch(capability: int, on: bool) -> None:
    (gl.glEnable if on else gl.glDisable)(capability)


def translucent(on: bool) -> None:
    """Blend over what is drawn, and hide nothing that is drawn later."""
    switch(gl.GL_BLEND, on)
    gl.glDepthMask(not on)


class Program:
    def __init__(self, vertex: str, fragment: str) -> None:
        self._name = gl.glCreateProgram()
        self._locations: dict[str, int] = {}
        for file, stage in ((vertex, gl.GL_VERTEX_SHADER), (fragment, gl.GL_FRAGMENT_SHADER)):
            shader, text = gl.glCreateShader(stage), ctypes.c_char_p(shaders.source(file).encode())
            gl.glShaderSource(shader, 1, ctypes.cast(ctypes.byref(text), gl.glShaderSource.argtypes[2]), None)
            gl.glCompileShader(shader)
            _check(file, shader, gl.glGetShaderiv, gl.GL_COMPILE_STATUS, gl.glGetShaderInfoLog)
            gl.glAttachShader(self._name, shader)
        gl.glLinkProgram(self._name)
        _check(fragment, self._name, gl.glGetProgramiv, gl.GL_LINK_STATUS, gl.glGetProgramInfoLog)
        if (block := gl.glGetUniformBlockIndex(self._name, b"Frame")) != gl.GL_INVALID_INDEX:
            gl.glUniformBlockBinding(self._name, block, FRAME_BINDING)

    def use(self, **uniforms: float | Sequence[float]) -> None:
        gl.glUseProgram(self._name)
        for name, value in uniforms.items():
            if name not in self._locations:
                self._locations[name] = gl.glGetUniformLocation(self._name, name.encode())
            numbers = value if isinstance(value, Sequence) else (value,)
            _SET_UNIFORM[len(numbers)](self._locations[name], *numbers)


def _check(file: str, name: int, query: Any, status: int, read_log: Any) -> None:
    succeeded, log = gl.GLint(), ctypes.create_string_buffer(4096)
    query(name, status, ctypes.byref(succeeded))
    if not succeeded.value:
        read_log(name, len(log), None, log)
        raise RuntimeError(f"{file}: {log.value.decode(errors='replace')}")


class Buffer:
    def __init__(self, data: NDArray[Any] | None = None) -> None:
        self.name = _new(gl.glGenBuffers)
        self.fill(np.empty(0) if data is None else data, gl.GL_STATIC_DRAW)

    def fill(self, data: NDArray[Any], usage: int = gl.GL_STREAM_DRAW) -> None:
        data = np.ascontiguousarray(data)
        gl.glBindBuffer(gl.GL_ARRAY_BUFFER, self.name)
        gl.glBufferData(gl.GL_ARRAY_BUFFER, data.nbytes, data.ctypes.data, usage)

    def delete(self) -> None:
        gl.glDeleteBuffers(1, gl.GLuint(self.name))


class VertexArray:
    """Says which buffers feed a program's inputs, in the order of their locations."""

    def __init__(self) -> None:
        self._name = _new(gl.glGenVertexArrays)
        self._next_location = 0

    def feed(self, buffer: Buffer, *widths: int, instanced: bool = False) -> "VertexArray":
        """The buffer holds rows of float32, cut into inputs of these widths."""
        self.bind()
        gl.glBindBuffer(gl.GL_ARRAY_BUFFER, buffer.name)
        for place, width in enumerate(widths):
            location, self._next_location = self._next_location, self._next_location + 1
            gl.glEnableVertexAttribArray(location)
            gl.glVertexAttribPointer(
                location, width, gl.GL_FLOAT, False, 4 * sum(widths), 4 * sum(widths[:place])
            )
            gl.glVertexAttribDivisor(location, int(instanced))
        return self

    def index(self, buffer: Buffer) -> "VertexArray":
        self.bind()
        gl.glBindBuffer(gl.GL_ELEMENT_ARRAY_BUFFER, buffer.name)
        return self

    def bind(self) -> None:
        gl.glBindVertexArray(self._name)


class Texture:
    def __init__(
        self, pixels: NDArray[np.uint8], wrap: tuple[int, int] | None = None, smooth: bool = True
    ) -> None:
        """With `wrap` it is a surface's: sRGB and mipmapped. Without, it is shown pixel for pixel."""
        self._name = _new(gl.glGenTextures)
        self.bind()
        pixels, (height, width, _) = np.ascontiguousarray(pixels), pixels.shape
        stored = gl.GL_SRGB8_ALPHA8 if wrap else gl.GL_RGBA8
        gl.glTexImage2D(
            gl.GL_TEXTURE_2D, 0, stored, width, height, 0, gl.GL_RGBA, gl.GL_UNSIGNED_BYTE, pixels.ctypes.data
        )
        settings = dict.fromkeys((gl.GL_TEXTURE_MIN_FILTER, gl.GL_TEXTURE_MAG_FILTER), gl.GL_NEAREST)
        if wrap:
            gl.glGenerateMipmap(gl.GL_TEXTURE_2D)
            settings[gl.GL_TEXTURE_MIN_FILTER] = gl.GL_LINEAR_MIPMAP_LINEAR
            settings[gl.GL_TEXTURE_MAG_FILTER] = gl.GL_LINEAR if smooth else gl.GL_NEAREST
            settings[gl.GL_TEXTURE_WRAP_S], settings[gl.GL_TEXTURE_WRAP_T] = wrap
        for setting, value in settings.items():
            gl.glTexParameteri(gl.GL_TEXTURE_2D, setting, value)

    def bind(self) -> None:
        gl.glBindTexture(gl.GL_TEXTURE_2D, self._name)

    def delete(self) -> None:
        gl.glDeleteTextures(1, gl.GLuint(self._name))


def read_pixels(width: int, height: int) -> NDArray[np.uint8]:
    """What has been drawn, as RGB with the top row first."""
    pixels = np.empty((height, width, 4), np.uint8)
    gl.glReadPixels(0, 0, width, height, gl.GL_RGBA, gl.GL_UNSIGNED_BYTE, pixels.ctypes.data)
    return pixels[::-1, :, :3]
