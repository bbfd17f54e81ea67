"""What each model suspects, and one list of it all, in which each label error appears once."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from labelproof.data.arrays import Floats, Ints
from labelproof.data.objects import Flag, Objects
from labelproof.data.progress import Progress
from labelproof.metrics.outcomes import NOBODY, Kind
from labelproof.metrics.pairing import PREDICTIONS, TRUTH, Pairing
from labelproof.metrics.similarity import BoxGeometry, Selection
from labelproof.metrics.suspects.listing import SuspectList, Suspicion
from labelproof.metrics.suspects.model_output import ModelOutput, Scale
from labelproof.metrics.suspects.regression import logit, sigmoid
from labelproof.metrics.suspects.reliability import ERROR_RATE, Reliability

FAINTEST = ERROR_RATE / 4
"""Chances under this are not told apart."""

_LOOKS_LIKE = Kind.BACKGROUND, Kind.WRONG_CLASS, Kind.LOCALISATION, Kind.NOT_FOUND


class Opinion:
    """Its reliability is measured once, so that an edit leaves other images' suspects alone."""

    def __init__(self, pairing: Pairing, number: int, progress: Progress) -> None:
        self.pairing, self.number = pairing, number
        self.is_silent = not len(pairing.predictions.existing_rows())
        """A model without predictions is no evidence against any label."""
        self._scale = Scale.of(pairing)
        self._whole: ModelOutput | None = ModelOutput(pairing, self._scale, progress=progress)
        self._reliability = Reliability.learned_from(self._whole, progress)

    def suspicions(self, images: Ints | None) -> SuspectList:
        """Every suspicion on ascending `images` (None: all), rival explanations included."""
        output = (images is None and self._whole) or ModelOutput(self.pairing, self._scale, images)
        self._whole, reliability = None, self._reliability
        beliefs, (label, prediction, iou) = reliability.beliefs(output), output.pairs
        labels, predictions = output.labels.rows, output.predictions.rows
        traits = output.prediction_traits

        def alone(suspicion: Suspicion, rows: Ints, chance: Floats, usual: Floats) -> SuspectList:
            at = (chance > FAINTEST).nonzero()[0]
            nobody, no_overlap = np.full(len(at), NOBODY), np.full(len(at), np.nan)
            return self._list(suspicion, rows[at], nobody, no_overlap, chance[at], usual[at])

        def paired(suspicion: Suspicion, chance: Floats, usual: Floats) -> SuspectList:
            at = (chance > FAINTEST).nonzero()[0]
            own, other = labels[label[at]], predictions[prediction[at]]
            return self._list(suspicion, own, other, iou[at], chance[at], usual[prediction[at]])

        real, named, usual_iou = (
            regression.measured_chance(traits)
            for regression in (reliability.real, reliability.named, reliability.fit)
        )
        found = reliability.found.measured_chance(output.label_traits)
        return SuspectList.joined(
            alone(Suspicion.MISSING_LABEL, predictions, beliefs.missing, real),
            paired(Suspicion.WRONG_CLASS, beliefs.wrong_class, named),
            paired(Suspicion.BAD_BOX, beliefs.bad_box, usual_iou),
            alone(Suspicion.SPURIOUS_LABEL, labels, beliefs.spurious * (not self.is_silent), found),
        )

    def _list(
        self,
        suspicion: Suspicion,
        ids: Ints,
        other: Ints,
        iou: Floats,
        chance: Floats,
        usual: Floats,
    ) -> SuspectList:
        side = PREDICTIONS if suspicion == Suspicion.MISSING_LABEL else TRUTH
        objects, predicted = self.pairing.sides[side].objects, self.pairing.predictions.objects
        score = np.full(len(ids), np.nan)
        if suspicion != Suspicion.SPURIOUS_LABEL:
            suggested = ids if side == PREDICTIONS else other
            score = np.where(
                predicted.has(Flag.SCORED, suggested), predicted.score[suggested], score
            )
        found = SuspectList(
            side=np.full(len(ids), side),
            id=ids,
            image=objects.image[ids],
            label=objects.label[ids],
            kind=np.full(len(ids), _LOOKS_LIKE[suspicion], np.uint8),
            score=score,
            other=other,
            iou=iou,
            area=self.pairing.areas(side, ids),
            suspicion=np.full(len(ids), suspicion, np.uint8),
            strength=chance,
            set=np.full(len(ids), self.number),
            votes=np.ones(len(ids), np.int64),
            usual=usual,
            xywh=objects.xywh[ids],
        )
        return found[~self.pairing.ignored(ids)] if side == TRUTH else found


WEAKEST = 0.05
"""The strength from which a suspicion is listed."""

_CORRELATION = 0.6  # between the mistakes of any two models
_SAME_OBJECT, _SAME_OBJECT_OF_ANY_CLASS = 0.5, 0.75  # IoU of boxes


def suspects(opinions: Sequence[Opinion], images: Ints | None) -> SuspectList:
    """The suspects on ascending `images` (None: all). No image depends on another."""
    heard = SuspectList.joined(*(w.suspicions(images) for w in opinions)).strongest_first()

    # Suspicions are about the same thing if they name one label, or one unlabelled object.
    missing = (heard.side != TRUTH).nonzero()[0]
    subject = heard.id.copy()
    subject[missing] = -1 - _leaders(_proposals(heard[missing], opinions))
    _, strongest, subject = np.unique(subject, return_index=True, return_inverse=True)

    model = np.searchsorted([opinion.number for opinion in opinions], heard.set)
    chances = np.zeros((len(opinions), len(strongest)))
    np.add.at(chances, (model, subject), heard.strength)
    votes = np.maximum((chances >= WEAKEST).sum(axis=0), 1)
    strength = _pooled(chances[[not opinion.is_silent for opinion in opinions]])
    pooled = replace(heard[strongest], strength=strength, votes=votes)
    pooled = pooled[pooled.strength >= WEAKEST].strongest_first()

    # One object may still be both the cure for one label and a missing one, or be labelled twice.
    return pooled[_leaders(_proposals(pooled, opinions)) == np.arange(len(pooled))]


def _pooled(chances: Floats) -> Floats:
    """Add up the models' evidence, at a discount since models tend to err alike."""
    prior = logit(np.array(ERROR_RATE), 0)
    evidence = (logit(chances, FAINTEST / 2) - prior).sum(axis=0)
    return sigmoid(prior + evidence / (1 + _CORRELATION * (len(chances) - 1)))


def _proposals(found: SuspectList, opinions: Sequence[Opinion]) -> Selection:
    """The box and class that each row wants labelled or, in a group of their own, deleted."""
    proposed = Objects.of_boxes(found.image, found.label, found.xywh)
    for opinion in opinions:
        own = ((found.set == opinion.number) & (found.other != NOBODY)).nonzero()[0]
        predicted, rows = opinion.pairing.predictions.objects, found.other[own]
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
