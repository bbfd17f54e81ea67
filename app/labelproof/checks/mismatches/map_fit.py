"""Samples of label maps, and how well predicted ones line up with the ground truth."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from labelproof.checks.mismatches.box_fit import FAR_BETTER, best_of_each, is_significant
from labelproof.checks.mismatches.class_search import ClassRepair, label_of
from labelproof.checks.mismatches.class_votes import Votes
from labelproof.checks.mismatches.frames import Framing, stretched
from labelproof.checks.mismatches.search import Mismatch, RepairData, Sets, scattered
from labelproof.data.arrays import Bools, Floats, Ints, joined
from labelproof.data.label_maps import Segment, composed
from labelproof.data.masks import Size
from labelproof.data.objects import Flag, Objects
from labelproof.data.run_maps import VOID, RunMap, Shared
from labelproof.formats.project import map_sources
from labelproof.metrics.pairing import PREDICTIONS, TRUTH

FIRST_LOOK, CLOSER_LOOK = 4, 24  # images

SIGMAS = 3.0
"""Fewer than for boxes: there are few causes to try, and no values to fit."""
_GRID = 160  # points along the longer side of an image
_FEWEST_POINTS = 8
_MATCH_KAPPA = 0.5
_SOUND_GRADE, _LEAST_GRADE = 0.35, 0.2


class MapSearch:
    """Sets of maps, seen through samples to which the repairs so far are applied."""

    def __init__(self, sets: Sets) -> None:
        self.sets, self.images, self.sides = sets, sets.images, sets.sides
        self.sources = map_sources(self.sides)
        """By side. The other side may hold objects."""
        self.classes = list(sets.classes)
        """A copy, which also gets the names that are only tried."""
        self.found: list[Mismatch] = []
        self._repairs: tuple[RepairData, ...] = ()
        self._maps: dict[tuple[int, int], RunMap] = {}

    @property
    def is_pair(self) -> bool:
        return len(self.sources) > PREDICTIONS

    def sample(self, count: int, among: Bools | bool = True) -> list[int]:
        """Images that every map set covers. Those with one segment show little, and come last."""
        order = scattered(len(self.images))
        for side in self.sources:
            covered = np.bincount(self.sides[side].objects.image, minlength=len(self.images)) > 0
            order = order[(covered & among)[order]]
        first = self.sides[min(self.sources)].objects
        segments = np.bincount(first.image[~first.has(Flag.DELETED)], minlength=len(self.images))
        return [int(i) for i in order[np.argsort(segments[order] < 2, kind="stable")][:count]]

    def ignored_names(self, side: int) -> dict[int, str]:
        """A stand-in name for each value that is ignored: it may have been meant as a class."""
        source = self.sources[side]
        values = () if source.is_panoptic else source.ignored_values
        return {value: f"{value} (ignored)" for value in values}

    def renamed(self, side: int) -> Objects:
        """All rows of a side, with the classes that the repairs so far give them."""
        objects = self.sides[side].objects
        for repair in self._repairs:
            if repair.side == side and isinstance(repair, ClassRepair):
                repair.apply(self.sets._replace(classes=self.classes), objects := objects.copy())
        return objects

    def numbers(self, side: int) -> dict[int, str]:
        """The class numbers that a side uses, and their names."""
        ignored = {name: value for value, name in self.ignored_names(side).items()}
        names = sorted(filter(None, set(self._row_names(side, self.renamed(side)))))
        keys = {ignored.get(name, self.sources[side].key_of(name)): name for name in names}
        return {key: name for key, name in keys.items() if isinstance(key, int)}

    def labels(self, side: int, image: int) -> RunMap:
        """A map of labels, at its own size. Ignored values have one only in the predictions."""
        if (side, image) not in self._maps:
            whole = self.sides[side].objects
            objects = whole[(whole.image == image).nonzero()[0]]
            for repair in self._repairs:
                if repair.side == side:
                    repair.apply(self.sets._replace(classes=self.classes), objects)
            names = self._row_names(side, objects)
            counts = np.array(names, bool) if side == PREDICTIONS else ~objects.has(Flag.DELETED)
            masks = objects.mask[counts].tolist()
            labels = [label_of(str(names[row]), self.classes) for row in counts.nonzero()[0]]
            sizes = (mask.size for mask in masks if isinstance(mask, Segment))
            runs = composed(masks, next(sizes, self.images.size(image)))
            self._maps[side, image] = runs.with_values(np.array([*labels, VOID])[runs.values])
        return self._maps[side, image]

    def report(
        self,
        codes: tuple[str, ...],
        message: str,
        repair: RepairData,
        shown: list[int],
        is_offered: bool = True,
    ) -> None:
        """Add a mismatch, and the image of `shown` that gains most. Later searches build on it."""
        before = self._agreeing(repair.side, shown)
        self._repairs += (repair,)
        self._maps = {key: runs for key, runs in self._maps.items() if key[0] != repair.side}
        example = shown[(self._agreeing(repair.side, shown) - before).argmax()]
        found = Mismatch(codes, message, repair.side, example)
        self.found.append(found.repaired_by(repair, self.sets) if is_offered else found)

    def _row_names(self, side: int, objects: Objects) -> list[str | None]:
        """The class or stand-in name of each row. None for one that an edit has deleted."""
        ignored = self.ignored_names(side)
        names: list[str | None] = [self.classes[label] for label in objects.label.tolist()]
        for row in objects.has(Flag.DELETED).nonzero()[0].tolist():
            mask = objects.mask[row]
            names[row] = ignored.get(mask.values[0]) if isinstance(mask, Segment) else None
        return names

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


class MapFit(NamedTuple):
    """A row for each class on each image of the ground truth, with its closest predicted class."""

    image: Ints
    truth: Ints
    predicted: Ints
    points: Ints
    kappa: Floats
    """Cohen's kappa of the two masks. Unlike IoU, it gives a background nothing for being large."""

    @staticmethod
    def of(search: MapSearch, shown: list[int], framing: Framing = stretched) -> "MapFit":
        nothing = np.empty(0, np.int64)
        fits = [MapFit(nothing, nothing, nothing, nothing, np.empty(0))]
        fits += [_on_image(search, image, framing) for image in shown]
        columns = joined(fits)
        return MapFit(*columns)

    @property
    def grades(self) -> Floats:
        """0 up to the kappa of a match, rising to 1."""
        return np.maximum(self.kappa - _MATCH_KAPPA, 0) / (1 - _MATCH_KAPPA)

    @property
    def grade(self) -> float:
        """The mean, weighted by side length: even good models miss many specks."""
        return float(np.average(self.grades, weights=self.points**0.5)) if len(self.image) else 0

    @property
    def is_sound(self) -> bool:
        return self.grade >= _SOUND_GRADE

    @property
    def is_telling(self) -> bool:
        """Whether the maps have more in common than luck gives."""
        return self.grade >= _LEAST_GRADE

    @property
    def votes(self) -> Votes:
        matched = self.grades > 0
        return Votes(self.image[matched], self.truth[matched], self.predicted[matched])

    def far_exceeds(self, other: "MapFit") -> bool:
        return self.is_telling and self.grade >= FAR_BETTER * other.grade

    def explains(self, other: "MapFit") -> bool:
        return self.far_exceeds(other) and is_significant(self.grades - other.grades, SIGMAS)


