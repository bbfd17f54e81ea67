"""Arranges drawings in depth, lights them, and records which pixels each one keeps."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from random import Random

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from labelproof.data.arrays import Bytes, Floats
from labelproof.data.boxes import Box
from labelproof.data.masks import Runs
from labelproof.demo.artwork import RIDER, THING_ART
from labelproof.demo.notation import Sketch, parse
from labelproof.demo.paints import (
    HEIGHT,
    SIZE,
    WIDTH,
    Colour,
    Light,
    Surface,
    lit,
    pick_paints,
    rgb,
)

THINGS = tuple(THING_ART)
STUFF = (
    *("sky", "cloud", "hill", "grass", "bush", "water"),
    *("road", "sidewalk", "building", "fence", "pole"),
)
LOOK_ALIKES = {"dog": "sheep", "sheep": "dog", "car": "bus", "bus": "car"}
Span = tuple[float, float]

ANYWHERE: Span = (50, WIDTH - 50)
_MOST_HIDDEN = 0.3  # the share of an actor's box that one other may cover
_BEHIND = 8  # centimetres; a far joint that is closer to its near twin is hidden
_SHADOW = rgb("27323f")


@dataclass(frozen=True, eq=False)
class Instance:
    """The visible pixels of one object, or of a crowd of them."""

    label: str
    mask: Runs
    crowd: bool = False
    keypoints: Floats | None = None
    """Of a person: x, y and visibility, in COCO's order."""


@dataclass(frozen=True, eq=False)
class DrawnScene:
    picture: Image.Image
    segment_map: Bytes
    """A segment id for every pixel. Ids count from 1 through `STUFF`; instances follow."""
    instances: dict[int, Instance]
    """By segment id."""
    decoys: list[Instance]
    """Single bushes and clouds, which a detector might take for things."""


def is_small(instance: Instance) -> bool:
    return instance.mask.area < 32**2


def stuff_id(label: str) -> int:
    return STUFF.index(label) + 1


@dataclass(frozen=True, eq=False)
class Actor:
    """A sketch at its place in the picture."""

    label: str
    sketch: Sketch
    x: float
    y: float
    scale: float
    facing: int = 1
    haze: float = 0
    grounded: bool = True

    @property
    def box(self) -> Box:
        left, bottom, right, top = (self.scale * edge for edge in self.sketch.bounds)
        left, right = sorted([left * self.facing, right * self.facing])
        return self.x + left, self.y - top, self.x + right, self.y - bottom

    def placed(self, points: Floats) -> Floats:
        """From the sketch's centimetres to pixels."""
        stretch: Floats = np.array([self.scale * self.facing, -self.scale])
        return np.asarray(points * stretch + (self.x, self.y))


