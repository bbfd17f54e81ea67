"""The list of likely label errors, and what any source of them provides."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import numpy as np

from labelproof.data.arrays import Bytes, Floats, Ints, descending_order, stable_order
from labelproof.data.objects import Flag
from labelproof.data.progress import Progress
from labelproof.data.words import tr
from labelproof.metrics.comparison import Comparison
from labelproof.metrics.outcomes import NOBODY, Kind, region_key
from labelproof.metrics.pairing import PREDICTIONS, TRUTH
from labelproof.metrics.versus.errors import SetErrors

FAINTEST = 0.0075
"""Chances under this are not told apart."""

_LOOKS_LIKE = Kind.BACKGROUND, Kind.WRONG_CLASS, Kind.LOCALISATION, Kind.NOT_FOUND


class Suspicion(IntEnum):
    MISSING_LABEL = 0
    WRONG_CLASS = 1
    BAD_BOX = 2
    SPURIOUS_LABEL = 3

    @property
    def key(self) -> str:
        """The name in JSON."""
        return self.name.lower()

    @property
    def caption(self) -> str:
        return (
            tr("Missing label"),
            tr("Wrong class"),
            tr("Badly placed"),
            tr("Spurious label"),
        )[self]


@dataclass(frozen=True, eq=False)
class SuspectList(SetErrors):
    """A row is a label, with the prediction behind the suspicion as `other`; for a missing label,
    it is the prediction. `score` is the prediction's confidence, and `kind` the error that the row
    looks like from the model's side. `set` is the model that suspects it most.
    """

    suspicion: Bytes
    strength: Floats
    """From 0 to 1."""
    suggested: Ints
    """The class that the correction gives, or NOBODY."""
    votes: Ints
    """How many models suspect it."""
    usual: Floats
    """On objects like this one, the model's usual IoU for a badly placed box, and otherwise how
    often it is right. NaN where there is too little data to tell."""
    xywh: Floats
    seed: Ints

    @staticmethod
    def joined(*parts: "SuspectList") -> "SuspectList":
        columns = zip(*(part.columns for part in parts), strict=True)
        return type(parts[0])(*map(np.concatenate, columns))

    def strongest_first(self) -> "SuspectList":
        by_key = stable_order(self.keys)
        return self[by_key[descending_order(self.strength[by_key])]]


class SuspectRegions(SuspectList):
    """Connected areas of a labelled segment. `other` is the predicted segment."""

    are_regions = True

    @property
    def seeds(self) -> Ints:
        return self.seed

    @cached_property
    def subject_keys(self) -> Ints:
        return region_key(self.image, self.seed)


class Opinion(ABC):
    """What one model has to say against the labels.

    How far it can be trusted is measured once, so that an edit leaves other images' suspects alone.
    """

    def __init__(self, comparison: Comparison, number: int, progress: Progress) -> None:
        self.pairing, self.number = comparison.pairing, number
        self.is_silent = not len(self.pairing.predictions.existing_rows())
        """A model without predictions is no evidence against any label."""

    @abstractmethod
    def suspicions(self, images: Ints | None) -> SuspectList:
        """On ascending `images` (None: all), however weak."""

    @abstractmethod
    def reason(self, found: SuspectList, index: int, model: str) -> str: ...

    def _list(
        self,
        suspicion: Suspicion,
        ids: Ints,
        other: Ints,
        chance: Floats,
        iou: Floats | float = np.nan,
        usual: Floats | float = np.nan,
    ) -> SuspectList:
        """Those of some labels, or of predictions that lack one, that are suspected at all."""
        at = (chance > FAINTEST).nonzero()[0]
        iou, usual = (np.broadcast_to(column, len(ids))[at] for column in (iou, usual))
        ids, other, count = ids[at], other[at], len(at)
        side = PREDICTIONS if suspicion == Suspicion.MISSING_LABEL else TRUTH
        objects, predicted = self.pairing.sides[side].objects, self.pairing.predictions.objects
        behind = ids if side == PREDICTIONS else other
        known = (behind != NOBODY).nonzero()[0]
        score, suggested = np.full(count, np.nan), np.full(count, NOBODY)
        is_scored = predicted.has(Flag.SCORED, behind[known])
        score[known] = np.where(is_scored, predicted.score[behind[known]], np.nan)
        if suspicion != Suspicion.SPURIOUS_LABEL:
            suggested[known] = predicted.label[behind[known]]
        return SuspectList(
            side=np.full(count, side),
            id=ids,
            image=objects.image[ids],
            label=objects.label[ids],
            kind=np.full(count, _LOOKS_LIKE[suspicion], np.uint8),
            score=score,
            other=other,
            iou=iou,
            area=self.pairing.areas(side, ids),
            set=np.full(count, self.number),
            suspicion=np.full(count, suspicion, np.uint8),
            strength=chance[at],
            suggested=suggested,
            votes=np.ones(count, np.int64),
            usual=usual,
            xywh=self.pairing.geometry.boxes(objects, ids),
            seed=np.full(count, NOBODY),
        )
