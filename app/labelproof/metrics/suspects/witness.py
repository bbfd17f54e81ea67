"""What one model has to say against the labels."""

import numpy as np

from labelproof.data.arrays import Floats, Ints
from labelproof.data.objects import Flag
from labelproof.data.progress import Progress
from labelproof.metrics.outcomes import NOBODY, Kind
from labelproof.metrics.pairing import PREDICTIONS, TRUTH, Pairing
from labelproof.metrics.suspects.listing import SuspectList, Suspicion
from labelproof.metrics.suspects.reliability import ERROR_RATE, Reliability
from labelproof.metrics.suspects.scene import Scale, Scene

FAINTEST = ERROR_RATE / 4
"""Chances under this are not told apart."""

_LOOKS_LIKE = Kind.BACKGROUND, Kind.WRONG_CLASS, Kind.LOCALISATION, Kind.NOT_FOUND


class Witness:
    """Its reliability is measured once, so that an edit leaves other images' suspects alone."""

    def __init__(self, pairing: Pairing, number: int, progress: Progress) -> None:
        self.pairing, self.number = pairing, number
        self.is_silent = not len(pairing.predictions.existing_rows())
        """A model without predictions is no evidence against any label."""
        self._scale = Scale.of(pairing)
        self._whole: Scene | None = Scene(pairing, self._scale, progress=progress)
        self._reliability = Reliability.learned_from(self._whole, progress)

    def testimony(self, images: Ints | None) -> SuspectList:
        """Every suspicion on ascending `images` (None: all), rival explanations included."""
        scene = (images is None and self._whole) or Scene(self.pairing, self._scale, images)
        self._whole, reliability = None, self._reliability
        beliefs, (label, prediction, iou) = reliability.beliefs(scene), scene.pairs
        labels, predictions = scene.labels.rows, scene.predictions.rows
        traits = scene.prediction_traits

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
        found = reliability.found.measured_chance(scene.label_traits)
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
