"""What each kind of error costs: AP by TIDE's ideal fixes, or PQ by its own sum."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from labelproof.data.arrays import (
    Floats,
    Ints,
    descending_order,
    mean_of_known,
    ratio,
    stable_order,
)
from labelproof.data.words import tr
from labelproof.metrics.analysis.scope import Scope
from labelproof.metrics.analysis.scored import ScoredScope
from labelproof.metrics.maps.panoptic import qualities
from labelproof.metrics.outcomes import FIRST_ERROR, Errors, Kind
from labelproof.metrics.pairing import PREDICTIONS, TRUTH


class Cost(NamedTuple):
    key: str
    caption: str
    overall: float
    per_class: Floats
    total: int
    """How many errors there are of this kind."""
    counts: Ints
    """How many of them concern each class."""
    objects: Callable[[int | None], Errors]
    """Those of one class, or all."""


class Costs(NamedTuple):
    figure: str
    scores: Floats
    """The figure per class, with nothing fixed."""
    kinds: list[Cost]
    add_up: bool


def mean_or_nan(values: Floats) -> float:
    mean = mean_of_known(values)
    return np.nan if mean is None else mean


def detection_costs(scope: ScoredScope) -> Costs:
    before = scope.average_precision(scope.hits, scope.positives)
    claims, unexplained = _claims(scope)

    def gains(after: Floats) -> tuple[float, Floats]:
        return mean_or_nan(after) - mean_or_nan(before), after - before

    def of_predictions(kind: Kind) -> Cost:
        fixed = scope.ranked_kinds == kind.value
        won = claims[scope.kinds_of_any_size[scope.ranked[claims]] == kind.value]
        labels = scope.labels(TRUTH, scope.targets[scope.ranked[won]])
        places = _places(scope, scope.ranked[won], labels) if kind == Kind.WRONG_CLASS else won
        labels, places = np.append(scope.hits.label, labels), np.append(scope.hits.place, places)
        order = stable_order(places + labels)  # a class may end where the next one starts
        false = (scope.ranked_kinds >= FIRST_ERROR) & ~fixed
        hits = scope.hits_among(false, labels[order], places[order])

        # A wrong class concerns two classes: the one it names, and the one it lies on.
        errors = fixed.nonzero()[0]
        crossing = scope.ranked[errors if kind == Kind.WRONG_CLASS else errors[:0]]
        counts = np.diff(errors.searchsorted(scope.starts))
        counts += scope.count_by_class(TRUTH, scope.targets[crossing])

        def objects(label: int | None) -> Errors:
            rows = scope.ranked[errors]
            if label is None:
                return scope.listed(rows)
            lying_on = crossing[scope.labels(TRUTH, scope.targets[crossing]) == label]
            return scope.listed(np.append(rows[scope.labels(PREDICTIONS, rows) == label], lying_on))

        after = scope.average_precision(hits, scope.positives)
        return Cost(kind.key, kind.caption, *gains(after), len(errors), counts, objects)

    misses = scope.comparison.listed(TRUTH, unexplained)
    counts = scope.count_by_class(TRUTH, unexplained)
    after = scope.average_precision(scope.hits, scope.positives - counts)
    missed = Cost(
        "missed", tr("Missed"), *gains(after), len(misses), counts, partial(_of_class, misses)
    )
    kinds = Kind.WRONG_CLASS, Kind.LOCALISATION, Kind.BOTH, Kind.DUPLICATE, Kind.BACKGROUND
    return Costs(scope.figure, before, [*map(of_predictions, kinds), missed], add_up=False)


def panoptic_costs(scope: Scope) -> Costs:
    """Each error takes half a point from its class's sum, and each match what its IoU lacks."""
    counts, comparison = scope.by_class, scope.comparison
    points = counts.tp + (counts.fp + counts.fn) / 2

    def cost(key: str, caption: str, errors: Errors, lost: Floats) -> Cost:
        per_class = ratio(np.bincount(errors.label, lost, len(points)), points)
        return Cost(
            key,
            caption,
            mean_or_nan(per_class),
            per_class,
            len(errors),
            np.bincount(errors.label, minlength=len(points)),
            partial(_of_class, errors),
        )

    failed = comparison.listed(TRUTH, scope.missed) + comparison.listed(PREDICTIONS, scope.false)
    kinds = []
    for kind in dict.fromkeys(comparison.false_positive_kinds + comparison.miss_kinds):
        errors = failed[failed.kind == kind.value]
        kinds.append(cost(kind.key, kind.caption, errors, np.full(len(errors), 0.5)))
    matches = comparison.listed(TRUTH, scope.found)
    loose = matches[matches.iou.argsort(kind="stable")[: np.count_nonzero(matches.iou < 1)]]
    kinds.append(cost("loose_match", tr("Loose match"), loose, 1 - loose.iou))
    return Costs("PQ", qualities(counts)["PQ"], kinds, add_up=True)


def _claims(scope: ScoredScope) -> tuple[Ints, Ints]:
    """The places of the errors that a fix makes hits, and the misses that none points at.

    Of the class and localisation errors that point at a free object, the best score gets it.
    """
    kinds = scope.ranked_kinds if scope.size is None else scope.kinds_of_any_size[scope.ranked]
    free = scope.wanted.copy()
    free[scope.targets[scope.ranked[scope.hits.place]]] = False
    places = np.flatnonzero((kinds == Kind.LOCALISATION.value) | (kinds == Kind.WRONG_CLASS.value))
    places = places[free[scope.targets[scope.ranked[places]]]]
    places = places[stable_order(scope.ranked[places])]
    places = places[descending_order(scope.scores[scope.ranked[places]])]
    claimed, first = np.unique(scope.targets[scope.ranked[places]], return_index=True)
    free[claimed] = False
    return places[first], np.flatnonzero(free)


def _places(scope: ScoredScope, rows: Ints, labels: Ints) -> Ints:
    """Where predictions would rank among those of other classes: a binary search for them all."""
    score, image = scope.scores, scope.comparison.pairing.predictions.objects.image
    image = image * scope.comparison.pairing.protocol.ties_by_image
    low, high = scope.starts[labels], scope.starts[labels + 1]
    while len(unsettled := np.flatnonzero(low < high)):
        middle = (low[unsettled] + high[unsettled]) // 2
        own, rival = rows[unsettled], scope.ranked[middle]
        earlier = (image[rival] << 32 | rival) < (image[own] << 32 | own)
        ahead = np.where(score[rival] == score[own], earlier, score[rival] > score[own])
        low[unsettled[ahead]], high[unsettled[~ahead]] = middle[ahead] + 1, middle[~ahead]
    return low


def _of_class(errors: Errors, label: int | None) -> Errors:
    return errors[errors.matching(label, None)]
