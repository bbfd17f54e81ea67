"""From each model's suspicions to one list, and what the reviewer's verdicts teach about it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from labelproof.data.arrays import Bools, Floats, Ints
from labelproof.data.objects import Objects
from labelproof.data.words import tr, tr_count
from labelproof.metrics.outcomes import NOBODY
from labelproof.metrics.pairing import TRUTH
from labelproof.metrics.protocols import SIZE_NAMES, size_classes
from labelproof.metrics.similarity import BoxGeometry, Selection
from labelproof.metrics.suspects.listing import FAINTEST, Opinion, SuspectList, Suspicion
from labelproof.metrics.suspects.model_output import highest
from labelproof.metrics.suspects.regression import logit, sigmoid

WEAKEST = 0.04
"""The strength from which a suspicion is listed."""

_ERROR_RATE = 0.03  # of labels, before any model is heard
_CORRELATION = 0.6  # between the mistakes of any two models
_SAME_OBJECT, _SAME_OBJECT_OF_ANY_CLASS = 0.5, 0.75  # IoU of boxes
_BESIDE, _OVERSHADOWED = 0.3, 0.6  # IoU with a stronger suspect, and what that leaves of strength

RECENT = 20  # verdicts
_NOT_WORTH = 0.1


def suspects(opinions: Sequence[Opinion], images: Ints | None) -> SuspectList:
    """The suspects on ascending `images` (None: all). No image depends on another."""
    heard = SuspectList.joined(*(each.suspicions(images) for each in opinions)).strongest_first()
    has_places = not opinions[0].pairing.truth.labels_images

    # Suspicions are about the same thing if they name one label, or one unlabelled object.
    missing, subject = (heard.side != TRUTH).nonzero()[0], heard.subject_keys.copy()
    subject[missing] = -1 - _leaders(_proposals(heard[missing], opinions))
    _, strongest, subject = np.unique(subject, return_index=True, return_inverse=True)

    chances = np.zeros((len(opinions), len(strongest)))
    for row, opinion in zip(chances, opinions, strict=True):
        own = heard.set == opinion.number
        np.maximum.at(row, subject[own], heard.strength[own])
    pooled = replace(heard[strongest], votes=np.maximum((chances >= WEAKEST).sum(axis=0), 1))
    if len(chances := chances[[not opinion.is_silent for opinion in opinions]]) > 1:
        pooled = replace(pooled, strength=_pooled(chances))
    pooled = pooled[pooled.strength >= WEAKEST].strongest_first()
    if pooled.are_regions or not has_places:
        return pooled

    # One object may still be both the cure for one label and a missing one, or be labelled twice.
    pooled = pooled[_leaders(_proposals(pooled, opinions)) == np.arange(len(pooled))]
    # And of suspects that overlap, the weaker one is often only a trace of the other's error.
    boxes = Objects.of_boxes(pooled.image, pooled.label, pooled.xywh)
    everything = Selection.by_image(boxes, np.arange(len(pooled)))
    weaker, _, _ = BoxGeometry().overlaps_within(everything, _BESIDE)
    shadow = highest(len(pooled), weaker, np.ones(len(weaker)))
    return replace(pooled, strength=pooled.strength * _OVERSHADOWED**shadow).strongest_first()


def _pooled(chances: Floats) -> Floats:
    """Add up the models' evidence, at a discount since models tend to err alike."""
    prior = logit(np.array(_ERROR_RATE), 0)
    evidence = (logit(chances, FAINTEST / 2) - prior).sum(axis=0)
    return sigmoid(prior + evidence / (1 + _CORRELATION * (len(chances) - 1)))


def _proposals(found: SuspectList, opinions: Sequence[Opinion]) -> Selection:
    """The box and class that each row wants labelled or, in a group of their own, deleted."""
    deletes = found.suspicion == Suspicion.SPURIOUS_LABEL
    label = np.where(found.suggested == NOBODY, found.label, found.suggested)
    proposed = Objects.of_boxes(found.image, label, found.xywh)
    for opinion in opinions:
        own = ((found.set == opinion.number) & (found.other != NOBODY) & ~deletes).nonzero()[0]
        geometry, predicted = opinion.pairing.geometry, opinion.pairing.predictions.objects
        proposed.xywh[own] = geometry.boxes(predicted, found.other[own])
    pairing = opinions[0].pairing
    place = (
        found.image * len(pairing.classes) + label if pairing.truth.labels_images else found.image
    )
    return Selection(proposed, np.arange(len(found)), 2 * place + deletes)


