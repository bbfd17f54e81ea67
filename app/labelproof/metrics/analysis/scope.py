"""The part of a comparison that the class and size filters let through."""

from collections.abc import Callable
from functools import cached_property
from typing import ClassVar

import numpy as np

from labelproof.data.arrays import Bools, Floats, Ints
from labelproof.data.run_maps import Shared
from labelproof.data.words import tr_count, tr_later
from labelproof.metrics.comparison import Comparison, confusion_cells
from labelproof.metrics.map_pixels import values_at
from labelproof.metrics.maps.semantic import SemanticComparison
from labelproof.metrics.outcomes import FIRST_ERROR, NOBODY, Errors, Kind
from labelproof.metrics.pairing import PREDICTIONS, TRUTH
from labelproof.metrics.protocols import size_classes
from labelproof.metrics.tallies import Tally, tally

IOU_EDGES = np.arange(21) / 20
MATRIX_CLASSES = 20
FEW_LABELS = 5
"""A class with fewer goes last among the worst, since its figures say little."""

Grouping = Callable[[int, Ints], Ints]
"""From a side and some of its rows to the group of each. NOBODY is in no group."""


class Scope:
    """Remembers what it works out, so it is only good until the next edit.

    As in `Comparison.size_table`, a match has the size of its ground truth.
    """

    unit: ClassVar[str] = "object"
    units: ClassVar[str] = tr_later("Objects")
    nothing: ClassVar[str] = tr_later("(background)")
    """What the confusion matrix calls the lack of a class."""

    def __init__(
        self, comparison: Comparison, label: int | None = None, size: int | None = None
    ) -> None:
        self.comparison, self.label, self.size = comparison, label, size

    @property
    def classes(self) -> list[str]:
        return self.comparison.pairing.classes

    def labels(self, side: int, rows: Ints) -> Ints:
        return self.comparison.pairing.sides[side].objects.label[rows]

    def sizes(self, side: int, rows: Ints) -> Ints:
        return size_classes(self.comparison.pairing.areas(side, rows))

    def sized(self, side: int, rows: Ints) -> Ints:
        return rows if self.size is None else rows[self.sizes(side, rows) == self.size]

    def within(self, side: int, rows: Ints) -> Ints:
        if self.label is not None:
            rows = rows[self.labels(side, rows) == self.label]
        return self.sized(side, rows)

    @cached_property
    def found(self) -> Ints:
        return self.within(TRUTH, self._matched())

    @cached_property
    def false(self) -> Ints:
        return self.within(PREDICTIONS, self._wrong(PREDICTIONS))

    @cached_property
    def missed(self) -> Ints:
        return self.within(TRUTH, self._wrong(TRUTH))

    @cached_property
    def by_class(self) -> Tally:
        return self.tally(len(self.classes), self.labels)

    def only_chosen(self, labels: Ints) -> Ints:
        """Those of some classes that the class filter lets through."""
        return labels if self.label is None else labels[labels == self.label]

    def worst_first(self, labels: Ints, scores: Floats) -> tuple[Ints, list[str]]:
        """Some classes in the order of their scores, and their names with their label counts."""
        counts = self.by_class.tp + self.by_class.fn
        labels = labels[np.lexsort((scores, counts[labels] < FEW_LABELS))]
        return labels, [self._named(label, counts.item(label)) for label in labels]

    def _named(self, label: int, count: int) -> str:
        return f"{self.classes[label]} ({tr_count('{count:,} label', '{count:,} labels', count)})"

    def iou_bins(self, rows: Ints) -> Ints:
        """Between which of IOU_EDGES some ground truth lies."""
        return IOU_EDGES[1:-1].searchsorted(
            self.comparison.outcomes[TRUTH].links.iou[rows], "right"
        )

    def iou_counts(self) -> list[Ints]:
        """Per bin, of the ground truth that is found and of that which is missed."""
        bins = map(self.iou_bins, (self.found, self.missed))
        return [np.bincount(own, minlength=len(IOU_EDGES) - 1) for own in bins]

    def tally(self, count: int, grouping: Grouping) -> Tally:
        found, tp = _grouped(grouping, TRUTH, self.found)
        fp = _grouped(grouping, PREDICTIONS, self.false)[1]
        fn = _grouped(grouping, TRUTH, self.missed)[1]
        return tally(count, tp, fp, fn, self.comparison.outcomes[TRUTH].links.iou[found])

    def behind(self, figure: str, grouping: Grouping, group: int) -> Errors:
        """What lowers a figure in one group: errors or, for a mean IoU, matches, loosest first."""

        def listed(side: int, rows: Ints) -> Errors:
            return self.comparison.listed(side, rows[grouping(side, rows) == group])

        if figure in ("mean_iou", "SQ"):
            matches = listed(TRUTH, self.found)
            return matches[matches.iou.argsort(kind="stable")]
        false, missed = listed(PREDICTIONS, self.false), listed(TRUTH, self.missed)
        return {"precision": false, "recall": missed}.get(figure, false + missed)

    @cached_property
    def confusion(self) -> Shared:
        cells = self.all_cells
        kept = self.has_cell(cells.first, cells.second)
        return Shared(*(column[kept] for column in cells))

    def has_cell(self, actual: Ints, said: Ints) -> Bools:
        """A class filter keeps that class's row and column."""
        return np.asarray((actual == self.label) | (said == self.label) | (self.label is None))

    def confused(self, chosen: Callable[[Ints, Ints], Bools]) -> Errors:
        """What is in some cells, which are chosen by their true and their predicted class."""
        truth, predicted = (
            self.comparison.listed(side, rows[chosen(actual, said)])
            for side, (rows, actual, said) in enumerate(self._entries)
        )
        return truth + predicted

    @cached_property
    def all_cells(self) -> Shared:
        """Whatever the class filter."""
        return confusion_cells(self._entries)

    @cached_property
    def _entries(self) -> list[tuple[Ints, Ints, Ints]]:
        entries = self.comparison.confusion_entries()
        if self.size is not None:
            for side, (rows, actual, said) in enumerate(entries):
                kept = self.sizes(side, rows) == self.size
                entries[side] = rows[kept], actual[kept], said[kept]
        return entries

    def _matched(self) -> Ints:
        return np.flatnonzero(self.comparison.outcomes[TRUTH].kind == Kind.MATCH.value)

    def _wrong(self, side: int) -> Ints:
        return np.flatnonzero(self.comparison.outcomes[side].kind >= FIRST_ERROR)


