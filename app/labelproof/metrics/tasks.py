"""The tasks that a review can score."""

from collections.abc import Callable
from dataclasses import replace
from pkgutil import resolve_name

from labelproof.metrics.comparison import Comparison
from labelproof.metrics.maps.pixels import MapGeometry, MapPixels
from labelproof.metrics.overlaps import MaskGeometry
from labelproof.metrics.pairing import Pairing

_OF_OBJECTS = "detection.comparison:DetectionComparison", "people.comparison:PeopleComparison"
TASKS = {
    "boxes": _OF_OBJECTS,
    "masks": _OF_OBJECTS,
    "semantic": ("maps.semantic:SemanticComparison", "people.maps:PeoplePixels"),
    "panoptic": ("maps.panoptic:PanopticComparison", "people.maps:PeopleSegments"),
}
"""What compares a model, and what compares people. Only the one in use is imported."""


def compare(
    task: str, people: bool, pairing: Pairing, pixels: MapPixels, iou: float, confidence: float
) -> Comparison:
    """From a pairing by boxes, the tables of its label maps, and the thresholds."""
    make: Callable[..., Comparison] = resolve_name(f"{__package__}.{TASKS[task][people]}")
    if TASKS[task] is not _OF_OBJECTS:
        return make(pairing, pixels, iou, confidence)
    if task == "masks":
        of_maps = all(side.is_map for side in pairing.sides)
        geometry = MapGeometry(pixels, pairing.sides) if of_maps else MaskGeometry(pairing.images)
        pairing = replace(pairing, geometry=geometry)
    things = replace(
        pairing, truth=pairing.truth.things(), predictions=pairing.predictions.things()
    )
    return make(things, iou, confidence)
