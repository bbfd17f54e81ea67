"""A detector's predictions at every confidence, in the order that AP reads them."""

from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from labelproof.data.arrays import (
    Bools,
    Bytes,
    Floats,
    Ints,
    counts_before,
    descending_order,
    place_in_run,
    ratio,
)
from labelproof.metrics.analysis.scope import Scope
from labelproof.metrics.detection.average_precision import areas_under, envelope
from labelproof.metrics.detection.detector import DetectionComparison
from labelproof.metrics.outcomes import FIRST_ERROR, Errors, Kind
from labelproof.metrics.pairing import PREDICTIONS, TRUTH
from labelproof.metrics.protocols import COCO
from labelproof.metrics.tallies import Tally

RECALLS = np.asarray(COCO.recall_levels)


class Hits(NamedTuple):
    """True positives, by class and then by rank, with the precision at each."""

    label: Ints
    place: Ints
    precision: Floats


class ConfidenceScope(Scope):
    """The predictions as they are once the threshold lets them through."""

    @property
    def scores(self) -> Floats:
        return self.comparison.pairing.predictions.objects.score

    @cached_property
    def targets(self) -> Ints:
        """Per prediction, the ground truth that it matches or is explained by."""
        return self.comparison.outcomes[PREDICTIONS].links.other

    @cached_property
    def kinds_of_any_size(self) -> Bytes:
        return self.comparison.kinds_at_any_confidence()

    @cached_property
    def kinds(self) -> Bytes:
        """Per prediction. Those of another size are absent."""
        kinds = self.kinds_of_any_size
        if self.size is None:
            return kinds
        kept, matches = np.zeros(len(kinds), bool), np.flatnonzero(kinds == Kind.MATCH.value)
        kept[matches] = self.wanted[self.targets[matches]]
        kept[self.sized(PREDICTIONS, np.flatnonzero(kinds >= FIRST_ERROR))] = True
        return kinds * kept

    @cached_property
    def wanted(self) -> Bools:
        """Per ground truth object, whether it is there to be found."""
        wanted = np.zeros(len(self.comparison.pairing.truth.objects), bool)
        wanted[self.sized(TRUTH, np.concatenate([self._matched(), self._wrong(TRUTH)]))] = True
        return wanted

    def listed(self, rows: Ints) -> Errors:
        """Predictions, best score first, with their kinds even if the threshold hides them."""
        rows = rows[descending_order(self.scores[rows])]
        return replace(self.comparison.listed(PREDICTIONS, rows), kind=self.kinds_of_any_size[rows])


class ScoredScope(ConfidenceScope):
    """Arrays hold all classes, since a fix may move a prediction from one to another."""

    comparison: DetectionComparison

    @property
    def figure(self) -> str:
        """The name of AP at the review's IoU threshold."""
        return f"AP{round(100 * self.comparison.iou, 6):g}"

    @cached_property
    def positives(self) -> Ints:
        return self.count_by_class(TRUTH, np.flatnonzero(self.wanted))

    @cached_property
    def ranked(self) -> Ints:
        """The predictions within the protocol's limit, by class and then by score."""
        return np.concatenate([np.empty(0, np.int64), *self.comparison.precision.ranked()])

    @cached_property
    def starts(self) -> Ints:
        """Where each class begins in `ranked`, and where the last one ends."""
        return np.cumsum([0, *map(len, self.comparison.precision.ranked())])

    @cached_property
    def ranked_kinds(self) -> Bytes:
        return self.kinds[self.ranked]

    @cached_property
    def hits(self) -> Hits:
        places = np.flatnonzero(self.ranked_kinds == Kind.MATCH.value)
        labels = self.labels(PREDICTIONS, self.ranked[places])
        return self.hits_among(self.ranked_kinds >= FIRST_ERROR, labels, places)

    def hits_among(self, false: Bools, labels: Ints, places: Ints) -> Hits:
        """From the places in `ranked` that are false, and the class and place of each hit."""
        false_before, of_earlier_classes = counts_before(false, places, self.starts)
        found = place_in_run(labels) + 1
        counted = found + false_before - of_earlier_classes[labels]
        return Hits(labels, places, found / counted)

    def average_precision(self, hits: Hits, positives: Ints) -> Floats:
        """Per class."""
        found = np.bincount(hits.label, minlength=len(positives))[None]
        levels = self.comparison.pairing.protocol.recall_levels
        return areas_under(hits.precision, found, positives, levels).ravel()

    @property
    def scored_classes(self) -> Ints:
        """The classes in scope that have ground truth."""
        return self.only_chosen(np.flatnonzero(self.positives))

    def mean_precision(self) -> Floats:
        """At each of RECALLS, over `scored_classes`."""
        labels = self.scored_classes
        return ratio(self.curves[0][labels].sum(axis=0), np.array(len(labels)))

    @cached_property
    def curves(self) -> tuple[Floats, Ints]:
        """By class and each of RECALLS: interpolated precision, and the place that reaches it.

        Where it never is, they are 0 and the end of the class.
        """
        hits, classes = self.hits, np.arange(len(self.classes))[:, None]
        reached = hits.label + 1j * ((place_in_run(hits.label) + 1) / self.positives[hits.label])
        first = reached.searchsorted(classes + 1j * RECALLS)
        own = np.append(hits.label, -1)[first] == classes
        precision = np.append(envelope(hits.precision, hits.label), 0)[first] * own
        return precision, np.where(own, np.append(hits.place, 0)[first], self.starts[1:, None])

    def count_by_class(self, side: int, rows: Ints) -> Ints:
        return np.bincount(self.labels(side, rows), minlength=len(self.classes))


