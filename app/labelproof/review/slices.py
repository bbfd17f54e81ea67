"""The headline figures of parts of a dataset: by folder, image field or object attribute."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from labelproof.data.arrays import Ints, grown, mean_of_known
from labelproof.metrics.analysis import scope_of
from labelproof.metrics.analysis.scope import Scope
from labelproof.metrics.analysis.scored import ScoredScope
from labelproof.metrics.comparison import Figures
from labelproof.metrics.maps.panoptic import PanopticComparison
from labelproof.metrics.maps.semantic import SemanticComparison
from labelproof.metrics.outcomes import NOBODY, Errors
from labelproof.metrics.pairing import TRUTH
from labelproof.metrics.tallies import Tally
from labelproof.review.summaries import Row, plain

if TYPE_CHECKING:
    from labelproof.review.review import Review

MOST_GROUPS = 30
NO_VALUE = "(none)"


@dataclass(frozen=True, eq=False)
class Field:
    name: str
    of_images: bool
    """Otherwise it is an attribute of the ground truth's objects."""
    values: list[str]
    groups: Ints
    """Per image or per object as first read, a position in `values`."""


def fields(review: "Review") -> list[Field]:
    """Those that make sensible groups: a few values, which mostly occur more than once."""
    source = review.ground_truth.source
    folders = [name.rpartition("/")[0] or None for name in review.images.names]
    found = [_field("folder", True, folders)]
    found += [_field(name, True, column) for name, column in source.image_fields().items()]
    if review.task != "semantic":
        found += [_field(name, False, column) for name, column in source.object_fields().items()]
    named: dict[str, Field] = {}
    for field in filter(None, found):
        named.setdefault(field.name, field)
    return list(named.values())


def slices(
    review: "Review", name: str, label: int | None = None, size: int | None = None
) -> list[Row]:
    """One row per value of the field called `name`."""
    review.read_maps()
    offered = {field.name: field for field in fields(review)}
    if name not in offered:
        raise KeyError(f"Cannot slice by {name!r}, only by: {', '.join(offered) or 'nothing'}.")
    return Slices(scope_of(review.comparison, label, size), offered[name]).rows()


class Slices:
    """A false positive has no labelled attribute, so those slices only have recall and IoU."""

    def __init__(self, scope: Scope, field: Field) -> None:
        self.scope, self.field = scope, field
        self.counts = scope.tally(len(field.values), self._grouping)

    def rows(self) -> list[Row]:
        if not self.field.of_images:
            columns = self.counts.columns("tp", "fn", "recall", "mean_iou")
        elif self.scope.unit == "pixel":
            columns = self.counts.columns("tp", "fp", "fn")
        else:
            columns = self.counts.columns()
        members = np.bincount(self.field.groups, minlength=len(self.field.values))
        return [
            {
                "value": value,
                **({"images": int(members[group])} if self.field.of_images else {}),
                **figures,
                **{name: plain(column[group].item()) for name, column in columns.items()},
            }
            for group, (value, figures) in enumerate(
                zip(self.field.values, self._figures(), strict=True)
            )
        ]

    def behind(self, figure: str, group: int) -> Errors:
        return self.scope.behind(figure, self._grouping, group)

    def _grouping(self, side: int, rows: Ints) -> Ints:
        objects, groups = self.scope.comparison.pairing.sides[side].objects, self.field.groups
        if self.field.of_images:
            return groups[objects.image[rows]]
        if side != TRUTH:
            return np.full(len(rows), NOBODY)
        return grown(groups, max(len(objects), len(groups)), NOBODY)[rows]

    def _figures(self) -> list[Figures]:
        scope, comparison, count = self.scope, self.scope.comparison, len(self.field.values)
        if self.field.of_images and isinstance(scope, ScoredScope):
            return self._average_precision(scope)
        if self.field.of_images and isinstance(comparison, PanopticComparison | SemanticComparison):
            classes = len(scope.classes)
            both = scope.tally(
                count * classes,
                lambda side, rows: self._grouping(side, rows) * classes + scope.labels(side, rows),
            )
            columns = (c.reshape(count, classes) for c in (both.tp, both.fp, both.fn, both.iou_sum))
            return [comparison.figures_of(Tally(*own)) for own in zip(*columns, strict=True)]
        return [{}] * count

    def _average_precision(self, scope: ScoredScope) -> list[Figures]:
        size_range = 0 if scope.size is None else scope.size + 1
        groups, labels, precision = scope.comparison.precision.per_group_and_class(
            self.field.groups, size_range
        )
        chosen = (labels == scope.label) | (scope.label is None)
        named = scope.comparison.precision.by_name
        return [
            {
                name: mean_of_known(values)
                for name, values in named(precision[chosen & (groups == group)]).items()
            }
            for group in range(len(self.field.values))
        ]


def _field(name: str, of_images: bool, column: Sequence[object]) -> Field | None:
    if any(isinstance(value, list | dict) for value in column):
        return None
    texts = [NO_VALUE if value is None else str(value) for value in column]
    counts = Counter(texts)
    if not 2 <= len(counts) <= min(MOST_GROUPS, (len(texts) + 1) // 2):
        return None
    values = sorted(counts, key=_natural)
    position = {value: index for index, value in enumerate(values)}
    return Field(name, of_images, values, np.array([position[text] for text in texts]))


def _natural(value: str) -> tuple[bool, float, str]:
    """Numbers in their order, then words, then the absent value."""
    is_number = value.removeprefix("-").replace(".", "", 1).isdecimal()
    return value == NO_VALUE, float(value) if is_number else np.inf, value.casefold()
