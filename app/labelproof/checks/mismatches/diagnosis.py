"""Runs the searches in order, each on the sets as the repairs before it leave them."""

from collections.abc import Iterator, Sequence

from labelproof.checks.mismatches.case import Case
from labelproof.checks.mismatches.class_mapping import WIDE_SAMPLE, label_counts, mismapped_classes
from labelproof.checks.mismatches.class_votes import ClassSuggestion, Votes
from labelproof.checks.mismatches.evidence import Fit
from labelproof.checks.mismatches.mask_sizes import misfit_masks
from labelproof.checks.mismatches.mismatch import Mismatch
from labelproof.checks.mismatches.misplaced import misplaced_boxes
from labelproof.checks.mismatches.photo_sizes import misdeclared_photos
from labelproof.checks.mismatches.unsound import unsound_boxes
from labelproof.data.images import Images
from labelproof.formats import Side
from labelproof.metrics.pairing import PREDICTIONS, TRUTH


def diagnose(images: Images, classes: list[str], sides: Sequence[Side]) -> list[Mismatch]:
    """The mismatches in the present objects of one side or two. Apply their repairs in order."""
    case = _with_shapes_repaired(images, classes, sides)
    if case.is_pair and (mismatch := mismapped_classes(case)):
        case.add(mismatch)
    return case.found


def suggest_class_map(
    images: Images, classes: list[str], sides: Sequence[Side]
) -> list[ClassSuggestion]:
    """For each predicted class in use, the class that it lies on once the boxes are in place."""
    if len(sides) <= PREDICTIONS:
        return []
    case = _with_shapes_repaired(images, classes, sides)
    return Votes.of(case.sample(WIDE_SAMPLE)).suggestions(label_counts(case, PREDICTIONS))


def _with_shapes_repaired(images: Images, classes: list[str], sides: Sequence[Side]) -> Case:
    case = Case(images, classes, sides)
    for mismatch in filter(None, _shape_searches(case)):
        case.add(mismatch)
        if mismatch.blocking and not mismatch.apply:  # what follows would rest on it
            break
    return case


def _shape_searches(case: Case) -> Iterator[Mismatch | None]:
    yield misfit_masks(case, TRUTH)
    yield unsound_boxes(case, TRUTH)
    if case.is_pair:
        yield misfit_masks(case, PREDICTIONS)
    yield misdeclared_photos(case)
    if case.is_pair and not Fit.as_written(case.usual_sample).is_sound:
        yield misplaced_boxes(case) or unsound_boxes(case, PREDICTIONS)
