"""Runs the searches on label maps in order."""

from collections.abc import Sequence

from labelproof.checks.mismatches.class_votes import ClassSuggestion
from labelproof.checks.mismatches.maps.binary import find_binary_masks
from labelproof.checks.mismatches.maps.case import MapCase
from labelproof.checks.mismatches.maps.class_mapping import find_class_mapping, suggested_classes
from labelproof.checks.mismatches.maps.interpolated import find_interpolation
from labelproof.checks.mismatches.maps.misplaced import find_misfits, find_turn
from labelproof.checks.mismatches.mismatch import Mismatch
from labelproof.data.images import Images
from labelproof.formats import Side
from labelproof.metrics.pairing import TRUTH


def diagnose_maps(images: Images, classes: list[str], sides: Sequence[Side]) -> list[Mismatch]:
    case = _with_maps_repaired(images, classes, sides)
    if case.is_pair and not any("mask-values" in mismatch.codes for mismatch in case.found):
        find_class_mapping(case)
    return case.found


def suggest_map_classes(
    images: Images, classes: list[str], sides: Sequence[Side]
) -> list[ClassSuggestion]:
    rows = suggested_classes(_with_maps_repaired(images, classes, sides))
    # A repair that is not applied yet may bring a class that the project lacks.
    return [row for row in rows if (row.suggested or 0) < len(classes)]


def _with_maps_repaired(images: Images, classes: list[str], sides: Sequence[Side]) -> MapCase:
    """Everything but the order of the classes. Sides that hold objects are left alone."""
    case = MapCase(images, classes, sides)
    if TRUTH in case.sources:
        find_binary_masks(case)
    for side in case.sources:
        find_misfits(case, side)
    if case.is_pair:
        find_turn(case)
    for side in case.sources:
        find_interpolation(case, side)
    return case
