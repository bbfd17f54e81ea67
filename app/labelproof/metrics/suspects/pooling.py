"""From what each model suspects to one list, in which each label error appears once."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from labelproof.data.arrays import Floats, Ints
from labelproof.data.objects import Objects
from labelproof.metrics.outcomes import NOBODY
from labelproof.metrics.pairing import TRUTH
from labelproof.metrics.similarity import BoxGeometry, Selection
from labelproof.metrics.suspects.listing import SuspectList, Suspicion
from labelproof.metrics.suspects.regression import logit, sigmoid
from labelproof.metrics.suspects.reliability import ERROR_RATE
from labelproof.metrics.suspects.witness import FAINTEST, Witness

WEAKEST = 0.05
"""The strength from which a suspicion is listed."""

_CORRELATION = 0.6  # between the mistakes of any two models
_SAME_OBJECT, _SAME_OBJECT_OF_ANY_CLASS = 0.5, 0.75  # IoU of boxes


def suspects(witnesses: Sequence[Witness], images: Ints | None) -> SuspectList:
    """The suspects on ascending `images` (None: all). No image depends on another."""
    heard = SuspectList.joined(*(w.testimony(images) for w in witnesses)).strongest_first()

    # Suspicions are about the same thing if they name one label, or one unlabelled object.
    missing = (heard.side != TRUTH).nonzero()[0]
    subject = heard.id.copy()
    subject[missing] = -1 - _leaders(_proposals(heard[missing], witnesses))
    _, strongest, subject = np.unique(subject, return_index=True, return_inverse=True)

    model = np.searchsorted([witness.number for witness in witnesses], heard.set)
    chances = np.zeros((len(witnesses), len(strongest)))
    np.add.at(chances, (model, subject), heard.strength)
    votes = np.maximum((chances >= WEAKEST).sum(axis=0), 1)
    strength = _pooled(chances[[not witness.is_silent for witness in witnesses]])
    pooled = replace(heard[strongest], strength=strength, votes=votes)
    pooled = pooled[pooled.strength >= WEAKEST].strongest_first()

    # One object may still be both the cure for one label and a missing one, or be labelled twice.
    return pooled[_leaders(_proposals(pooled, witnesses)) == np.arange(len(pooled))]


def _pooled(chances: Floats) -> Floats:
    """Add up the models' evidence, at a discount since models tend to err alike."""
    prior = logit(np.array(ERROR_RATE), 0)
    evidence = (logit(chances, FAINTEST / 2) - prior).sum(axis=0)
    return sigmoid(prior + evidence / (1 + _CORRELATION * (len(chances) - 1)))


def _proposals(found: SuspectList, witnesses: Sequence[Witness]) -> Selection:
    """The box and class that each row wants labelled or, in a group of their own, deleted."""
    proposed = Objects.of_boxes(found.image, found.label, found.xywh)
    for witness in witnesses:
        own = ((found.set == witness.number) & (found.other != NOBODY)).nonzero()[0]
        predicted, rows = witness.pairing.predictions.objects, found.other[own]
        proposed.label[own], proposed.xywh[own] = predicted.label[rows], predicted.xywh[rows]
    group = 2 * found.image + (found.suspicion == Suspicion.SPURIOUS_LABEL)
    return Selection(proposed, np.arange(len(found)), group)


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
