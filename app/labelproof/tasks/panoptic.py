"""Panoptic segmentation: a class for each pixel, and an instance for those of things."""

from dataclasses import replace

from labelproof.checks import set_checks as checks
from labelproof.data.words import tr_later
from labelproof.tasks import boxes, semantic

TASK = replace(
    semantic.TASK,
    name="panoptic",
    title=tr_later("Panoptic segmentation"),
    fits=lambda sets: all(each.is_map and each.has_instances for each in sets),
    comparisons={
        "score": "maps.panoptic:PanopticComparison",
        "assignment": "people.agreement:PeopleComparison",
    },
    analyses={**boxes.TASK.analyses, "score": "analysis.analyses:PanopticAnalysis"},
    resampler="versus.resampling:PanopticResampler",
    splitter=boxes.TASK.splitter,
    ratings=boxes.TASK.ratings,
    suspects=boxes.TASK.suspects,
    checks={"score": (checks.one_sided_classes,), "assignment": (checks.duplicate_labels,)},
    counts_pixels=False,
    drawing="map_drawing",
)
