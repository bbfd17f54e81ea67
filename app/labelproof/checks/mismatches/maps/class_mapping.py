"""Maps that line up, under values that mean something else."""

from collections.abc import Iterable, Iterator
from functools import partial

import numpy as np

from labelproof.checks.mismatches.class_orders import (
    TOO_LOW,
    Known,
    NewNames,
    Numbering,
    known_orders,
)
from labelproof.checks.mismatches.class_votes import ClassSuggestion
from labelproof.checks.mismatches.maps.case import CLOSER_LOOK, FIRST_LOOK, MapCase, Repair
from labelproof.checks.mismatches.maps.evidence import SIGMAS, MapFit
from labelproof.checks.mismatches.maps.naming import WHITE, ignored_names, rename
from labelproof.checks.mismatches.renumbering import NO_CLASS, Ballot
from labelproof.data.arrays import Ints
from labelproof.data.objects import Flag
from labelproof.data.words import counted
from labelproof.metrics.pairing import PREDICTIONS, TRUTH

_WIDE_LOOK = 120  # images; rare classes need many
_SOUND_AGREEMENT = 0.6


def find_class_mapping(case: MapCase) -> None:
    first = MapFit.of(case, case.sample(FIRST_LOOK))
    if first.is_sound and first.votes.mean_agreement >= _SOUND_AGREEMENT:
        return
    closer = MapFit.of(case, case.sample(CLOSER_LOOK))
    if not closer.is_telling or closer.votes.mean_agreement >= _SOUND_AGREEMENT:
        return
    shown = case.sample(_WIDE_LOOK)
    votes, orders = MapFit.of(case, shown).votes, list(_orders(case))
    names = {name for _, new_names in orders for pair in new_names.items() for name in pair if name}
    case.classes += sorted(names.difference(case.classes))
    in_truth, in_use = (_label_counts(case, side) > 0 for side in (TRUTH, PREDICTIONS))
    ballot = Ballot(votes, case.classes, in_truth, in_use, SIGMAS)
    if not (winner := ballot.winner(orders)):
        return
    message = (
        f"{winner.condition}, {ballot.are_right(winner.target).sum():,} segments match instead of "
        f"{(votes.predicted == votes.truth).sum():,}, on {counted(len(shown), 'image')}."
        + winner.caveat
    )
    if winner.condition.endswith(f"as {TOO_LOW}"):
        message += " Training with a reduced zero label has this effect."
    new_names = {
        name: None if label == NO_CLASS else case.classes[label]
        for name, label in zip(case.classes, winner.target.tolist(), strict=True)
        if label == NO_CLASS or case.classes[label] != name
    }
    change = partial(rename, case.sources[PREDICTIONS], new_names)
    case.report(("class-mapping",), message, Repair(PREDICTIONS, winner.repair, change), shown)


def suggested_classes(case: MapCase) -> list[ClassSuggestion]:
    counts = _label_counts(case, PREDICTIONS)
    return MapFit.of(case, case.sample(_WIDE_LOOK)).votes.suggestions(counts)


def _label_counts(case: MapCase, side: int) -> Ints:
    objects = case.sides[side].objects
    return np.bincount(objects.label[~objects.has(Flag.DELETED)], minlength=len(case.classes))


def _orders(case: MapCase) -> Iterator[tuple[str, NewNames]]:
    source, predicted = case.sources[TRUTH], case.numbers(PREDICTIONS)
    truth = _scored(case, TRUTH, source.table.names or case.numbers(TRUTH))
    own = _scored(case, PREDICTIONS, case.sources[PREDICTIONS].table.names)
    if not source.table:  # then any number may be a class
        own |= _scored(case, TRUTH, range(max([WHITE, *predicted, *truth]) + 2))
    is_void = WHITE not in truth  # even where another value is the one ignored
    stays_void: NewNames = {predicted.pop(WHITE): None} if is_void and WHITE in predicted else {}
    for order, new_names in known_orders(Known(truth | own, truth, [*truth.values()]), predicted):
        yield order, new_names | stays_void


def _scored(case: MapCase, side: int, keys: Iterable[object]) -> Numbering:
    source = case.sources[side]
    ignored = ignored_names(source)
    return {key: source.name_of(key) for key in keys if isinstance(key, int) and key not in ignored}
