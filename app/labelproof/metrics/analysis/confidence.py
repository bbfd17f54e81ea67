"""What a confidence threshold trades, and whether scores mean what they say."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from labelproof.data.arrays import Floats, Ints, ratio
from labelproof.metrics.analysis.scored import ConfidenceScope
from labelproof.metrics.outcomes import FIRST_ERROR, Errors, Kind
from labelproof.metrics.pairing import TRUTH
from labelproof.metrics.tallies import Tally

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
