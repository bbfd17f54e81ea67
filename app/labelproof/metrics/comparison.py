"""What every task's comparison offers: figures, tables and errors that are always up to date."""

import math
from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple

import numpy as np

from labelproof.data import boxes
from labelproof.data.arrays import Bytes, Floats, Ints, joined
from labelproof.data.masks import Runs
from labelproof.data.objects import Flag, Objects
from labelproof.data.problems import InputError
from labelproof.data.progress import Progress, quietly
from labelproof.data.run_maps import VOID, Shared
from labelproof.data.words import first_few, tr, tr_later
from labelproof.metrics.outcomes import (
    FIRST_ERROR,
    NOBODY,
    Errors,
    Kind,
    Links,
    PointKind,
    SideOutcomes,
)
from labelproof.metrics.pairing import PREDICTIONS, TRUTH, Pairing, StaleImages
from labelproof.metrics.protocols import SIZE_NAMES, size_classes
from labelproof.metrics.tallies import Tally, tally

Figures = dict[str, float | None]
Table = dict[str, Ints | Floats]
"""Named columns, with one entry per class, size or image."""


TUNING_WARNING = tr_later("Tuning on a test set inflates the score.")


_OF_POINTS = {
    PointKind.INVERSION: tr_later("On the other side of the body: {points}."),
    PointKind.SWAP: tr_later("On a neighbour: {points}."),
    PointKind.MISS: tr_later("Far off: {points}."),
}


def plain(value: float) -> float | None:
    """For JSON, and for Python's users: None in place of NaN."""
    return None if math.isnan(value) else value


def as_figures(values: dict[str, Floats]) -> Figures:
    return {name: plain(float(value)) for name, value in values.items()}


def check_thresholds(iou: float, confidence: float) -> None:
    if not 0 < iou <= 1:
        raise InputError(tr("The IoU threshold must be above 0 and at most 1, not {iou}.", iou=iou))
    if np.isnan(confidence):
        raise InputError(tr("The confidence threshold must be a number."))


def confusion_cells(entries: list[tuple[Ints, Ints, Ints]]) -> Shared:
    sides = (Shared(a, said, np.broadcast_to(1, len(a))).summed() for _, a, said in entries)
    return Shared(*joined(sides)).summed()


class WrongRegion(NamedTuple):
    pixels: Runs
    truth: int
    prediction: int
    """The segments that it lies in. NOBODY where nothing is predicted."""
    description: str


