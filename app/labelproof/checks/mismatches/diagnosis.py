"""Runs the searches in order, each on the sets as the repairs before it leave them."""

from collections.abc import Iterator, Sequence
from pkgutil import resolve_name

import msgspec

from labelproof.checks.mismatches.box_fit import Fit
from labelproof.checks.mismatches.box_search import (
    inside_out_boxes,
    misplaced_boxes,
    recorded_repair,
    unsound_boxes,
)
from labelproof.checks.mismatches.class_search import mismapped_classes, suggested_classes
from labelproof.checks.mismatches.class_votes import ClassSuggestion
from labelproof.checks.mismatches.search import (
    Mismatch,
    Repair,
    RepairData,
    RepairValues,
    Search,
    Sets,
)
from labelproof.checks.mismatches.size_search import misdeclared_photos, misfit_masks, stray_masks
from labelproof.data.columns import CORNERS, KEYPOINTS
from labelproof.data.images import Images
from labelproof.data.objects import Flag
from labelproof.data.problems import InputError
from labelproof.data.words import tr
from labelproof.formats import Side
from labelproof.formats.project import map_sources
from labelproof.metrics.pairing import PREDICTIONS, TRUTH

# By kind, as `module:Class`. Most sets need none of them, so each is imported on first use.
_REPAIRS = {
    "boxes": "box_repairs:BoxRepair",
    "masks": "size_search:MaskRepair",
    "photos": "size_search:PhotoRepair",
    "classes": "class_search:ClassRepair",
    "keypoints": "point_search:PoseRepair",
    "areas": "point_search:AreaRepair",
    "angles": "angle_search:AngleRepair",
    "maps": "map_search:MapRepair",
}


def diagnose(images: Images, classes: list[str], sides: Sequence[Side]) -> list[Mismatch]:
    """The mismatches in the present objects of one side or two. Apply their repairs in order.

    Label maps must all have been scanned.
    """
    maps, of_maps = map_sources(sides), list[Mismatch]()
    if maps:
        from labelproof.checks.mismatches.map_search import diagnose_maps

        of_maps = diagnose_maps(Sets(images, classes, sides))
    # Two maps leave only the photos to check; boxes cannot be compared with a faulty map.
    sides = sides[:1] if len(maps) == len(sides) or of_maps else sides
    search = _with_shapes_repaired(Sets(images, classes, sides))
    if search.is_pair and (mismatch := mismapped_classes(search)):
        search.add(mismatch)
    if search.is_pair and all(mismatch.apply for mismatch in search.found if mismatch.blocking):
        if not maps and all(side.objects.has(Flag.MASKED).any() for side in sides):
            search.found += filter(None, [stray_masks(search, s) for s in (TRUTH, PREDICTIONS)])
        if all(KEYPOINTS in side.objects.extra for side in sides):
            from labelproof.checks.mismatches.point_search import misread_poses

            search.found += misread_poses(search)
    return of_maps + search.found


def suggest_class_map(
    images: Images, classes: list[str], sides: Sequence[Side]
) -> list[ClassSuggestion]:
    """For each predicted class in use, the class that it lies on once the shapes are in place."""
    if len(sides) <= PREDICTIONS:
        return []
    if len(map_sources(sides)) == len(sides):
        from labelproof.checks.mismatches.map_search import suggest_map_classes

        return suggest_map_classes(Sets(images, classes, sides))
    return suggested_classes(_with_shapes_repaired(Sets(images, classes, sides)))


def repair_from(
    values: RepairValues, images: Images, classes: list[str], sides: Sequence[Side]
) -> Repair:
    """The repair that `Mismatch.values` describes. Nothing is searched for."""
    return _stored(values).ready_for(Sets(images, classes, sides))


def repair_name(values: RepairValues) -> str:
    return _stored(values).name


def _stored(values: RepairValues) -> RepairData:
    try:
        kind: type[RepairData] = resolve_name(f"{__package__}.{_REPAIRS[values['kind']]}")
        data = kind.of_values(values)
        _ = data.name  # which looks up every key
    except (KeyError, msgspec.ValidationError) as error:
        raise InputError(tr("A stored repair cannot be read: {why}.", why=error)) from error
    return data


def recover_repair(
    sentence: str,
    codes: tuple[str, ...],
    side: int,
    images: Images,
    classes: list[str],
    sides: Sequence[Side],
) -> RepairValues | None:
    """The values of a repair that a review file of version 1 has only the sentence of.

    What the sentence recorded is kept, and the rest is searched for. None if nothing is found.
    """
    found = (m for m in diagnose(images, classes, sides) if m.values and m.side == side)
    alike = next((mismatch for mismatch in found if mismatch.codes == tuple(codes)), None)
    if not (alike and alike.repair == sentence) and (
        recorded := recorded_repair(sentence, side, Search(Sets(images, classes, sides)))
    ):
        return recorded.as_values()
    return alike.values if alike else None


def _with_shapes_repaired(sets: Sets) -> Search:
    search = Search(sets)
    for mismatch in filter(None, () if search.labels_images else _shape_searches(search)):
        search.add(mismatch)
        if mismatch.blocking and not mismatch.apply:  # what follows would rest on it
            break
    return search


def _shape_searches(search: Search) -> Iterator[Mismatch | None]:
    """The boxes of a label map come from its pixels, so they are neither doubted nor moved."""
    if search.holds_objects(TRUTH):
        yield misfit_masks(search, TRUTH)
        yield unsound_boxes(search, TRUTH) or inside_out_boxes(search, TRUTH)
    if search.holds_objects(PREDICTIONS):
        yield misfit_masks(search, PREDICTIONS)
    yield misdeclared_photos(search)
    if search.holds_objects(PREDICTIONS):
        if not Fit.as_written(search.usual_sample).is_sound:
            yield misplaced_boxes(search) or unsound_boxes(search, PREDICTIONS)
        yield inside_out_boxes(search, PREDICTIONS)
    if search.is_pair and any(CORNERS in side.objects.extra for side in search.sides):
        from labelproof.checks.mismatches.angle_search import crossed_corners, misread_angles

        yield crossed_corners(search, TRUTH) or crossed_corners(search, PREDICTIONS)
        yield misread_angles(search)
