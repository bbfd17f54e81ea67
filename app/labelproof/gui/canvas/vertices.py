"""The corners of a selected polygon, as handles."""

from typing import NamedTuple

import numpy as np

from labelproof.data.arrays import Floats
from labelproof.review import Review, ReviewObject


class Vertex(NamedTuple):
    part: int
    position: int
    is_new: bool
    """True for a point on an edge, which becomes a corner when it is dragged."""

    def move(self, review: Review, target: ReviewObject, to: tuple[int, int]) -> None:
        rings = target.polygons
        if self.is_new:
            rings[self.part] = np.insert(rings[self.part], self.position, 0, axis=0)
        rings[self.part][self.position] = to
        review.set_polygons(target, rings)

    def remove(self, review: Review, target: ReviewObject) -> None:
        """A triangle that loses a corner goes, unless it is the only part."""
        rings = target.polygons
        rings[self.part] = np.delete(rings[self.part], self.position, axis=0)
        review.set_polygons(target, [ring for ring in rings if len(ring) >= 3] or rings)


def vertex_at(rings: list[Floats], point: tuple[float, float], reach: float) -> Vertex | None:
    """The nearest corner within reach or, failing that, the nearest place on an edge."""
    found = []
    for part, ring in enumerate(rings):
        edge, offset = np.roll(ring, -1, axis=0) - ring, np.subtract(point, ring)
        along = ((offset * edge).sum(axis=1) / np.maximum((edge**2).sum(axis=1), 1e-12)).clip(0, 1)
        for is_new, gaps in enumerate((offset / 1.5, offset - along[:, None] * edge)):
            distances = np.hypot(*gaps.T)
            if distances.min() <= reach:
                vertex = Vertex(part, int(distances.argmin()) + is_new, bool(is_new))
                found.append((is_new, distances.min(), vertex))
    return min(found)[2] if found else None
