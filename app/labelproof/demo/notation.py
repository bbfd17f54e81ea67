"""A small notation for flat drawings, and the polygons that it stands for.

Each line is a shape, a paint and some numbers. Units are centimetres, y points up, and the origin
is where the drawing touches the ground. Later lines cover earlier ones.

    oval PAINT  x y  half-width half-height
    box  PAINT  rounding  left bottom right top
    poly PAINT  rounding  x y  x y ...
    line PAINT  width  x y  x y ...
    ring PAINT  width  x y  radius
    mark NAME   x y  x y ...          (joints, which are not painted)
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from labelproof.data.arrays import Floats
from labelproof.data.boxes import Box


@dataclass(frozen=True, eq=False)
class Sketch:
    shapes: list[tuple[str, Floats]]
    """Paints and polygons, from back to front."""
    bounds: Box
    marks: dict[str, Floats]


@cache
def parse(notation: str) -> Sketch:
    lines = [line.split() for line in notation.splitlines() if line.strip()]
    shapes = [
        (paint, polygon)
        for shape, paint, *numbers in lines
        if shape != "mark"
        for polygon in _SHAPES[shape](*map(float, numbers))
    ]
    points = np.concatenate([polygon for _, polygon in shapes])
    (left, bottom), (right, top) = points.min(axis=0).tolist(), points.max(axis=0).tolist()
    marks = {
        line[1]: np.array(line[2:], float).reshape(-1, 2) for line in lines if line[0] == "mark"
    }
    return Sketch(shapes, (left, bottom, right, top), marks)


def rounded(corners: ArrayLike, rounding: float) -> Floats:
    """A polygon whose corners are curves that start `rounding` away, or halfway along the edge."""
    points = np.reshape(np.asarray(corners, np.float64), (-1, 2))
    if not rounding:
        return points

    def towards(neighbours: Floats) -> Floats:
        edges = neighbours - points
        share = np.minimum(rounding / np.linalg.norm(edges, axis=1, keepdims=True), 0.5)
        return np.asarray(edges * share)[:, None]

    before, after = towards(np.roll(points, 1, axis=0)), towards(np.roll(points, -1, axis=0))
    along = np.linspace(0, 1, 4 if rounding < 8 else 7)[:, None]
    return (points[:, None] + before * (1 - along) ** 2 + after * along**2).reshape(-1, 2)


def arc(radius: float, start: float = 0, turn: float = 2 * np.pi) -> Floats:
    """Points on the unit circle, as many as look smooth at `radius`."""
    angles = np.linspace(start, start + turn, 3 + int(turn * np.sqrt(radius) * 0.7))
    return np.column_stack([np.cos(angles), np.sin(angles)])


def _oval(x: float, y: float, half_width: float, half_height: float) -> Iterator[Floats]:
    yield arc(max(half_width, half_height)) * (half_width, half_height) + (x, y)


def _box(rounding: float, left: float, bottom: float, right: float, top: float) -> Iterator[Floats]:
    yield rounded([left, bottom, right, bottom, right, top, left, top], rounding)


def _poly(rounding: float, *corners: float) -> Iterator[Floats]:
    yield rounded(corners, rounding)


def _line(width: float, *points: float) -> Iterator[Floats]:
    for start, end in pairwise(np.reshape(points, (-1, 2))):
        heading = np.arctan2(end[1] - start[1], end[0] - start[0])
        cap = arc(width / 2, heading - np.pi / 2, np.pi) * width / 2
        yield np.concatenate([end + cap, start - cap])


def _ring(width: float, x: float, y: float, radius: float) -> Iterator[Floats]:
    circle = arc(radius)
    yield np.concatenate([circle * radius, circle[::-1] * (radius - width)]) + np.array([x, y])


_SHAPES: dict[str, Callable[..., Iterator[Floats]]] = {
    "oval": _oval,
    "box": _box,
    "poly": _poly,
    "line": _line,
    "ring": _ring,
}
