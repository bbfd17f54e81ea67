"""The likely label errors of a review, and their corrections."""

import numpy as np

from labelproof.data.parallel import in_parallel
from labelproof.data.problems import InputError
from labelproof.data.progress import Progress, quietly
from labelproof.data.words import tr
from labelproof.metrics.outcomes import NOBODY
from labelproof.metrics.pairing import TRUTH
from labelproof.metrics.suspects.listing import SuspectList, Suspicion, reason
from labelproof.metrics.suspects.pooling import Opinion, suspects
from labelproof.review.editor import Editor
from labelproof.review.sets import ObjectSet, ReviewObject
from labelproof.review.workspace import Watch, Workspace

_STEPS = "adopt", "change_class", "refit", "delete"
"""By `Suspicion`."""


class Suspects:
    """Every model of the review is heard. The sliders have no effect."""

    def __init__(self, workspace: Workspace, editor: Editor) -> None:
        self._workspace, self._editor, self._watch = workspace, editor, Watch(workspace)
        self._opinions: dict[int, Opinion] = {}
        self._ranked: SuspectList

    @property
    def models(self) -> list[ObjectSet]:
        return self._workspace.models

    @property
    def obstacle(self) -> str | None:
        """Why this review can have no suspects, if that is so."""
        if why := self._workspace.scoring.task.no_suspects:
            return tr(why)
        return (
            None if self.models else tr("Finding likely label errors needs a model's predictions.")
        )

    def ranked(self, progress: Progress = quietly) -> SuspectList:
        """Most likely first. The same list is returned until something changes."""
        if obstacle := self.obstacle:
            raise InputError(obstacle)
        edited = self._watch.edited_images()
        if edited is None or not self._opinions:
            self._rank_anew(progress)
        elif len(edited):
            kept = self._ranked[~np.isin(self._ranked.image, edited)]
            fresh = suspects([*self._opinions.values()], edited)
            self._ranked = SuspectList.joined(kept, fresh).strongest_first()
        return self._ranked

    def reason(self, found: SuspectList, index: int) -> str:
        number, models = found.set.item(index), len(self._opinions)
        name = self._workspace.sets[number].name
        return reason(found, index, self._opinions[number].pairing, name, models)

    def label(self, found: SuspectList, index: int) -> ReviewObject | None:
        """The suspected label, unless it is missing."""
        if found.side[index] != TRUTH:
            return None
        return ReviewObject(self._workspace.ground_truth, found.id.item(index))

    def prediction(self, found: SuspectList, index: int) -> ReviewObject | None:
        """What the model suggests instead. There is none for a spurious label."""
        row = (found.other if found.side[index] == TRUTH else found.id).item(index)
        return None if row == NOBODY else ReviewObject(self._workspace.sets[found.set[index]], row)

    def correct(self, found: SuspectList, index: int) -> ReviewObject | None:
        """Do what a row suggests, as one undo step that is marked as following the model.

        Returns the label, unless it was deleted.
        """
        now = self.ranked()
        if not (now.suspicion[now.keys == found.keys[index]] == found.suspicion[index]).any():
            raise ValueError(tr("This is no longer a suspect."))
        editor, suspicion = self._editor, Suspicion(found.suspicion[index])
        label, prediction = self.label(found, index), self.prediction(found, index)
        with self._workspace.history.step(_STEPS[suspicion], copied_from=found.set.item(index)):
            if label and prediction:
                mend = editor.refit if suspicion == Suspicion.BAD_BOX else editor.relabel_as
                mend(label, prediction)
                return label
            if prediction:
                return editor.adopt(prediction)[0]
            editor.delete(label or [])
        return None

    def _rank_anew(self, progress: Progress) -> None:
        """If this is cancelled, there are no opinions."""
        self._opinions = {}
        pairings = {
            m.number: self._workspace.comparison_with(m).pairing.of_things() for m in self.models
        }

        def hear(number: int) -> Opinion:
            return Opinion(pairings[number], number, progress)

        heard = in_parallel(hear, [*pairings])
        progress(tr("Ranking the suspects"), None)
        self._ranked = suspects(heard, None)
        self._opinions = dict(zip(pairings, heard, strict=True))
