"""Runs the searches in order, each on the sets as the repairs before it leave them."""

from collections.abc import Iterator, Sequence

from labelproof.checks.mismatches.case import Case
from labelproof.checks.mismatches.class_mapping import mismapped_classes, suggested_classes
from labelproof.checks.mismatches.class_votes import ClassSuggestion
from labelproof.checks.mismatches.evidence import Fit
from labelproof.checks.mismatches.mask_sizes import misfit_masks
from labelproof.checks.mismatches.mismatch import Mismatch
from labelproof.checks.mismatches.misplaced import misplaced_boxes
from labelproof.checks.mismatches.photo_sizes import misdeclared_photos
from labelproof.checks.mismatches.unsound import unsound_boxes
from labelproof.data.images import Images
from labelproof.formats import Side
from labelproof.formats.maps import MapSource
from labelproof.metrics.pairing import PREDICTIONS, TRUTH


def diagnose(images: Images, classes: list[str], sides: Sequence[Side]) -> list[Mismatch]:
    """The mismatches in the present objects of one side or two. Apply their repairs in order.

    Label maps must all have been scanned.
    """
    are_maps, of_maps = [isinstance(side.source, MapSource) for side in sides], list[Mismatch]()
    if any(are_maps):
        from labelproof.checks.mismatches.maps.diagnosis import diagnose_maps

        of_maps = diagnose_maps(images, classes, sides)
    # Two maps leave only the photos to check; boxes cannot be compared with a faulty map.
    case = _with_shapes_repaired(images, classes, sides[:1] if all(are_maps) or of_maps else sides)
    if case.is_pair and (mismatch := mismapped_classes(case)):
        case.add(mismatch)
    return of_maps + case.found


def suggest_class_map(
    images: Images, classes: list[str], sides: Sequence[Side]
) -> list[ClassSuggestion]:
    """For each predicted class in use, the class that it lies on once the shapes are in place."""
    if len(sides) <= PREDICTIONS:
        return []
    if all(isinstance(side.source, MapSource) for side in sides):
        from labelproof.checks.mismatches.maps.diagnosis import suggest_map_classes

        return suggest_map_classes(images, classes, sides)
    return suggested_classes(_with_shapes_repaired(images, classes, sides))


def _with_shapes_repaired(images: Images, classes: list[str], sides: Sequence[Side]) -> Case:
    case = Case(images, classes, sides)
    for mismatch in filter(None, _shape_searches(case)):
        case.add(mismatch)
        if mismatch.blocking and not mismatch.apply:  # what follows would rest on it
            break
    return case


def _shape_searches(case: Case) -> Iterator[Mismatch | None]:
    """The boxes of a label map come from its pixels, so they are neither doubted nor moved."""
    if case.holds_objects(TRUTH):
        yield misfit_masks(case, TRUTH)
        yield unsound_boxes(case, TRUTH)
    if case.holds_objects(PREDICTIONS):
        yield misfit_masks(case, PREDICTIONS)
    yield misdeclared_photos(case)
    if case.holds_objects(PREDICTIONS) and not Fit.as_written(case.usual_sample).is_sound:
        yield misplaced_boxes(case) or unsound_boxes(case, PREDICTIONS)