def _on_image(search: MapSearch, image: int, framing: Framing) -> MapFit:
    size = search.images.size(image)
    step = -(-max(size) // _GRID)
    truth = values_under(search.labels(TRUTH, image), stretched, size, step)
    predicted = values_under(search.labels(PREDICTIONS, image), framing, size, step)
    scored = truth != VOID
    points = truth[scored].astype(np.int64), predicted[scored].astype(np.int64)
    first, second, both = Shared(*points, np.ones(scored.sum(), np.int64)).summed()
    own, other = (np.bincount(side - VOID, both)[side - VOID] for side in (first, second))
    by_chance = own * other / max(both.sum(), 1)
    kappa = (both - by_chance) / np.maximum((own + other) / 2 - by_chance, 1) * (second != VOID)
    best = best_of_each(first, kappa)
    best = best[own[best] >= _FEWEST_POINTS]
    images = np.full(len(best), image)
    return MapFit(images, first[best], second[best], own[best].astype(np.int64), kappa[best])


def values_under(runs: RunMap, framing: Framing, image: Size, step: int = 1) -> NDArray[np.int32]:
    """The map's values under every `step`th pixel of the image, by x and then y."""
    frame = framing(np.array(image, float)[:, None], np.array(runs.size, float)[:, None])
    turned = bool(frame.turned[0])
    xs, ys = (
        (np.arange(0, length, step) + 0.5) * frame.scale[axis] + frame.shift[axis]
        for axis, length in enumerate(image[::-1] if turned else image)
    )
    values = runs.sampled(np.sort(xs), np.sort(ys)).dense(np.int32)
    values = np.flip(values, tuple((frame.scale[:, 0] < 0).nonzero()[0]))
    width, height = runs.size
    values[(xs < 0) | (xs >= width)] = values[:, (ys < 0) | (ys >= height)] = VOID
    return values.T if turned else values
