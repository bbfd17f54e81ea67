"""Predictions that lie on the right objects, under class numbers that mean something else."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from labelproof.checks.mismatches.case import Case
from labelproof.checks.mismatches.class_orders import Known, NewNames, Numbering, known_orders
from labelproof.checks.mismatches.class_votes import ClassSuggestion, Votes
from labelproof.checks.mismatches.evidence import busiest_image
from labelproof.checks.mismatches.mismatch import Mismatch
from labelproof.checks.mismatches.renumbering import NO_CLASS, Ballot
from labelproof.data.arrays import Ints
from labelproof.data.objects import Flag, Objects
from labelproof.formats import Source
from labelproof.metrics.pairing import PREDICTIONS, TRUTH

_WIDE_SAMPLE = 20_000  # objects; rare classes need more than the usual sample
_SOUND_AGREEMENT = 0.75


def mismapped_classes(case: Case) -> Mismatch | None:
    sample = case.usual_sample
    if Votes.of(sample).mean_agreement >= _SOUND_AGREEMENT:
        return None
    sample = case.sample(_WIDE_SAMPLE) if sample.partial else sample
    votes = Votes.of(sample)
    in_truth, in_use = (case.label_counts(side) > 0 for side in (TRUTH, PREDICTIONS))
    ballot = Ballot(votes, case.classes, in_truth, in_use)
    if not (winner := ballot.winner(_orders(case))):
        return None
    before, after = votes.predicted == votes.truth, ballot.are_right(winner.target)
    message = f"{winner.condition}, {after.sum():,} objects match instead of {before.sum():,}"
    message += f"{sample.scope}.{winner.caveat}"
    # A class that the ground truth has no number for must not stay under one of its names.
    stays = (winner.target == NO_CLASS) & ~in_truth
    target = np.where(stays, np.arange(len(stays)), winner.target)
    if (target[in_use] == NO_CLASS).any():
        message += " Predictions of classes that the ground truth lacks are then removed."
    return Mismatch(
        ("class-mapping",),
        message,
        PREDICTIONS,
        winner.repair,
        partial(_relabel, target) if winner.repair else None,
        busiest_image(votes.image, after & ~before),
    )


def suggested_classes(case: Case) -> list[ClassSuggestion]:
    return Votes.of(case.sample(_WIDE_SAMPLE)).suggestions(case.label_counts(PREDICTIONS))


def _orders(case: Case) -> Iterator[tuple[str, NewNames]]:
    source, own = case.sides[TRUTH].source, _numbering(case.sides[PREDICTIONS].source)
    keys = source.class_names or source.class_keys
    name_of = {key: name for name, key in source.binding.key_of.items()}
    listed = [name_of[key] for key in keys if key in name_of]
    truth = {key: name for key, name in _numbering(source).items() if key in keys}
    return known_orders(Known(truth | own, truth, listed), own)


def _numbering(source: Source) -> Numbering:
    return {key: name for name, key in source.binding.key_of.items() if isinstance(key, int)}


def _relabel(target: Ints, objects: Objects) -> None:
    known = (objects.label < len(target)).nonzero()[0]  # classes may have been added since
    labels = target[objects.label[known]]
    objects.flags[known[labels == NO_CLASS]] |= Flag.DELETED
    objects.label[known] = np.where(labels == NO_CLASS, objects.label[known], labels)
