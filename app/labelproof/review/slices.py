"""The headline figures of parts of a dataset: by folder, image field or object attribute."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from labelproof.data.arrays import Ints, grown
from labelproof.data.columns import ATTRIBUTES, SPLIT
from labelproof.data.words import spelled, tr
from labelproof.metrics.analysis.analyses import Analysis
from labelproof.metrics.outcomes import NOBODY, Errors
from labelproof.metrics.pairing import TRUTH
from labelproof.review.review import Review
from labelproof.review.summaries import Row, plain

MOST_GROUPS = 30
NO_VALUE = "(none)"


@dataclass(frozen=True, eq=False)
class Field:
    name: str
    of_images: bool
    """Otherwise it is an attribute of the ground truth's objects."""
    values: list[str]
    groups: Ints
    """Per image or per object, a position in `values`."""


def fields(review: Review) -> list[Field]:
    """Those that make sensible groups: a few values, which mostly occur more than once."""
    truth, folders = (
        review.ground_truth,
        [n.rpartition("/")[0] or None for n in review.images.names],
    )
    found = [
        _field("split", True, review.images.cells(SPLIT).tolist()),
        _field("folder", True, folders),
    ]
    found += [_field(name, True, column) for name, column in truth.source.image_fields().items()]
    if not review.task_spec.counts_pixels:
        cells = [own or {} for own in truth.annotations.objects.cells(ATTRIBUTES).tolist()]
        for name in dict.fromkeys(name for own in cells for name in own):
            found.append(_field(name, False, [own.get(name) for own in cells]))
        found += [_field(name, False, own) for name, own in truth.source.object_fields().items()]
    named: dict[str, Field] = {}
    for field in filter(None, found):
        named.setdefault(field.name, field)
    return list(named.values())


def slices(
    review: Review, name: str, label: int | None = None, size: int | None = None
) -> list[Row]:
    """One row per value of the field called `name`."""
    review.read_maps()
    offered = {field.name: field for field in fields(review)}
    if name not in offered:
        raise KeyError(
            tr(
                "Cannot slice by {name!r}, only by: {names}.",
                name=name,
                names=", ".join(offered) or "-",
            )
        )
    return Slices(review.analysis(label, size), offered[name]).rows()


class Slices:
    """A false positive has no labelled attribute, so those slices only have recall and IoU."""

    def __init__(self, analysis: Analysis, field: Field) -> None:
        self._analysis, self.scope, self.field = analysis, analysis.scope, field
        self.counts = self.scope.tally(len(field.values), self._grouping)

    def rows(self) -> list[Row]:
        if not self.field.of_images:
            columns = self.counts.columns("tp", "fn", "recall", "mean_iou")
        elif self.scope.unit == "pixel":
            columns = self.counts.columns("tp", "fp", "fn")
        else:
            columns = self.counts.columns()
        groups, count = self.field.groups, len(self.field.values)
        members = np.bincount(groups, minlength=count)
        scores = (
            self._analysis.figures_by_group(groups, count) if self.field.of_images else [{}] * count
        )
        return [
            {
                "value": value,
                **({"images": int(members[group])} if self.field.of_images else {}),
                **figures,
                **{name: plain(column[group].item()) for name, column in columns.items()},
            }
            for group, (value, figures) in enumerate(zip(self.field.values, scores, strict=True))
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


def _field(name: str, of_images: bool, column: Sequence[object]) -> Field | None:
    if any(isinstance(value, list | dict) for value in column):
        return None
    texts = [NO_VALUE if value is None else spelled(value) for value in column]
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
