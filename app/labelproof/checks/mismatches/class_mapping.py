"""Predictions that lie on the right objects, under class numbers that mean something else."""

from functools import partial

import numpy as np

from labelproof.checks.mismatches.case import Case
from labelproof.checks.mismatches.class_orders import NO_CLASS, known_class_maps
from labelproof.checks.mismatches.class_votes import Votes
from labelproof.checks.mismatches.evidence import SIGMAS, busiest_image, is_significant
from labelproof.checks.mismatches.mismatch import Mismatch
from labelproof.data.arrays import Bools, Ints
from labelproof.data.objects import Flag, Objects
from labelproof.metrics.pairing import PREDICTIONS, TRUTH

WIDE_SAMPLE = 20_000
"""Objects; rare classes need more than the usual sample."""
_SOUND_AGREEMENT = 0.75
_FAR_BETTER = 5  # times as many right, among the objects whose class changes
_LEAST_KAPPA = 0.3
_NEARLY_ALL = 0.8
_MOST_CONTRADICTED = 0.05


def mismapped_classes(case: Case) -> Mismatch | None:
    sample = case.usual_sample
    if Votes.of(sample).mean_agreement >= _SOUND_AGREEMENT:
        return None
    sample = case.sample(WIDE_SAMPLE) if sample.partial else sample
    votes, in_truth = Votes.of(sample), label_counts(case, TRUTH) > 0
    in_use, settled = label_counts(case, PREDICTIONS) > 0, votes.settled()

    order, target = max(known_class_maps(case), key=lambda m: _are_right(votes, m[1]).sum())
    contradicted = [label for label, meant in settled.items() if target[label] != meant]
    is_consistent = np.isin(votes.predicted, contradicted).mean() <= _MOST_CONTRADICTED
    repair: str | None = f"Read the class numbers as {order}"
    condition = f"With the class numbers read as {order}"
    if not (is_consistent and _explains(votes, target, in_truth)):
        target = np.arange(len(case.classes))
        target[list(settled)] = list(settled.values())
        moved = (target != np.arange(len(target))).nonzero()[0]
        is_one_confusion = len(moved) == 1 and in_truth[moved[0]]
        if is_one_confusion or not _explains(votes, target, in_truth):
            return None
        shown = ", ".join(f"{case.classes[m]} as {case.classes[target[m]]}" for m in moved[:3])
        condition = f"With the classes reordered ({shown}{', …' if len(moved) > 3 else ''})"
        repair = "Give each class the name of the objects it lies on"
        open_count = int(in_use.sum()) - len(settled)
    else:
        open_count = 0

    before, after = votes.predicted == votes.truth, _are_right(votes, target)
    message = f"{condition}, {after.sum():,} objects match instead of {before.sum():,}"
    message += f"{sample.scope}."
    # A class that the ground truth has no number for must not stay under one of its names.
    target = np.where((target == NO_CLASS) & ~in_truth, np.arange(len(target)), target)
    if open_count:
        message += f" The boxes do not settle {open_count:,} of the {in_use.sum():,} classes."
    elif (target[in_use] == NO_CLASS).any():
        message += " Predictions of classes that the ground truth lacks are then removed."
    return Mismatch(
        ("class-mapping",),
        message,
        PREDICTIONS,
        None if open_count else repair,
        None if open_count else partial(_relabel, target),
        int(before.sum()),
        int(after.sum()),
        busiest_image(votes.image, after & ~before),
    )


def label_counts(case: Case, side: int) -> Ints:
    labels = case.sides[side].objects.label[case.present(side)]
    return np.bincount(labels, minlength=len(case.classes))


def _are_right(votes: Votes, target: Ints) -> Bools:
    return np.asarray(target[votes.predicted] == votes.truth)


def _explains(votes: Votes, target: Ints, in_truth: Bools) -> bool:
    """Whether the objects that get another class fare far better, and better than by guessing."""
    changed = target[votes.predicted] != votes.predicted
    before, after = (votes.predicted == votes.truth)[changed], _are_right(votes, target)[changed]
    if after.sum() < _FAR_BETTER * before.sum() or not is_significant(after * 1 - before):
        return False
    if after.mean() >= _NEARLY_ALL and not in_truth[votes.predicted[changed]].any():
        return True  # as written they cannot match at all; with one class, a guess is always right
    shares = np.bincount(votes.truth, minlength=len(target) + 1) / len(votes.truth)
    guessed = float(shares[target[votes.predicted[changed]]].mean())  # the spare is NO_CLASS's
    noise = np.sqrt(guessed * (1 - guessed) / len(after))
    return bool(after.mean() - guessed > max(_LEAST_KAPPA * (1 - guessed), SIGMAS * noise))


def _relabel(target: Ints, objects: Objects) -> None:
    known = (objects.label < len(target)).nonzero()[0]  # classes may have been added since
    labels = target[objects.label[known]]
    objects.flags[known[labels == NO_CLASS]] |= Flag.DELETED
    objects.label[known] = np.where(labels == NO_CLASS, objects.label[known], labels)