def _leaders(proposals: Selection) -> Ints:
    """For each box, the first one that is the same object."""
    later, earlier, iou = BoxGeometry().overlaps_within(proposals, _SAME_OBJECT)
    label = proposals.objects.label
    same = (label[later] == label[earlier]) | (iou >= _SAME_OBJECT_OF_ANY_CLASS)
    leader = proposals.rows.copy()
    np.minimum.at(leader, later[same], earlier[same])
    while (leader != leader[leader]).any():
        leader = leader[leader]
    return leader


@dataclass(frozen=True, eq=False)
class Lessons:
    """How much likelier, or less likely, the verdicts make each group of suspects.

    It is a logistic regression on top of the strengths, with an offset for each group.
    """

    groups: Ints
    offsets: Floats

    @staticmethod
    def of(judged: SuspectList, is_error: Bools) -> "Lessons":
        keys = _groups(judged)
        groups, member = np.unique(keys, return_inverse=True)
        member, offsets = member.reshape(keys.shape), np.zeros(len(groups))
        value = logit(judged.strength, 1e-3)
        for _ in range(_PASSES):
            for own, variance in zip(member, _VARIANCES, strict=True):
                chance, here = sigmoid(value), np.bincount(own, minlength=len(groups))
                slope = np.bincount(own, is_error - chance, len(groups)) - offsets / variance
                step = (here > 0) * slope / (here / 4 + 1 / variance)
                offsets, value = offsets + step, value + step[own]
        return Lessons(groups, offsets)

    def strengths(self, found: SuspectList) -> Floats:
        keys = _groups(found)
        at = self.groups.searchsorted(keys)
        is_known = np.append(self.groups, -1)[at] == keys
        odds = np.exp((np.append(self.offsets, 0)[at] * is_known).sum(axis=0)) * found.strength
        return np.asarray(odds / (odds + 1 - found.strength))


_VARIANCES = 0.4, 0.4, 0.2, 0.1, 0.8, 0.15, 0.25  # of the offsets, for each way of grouping
_PASSES = 20


def _groups(found: SuspectList) -> Ints:
    """A row for each way of grouping: all, by kind, class and size, and by kind and more."""
    kind, size = found.suspicion.astype(np.int64), size_classes(found.area)
    overlap = np.nan_to_num(found.iou).clip(0, 0.99) // 0.2
    ways = (
        0 * kind,
        kind,
        found.label,
        size,
        found.label * len(Suspicion) + kind,
        kind * (len(SIZE_NAMES) + 1) + size,
        overlap.astype(np.int64) * len(Suspicion) + kind,
    )
    return np.array([way * len(ways) + number for number, way in enumerate(ways)])


class HitRate(NamedTuple):
    """Of the suspects that were judged as a wrong label or a wrong model."""

    judged: int
    errors: int
    recent_errors: int
    """Among the last `RECENT`."""
    expected: float
    """How many errors the next `RECENT` suspects are likely to hold."""
    left: int

    @property
    def is_worth_going_on(self) -> bool:
        is_thin = max(self.recent_errors, self.expected) < _NOT_WORTH * RECENT
        return self.left > 0 and not (self.judged >= RECENT and is_thin)

    @property
    def text(self) -> str:
        if not self.judged:
            return tr("Your verdicts will teach the ranking which suspects are really wrong here.")
        rate = tr_count(
            "{errors:,} of {count:,} judged suspect was a label error ({share:.0%}).",
            "{errors:,} of {count:,} judged suspects were label errors ({share:.0%}).",
            self.judged,
            errors=self.errors,
            share=self.errors / self.judged,
        )
        if not self.left:
            advice = tr("None is left.")
        elif self.is_worth_going_on:
            count = min(self.left, RECENT)
            advice = tr(
                "Expect about {errors:.0f} in the next {count}.", errors=self.expected, count=count
            )
        else:
            advice = tr("Few are left to find, so it is hardly worth going on.")
        return f"{rate} {advice}"