class PixelScope(Scope):
    """Counts are of pixels, and errors are wrong regions."""

    comparison: SemanticComparison
    unit: ClassVar[str] = "pixel"
    units = tr_later("Pixels")
    nothing = tr_later("(nothing)")

    def tally(self, count: int, grouping: Grouping) -> Tally:
        rows, groups = zip(
            *(
                _grouped(grouping, side, annotations.existing_rows(self.label))
                for side, annotations in enumerate(self.comparison.pairing.sides)
            ),
            strict=True,
        )
        return self.comparison.tally(count, rows, groups)

    def behind(self, figure: str, grouping: Grouping, group: int) -> Errors:
        """A wrong region counts against its labelled class and against its predicted one."""
        regions = self.comparison.misses()
        chosen = np.zeros(len(regions), bool)
        for side, ids in enumerate((regions.id, regions.other)):
            rows = self.within(side, ids[ids != NOBODY])
            chosen |= np.isin(ids, rows[grouping(side, rows) == group])
        return regions[chosen]

    def _named(self, label: int, count: int) -> str:
        return self.classes[label]

    def confused(self, chosen: Callable[[Ints, Ints], Bools]) -> Errors:
        """The wrong regions in those cells. Without any, the segments that are partly right."""
        regions, predicted = self.comparison.misses(), self.comparison.pairing.predictions.objects
        regions = regions[chosen(regions.label, values_at(predicted.label, regions.other, NOBODY))]
        labels = self.labels(TRUTH, self.found)
        return regions or self.comparison.listed(TRUTH, self.found[chosen(labels, labels)])

    @cached_property
    def all_cells(self) -> Shared:
        return Shared(*self.comparison.confusion())


def _grouped(grouping: Grouping, side: int, rows: Ints) -> tuple[Ints, Ints]:
    groups = grouping(side, rows)
    return rows[groups != NOBODY], groups[groups != NOBODY]
