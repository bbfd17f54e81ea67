"""What the labels' looks add to the suspects: a second witness, and suspects of their own."""

from dataclasses import replace

import numpy as np

from labelproof.data import boxes
from labelproof.data.arrays import Floats, Ints
from labelproof.data.words import tr
from labelproof.metrics.outcomes import NOBODY, Kind
from labelproof.metrics.pairing import TRUTH, Pairing
from labelproof.metrics.suspects.listing import SuspectList, Suspicion
from labelproof.metrics.suspects.looks import FEWEST_PEERS, Sight
from labelproof.metrics.suspects.pooling import WEAKEST
from labelproof.metrics.suspects.regression import logit, sigmoid

_WEIGHT = 0.4  # of the looks' evidence beside a model's, which has seen the same pixels
_DOUBT_BY_MODEL = 2.0  # in log odds, where models were heard and do not dispute the class
_ODD, _STRONGEST_OUTLIER = 3.0, 0.3  # from so many deviations on, a label is an outlier
_SUREST = 0.9
_EXPLAINED = 0.5  # of a suspicion, where labels of the suggested class fill the box
_UNSURE = 1e-3


class LookOpinion:
    """Its own rows have no votes. `number` is the set under which they are listed."""

    def __init__(self, sight: Sight, pairing: Pairing, number: int) -> None:
        self._sight, self._pairing, self._number = sight, pairing, number
        truth = pairing.truth
        images = truth.objects.image[truth.existing_rows()]
        self._tells_classes = not (truth.labels_images and np.bincount(images).max(initial=0) > 1)
        """Not where one picture stands for several classes."""

    def added_to(self, found: SuspectList | None, images: Ints | None) -> SuspectList:
        """`found` is what the models suspect on `images`, if any model was heard."""
        if found is None:
            return self._own(images, 0).strongest_first()
        found, own = self._witnessed(found), self._own(images, _DOUBT_BY_MODEL)
        # A label is listed once: as a model's wrong class, or else for its strongest suspicion.
        disputed = found.keys[found.suspicion == Suspicion.WRONG_CLASS]
        both = SuspectList.joined(found, own[~np.isin(own.keys, disputed)]).strongest_first()
        return both[np.sort(np.unique(both.keys, return_index=True)[1])]

    def reason(self, found: SuspectList, index: int) -> str:
        """Empty if the looks have nothing to say about that row."""
        if found.side[index] != TRUTH:
            return ""
        rows, at = self._sight.seen(self._pairing.truth.objects, found.id[[index]])
        label, said = found.label[[index]], found.suggested[[index]]
        name, looks = self._pairing.classes[label.item()], self._sight.looks
        if not len(rows):
            return ""
        if found.suspicion[index] != Suspicion.WRONG_CLASS:
            odd = tr("It looks unlike the other labels of class {label}.", label=name)
            return "" if found.votes[index] else odd
        own, other = looks.chance(at, label).item(), looks.chance(at, said).item()
        if not self._tells_classes or np.isnan(own + other):
            return ""
        return tr(
            "By its looks, it is {said} with a chance of {other:.0%}, and {label} with {own:.0%}.",
            said=self._pairing.classes[said.item()],
            other=np.clip(other, 0.01, 0.99),
            label=name,
            own=np.clip(own, 0.01, 0.99),
        )

    def _witnessed(self, found: SuspectList) -> SuspectList:
        disputed = np.flatnonzero(found.suspicion == Suspicion.WRONG_CLASS)
        rows, at = self._sight.seen(self._pairing.truth.objects, found.id[disputed])
        seen = disputed[np.isin(found.id[disputed], rows)]
        own, other = (
            self._sight.looks.chance(at, label[seen]).clip(_UNSURE)
            for label in (found.label, found.suggested)
        )
        evidence = _WEIGHT * self._tells_classes * np.nan_to_num(np.log(other / own))
        strength = found.strength.copy()
        strength[seen] = sigmoid(logit(strength[seen], 1e-6) + evidence)
        return replace(found, strength=strength)

    def _covered(self, rows: Ints, label: Ints, images: Ints | None) -> Floats:
        """The share of each box that labels of another class take up, as chairs do of a table's."""
        truth, classes = self._pairing.truth, len(self._pairing.classes)
        objects, others = truth.objects, truth.rows(images)
        pairs = boxes.box_intersections(
            objects.xywh[rows],
            objects.image[rows] * classes + label,
            objects.xywh[others],
            objects.image[others] * classes + objects.label[others],
        )
        return np.bincount(pairs.first, pairs.shared / pairs.first_area, len(rows)).clip(max=1)

    def _own(self, images: Ints | None, doubt: float) -> SuspectList:
        objects, looks = self._pairing.truth.objects, self._sight.looks
        rows, at = self._sight.seen(objects, self._pairing.truth.rows(images))
        label = objects.label[rows]
        wrong, other, _ = looks.judge(at, label)
        wrong *= _SUREST * (1 - _EXPLAINED * self._covered(rows, other, images))
        beyond = (looks.oddness(at, label) - _ODD).clip(0) * (
            looks.peer_counts(label) >= FEWEST_PEERS
        )
        stray: Floats = _STRONGEST_OUTLIER * beyond / (1 + beyond)
        is_stray = stray > wrong * self._tells_classes
        chance = np.where(is_stray, stray, wrong * self._tells_classes)
        strength = sigmoid(logit(chance, 1e-6) - doubt)
        kept = strength >= WEAKEST
        rows, is_stray, count = rows[kept], is_stray[kept], np.count_nonzero(kept)
        nobody, unknown = np.full(count, NOBODY), np.full(count, np.nan)
        return SuspectList(
            side=np.full(count, TRUTH),
            id=rows,
            image=objects.image[rows],
            label=label[kept],
            kind=np.where(is_stray, Kind.NOT_FOUND, Kind.WRONG_CLASS).astype(np.uint8),
            score=unknown,
            other=nobody,
            iou=unknown,
            area=self._pairing.areas(TRUTH, rows),
            set=np.full(count, self._number),
            suspicion=np.where(is_stray, Suspicion.SPURIOUS_LABEL, Suspicion.WRONG_CLASS).astype(
                np.uint8
            ),
            strength=strength[kept],
            suggested=np.where(is_stray, NOBODY, other[kept]),
            votes=np.zeros(count, np.int64),
            usual=unknown,
            xywh=self._pairing.geometry.boxes(objects, rows),
            seed=nobody,
        )
