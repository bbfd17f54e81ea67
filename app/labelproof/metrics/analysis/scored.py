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
from labelproof.metrics.detection.comparison import DetectionComparison
from labelproof.metrics.detection.curves import areas_under, envelope
from labelproof.metrics.outcomes import FIRST_ERROR, Errors, Kind
from labelproof.metrics.pairing import PREDICTIONS, TRUTH
from labelproof.metrics.protocols import COCO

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
