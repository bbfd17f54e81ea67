"""Two sets under comparison, and the rules they are compared by."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from labelproof.data.arrays import Bools, Floats, Ints, distinct
from labelproof.data.declarations import Federation, Skeleton
from labelproof.data.images import Images
from labelproof.data.objects import Annotations, Flag
from labelproof.data.run_maps import RunMap
from labelproof.data.words import tr
from labelproof.metrics.map_pixels import MapPixels
from labelproof.metrics.protocols import COCO, Protocol
from labelproof.metrics.similarity import BoxGeometry, Geometry

TRUTH, PREDICTIONS = 0, 1
BATCH = 40_000  # predictions scored together: few calls, and scratch arrays that stay in cache


@dataclass(frozen=True, eq=False)
class Pairing:
    images: Images
    classes: list[str]
    """The review's own list, which grows when a class is added."""
    truth: Annotations
    predictions: Annotations
    geometry: Geometry = field(default_factory=BoxGeometry)
    protocol: Protocol = COCO
    federation: Federation | None = None
    """The classes that each image was checked for, if the protocol goes by that."""
    ancestors: Mapping[int, Sequence[int]] = field(default_factory=dict)
    """By label, the classes that its objects belong to as well."""
    given: Bools | None = None
    """Between people: the images that both were given. No others are compared."""
    names: tuple[str, ...] = ()
    """Of the two sets."""
    skeleton_of: Callable[[str], Skeleton | None] = lambda name: None
    """By the name of a class."""
    pixels: MapPixels | None = None
    measure: str = "IoU"
    """What the similarity is called."""

    @property
    def sides(self) -> tuple[Annotations, Annotations]:
        return self.truth, self.predictions

    def of_things(self) -> "Pairing":
        """The same without stuff."""
        return replace(self, truth=self.truth.things(), predictions=self.predictions.things())

    def maps(self, image: int) -> list[RunMap]:
        """Both sides as label maps that hold ids."""
        return (self.pixels or MapPixels(self.images, set())).maps(self.sides, image)

    def person(self, side: int) -> str:
        return self.names[side] if side < len(self.names) else tr("the other set")

    def name_of(self, side: int, row: int) -> str:
        """An object's class and what its file calls it."""
        annotations = self.sides[side]
        return f"{self.classes[annotations.objects.label.item(row)]} #{annotations.cite(row)}"

    def compares(self, images: Ints) -> Bools:
        return np.ones(len(images), bool) if self.given is None else self.given[images]

    def ignored(self, rows: Ints, side: int = TRUTH) -> Bools:
        """Which labels need not be found."""
        annotations = self.sides[side]
        ignored = annotations.objects.has(self.protocol.ignored, rows)
        ignored |= self.geometry.unscored(annotations.objects, rows)
        if self.protocol.ignores_copies:
            ignored |= np.isin(rows, _copies(annotations, rows))
        return ignored

    def areas(self, side: int, rows: Ints) -> Floats:
        """The areas that decide small, medium or large. NaN where pixel sizes are unknown."""
        if not self.images.in_pixels.any():
            return np.full(len(rows), np.nan)
        objects, geometry = self.sides[side].objects, self.geometry
        areas = (geometry.labelled_areas, geometry.predicted_areas)[side](objects, rows)
        if self.images.in_pixels.all():
            return areas
        return np.where(self.images.in_pixels[objects.image[rows]], areas, np.nan)


def _copies(annotations: Annotations, near: Ints) -> Ints:
    """On the images of some rows, the objects with the class and box of an earlier one."""
    objects = annotations.objects
    rows = annotations.rows(distinct(objects.image[near]))
    rows = rows[~objects.has(Flag.CROWD, rows)]
    keys = np.column_stack([objects.image[rows], objects.label[rows], objects.xywh[rows]])
    order = np.lexsort(keys.T)
    return rows[order[1:]][~np.diff(keys[order], axis=0).any(axis=1)]


class StaleImages:
    """At first, all are. Clear it only once the work is done, so that cancelled work is redone."""

    def __init__(self, count: int) -> None:
        self._flags, self._any = np.ones(count, bool), count > 0

    def __bool__(self) -> bool:
        return self._any

    def touch(self, images: Ints) -> None:
        self._flags[images] = True
        self._any |= len(images) > 0

    def touch_all(self) -> None:
        self.touch(np.arange(len(self._flags)))

    def ascending(self) -> Ints:
        return self._flags.nonzero()[0]

    def clear(self) -> None:
        self._flags[:] = self._any = False
