"""The obvious correction of an error, given that the label is at fault and not the model."""

from collections.abc import Callable
from typing import Any, NamedTuple

from labelproof.data.progress import Progress
from labelproof.data.words import tr
from labelproof.metrics.outcomes import NOBODY, Errors, Kind
from labelproof.metrics.pairing import TRUTH
from labelproof.review.editor import Editor
from labelproof.review.sets import ReviewObject
from labelproof.review.workspace import Workspace

_MISFITS = Kind.LOCALISATION, Kind.BOTH, Kind.POOR_BOUNDARY, Kind.LOOSE_FIT
_MISCUT = Kind.MERGED, Kind.SPLIT


class Correction(NamedTuple):
    caption: str
    apply: Callable[[], object]
    subject: object
    """What it changes or copies. Two errors may call for the same correction."""


class Corrections:
    def __init__(self, workspace: Workspace, editor: Editor) -> None:
        self._workspace, self._editor = workspace, editor

    def make(self, errors: Errors, progress: Progress) -> None:
        """All corrections are chosen before the first is made, and each object gets only one."""
        chosen: dict[object, Correction] = {}
        for index in range(len(errors)):
            progress(tr("Choosing corrections"), index / len(errors))
            found = self.of(errors, index)
            chosen.setdefault(found.subject, found)
        for done, each in enumerate(chosen.values()):
            progress(tr("Correcting labels"), done / len(chosen))
            if not (isinstance(each.subject, ReviewObject) and each.subject.deleted):
                each.apply()

    def of(self, errors: Errors, index: int) -> Correction:
        side, kind, other_id = (c.item(index) for c in (errors.side, errors.kind, errors.other))
        own = ReviewObject(self._workspace.pair[side], errors.id.item(index))
        if kind == Kind.DUPLICATE_LABEL:
            return Correction(tr("Delete the label"), lambda: self._editor.delete(own), own)
        other = (
            None if other_id == NOBODY else ReviewObject(self._workspace.pair[1 - side], other_id)
        )
        label, prediction = (own, other) if side == TRUTH else (other, own)
        if (seed := errors.seed_of(index)) is not None:
            assert label is not None, "a wrong region lies in a labelled segment"
            return self._repainting(label, prediction, seed)
        if kind == Kind.ATTRIBUTES:
            return Correction(tr("Attributes are left as they are"), lambda: None, own)
        if label and prediction and kind == Kind.WRONG_CLASS:
            caption = tr("Change the label to {name}", name=prediction.label)
            return Correction(caption, lambda: self._editor.relabel_as(label, prediction), label)
        # A label that another prediction matches is in the right place, so this is a second object.
        if label and prediction and kind in _MISFITS and label.match in (None, prediction):
            return Correction(
                tr("Fit the label to it"), lambda: self._refit(label, prediction), label
            )
        if kind in (Kind.MATCH, Kind.IGNORED, Kind.ABSENT):
            return Correction(tr("There is no obvious correction"), lambda: None, own)
        if prediction and (side != TRUTH or kind in _MISCUT):
            return Correction(
                tr("Add it as a label"), lambda: self._editor.adopt(prediction), prediction
            )
        return Correction(
            tr("Delete the label"), lambda: self._concede(self._editor.delete, own), own
        )

    def _concede(self, remove: Callable[..., None], *what: object) -> None:
        """Removing what a model missed copies its opinion as much as adopting a prediction does."""
        with self._workspace.history.step("", copied_from=self._workspace.pair[-1].number):
            remove(*what)

    def _refit(self, label: ReviewObject, prediction: ReviewObject) -> None:
        self._editor.refit(label, prediction)
        self._editor.relabel_as(label, prediction)

    def _repainting(
        self, label: ReviewObject, prediction: ReviewObject | None, seed: int
    ) -> Correction:
        image = label.image_index
        found = self._workspace.comparison.region_at(
            image, *divmod(seed, label.owner.images.size(image)[1])
        )
        if found is None:
            return Correction(tr("It is no longer wrong"), lambda: None, None)
        pixels = found.pixels
        if prediction is None:
            return Correction(
                tr("Ignore these pixels"),
                lambda: self._concede(self._editor.erase, label, pixels),
                pixels,
            )
        caption = tr("Paint it as {name}", name=prediction.label)
        return Correction(caption, lambda: self._editor.adopt(prediction, pixels), pixels)


def correction_for(review: "Any", errors: Errors, index: int) -> Correction:
    found: Correction = review.triage.corrections.of(errors, index)
    return found