class Comparison(ABC):
    """Edits and sliders only mark what they touch. Each read redoes the part it needs."""

    headline: tuple[str, ...]
    """The figures to show first, of those that exist."""
    thresholds: tuple[str, ...]
    """Which of "conf" and "iou" have an effect."""
    false_positive_kinds: tuple[Kind, ...]
    miss_kinds: tuple[Kind, ...]
    lists: tuple[str, ...] = "false_positives", "misses"
    """The methods whose errors are worth a list of their own."""
    class_figure: ClassVar[str] = "f1"
    """The column of the class table that says most."""

    def __init__(self, pairing: Pairing, iou: float, confidence: float) -> None:
        self.pairing, self.iou, self.confidence = pairing, iou, confidence
        self.revisions = np.zeros(len(pairing.images), np.int64)
        """Per image, a number that grows whenever its objects or its matches may have changed."""
        self._stale = StaleImages(len(pairing.images))

    @property
    def notes(self) -> list[str]:
        """Sentences on how the figures come about, where the protocol's name does not say it."""
        return self.pairing.geometry.notes

    @property
    def can_suppress(self) -> bool:
        return False

    def suppressed(self, iou: float, progress: Progress) -> Ints:
        """The predictions that overlap a better, surviving one of their class by over `iou`."""
        raise InputError(tr("These predictions do not overlap, so there is nothing to suppress."))

    def region_at(self, image: int, x: int, y: int) -> WrongRegion | None:
        """Where errors are regions, the one around a pixel."""
        return None

    def set_thresholds(self, iou: float, confidence: float) -> None:
        check_thresholds(iou, confidence)
        if iou != self.iou and "iou" in self.thresholds:
            self.revisions += 1
            self._stale.touch_all()
        self.iou, self.confidence = iou, confidence

    def touch(self, objects: Objects) -> None:
        """Note that these objects, of either side, came or went."""
        self.revisions[objects.image] += 1
        self._stale.touch(objects.image)

    @abstractmethod
    def prepare(self, progress: Progress = quietly) -> None:
        """Do all outstanding work now, so that later reads are instant."""

    @property
    @abstractmethod
    def outcomes(self) -> tuple[SideOutcomes, SideOutcomes]: ...

    @abstractmethod
    def figures(self) -> Figures: ...

    def figures_of(self, by_class: Tally) -> Figures:
        """Those of `figures` that follow from counts by class alone, for any part of the data."""
        return {}

    @abstractmethod
    def class_table(self, image: int | None = None) -> Table: ...

    @abstractmethod
    def reason(self, side: int, row: int) -> str:
        """One sentence, with its numbers, on what became of an object."""

    def point_kinds(self, side: int, row: int) -> list[PointKind]:
        """For a pose that has a counterpart, what became of each point."""
        other = self.outcomes[side].links.other.item(row)
        if other == NOBODY or self.outcomes[side].kind[row] in (Kind.ABSENT, Kind.IGNORED):
            return []
        rows = np.array([[row], [other]] if side == TRUTH else [[other], [row]])
        return [*map(PointKind, self.pairing.geometry.point_kinds(*rows)[0].tolist())]

    def kinds_at_any_confidence(self) -> Bytes:
        """The kind that each prediction has once the threshold lets it through."""
        return self.outcomes[PREDICTIONS].kind

    def top(self, image: int, count: int) -> list[tuple[int, float]]:
        """Where images are classified, the likeliest classes of one, with their scores."""
        return []

    def assigned(self) -> Shared:
        """Between people: what was assigned to what, or to VOID, with how much each pair weighs."""
        ours, theirs = self.outcomes
        counted = np.isin(ours.kind, (Kind.MATCH, Kind.WRONG_CLASS, Kind.MISSING)).nonzero()[0]
        partner = np.where(ours.kind == Kind.MISSING.value, VOID, ours.links.other)[counted]
        extra = (theirs.kind == Kind.EXTRA.value).nonzero()[0]
        first, second = np.append(counted, np.full(len(extra), VOID)), np.append(partner, extra)
        return Shared(first, second, np.ones(len(first), np.int64))

    def size_table(self) -> Table:
        """Small, medium and large. A true positive has its ground truth's size."""
        found, false, missed = self._counted(None)
        areas = self.pairing.areas
        tp, fp, fn = map(
            size_classes, (areas(TRUTH, found), areas(PREDICTIONS, false), areas(TRUTH, missed))
        )
        table = tally(
            len(SIZE_NAMES) + 1, tp, fp, fn, self.outcomes[TRUTH].links.iou[found]
        ).columns()
        return {name: column[:-1] for name, column in table.items()}

    def image_table(self) -> Table:
        return self.by_image().columns()

    def by_class(self, image: int | None = None) -> Tally:
        found, false, missed = self._counted(image)
        truth, predicted = (side.objects.label for side in self.pairing.sides)
        groups = truth[found], predicted[false], truth[missed]
        return tally(len(self.pairing.classes), *groups, self.outcomes[TRUTH].links.iou[found])

    def by_image(self, label: int | None = None) -> Tally:
        found, false, missed = self._counted(None)
        if label is not None:
            truth, predicted = (side.objects.label for side in self.pairing.sides)
            found, missed = found[truth[found] == label], missed[truth[missed] == label]
            false = false[predicted[false] == label]
        truth, predicted = (side.objects.image for side in self.pairing.sides)
        groups = truth[found], predicted[false], truth[missed]
        return tally(len(self.pairing.images), *groups, self.outcomes[TRUTH].links.iou[found])

    def false_positives(self, image: int | None = None) -> Errors:
        return self._list(PREDICTIONS, *self._kinds(PREDICTIONS, image))

    def misses(self, image: int | None = None) -> Errors:
        return self._list(TRUTH, *self._kinds(TRUTH, image))

    def duplicates(self, image: int | None = None) -> Errors:
        """Repeated predictions, which are false positives too, and repeated labels."""
        repeated = self._kinds(PREDICTIONS, image, Kind.DUPLICATE, Kind.DUPLICATE)
        return self._list(PREDICTIONS, *repeated) + self.duplicate_labels(image)

    def duplicate_labels(self, image: int | None = None) -> Errors:
        return self.listed(TRUTH, np.empty(0, np.int64))

    def loose_fits(self, image: int | None = None) -> Errors:
        return self.listed(PREDICTIONS, np.empty(0, np.int64))

    def attribute_differences(self, image: int | None = None) -> Errors:
        return self.listed(TRUTH, np.empty(0, np.int64))

    def differing_attributes(self, first: int, second: int) -> list[str]:
        return []

    def listed(self, side: int, rows: Ints) -> Errors:
        """Any objects of one side in the form of errors, matches included."""
        return self._list(side, rows, self.outcomes[side].kind[rows])

    def all_errors(self) -> Errors:
        """Each error once."""
        return self.false_positives() + self.misses() + self.duplicate_labels()

    def reason_for(self, errors: Errors, index: int) -> str:
        if errors.kind.item(index) != Kind.DUPLICATE_LABEL:
            return self.reason(errors.side.item(index), errors.id.item(index))
        return tr(
            "Drawn twice: it nearly coincides with {other} ({measure} {iou:.2f}).",
            other=self.pairing.name_of(TRUTH, errors.other.item(index)),
            measure=self.pairing.measure,
            iou=errors.iou[index],
        )

    def corners_of(self, errors: Errors) -> Floats:
        corners = np.empty((len(errors), 4))
        for side, annotations in enumerate(self.pairing.sides):
            own = errors.side == side
            corners[own] = boxes.corners(annotations.objects.xywh[errors.id[own]])
        return corners

    def confusion(self) -> tuple[Ints, Ints, Ints]:
        """True class, predicted class and count of the cells in use. NOBODY is the background.

        Each counted object appears once: a miss and the wrong-class prediction that explains it
        share a cell.
        """
        return confusion_cells(self.confusion_entries())

    def confusion_entries(self) -> list[tuple[Ints, Ints, Ints]]:
        """Per side, the rows in the confusion matrix, with their true and predicted classes."""
        found, false, missed = self._counted(None)
        outcomes, rows = self.outcomes[TRUTH], np.concatenate([missed, found])
        truth, predicted = (side.objects.label for side in self.pairing.sides)
        confused = outcomes.kind[missed] == Kind.WRONG_CLASS.value
        culprits = outcomes.links.other[missed[confused]]
        false = false[~np.isin(false, culprits, kind="table")]
        taken_for = truth[rows]
        taken_for[: len(missed)] = NOBODY
        taken_for[confused.nonzero()] = predicted[culprits]
        return [
            (rows, truth[rows], taken_for),
            (false, np.full(len(false), NOBODY), predicted[false]),
        ]

    def _with_points(self, reason: str, side: int, row: int) -> str:
        """A reason, and after it the points of a pose that are far out."""
        if not self.pairing.geometry.by_points:
            return reason
        kinds, label = self.point_kinds(side, row), self.pairing.sides[side].objects.label.item(row)
        names, sentences = self.pairing.geometry.point_names(label, len(kinds)), [reason]
        for kind, sentence in _OF_POINTS.items():
            if own := [name for name, its in zip(names, kinds, strict=True) if its == kind]:
                sentences.append(tr(sentence, points=first_few(own, 3)))
        return " ".join(sentences)

    def _not_given(self, side: int, row: int) -> str | None:
        pairing = self.pairing
        if pairing.compares(pairing.sides[side].objects.image[[row]])[0]:
            return None
        sentence = tr_later("Not compared: {first} and {second} were not both given this image.")
        return tr(sentence, first=pairing.person(TRUTH), second=pairing.person(PREDICTIONS))

    def _counted(self, image: int | None) -> tuple[Ints, Ints, Ints]:
        """The ground truth found, the false positives and the misses."""
        return (
            self._kinds(TRUTH, image, Kind.MATCH, Kind.MATCH)[0],
            self._kinds(PREDICTIONS, image)[0],
            self._kinds(TRUTH, image)[0],
        )

    def _kinds(
        self, side: int, image: int | None, first: int = FIRST_ERROR, last: int = max(Kind)
    ) -> tuple[Ints, Bytes]:
        """The rows whose kind lies from `first` to `last`, and their kinds."""
        kinds = self.outcomes[side].kind
        if image is None:
            rows = ((kinds >= int(first)) & (kinds <= int(last))).nonzero()[0]
        else:
            rows = self.pairing.sides[side].rows([image])
            rows = rows[(kinds[rows] >= first) & (kinds[rows] <= last)]
        return rows, kinds[rows]

    def _list_twins(self, twins: Links, image: int | None) -> Errors:
        rows = self.pairing.truth.rows(None if image is None else [image])
        rows = rows[twins.other[rows] != NOBODY]
        return self._list(TRUTH, rows, np.full(len(rows), Kind.DUPLICATE_LABEL, np.uint8), twins)

    def _list(self, side: int, rows: Ints, kinds: Bytes, links: Links | None = None) -> Errors:
        objects, links = self.pairing.sides[side].objects, links or self.outcomes[side].links
        return Errors(
            side=np.full(len(rows), side),
            id=rows,
            image=objects.image[rows],
            label=objects.label[rows],
            kind=kinds,
            score=np.where(objects.has(Flag.SCORED, rows), objects.score[rows], np.nan),
            other=links.other[rows],
            iou=links.iou[rows],
            area=self.pairing.areas(side, rows),
        )