class Stage:
    """Backdrops are painted at once. Actors wait, and `finish` paints them from back to front."""

    def __init__(self, random: Random, light: Light) -> None:
        self.random = random
        self.light = light
        self.surface = Surface()
        self.sun_x = random.uniform(120, WIDTH - 120)
        self.vanishing_y = 250.0
        self.nearest_scale = 0.9
        """Pixels per centimetre at the bottom edge. It falls to 0 at `vanishing_y`."""
        self._paints = self._pick_paints()
        self._actors: list[tuple[Actor, int]] = []
        self._next_segment = len(STUFF) + 1

    def colour(self, paint: str, haze: float = 0, paints: dict[str, str] | None = None) -> Colour:
        """Each + after the name of a paint lightens it, and each - darkens it."""
        code = (paints or self._paints)[paint.rstrip("+-")]
        return lit(code, paint.count("+") - paint.count("-"), self.light, haze)

    def scale_at(self, y: float) -> float:
        return self.nearest_scale * (y - self.vanishing_y) / (HEIGHT - self.vanishing_y)

    def band(self, label: str, top: int, bottom: int, upper: str, lower: str) -> None:
        self.surface.band(top, bottom, self.colour(upper), self.colour(lower), stuff_id(label))

    def fill(self, label: str | None, paint: str, points: ArrayLike, haze: float = 0) -> None:
        polygon = np.asarray(points, np.float64).reshape(-1, 2)
        self.surface.fill(polygon, self.colour(paint, haze), stuff_id(label) if label else None)

    def backdrop(
        self, label: str, notation: str, x: float, y: float, scale: float, haze: float = 0
    ) -> None:
        self._paint(Actor(label, parse(notation), x, y, scale, haze=haze), stuff_id(label))

    def put(self, label: str, notation: str, x: float, y: float, scale: float) -> None:
        """Adds an actor exactly there."""
        self._cast(Actor(label, parse(notation), x, y, scale))

    def place(
        self,
        label: str,
        ys: Span,
        xs: Span = ANYWHERE,
        *,
        count: int = 1,
        poses: Sequence[str] = (),
        scales: Span | None = None,
        facing: int = 0,
    ) -> list[Actor]:
        """Adds up to `count` actors where there is room. With `scales` they float in the air."""
        placed = []
        for _ in range(40 * count):
            x, y = self.random.uniform(*xs), self.random.uniform(*ys)
            actor = Actor(
                label,
                parse(self.random.choice(poses or THING_ART[label])),
                x,
                y,
                self.random.uniform(*scales) if scales else self.scale_at(y),
                facing or self.random.choice([-1, 1]),
                grounded=not scales,
            )
            if not any(_collide(actor, other) for other, _ in self._actors):
                self._cast(actor)
                placed.append(actor)
                if len(placed) == count:
                    break
        return placed

    def place_cyclist(self, ys: Span, facing: int = 0) -> None:
        for bicycle in self.place("bicycle", ys, (110, WIDTH - 110), facing=facing):
            self._cast(replace(bicycle, label="person", sketch=parse(RIDER), grounded=False))

    def place_crowd(self, label: str, x: float, y: float, scale: float, spacing: Span) -> None:
        """Three loose rows of small figures, which share one segment."""
        facing, jitter = self.random.choice([-1, 1]), self.random.uniform
        members = [
            Actor(
                label,
                parse(self.random.choice(THING_ART[label])),
                x + (column - length / 2 + jitter(0.2, 0.8)) * spacing[0],
                y + (row + jitter(-0.3, 0.3)) * spacing[1],
                scale,
                facing,
                grounded=False,
            )
            for row, length in enumerate([3, 5, 4])
            for column in range(length)
        ]
        self._cast(*members)

    def finish(self) -> DrawnScene:
        in_depth = sorted(self._actors, key=lambda entry: entry[0].y)
        for actor, _ in in_depth:
            if actor.grounded:
                self._paint_shadow(actor)
        groups: dict[int, list[Actor]] = {}
        for actor, segment in in_depth:
            self._paint(actor, segment)
            groups.setdefault(segment, []).append(actor)

        segment_map = self.surface.segment_map()
        instances = {
            segment: Instance(
                group[0].label,
                _visible(segment_map, segment, group),
                crowd=len(group) > 1,
                keypoints=_keypoints(segment_map, segment, group[0]),
            )
            for segment, group in sorted(groups.items())
            if segment > len(STUFF)
        }
        decoys = [
            Instance(actor.label, _visible(segment_map, segment, [actor]))
            for actor, segment in in_depth
            if actor.label in ("bush", "cloud")
        ]
        return DrawnScene(
            self.surface.picture(),
            segment_map,
            {segment: instance for segment, instance in instances.items() if instance.mask.area},
            [decoy for decoy in decoys if decoy.mask.area],
        )

    def _cast(self, *actors: Actor) -> None:
        if actors[0].label in STUFF:
            segment = stuff_id(actors[0].label)
        else:
            segment, self._next_segment = self._next_segment, self._next_segment + 1
        self._actors += [(actor, segment) for actor in actors]

    def _pick_paints(self) -> dict[str, str]:
        return pick_paints(self.random) | {"window": self.light.window}

    def _paint(self, actor: Actor, segment: int) -> None:
        paints = self._pick_paints()
        for paint, polygon in actor.sketch.shapes:
            colour = self.colour(paint, actor.haze, paints)
            self.surface.fill(actor.placed(polygon), colour, segment)

    def _paint_shadow(self, actor: Actor) -> None:
        left, top, right, _ = actor.box
        reach = min(actor.y - top, right - left) * self.light.shadow_lean
        x = (left + right) / 2 + (reach if self.sun_x < WIDTH / 2 else -reach)
        width = 1.25 * (right - left) + 2 * reach
        self.surface.glow(x, actor.y, width, 4 + 20 * actor.scale + 0.03 * width, _SHADOW, 0.26)


def _collide(first: Actor, second: Actor) -> bool:
    """One may partly hide another, but only from well in front of it, and not in the air."""
    a, b = first.box, second.box
    width, height = min(a[2], b[2]) - max(a[0], b[0]), min(a[3], b[3]) - max(a[1], b[1])
    if abs(first.y - second.y) < 24 or not (first.grounded and second.grounded):
        return min(width, height) > -10
    smaller = min((box[2] - box[0]) * (box[3] - box[1]) for box in (a, b))
    return width > 0 and width * height > _MOST_HIDDEN * smaller


def _visible(segment_map: Bytes, segment: int, actors: list[Actor]) -> Runs:
    """The pixels of `segment` around `actors`."""
    boxes = np.array([actor.box for actor in actors])
    left, top = np.maximum(boxes[:, :2].min(axis=0) - 1, 0).astype(int).tolist()
    right, bottom = np.maximum(boxes[:, 2:].max(axis=0) + 2, 0).astype(int).tolist()
    return Runs.from_patch(segment_map[top:bottom, left:right] == segment, left, top, SIZE)


def _keypoints(segment_map: Bytes, segment: int, actor: Actor) -> Floats | None:
    """Someone who faces right shows their right side. The far ear is not labelled."""
    if not (marks := actor.sketch.marks):
        return None
    nose, far_eye, near_eye, ear = marks["face"]
    near = np.vstack([nose, near_eye, ear, marks["near_arm"], marks["near_leg"]])
    far = np.vstack([nose, far_eye, ear, marks["far_arm"], marks["far_leg"]])
    sides = []
    for joints, behind in (far, np.hypot(*(far - near).T) < _BEHIND), (near, False):
        x, y = actor.placed(joints).round(1).clip(0, (WIDTH - 1, HEIGHT - 1)).T
        is_seen = segment_map[y.astype(int), x.astype(int)] == segment
        sides.append(np.column_stack([x, y, np.where(behind, 1, 1 + is_seen)]))
    sides[0][2] = 0
    left, right = sides[:: actor.facing]
    return np.vstack([sides[1][0], np.stack([left[1:], right[1:]], axis=1).reshape(-1, 3)])
