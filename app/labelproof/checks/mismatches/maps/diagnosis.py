"""Runs the searches on label maps in order."""

from collections.abc import Sequence

from labelproof.checks.mismatches.maps.binary import find_binary_masks
from labelproof.checks.mismatches.maps.case import MapCase
from labelproof.checks.mismatches.maps.interpolated import find_interpolation
from labelproof.checks.mismatches.maps.misplaced import find_misfits, find_turn
from labelproof.data.images import Images
from labelproof.formats import Side
from labelproof.metrics.pairing import TRUTH


def with_maps_repaired(images: Images, classes: list[str], sides: Sequence[Side]) -> MapCase:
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
