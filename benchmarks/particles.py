"""Updating 100,000 particles with gravity, and colour and size over their life."""

from contextlib import closing

import numpy as np

import tercet as tc
from benchmarks.measuring import Measure, race
from benchmarks.panda import cpu_timed, elsewhere, show_base
from protocol.messages import Burst, HeldEffect
from render_proc.context import open_window
from tests.protocol.snapshots import frame, stamp
from tests.render_proc.studio import Studio

COUNT, LIFETIME, UPDATES, DT = 100_000, 2.0, 30, 1 / 60
SETTLING = round(LIFETIME / DT) + 5  # updates, after which as many die as are born


def panda():
    base = show_base((64, 64))
    from direct.particles.ForceGroup import ForceGroup
    from direct.particles.ParticleEffect import ParticleEffect
    from direct.particles.Particles import Particles
    from panda3d import core, physics

    base.enableParticles()
    effect, particles = ParticleEffect(), Particles("fountain", COUNT + 2000)
    particles.setFactory("PointParticleFactory"), particles.setEmitter("SphereSurfaceEmitter")
    particles.setRenderer("SpriteParticleRenderer")  # the only one that has both colour and size over life
    particles.setBirthRate(DT), particles.setLitterSize(round(COUNT / LIFETIME * DT))
    particles.factory.setLifespanBase(LIFETIME)
    renderer = particles.renderer
    (texture := core.Texture()).setup2dTexture(1, 1, core.Texture.T_unsigned_byte, core.Texture.F_rgba)
    renderer.setTexture(texture), renderer.setXScaleFlag(True), renderer.setYScaleFlag(True)
    renderer.setFinalXScale(0.1), renderer.setFinalYScale(0.1)
    renderer.getColorInterpolationManager().addLinear(0, 1, (1, 0.8, 0, 1), (1, 0, 0, 0), True)
    (gravity := ForceGroup("gravity")).addForce(physics.LinearVectorForce(0, 0, -9.8))
    effect.addParticles(particles), effect.addForceGroup(gravity), effect.start(base.render, base.render)

    def work(updates=UPDATES):
        for _ in range(updates):
            base.particleMgr.doParticles(DT)
            base.physicsMgr.doPhysics(DT)

    work(SETTLING)
    assert abs(particles.getLivingParticles() - COUNT) < 2000, particles.getLivingParticles()
    work.keep = effect
    return work


def run():
    with closing(open_window((64, 64), headless=True)):
        yield from _measures()


def _measures():
    studio, shots = Studio((64, 64)), []
    over_life = [tc.Gravity(), tc.ColorGradient(["gold", "red"]), tc.SizeCurve([1, 0.1])]
    burst = Burst(tc.Effect(lifetime=LIFETIME, affectors=over_life), tc.Vec3(), tc.Vec3(0, 1, 0), seed=1)
    drawing = studio.troupe.particles
    prepare, drawing.prepare = drawing.prepare, shots.append
    studio.draw(frame(stamp(), held=[HeldEffect(1, burst, COUNT / LIFETIME)]), dt=DT)

    def work(updates=UPDATES):
        for _ in range(updates):
            prepare(shots[0])

    work(SETTLING)
    assert np.isclose(drawing.pool.live, COUNT, atol=2000)
    with elsewhere(panda) as peer:
        ours, theirs = (seconds / UPDATES * 1e3 for seconds in race(cpu_timed(work), peer, rounds=9))
    note = (
        "Births, deaths, motion and filling the vertex data. Our colour and size are looked up in the shader."
    )
    yield Measure("particles", "ms an update", ours, theirs, "Panda3D's ParticleEffect", 10, note)
