"""How a review is shown: which sets, where, and in which colours."""

from dataclasses import dataclass

from labelproof.formats.maps import MapSource
from labelproof.report import look
from labelproof.review import ObjectSet, Review

MAP_TASKS = "semantic", "panoptic"
MAP_MODES = {
    "difference": "Difference",
    "truth": "Ground truth",
    "prediction": "Prediction",
    "outlines": "Outlines",
}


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
    hidden_classes: frozenset[int] = frozenset()
    map_mode: str = "difference"
    brush_size: int = 16
    all_sets: bool = False
    beside: tuple[int, ...] = ()
    """The two sets to show side by side, each with the ground truth, among several."""
    gallery: bool = False
    """Whether it takes the place of the canvas."""
    side_panel: str = "objects"

    def pane_sets(self, review: Review) -> list[list[ObjectSet]]:
        """What each pane shows. Label maps are compared two at a time, so they go side by side."""
        truth, *chosen = review.pair
        others = [owner for owner in review.sets if owner not in review.pair]
        if not (self.all_sets and others):
            return [[owner] for owner in review.pair] if self.side_by_side else [[*review.pair]]
        if self.side_by_side or review.task in MAP_TASKS:
            numbers = [*self.beside]
            if chosen[0].number not in numbers or truth.number in numbers:
                numbers = sorted([chosen[0].number, others[0].number])
            return [[truth, review.sets[number]] for number in numbers]
        return [[truth, *chosen, *others]]

    def colours_by_set(self, review: Review) -> bool:
        return self.all_sets and not self.side_by_side and review.task not in MAP_TASKS


def class_colour(review: Review, name: str) -> str:
    source, classes = review.ground_truth.source, review.classes
    own = source.colour(name) if isinstance(source, MapSource) else None
    return own or look.class_colour(classes.index(name) if name in classes else len(classes))
