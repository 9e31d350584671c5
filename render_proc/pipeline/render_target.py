"""The surfaces that the scene is drawn on, and a way to read their pixels back."""

import numpy as np
from numpy.typing import NDArray
from pyglet import gl

from protocol.host.errors import BadInput
from render_proc.gpu.gl import driver_limit, generate
from render_proc.gpu.textures import GpuTexture

WINDOW = 0  # the name of the window's own framebuffer


class RenderTarget:
    """A multisampled framebuffer that is resolved into `output`, or with one sample `output` itself.

    OpenGL resolves samples only into their own format, and a window's may be another. So on the way to a
    window they pass through a `Canvas`.
    """

    def __init__(self, samples: int, output: int) -> None:
        self._output = output
        self._samples = min(samples, driver_limit(gl.GL_MAX_SAMPLES))
        self._framebuffer = generate(gl.glGenFramebuffers) if self._samples > 1 else output
        self._buffers = generate(gl.glGenRenderbuffers), generate(gl.glGenRenderbuffers)
        self._size = 0, 0
        self._resolved = Canvas((1, 1)) if self._samples > 1 and output == WINDOW else None
        gl.glBindFramebuffer(gl.GL_FRAMEBUFFER, output)

    def begin(self, size: tuple[int, int]) -> None:
        """Bind the target at this size in pixels, and clear its depth."""
        needs_storage = self._framebuffer != self._output and size != self._size
        if needs_storage and not self._make_room(size):
            # The driver has no room for so many samples at this size, and would draw nothing.
            self._framebuffer = self._output
        gl.glBindFramebuffer(gl.GL_FRAMEBUFFER, self._framebuffer)
        self._size = size
        gl.glViewport(0, 0, *size)
        gl.glDepthMask(True)
        gl.glClear(gl.GL_DEPTH_BUFFER_BIT)  # the sky covers whatever nothing else does

    def resolve(self) -> None:
        """Copy the samples into the output. From here on, drawing goes to the output."""
        if self._framebuffer != self._output:
            if self._resolved:
                self._copy_to(self._resolved.framebuffer)
            self._copy_to(self._output)

    def _copy_to(self, framebuffer: int) -> None:
        """Copy the colours of the bound framebuffer to another, and bind that one."""
        gl.glBindFramebuffer(gl.GL_DRAW_FRAMEBUFFER, framebuffer)
        gl.glBlitFramebuffer(0, 0, *self._size, 0, 0, *self._size, gl.GL_COLOR_BUFFER_BIT, gl.GL_NEAREST)
        gl.glBindFramebuffer(gl.GL_FRAMEBUFFER, framebuffer)

    def _make_room(self, size: tuple[int, int]) -> bool:
        """Give the framebuffers storage for this size. Return whether the driver had room."""
        try:
            if self._resolved:
                self._resolved.resize(size)
        except BadInput:
            return False
        gl.glBindFramebuffer(gl.GL_FRAMEBUFFER, self._framebuffer)
        return _attach(self._buffers, self._samples, size)


class Canvas:
    """A framebuffer that takes the place of a window for pictures that are read back."""

    def __init__(self, size: tuple[int, int]) -> None:
        self.framebuffer = generate(gl.glGenFramebuffers)
        self._buffers = generate(gl.glGenRenderbuffers), generate(gl.glGenRenderbuffers)
        self.resize(size)

    def resize(self, size: tuple[int, int]) -> None:
        """Make room for pictures of this width and height, or raise `BadInput`."""
        self.size = size
        most = driver_limit(gl.GL_MAX_RENDERBUFFER_SIZE)
        gl.glBindFramebuffer(gl.GL_FRAMEBUFFER, self.framebuffer)
        if max(size) > most or not _attach(self._buffers, 0, size):
            raise BadInput(
                f"the graphics driver has no room for a picture of {size[0]}x{size[1]}; "
                f"it allows at most {most} pixels a side"
            )

    def read(self) -> NDArray[np.uint8]:
        """Return what has been drawn, as a new contiguous array of RGB with the top row first."""
        gl.glBindFramebuffer(gl.GL_FRAMEBUFFER, self.framebuffer)
        drawn = read_pixels(*self.size)
        pixels = np.empty(drawn.shape, np.uint8)
        for channel in range(3):  # several times faster than one copy of all three
            pixels[..., channel] = drawn[..., channel]
        return pixels


class SideTarget:
    """A target beside the output, for a pane of a split screen or for an inset."""

    def __init__(self, samples: int) -> None:
        self._canvas = Canvas((1, 1))
        self._picture = GpuTexture()
        self._picture.filter(gl.GL_LINEAR, gl.GL_LINEAR)
        self._target = RenderTarget(samples, self._canvas.framebuffer)

    def sized(self, size: tuple[int, int]) -> RenderTarget:
        """Return the target to draw a view of this size on."""
        if size != self._canvas.size:
            self._canvas.resize(size)
        return self._target

    def as_texture(self) -> GpuTexture:
        """Return what has been drawn and resolved as a texture, whose first row is the bottom one."""
        gl.glBindFramebuffer(gl.GL_FRAMEBUFFER, self._canvas.framebuffer)
        self._picture.bind()
        gl.glCopyTexImage2D(gl.GL_TEXTURE_2D, 0, gl.GL_RGB8, 0, 0, *self._canvas.size, 0)
        return self._picture

    def copy_to(self, output: int, left: int, bottom: int) -> None:
        """Copy what has been drawn and resolved to a place in another framebuffer."""
        width, height = self._canvas.size
        gl.glBindFramebuffer(gl.GL_READ_FRAMEBUFFER, self._canvas.framebuffer)
        gl.glBindFramebuffer(gl.GL_DRAW_FRAMEBUFFER, output)
        corners = left, bottom, left + width, bottom + height
        gl.glBlitFramebuffer(0, 0, width, height, *corners, gl.GL_COLOR_BUFFER_BIT, gl.GL_NEAREST)


def _attach(buffers: tuple[int, int], samples: int, size: tuple[int, int]) -> bool:
    """Give the bound framebuffer colour and depth in these two buffers. Return whether there was room."""
    uses = (gl.GL_RGBA8, gl.GL_COLOR_ATTACHMENT0), (gl.GL_DEPTH_COMPONENT24, gl.GL_DEPTH_ATTACHMENT)
    for buffer, (stored, attachment) in zip(buffers, uses, strict=True):
        gl.glBindRenderbuffer(gl.GL_RENDERBUFFER, buffer)
        gl.glRenderbufferStorageMultisample(gl.GL_RENDERBUFFER, samples, stored, *size)
        gl.glFramebufferRenderbuffer(gl.GL_FRAMEBUFFER, attachment, gl.GL_RENDERBUFFER, buffer)
    return bool(gl.glCheckFramebufferStatus(gl.GL_FRAMEBUFFER) == gl.GL_FRAMEBUFFER_COMPLETE)


def read_pixels(width: int, height: int) -> NDArray[np.uint8]:
    """Return what has been drawn, as RGB with the top row first."""
    pixels = np.empty((height, width, 4), np.uint8)
    gl.glReadPixels(0, 0, width, height, gl.GL_RGBA, gl.GL_UNSIGNED_BYTE, pixels.ctypes.data)
    return pixels[::-1, :, :3]
