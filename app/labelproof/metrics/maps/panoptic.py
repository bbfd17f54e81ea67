"""Panoptic quality, and why each failed segment failed."""

import numpy as np

from labelproof.data.arrays import Bools, Floats, Ints, ratio
from labelproof.data.objects import Flag
from labelproof.data.run_maps import VOID, Shared
from labelproof.data.words import against, threshold, tr, tr_later
from labelproof.metrics.comparison import Figures, Table, as_figures
from labelproof.metrics.map_pixels import values_at
from labelproof.metrics.maps.segments import MapComparison
from labelproof.metrics.outcomes import BACKGROUND_IOU, NOBODY, Kind
from labelproof.metrics.pairing import PREDICTIONS, TRUTH
from labelproof.metrics.similarity import Overlaps, iou_of
from labelproof.metrics.tallies import Tally, class_mean

_OF_TRUTH = {
    Kind.MATCH: tr_later("Matched by prediction {other} with IoU {iou}."),
    Kind.IGNORED: tr_later("Not counted: it is a crowd."),
    Kind.WRONG_CLASS: tr_later(
        "Taken for another class: prediction {other} has IoU {iou} with it."
    ),
    Kind.MERGED: tr_later(
        "Prediction {other} merges it with a neighbour of its class (IoU {iou})."
    ),
    Kind.SPLIT: tr_later(
        "Predicted in several pieces; the largest, prediction {other}, has IoU {iou}."
    ),
    Kind.POOR_BOUNDARY: tr_later(
        "IoU {iou} with prediction {other}; a match needs more than {needed}."
    ),
    Kind.NOT_FOUND: tr_later("The closest prediction is {other}, with IoU {iou}."),
}
_OF_PREDICTION = {
    Kind.MATCH: tr_later("Matches {other} with IoU {iou}."),
    Kind.IGNORED: tr_later(
        "Not counted: more than half of it lies on void or on a crowd of its class."
    ),
    Kind.WRONG_CLASS: tr_later("Predicted {label}, but it lies on {other} with IoU {iou}."),
    Kind.MERGED: tr_later(
        "It merges several segments of its class; the closest is {other} (IoU {iou})."
    ),
    Kind.SPLIT: tr_later("One of several pieces of {other}, with IoU {iou}."),
    Kind.POOR_BOUNDARY: tr_later("IoU {iou} with {other}; a match needs more than {needed}."),
    Kind.SPURIOUS: tr_later(
        "No {label} is labelled here: the closest segment is {other}, with IoU {iou}."
    ),
}
_ALONE = (
    tr_later("No predicted segment fits its {area:,.0f} px."),
    tr_later("No labelled segment fits its {area:,.0f} px."),
)


