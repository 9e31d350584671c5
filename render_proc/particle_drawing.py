"""Draws the whole pool of particles in one instanced draw."""

from pyglet import gl

from render_proc.gl import Buffer, Program, VertexArray, translucent
from render_proc.particles import Pool


class ParticleDrawing:
    def __init__(self) -> None:
        self._program = Program("particle.vert", "particle.frag")
        self._instances = Buffer()
        self._vertices = VertexArray().feed(self._instances, 4, 4, instanced=True)

    def draw(self, pool: Pool) -> None:
        if pool.live:
            translucent(True)
            self._instances.fill(pool.instances())
            self._program.use()
            self._vertices.bind()
            gl.glDrawArraysInstanced(gl.GL_TRIANGLE_STRIP, 0, 4, pool.live)
