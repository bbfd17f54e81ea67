"""The tasks that a review can score."""

from collections.abc import Callable
from dataclasses import replace

from labelproof.metrics.comparison import Comparison
from labelproof.metrics.detection.comparison import DetectionComparison
from labelproof.metrics.maps.panoptic import PanopticComparison
from labelproof.metrics.maps.pixels import MapGeometry, MapPixels
from labelproof.metrics.maps.semantic import SemanticComparison
from labelproof.metrics.overlaps import MaskGeometry
from labelproof.metrics.pairing import Pairing

Task = Callable[[Pairing, MapPixels, float, float], Comparison]
"""From a pairing by boxes, the tables of its label maps, and the IoU and confidence thresholds."""


def _boxes(pairing: Pairing, pixels: MapPixels, iou: float, confidence: float) -> Comparison:
    things = replace(
        pairing, truth=pairing.truth.things(), predictions=pairing.predictions.things()
    )
    return DetectionComparison(things, iou, confidence)


def _masks(pairing: Pairing, pixels: MapPixels, iou: float, confidence: float) -> Comparison:
    of_maps = all(side.is_map for side in pairing.sides)
    geometry = MapGeometry(pixels, pairing.sides) if of_maps else MaskGeometry(pairing.images)
    return _boxes(replace(pairing, geometry=geometry), pixels, iou, confidence)


TASKS: dict[str, Task] = {
    "boxes": _boxes,
    "masks": _masks,
    "semantic": SemanticComparison,
    "panoptic": PanopticComparison,
}


def compare(
    task: str, people: bool, pairing: Pairing, pixels: MapPixels, iou: float, confidence: float
) -> Comparison:
    return TASKS[task](pairing, pixels, iou, confidence)
