"""Names the material of the surface that a cast has met."""

from bisect import bisect_right
from collections.abc import Iterable
from itertools import accumulate
from math import inf

from sim_proc.collision.hulls import Indices
from sim_proc.collision.vectors import Triple
from sim_proc.maths.functions import Array


class SurfaceMaterials:
    """The names of the materials of a level's brushes and triangles.

    A solid's *source* is what it was made from. The brushes are numbered first, and the triangles after them.
    `runs` has the triangles' materials in order, each as a name and a number of triangles.
    """

    def __init__(
        self, faces: Array, face_counts: Indices, face_names: list[str], runs: Iterable[tuple[str, int]]
    ) -> None:
        self._faces = faces
        self._face_names = face_names
        self._face_starts = list(accumulate(face_counts.tolist(), initial=0))
        self._brush_count = len(face_counts)
        self._run_names = []
        self._run_starts = [self._brush_count]
        for name, count in runs:
            self._run_names.append(name)
            self._run_starts.append(self._run_starts[-1] + count)
        self._met: dict[int, list[tuple[float, float, float, str]]] = {}  # what `_faces_of` has returned

    def name_at(self, source: int, normal: Triple) -> str:
        """Return the name of a solid's material. Of a brush's faces, the nearest to `normal` counts."""
        if source >= self._brush_count:
            return self._run_names[bisect_right(self._run_starts, source) - 1]
        if source not in self._met:
            self._met[source] = self._faces_of(source)
        best, found = -inf, ""
        nx, ny, nz = normal
        for x, y, z, name in self._met[source]:
            alignment = x * nx + y * ny + z * nz
            if alignment > best:
                best, found = alignment, name
        return found

    def _faces_of(self, brush: int) -> list[tuple[float, float, float, str]]:
        """Return the normal and the name of each face of a brush, or of one face if all have one name."""
        first, end = self._face_starts[brush : brush + 2]
        names = self._face_names[first:end]
        if len(set(names)) == 1:
            end = first + 1
        # Of two planes with one normal, only the inner one is a face, so that comes first.
        faces = sorted(zip(self._faces[first:end].tolist(), names, strict=False), key=lambda face: face[0][3])
        return [(x, y, z, name) for (x, y, z, _), name in faces]
