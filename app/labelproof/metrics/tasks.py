"""The tasks that a review can score."""

from dataclasses import replace

from labelproof.metrics.comparison import Comparison
from labelproof.metrics.detection.comparison import DetectionComparison
from labelproof.metrics.maps.panoptic import PanopticComparison
from labelproof.metrics.maps.pixels import MapGeometry, MapPixels
from labelproof.metrics.maps.semantic import SemanticComparison
from labelproof.metrics.overlaps import MaskGeometry
from labelproof.metrics.pairing import Pairing
from labelproof.metrics.people.comparison import PeopleComparison
from labelproof.metrics.people.maps import PeoplePixels, PeopleSegments

TASKS = "boxes", "masks", "semantic", "panoptic"


def compare(
    task: str, people: bool, pairing: Pairing, pixels: MapPixels, iou: float, confidence: float
) -> Comparison:
    """From a pairing by boxes, the tables of its label maps, and the thresholds."""
    if task == "semantic":
        return (PeoplePixels if people else SemanticComparison)(pairing, pixels, iou, confidence)
    if task == "panoptic":
        return (PeopleSegments if people else PanopticComparison)(pairing, pixels, iou, confidence)
    if task == "masks":
        of_maps = all(side.is_map for side in pairing.sides)
        geometry = MapGeometry(pixels, pairing.sides) if of_maps else MaskGeometry(pairing.images)
        pairing = replace(pairing, geometry=geometry)
    things = replace(
        pairing, truth=pairing.truth.things(), predictions=pairing.predictions.things()
    )
    return (PeopleComparison if people else DetectionComparison)(things, iou, confidence)
