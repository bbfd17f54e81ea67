"""The map sets under diagnosis, seen through samples to which the repairs so far are applied."""

from collections.abc import Callable, Sequence
from copy import copy
from functools import partial
from typing import NamedTuple

import numpy as np

from labelproof.checks.mismatches.maps.naming import label_of, numbers_in_use, row_names
from labelproof.checks.mismatches.mismatch import Mismatch
from labelproof.data.arrays import Bools, Ints
from labelproof.data.images import Images
from labelproof.data.label_maps import Segment, composed
from labelproof.data.objects import Flag, Objects
from labelproof.data.run_maps import VOID, RunMap, Shared
from labelproof.formats import Side
from labelproof.formats.maps import MapSource
from labelproof.metrics.pairing import PREDICTIONS, TRUTH

FIRST_LOOK, CLOSER_LOOK = 4, 24  # images


class Repair(NamedTuple):
    side: int
    name: str | None
    """None if it is only a guess, which is not offered."""
    change: Callable[[list[str], Objects], None]
    """Takes the list of classes too, and may add to it."""


class MapCase:
    def __init__(self, images: Images, classes: list[str], sides: Sequence[Side]) -> None:
        self.images, self.sides = images, sides
        self.sources = {i: s.source for i, s in enumerate(sides) if isinstance(s.source, MapSource)}
        """By side. The other side may hold objects."""
        self.classes = list(classes)
        """A copy, which also gets the names that are only tried."""
        self.found: list[Mismatch] = []
        self._project_classes = classes
        self._repairs: tuple[Repair, ...] = ()
        self._maps: dict[tuple[int, int], RunMap] = {}

    @property
    def is_pair(self) -> bool:
        return len(self.sources) > PREDICTIONS

    def sample(self, count: int, among: Bools | bool = True) -> list[int]:
        """Images that every map set covers. Those with one segment show little, and come last."""
        order = np.random.default_rng(0).permutation(len(self.images))
        for side in self.sources:
            covered = np.bincount(self.sides[side].objects.image, minlength=len(self.images)) > 0
            order = order[(covered & among)[order]]
        first = self.sides[min(self.sources)].objects
        segments = np.bincount(first.image[~first.has(Flag.DELETED)], minlength=len(self.images))
        return [int(i) for i in order[np.argsort(segments[order] < 2, kind="stable")][:count]]

    def numbers(self, side: int) -> dict[int, str]:
        """The class numbers that a side uses, before any repair, and their names."""
        return numbers_in_use(self.sources[side], self.classes, self.sides[side].objects)

    def on_image(self, side: int, image: int) -> Objects:
        """A copy of an image's rows, as they will be after the repairs so far."""
        whole = self.sides[side].objects
        objects = whole[(whole.image == image).nonzero()[0]]
        for repair in self._repairs:
            if repair.side == side:
                repair.change(self.classes, objects)
        return objects

    def labels(self, side: int, image: int) -> RunMap:
        """A map of labels, at its own size. Ignored values have one only in the predictions."""
        if (side, image) not in self._maps:
            objects = self.on_image(side, image)
            names = row_names(self.sources[side], self.classes, objects)
            counts = np.array(names, bool) if side == PREDICTIONS else ~objects.has(Flag.DELETED)
            masks = objects.mask[counts].tolist()
            labels = [label_of(str(names[row]), self.classes) for row in counts.nonzero()[0]]
            sizes = (mask.size for mask in masks if isinstance(mask, Segment))
            runs = composed(masks, next(sizes, self.images.size(image)))
            self._maps[side, image] = runs.with_values(np.array([*labels, VOID])[runs.values])
        return self._maps[side, image]

    def _agreeing(self, side: int, shown: list[int]) -> Ints:
        """Per image: the pixels that agree or, for a set judged alone, that can be scored."""
        counts = np.zeros(len(shown), np.int64)
        for place, image in enumerate(shown):
            own = self.labels(side, image)
            other = self.labels(TRUTH, image) if self.is_pair else own
            if own.size == other.size == self.images.size(image):
                first, second, pixels = Shared.between(own, other)
                counts[place] = pixels[(first == second) & (first != VOID)].sum()
        return counts

    def after(self, repair: Repair) -> "MapCase":
        trial = copy(self)
        trial._repairs += (repair,)
        trial._maps = {key: runs for key, runs in self._maps.items() if key[0] != repair.side}
        return trial

    def report(
        self, codes: tuple[str, ...], message: str, repair: Repair, shown: list[int]
    ) -> None:
        """Add a mismatch, and the image of `shown` that gains most. Later searches build on it."""
        repaired = self.after(repair)
        before, after = (case._agreeing(repair.side, shown) for case in (self, repaired))
        self._repairs, self._maps = repaired._repairs, repaired._maps
        self.found.append(
            Mismatch(
                codes,
                message,
                repair.side,
                repair.name,
                partial(repair.change, self._project_classes) if repair.name else None,
                shown[(after - before).argmax()],
            )
        )