class PanopticComparison(MapComparison):
    headline = "PQ", "SQ", "RQ", "PQ_things", "PQ_stuff"
    thresholds = ("iou",)
    class_figure = "PQ"
    _FAILURES = Kind.WRONG_CLASS, Kind.MERGED, Kind.SPLIT, Kind.POOR_BOUNDARY
    false_positive_kinds = *_FAILURES, Kind.SPURIOUS
    miss_kinds = *_FAILURES, Kind.NOT_FOUND

    def figures(self) -> Figures:
        return self.figures_of(self.by_class())

    def figures_of(self, by_class: Tally) -> Figures:
        return as_figures(panoptic_figures(by_class, self.stuff()))

    def stuff(self) -> Bools | None:
        """Per class, if the ground truth tells stuff from things."""
        if not self.pairing.truth.tells_stuff:
            return None
        stuff = np.zeros(len(self.pairing.classes), bool)
        for side in reversed(self.pairing.sides):  # the ground truth has the last word
            rows = side.existing_rows()
            stuff[side.objects.label[rows]] = side.objects.has(Flag.STUFF, rows)
        return stuff

    def class_table(self, image: int | None = None) -> Table:
        counts = self.by_class(image)
        return {**qualities(counts), **counts.columns("tp", "fp", "fn")}

    def reason(self, side: int, row: int) -> str:
        outcomes = self.outcomes[side]
        kind, other = Kind(outcomes.kind[row]), int(outcomes.links.other[row])
        if kind == Kind.ABSENT:
            return tr("Deleted.")
        objects = self.pairing.sides[side].objects
        if kind in (Kind.NOT_FOUND, Kind.SPURIOUS) and outcomes.links.iou[row] < BACKGROUND_IOU:
            return tr(_ALONE[side], area=objects.area[row])
        return tr(
            (_OF_TRUTH if side == TRUTH else _OF_PREDICTION)[kind],
            label=self.pairing.classes[objects.label[row]],
            other="" if other == NOBODY else self.pairing.name_of(1 - side, other),
            iou=against(outcomes.links.iou[row], self.iou),
            needed=threshold(self.iou),
        )

    def _judge(self, images: Ints, shared: Shared) -> None:
        truth, predicted = (side.objects for side in self.pairing.sides)
        shared = shared.where(shared.second != VOID)
        void, crowd = shared.first == VOID, values_at(truth.has(Flag.CROWD), shared.first, False)
        alike = values_at(truth.label, shared.first, VOID) == predicted.label[shared.second]
        on_void = np.bincount(shared.second, shared.pixels * void, len(predicted))
        excused = on_void + np.bincount(
            shared.second, shared.pixels * (crowd & alike), len(predicted)
        )

        first, second, pixels, alike = (column[~void & ~crowd] for column in (*shared, alike))
        truth_area, own_area = truth.area[first], predicted.area[second] - on_void[second]
        pairs = Overlaps(first, second, iou_of(pixels, truth_area, own_area))
        rows, ids = [side.rows(images) for side in self.pairing.sides], (first, second)
        for side, kind in enumerate((Kind.NOT_FOUND, Kind.SPURIOUS)):
            self._outcomes[side].kind[rows[side]] = kind
            self._outcomes[side].links.set_closest(ids[side], ids[1 - side], pairs.iou)

        # Each explanation overrides the weaker ones before it.
        self._mark(Kind.POOR_BOUNDARY, pairs, alike & (pairs.iou >= BACKGROUND_IOU))
        self._mark(Kind.SPLIT, pairs, _repeated(first, alike & (2 * pixels > own_area)))
        self._mark(Kind.MERGED, pairs, _repeated(second, alike & (2 * pixels > truth_area)))
        self._mark(Kind.WRONG_CLASS, pairs, ~alike & (pairs.iou > max(self.iou, 0.5)))
        own = rows[PREDICTIONS]
        self._outcomes[PREDICTIONS].kind[own[excused[own] / predicted.area[own] > 0.5]] = (
            Kind.IGNORED
        )
        self._outcomes[TRUTH].kind[rows[TRUTH][truth.has(Flag.CROWD, rows[TRUTH])]] = Kind.IGNORED
        eligible = pairs.where(alike & (pairs.iou > self.iou))
        self._mark(Kind.MATCH, eligible, eligible.one_to_one())

    def _mark(self, kind: Kind, pairs: Overlaps, chosen: Bools | Ints) -> None:
        first, second, iou = pairs.where(chosen)
        self._outcomes[TRUTH].mark(kind, first, second, iou)
        self._outcomes[PREDICTIONS].mark(kind, second, first, iou)


def panoptic_figures(by_class: Tally, stuff: Bools | None) -> dict[str, Floats]:
    table = qualities(by_class)
    parts = {"": np.ones(len(by_class.tp), bool)}
    parts |= {} if stuff is None else {"_things": ~stuff, "_stuff": stuff}
    return {
        name + suffix: class_mean(table[name][chosen])
        for suffix, chosen in parts.items()
        for name in ("PQ", "SQ", "RQ")
    }


def qualities(counts: Tally) -> dict[str, Floats]:
    quality = ratio(counts.iou_sum, counts.tp + (counts.fp + counts.fn) / 2)
    return {
        "PQ": quality,
        "SQ": np.where(counts.tp > 0, counts.mean_iou, quality),
        "RQ": counts.f1,
        # 1 - PQ in two parts: what unmatched segments lose, and what loose matches lose.
        "lost_to_RQ": 1 - counts.f1,
        "lost_to_SQ": counts.f1 - quality,
    }


def _repeated(segments: Ints, chosen: Bools) -> Bools:
    """The chosen pairs whose segment is in more than one chosen pair."""
    ids, times = np.unique(segments[chosen], return_counts=True)
    return chosen & np.isin(segments, ids[times > 1])
