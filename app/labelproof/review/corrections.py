"""The obvious correction of an error, given that the label is at fault and not the model."""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from labelproof.data.progress import Progress
from labelproof.metrics.maps.semantic import Regions, SemanticComparison
from labelproof.metrics.outcomes import NOBODY, Errors, Kind
from labelproof.metrics.pairing import TRUTH
from labelproof.review.sets import ReviewObject

if TYPE_CHECKING:
    from labelproof.review.review import Review

_MISFITS = Kind.LOCALISATION, Kind.BOTH, Kind.POOR_BOUNDARY, Kind.LOOSE_FIT
_MISCUT = Kind.MERGED, Kind.SPLIT


class Correction(NamedTuple):
    caption: str
    apply: Callable[[], object]
    subject: object
    """What it changes or copies. Two errors may call for the same correction."""


def correct(review: "Review", errors: Errors, progress: Progress) -> None:
    """All corrections are chosen before the first is made, and each object gets only one."""
    chosen: dict[object, Correction] = {}
    for index in range(len(errors)):
        progress("Choosing corrections", index / len(errors))
        found = correction_for(review, errors, index)
        chosen.setdefault(found.subject, found)
    for done, each in enumerate(chosen.values()):
        progress("Correcting labels", done / len(chosen))
        if not (isinstance(each.subject, ReviewObject) and each.subject.deleted):
            each.apply()


def correction_for(review: "Review", errors: Errors, index: int) -> Correction:
    side, kind, other_id = (c.item(index) for c in (errors.side, errors.kind, errors.other))
    own = ReviewObject(review.pair[side], errors.id.item(index))
    if kind == Kind.DUPLICATE_LABEL:
        return Correction("Delete the label", lambda: review.delete(own), own)
    other = None if other_id == NOBODY else ReviewObject(review.pair[1 - side], other_id)
    label, prediction = (own, other) if side == TRUTH else (other, own)
    if isinstance(errors, Regions):
        assert label is not None, "a wrong region lies in a labelled segment"
        return _repainting(review, label, prediction, errors.seed.item(index))
    if kind == Kind.ATTRIBUTES:
        return Correction("Attributes are left as they are", lambda: None, own)
    if label and prediction and kind == Kind.WRONG_CLASS:
        caption = f"Change the label to {prediction.label}"
        return Correction(caption, lambda: review.relabel_as(label, prediction), label)
    # A label that another prediction matches is in the right place, so this is a second object.
    if label and prediction and kind in _MISFITS and label.match in (None, prediction):
        return Correction("Fit the label to it", lambda: _refit(review, label, prediction), label)
    if kind in (Kind.MATCH, Kind.IGNORED, Kind.ABSENT):
        return Correction("There is no obvious correction", lambda: None, own)
    if prediction and (side != TRUTH or kind in _MISCUT):
        return Correction("Add it as a label", lambda: review.adopt(prediction), prediction)
    return Correction("Delete the label", lambda: _concede(review, review.delete, own), own)


def _concede(review: "Review", remove: Callable[..., None], *what: object) -> None:
    """Removing what a model missed copies its opinion as much as adopting a prediction does."""
    with review.history.step("", copied_from=review.pair[-1].number):
        remove(*what)


def _refit(review: "Review", label: ReviewObject, prediction: ReviewObject) -> None:
    review.refit(label, prediction)
    review.relabel_as(label, prediction)


def _repainting(
    review: "Review", label: ReviewObject, prediction: ReviewObject | None, seed: int
) -> Correction:
    comparison, image = review.comparison, label.image_index
    assert isinstance(comparison, SemanticComparison)
    found = comparison.wrong_region_at(image, *divmod(seed, review.images.size(image)[1]))
    if found is None:
        return Correction("It is no longer wrong", lambda: None, None)
    pixels = found[0]
    if prediction is None:
        return Correction(
            "Ignore these pixels", lambda: _concede(review, review.erase, label, pixels), pixels
        )
    caption = f"Paint it as {prediction.label}"
    return Correction(caption, lambda: review.adopt(prediction, pixels), pixels)
