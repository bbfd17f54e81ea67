"""Per-class IoU, and the wrong regions behind it. TP, FP and FN count pixels here."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from labelproof.data import boxes
from labelproof.data.arrays import Bools, Floats, Ints, descending_order, grown, ratio
from labelproof.data.objects import Objects
from labelproof.data.run_maps import VOID, Shared
from labelproof.data.words import tr, tr_later
from labelproof.metrics.comparison import Figures, Table, WrongRegion, as_figures
from labelproof.metrics.map_pixels import NO_PATCHES, joined, values_at
from labelproof.metrics.maps.segments import MapComparison
from labelproof.metrics.outcomes import Errors, Kind, region_key
from labelproof.metrics.pairing import PREDICTIONS, TRUTH, Pairing, StaleImages
from labelproof.metrics.tallies import Tally, class_mean


@dataclass(frozen=True, eq=False)
class Regions(Errors):
    """Errors that are parts of segments. `id` and `other` are the segments they lie in."""

    xywh: Floats
    seed: Ints

    are_regions = True

    @property
    def seeds(self) -> Ints:
        return self.seed

    @cached_property
    def subject_keys(self) -> Ints:
        return region_key(self.image, self.seed)


class SemanticComparison(MapComparison):
    headline = "mIoU", "fwIoU", "mean_dice", "pixel_accuracy"
    thresholds = ()
    class_figure = "iou"
    false_positive_kinds = (Kind.WRONG_CLASS,)
    miss_kinds = Kind.WRONG_CLASS, Kind.NOT_FOUND
    _confused = tr_later("{pixels:,} px of {label} predicted as {said}.")
    _left_out = tr_later("{pixels:,} px of {label} not predicted.")

    def __init__(self, pairing: Pairing, iou: float, confidence: float) -> None:
        super().__init__(pairing, iou, confidence)
        self._right = np.empty(0)
        """Per labelled segment, its pixels that are predicted as its class."""
        self._false = np.empty(0)
        """Per predicted segment, its pixels that are labelled as another class."""
        self._labelled = Shared(*np.empty((3, 0), np.int64))
        """What is predicted on each labelled segment."""
        self._wrong = NO_PATCHES
        self._wrong_is_stale = StaleImages(len(pairing.images))

    def touch(self, objects: Objects) -> None:
        super().touch(objects)
        self._wrong_is_stale.touch(objects.image)

    def figures(self) -> Figures:
        return self.figures_of(self.by_class())

    def figures_of(self, by_class: Tally) -> Figures:
        return as_figures(semantic_figures(by_class))

    def class_table(self, image: int | None = None) -> Table:
        counts = self.by_class(image)
        return {
            "iou": counts.iou,
            "dice": counts.f1,
            **counts.columns("precision", "recall", "tp", "fp", "fn"),
        }

    def size_table(self) -> Table:
        return {}

    def image_table(self) -> Table:
        counts = self.by_image()
        return {"pixel_accuracy": counts.recall, **counts.columns("tp", "fp", "fn")}

    def by_class(self, image: int | None = None) -> Tally:
        rows = [side.rows(None if image is None else [image]) for side in self.pairing.sides]
        labels = [side.objects.label[r] for side, r in zip(self.pairing.sides, rows, strict=True)]
        return self.tally(len(self.pairing.classes), rows, labels)

    def by_image(self, label: int | None = None) -> Tally:
        rows = [side.existing_rows(label) for side in self.pairing.sides]
        images = [side.objects.image[r] for side, r in zip(self.pairing.sides, rows, strict=True)]
        return self.tally(len(self.pairing.images), rows, images)

    def tally(self, count: int, rows: Sequence[Ints], groups: Sequence[Ints]) -> Tally:
        """Of `count` groups, from some segments of each side and the group of each."""
        self.prepare()
        if self.pairing.given is not None:
            kept = [self._compared(side, own) for side, own in enumerate(rows)]
            rows, groups = ([a[k] for a, k in zip(p, kept, strict=True)] for p in (rows, groups))
        right = self._right[rows[TRUTH]]
        missed = self.pairing.truth.objects.area[rows[TRUTH]] - right
        tp, fp, fn = (
            np.bincount(groups[side], pixels, count).astype(np.int64)
            for side, pixels in (
                (TRUTH, right),
                (PREDICTIONS, self._false[rows[PREDICTIONS]]),
                (TRUTH, missed),
            )
        )
        return Tally(tp, fp, fn, np.full(count, np.nan))

    def confusion(self) -> tuple[Ints, Ints, Ints]:
        """In pixels. A predicted class of NOBODY means that nothing was predicted."""
        self.prepare()
        first, second, pixels = self._labelled
        return Shared(*self._classes(first, second), pixels).summed()

    def assigned(self) -> Shared:
        """The segments that lie on each other. VOID stands for unlabelled pixels."""
        images = np.arange(len(self.pairing.images))
        shared = self.pixels.shared(self.pairing.sides, images[self.pairing.compares(images)])
        return shared.where(np.maximum(shared.first, shared.second) != VOID)

    def false_positives(self, image: int | None = None) -> Errors:
        return self._regions(PREDICTIONS, image)

    def misses(self, image: int | None = None) -> Errors:
        return self._regions(TRUTH, image)

    def all_errors(self) -> Errors:
        """A false region of one class is a missed region of another, so the misses are all."""
        return self.misses()

    def reason(self, side: int, row: int) -> str:
        if excuse := self._not_given(side, row):
            return excuse
        objects = self.pairing.sides[side].objects
        counts, label = self.by_class(int(objects.image[row])), objects.label[row]
        right, false, missed = counts.tp[label], counts.fp[label], counts.fn[label]
        if not right + false + missed:
            return tr("Not counted: it lies on ignored pixels.")
        return tr(
            "IoU {iou:.2f} here: {right:,} px right, {false:,} false, {missed:,} missed.",
            iou=counts.iou[label],
            right=right,
            false=false,
            missed=missed,
        )

    def reason_for(self, errors: Errors, index: int) -> str:
        own, other = int(errors.id[index]), int(errors.other[index])
        truth, prediction = (own, other) if errors.side[index] == TRUTH else (other, own)
        return self._described(truth, prediction, int(errors.area[index]))

    def _described(self, truth: int, prediction: int, pixels: int) -> str:
        pairing, (actual, said) = self.pairing, self._classes(*np.array([[truth], [prediction]]))
        return tr(
            self._confused if prediction != VOID else self._left_out,
            pixels=pixels,
            label=pairing.classes[actual[0]],
            said=pairing.classes[said[0]],
            first=pairing.person(TRUTH),
            second=pairing.person(PREDICTIONS),
        )

    def corners_of(self, errors: Errors) -> Floats:
        return (
            boxes.corners(errors.xywh)
            if isinstance(errors, Regions)
            else super().corners_of(errors)
        )

    def region_at(self, image: int, x: int, y: int) -> WrongRegion | None:
        truth, predicted = self.pixels.maps(self.pairing.sides, image)
        truth, predicted = truth.aligned(predicted)
        run = truth.run_at(x, y)
        first, second = truth.values[run : run + 1], predicted.values[run : run + 1]
        actual, said = self._classes(first, second)
        if actual[0] in (VOID, said[0]):
            return None
        alike = (truth.values == first) & (predicted.values == second)
        pixels = truth.with_values(alike.astype(np.int64)).region_at(x, y)
        ids = first.item(), second.item()
        return WrongRegion(pixels, *ids, self._described(*ids, pixels.area))

    def _classes(self, truth_ids: Ints, predicted_ids: Ints) -> tuple[Ints, Ints]:
        truth, predicted = (side.objects.label for side in self.pairing.sides)
        return values_at(truth, truth_ids, VOID), values_at(predicted, predicted_ids, VOID)

    def _compared(self, side: int, rows: Ints) -> Bools:
        return self.pairing.compares(self.pairing.sides[side].objects.image[rows])

    def _judge(self, images: Ints, shared: Shared) -> None:
        truth, predicted = (side.objects for side in self.pairing.sides)
        shared = shared.where(shared.first != VOID)
        shared = shared.where(self._compared(TRUTH, shared.first))
        rows = [side.rows(images) for side in self.pairing.sides]
        self._right, self._false = (
            grown(self._right, len(truth), 0),
            grown(self._false, len(predicted), 0),
        )
        self._right[rows[TRUTH]] = self._false[rows[PREDICTIONS]] = 0
        kept = ~np.isin(truth.image[self._labelled.first], images)
        self._labelled = joined([self._labelled.where(kept), shared])
        actual, said = self._classes(shared.first, shared.second)
        right, false = actual == said, (said != VOID) & (actual != said)
        np.add.at(self._right, shared.first[right], shared.pixels[right].astype(np.float64))
        np.add.at(self._false, shared.second[false], shared.pixels[false].astype(np.float64))

        # A segment's IoU is that of its class on its image.
        keys = [
            o.image[r] * len(self.pairing.classes) + o.label[r]
            for o, r in zip((truth, predicted), rows, strict=True)
        ]
        groups, group = np.unique(np.concatenate(keys), return_inverse=True)
        hits = np.bincount(group[: len(keys[0])], self._right[rows[TRUTH]], len(groups))
        union = np.bincount(
            group, np.concatenate([truth.area[rows[TRUTH]], self._false[rows[PREDICTIONS]]])
        )
        ids = shared.first[right], shared.second[right]
        for side, kind in enumerate((Kind.NOT_FOUND, Kind.SPURIOUS)):
            outcomes, own = self._outcomes[side], groups.searchsorted(keys[side])
            outcomes.links.set_closest(
                ids[side], ids[1 - side], shared.pixels[right].astype(np.float64)
            )
            outcomes.links.iou[rows[side]] = hits[own] / np.maximum(union[own], 1)
            counted = (union[own] > 0) & self._compared(side, rows[side])
            outcomes.kind[rows[side]] = np.select(
                [hits[own] > 0, counted], [Kind.MATCH, kind], Kind.IGNORED
            )

    def _find_wrong_patches(self) -> None:
        stale = self._wrong_is_stale.ascending()
        found = self.pixels.patches(self.pairing.sides, stale)
        actual, said = self._classes(found.first, found.second)
        kept = ~np.isin(self.pairing.truth.objects.image[self._wrong.first], stale)
        self._wrong = joined(
            [self._wrong.where(kept), found.where((actual != VOID) & (actual != said))]
        )
        self._wrong_is_stale.clear()

    def _regions(self, side: int, image: int | None) -> Regions:
        """Largest first."""
        if self._wrong_is_stale:
            self._find_wrong_patches()
        images = self.pairing.truth.objects.image[self._wrong.first]
        shown = self.pairing.compares(images) & (image is None or images == image)
        listed = (shown & (self._wrong[side] != VOID)).nonzero()[0]
        listed = listed[descending_order(self._wrong.pixels[listed].astype(np.float64))]
        patches, unknown = self._wrong.where(listed), np.full(len(listed), np.nan)
        ids = patches.first, patches.second
        return Regions(
            side=np.full(len(listed), side),
            id=ids[side],
            image=images[listed],
            label=self.pairing.sides[side].objects.label[ids[side]],
            kind=np.where(patches.second == VOID, Kind.NOT_FOUND, Kind.WRONG_CLASS).astype(
                np.uint8
            ),
            score=unknown,
            other=ids[1 - side],
            iou=unknown,
            area=patches.pixels.astype(np.float64),
            xywh=patches.xywh,
            seed=patches.seed,
        )


class SemanticAgreement(SemanticComparison):
    """Between people."""

    _confused = tr_later("{pixels:,} px are {label} for {first} and {said} for {second}.")
    _left_out = tr_later("{pixels:,} px are {label} for {first} and unlabelled for {second}.")


def semantic_figures(by_class: Tally) -> dict[str, Floats]:
    labelled = by_class.tp + by_class.fn
    return {
        "mIoU": class_mean(by_class.iou),
        "fwIoU": ratio(np.nansum(by_class.iou * labelled, axis=0), labelled.sum(axis=0)),
        "mean_dice": class_mean(by_class.f1),
        "pixel_accuracy": ratio(by_class.tp.sum(axis=0), labelled.sum(axis=0)),
    }
