"""Semantic segmentation: a class for each pixel."""

from labelproof.checks import sets as checks
from labelproof.data.words import tr_later
from labelproof.tasks import masks
from labelproof.tasks.task import Task

TASK = Task(
    name="semantic",
    title=tr_later("Semantic segmentation"),
    fits=lambda sets: all(each.is_map for each in sets),
    similarity=None,
    comparisons={
        "score": "maps.semantic:SemanticComparison",
        "assignment": "people.maps:PeoplePixels",
    },
    checks={"score": (checks.one_sided_classes,), "assignment": ()},
    compares_pixels=True,
    counts_pixels=True,
    outline=masks.TASK.outline,
    drawing="semantic",
    tools=("select", *masks.PAINTING_TOOLS),
)
