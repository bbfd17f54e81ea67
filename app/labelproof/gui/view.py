"""How a review is shown: which sets, where, and in which colours."""

from dataclasses import dataclass
from typing import NamedTuple

from labelproof.report import look
from labelproof.review import Review


class Exposure(NamedTuple):
    """How photos are shown. Their files never change."""

    brightness: float = 0
    """Added, from -1 to 1."""
    contrast: float = 1
    gamma: float = 1
    levels: tuple[float, float] = 0, 1
    """For photos of over 8 bits: the shares of their range that become black and white."""


@dataclass(frozen=True)
class View:
    truth: bool = True
    predictions: bool = True
    matches: bool = True
    labels: bool = True
    hidden: bool = False
    side_by_side: bool = False
    colour_by_class: bool = False
    opacity: float = 1.0
    exposure: Exposure = Exposure()  # noqa: RUF009
    hidden_classes: frozenset[int] = frozenset()
    map_mode: str = "difference"
    brush_size: int = 16
    all_sets: bool = False
    beside: tuple[int, ...] = ()
    """The two sets to show side by side, each with the ground truth, among several."""
    gallery: bool = False
    """Whether it takes the place of the canvas."""
    tiles: str = "objects"
    """What the gallery shows: "objects", "images" or "copies"."""
    side_panel: str = "objects"


def class_colour(review: Review, name: str) -> str:
    own, classes = review.ground_truth.source.colour(name), review.classes
    return own or look.class_colour(classes.index(name) if name in classes else len(classes))