STEPS = np.arange(101) / 100
BIN_STARTS = np.arange(10) / 10


class Calibration(NamedTuple):
    """Per tenth of the confidence range. NaN where it holds no prediction."""

    counts: Ints
    confidence: Floats
    precision: Floats

    @property
    def error(self) -> float:
        """ECE: the gap between confidence and precision, averaged over predictions."""
        gaps = np.nansum([self.counts * np.abs(self.precision - self.confidence)], axis=1)
        return float(ratio(gaps, self.counts.sum(keepdims=True))[0])


class Sweep:
    """All predictions in scope, pooled over classes, as the headline precision and recall are."""

    def __init__(self, scope: ConfidenceScope) -> None:
        self._scope = scope
        kinds = scope.kinds
        if scope.label is not None:
            kinds = kinds * (scope.comparison.pairing.predictions.objects.label == scope.label)
        self._true = np.flatnonzero(kinds == Kind.MATCH.value)
        self._false = np.flatnonzero(kinds >= FIRST_ERROR)
        self._wanted = np.concatenate([scope.missed, scope.found])
        self._scores = [np.sort(scope.scores[rows]) for rows in (self._true, self._false)]

    @cached_property
    def thresholds(self) -> Floats:
        """From 0 to 1, or further where scores go further."""
        low = min(scores.min(initial=0) for scores in self._scores)
        high = max(scores.max(initial=1) for scores in self._scores)
        return np.asarray(low + STEPS * (high - low))

    @cached_property
    def counts(self) -> Tally:
        return self.counts_at(self.thresholds)

    @property
    def best(self) -> int | None:
        """The position of the threshold with the highest F1; of equals, the strictest."""
        f1 = np.nan_to_num(self.counts.f1)
        return int(np.flatnonzero(f1 == f1.max())[-1]) if f1.any() else None

    def counts_at(self, thresholds: Floats) -> Tally:
        tp, fp = (len(scores) - scores.searchsorted(thresholds) for scores in self._scores)
        return Tally(tp, fp, len(self._wanted) - tp, np.full(len(tp), np.nan))

    def errors_at(self, threshold: float, figure: str) -> Errors:
        """Those that lower "precision", "recall", or else both."""
        scope = self._scope
        true, false = (rows[scope.scores[rows] >= threshold] for rows in (self._true, self._false))
        missed = scope.comparison.listed(TRUTH, np.setdiff1d(self._wanted, scope.targets[true]))
        if figure == "recall":
            return missed
        return scope.listed(false) if figure == "precision" else scope.listed(false) + missed

    def calibration(self) -> Calibration | None:
        """None if the scores cannot be probabilities."""
        if not np.array_equal(self.thresholds, STEPS):
            return None
        true, false = (
            np.split(scores, scores.searchsorted(BIN_STARTS[1:])) for scores in self._scores
        )
        hits = np.array([*map(len, true)])
        counts = hits + np.array([*map(len, false)])
        sums = np.array([a.sum() + b.sum() for a, b in zip(true, false, strict=True)])
        return Calibration(counts, ratio(sums, counts), ratio(hits, counts))

    def in_bin(self, index: int) -> Errors:
        rows = np.concatenate([self._true, self._false])
        bins = BIN_STARTS[1:].searchsorted(self._scope.scores[rows], "right")
        return self._scope.listed(rows[bins == index])
