"""A frozen game, whose state adds up what its rays meet on each kind of level. It never changes."""

import tercet as tc
from tercet import Vec3

ORDER = ["", "layers", "scene.gltf", "movers.json"]
TICKS_A_LEVEL = 40


class Sums(tc.State):
    distances: float = 0.0


class Crate(tc.Entity):
    pass


def probe(w: tc.World) -> None:
    for x in range(-6, 7):
        for y in range(7):
            hit = w.ray(Vec3(x + 0.003, y + 0.002, -9), Vec3(0, 0, 1))
            w.state(Sums).distances += hit.distance if hit else 50
    if w.level_tick == TICKS_A_LEVEL - 1 and w.level != ORDER[-1]:
        w.go_to(ORDER[ORDER.index(w.level) + 1])


game = tc.Game(
    "Probe",
    level=tc.Level(
        tc.Mesh("skinned.gltf"),
        tc.Mesh("morphed.gltf", Vec3(-4, 1, 0)),
        tc.Mesh("instanced.gltf", Vec3(0, 2, 0)),
    ),
    levels={"layers": tc.Level.load("layers.map", tc.Box(Vec3(5, 5, 0), Vec3(1, 1, 1)), kinds=[Crate])},
    systems=[probe],
)
