"""The likely label errors of a review, and their corrections."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from labelproof.data.parallel import in_parallel
from labelproof.data.problems import InputError
from labelproof.data.progress import Progress, quietly
from labelproof.metrics.maps.comparison import MapComparison
from labelproof.metrics.maps.pixels import MapGeometry
from labelproof.metrics.outcomes import NOBODY
from labelproof.metrics.pairing import TRUTH, Pairing
from labelproof.metrics.suspects.listing import SuspectList, Suspicion
from labelproof.metrics.suspects.pooling import suspects
from labelproof.metrics.suspects.reasons import reason
from labelproof.metrics.suspects.witness import Witness
from labelproof.review.sets import ObjectSet, ReviewObject
from labelproof.review.watching import Watch

if TYPE_CHECKING:
    from labelproof.review.review import Review


class Suspects:
    """Every model of the review is heard. The sliders have no effect."""

    def __init__(self, review: "Review") -> None:
        self._review = review
        self._watch = Watch(review)
        self._witnesses: dict[int, Witness] = {}
        self._ranked: SuspectList

    @property
    def models(self) -> list[ObjectSet]:
        return [s for s in self._review.sets if s.is_model and s is not self._review.ground_truth]

    @property
    def obstacle(self) -> str | None:
        """Why this review can have no suspects, if that is so."""
        if self._review.task == "semantic":
            return (
                "Likely label errors are found among objects, and the semantic task has none. "
                "Look at the largest wrong regions instead."
            )
        return None if self.models else "Finding likely label errors needs a model's predictions."

    def ranked(self, progress: Progress = quietly) -> SuspectList:
        """Most likely first. The same list is returned until something changes."""
        if obstacle := self.obstacle:
            raise InputError(obstacle)
        edited = self._watch.edited_images()
        if edited is None or not self._witnesses:
            self._rank_anew(progress)
        elif len(edited):
            kept = self._ranked[~np.isin(self._ranked.image, edited)]
            fresh = suspects([*self._witnesses.values()], edited)
            self._ranked = SuspectList.joined(kept, fresh).strongest_first()
        return self._ranked

    def reason(self, found: SuspectList, index: int) -> str:
        number, models = found.set.item(index), len(self._witnesses)
        name = self._review.sets[number].name
        return reason(found, index, self._witnesses[number].pairing, name, models)

    def label(self, found: SuspectList, index: int) -> ReviewObject | None:
        """The suspected label, unless it is missing."""
        if found.side[index] != TRUTH:
            return None
        return ReviewObject(self._review.ground_truth, found.id.item(index))

    def prediction(self, found: SuspectList, index: int) -> ReviewObject | None:
        """What the model suggests instead. There is none for a spurious label."""
        row = (found.other if found.side[index] == TRUTH else found.id).item(index)
        return None if row == NOBODY else ReviewObject(self._review.sets[found.set[index]], row)

    def correct(self, found: SuspectList, index: int) -> ReviewObject | None:
        """Do what a row suggests, as one undo step that is marked as following the model.

        Returns the label, unless it was deleted.
        """
        now = self.ranked()
        if not (now.suspicion[now.keys == found.keys[index]] == found.suspicion[index]).any():
            raise ValueError("This is no longer a suspect.")
        review, suspicion = self._review, Suspicion(found.suspicion[index])
        label, prediction = self.label(found, index), self.prediction(found, index)
        with review.history.step(suspicion.correction, copied_from=found.set.item(index)):
            if label and prediction:
                mend = review.refit if suspicion == Suspicion.BAD_BOX else review.relabel_as
                mend(label, prediction)
                return label
            if prediction:
                return review.adopt(prediction)[0]
            review.delete(label or [])
        return None

    def _rank_anew(self, progress: Progress) -> None:
        """If this is cancelled, there are no witnesses."""
        self._witnesses = {}
        pairings = {model.number: self._pairing(model) for model in self.models}

        def hear(number: int) -> Witness:
            return Witness(pairings[number], number, progress)

        heard = in_parallel(hear, [*pairings])
        progress("Ranking the suspects", None)
        self._ranked = suspects(heard, None)
        self._witnesses = dict(zip(pairings, heard, strict=True))

    def _pairing(self, model: ObjectSet) -> Pairing:
        comparison = self._review.comparison_with(model)
        pairing = comparison.pairing
        if not isinstance(comparison, MapComparison):
            return pairing
        truth, predictions = (side.things() for side in pairing.sides)
        geometry = MapGeometry(comparison.pixels, pairing.sides)
        return replace(pairing, truth=truth, predictions=predictions, geometry=geometry)
