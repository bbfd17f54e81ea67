"""Panoptic segmentation: a class for each pixel, and an instance for those of things."""

from dataclasses import replace

from labelproof.checks import set_checks as checks
from labelproof.data.words import tr_later
from labelproof.tasks import masks
from labelproof.tasks.task import Task

TASK = replace(
    masks.TASK,
    name="panoptic",
    title=tr_later("Panoptic segmentation"),
    fits=lambda sets: all(each.is_map and each.has_instances for each in sets),
    comparisons={**masks.TASK.comparisons, "score": "maps.panoptic:PanopticComparison"},
    analyses={**masks.TASK.analyses, "score": "analysis.analyses:PanopticAnalysis"},
    resampler="versus.resampling:PanopticResampler",
    checks={"score": (checks.one_sided_classes,), "assignment": (checks.duplicate_labels,)},
    protocols=(),
    training_log=None,
    scores_stuff=True,
    shapes=Task.shapes,
    drawing="map_drawing",
)
