"""Upright boxes."""

from labelproof.checks import set_checks as checks
from labelproof.data.words import tr_later
from labelproof.metrics.similarity import BoxGeometry
from labelproof.tasks.roles import Matcher
from labelproof.tasks.task import Task

CHECKS: dict[Matcher, tuple[checks.SetCheck, ...]] = {
    "score": (
        checks.duplicate_labels,
        checks.repeated_predictions,
        checks.one_sided_classes,
        checks.crowd_only_classes,
        checks.scores,
        checks.detection_limit,
    ),
    "assignment": (checks.duplicate_labels,),
}
"""Of all tasks that match objects."""


def with_checks(*more: checks.SetCheck) -> dict[Matcher, tuple[checks.SetCheck, ...]]:
    return {matcher: (*own, *more) for matcher, own in CHECKS.items()}


TASK = Task(
    name="boxes",
    title=tr_later("Boxes"),
    fits=lambda sets: all(each.has_instances and not each.labels_images for each in sets),
    similarity=lambda pairing: BoxGeometry(pairing.protocol.box_padding),
    comparisons={
        "score": "detection.detector:DetectionComparison",
        "assignment": "people.agreement:PeopleComparison",
    },
    analyses={
        "score": "analysis.analyses:DetectionAnalysis",
        "assignment": "analysis.analyses:Analysis",
    },
    resampler="versus.resampling:DetectionResampler",
    protocols=("coco", "voc", "voc07", "lvis", "openimages", "ultralytics"),
    training_log=tr_later(
        "This is COCO's AP. Ultralytics' training log interpolates the curve differently; "
        "the ultralytics protocol gives its mAP50 and mAP50-95."
    ),
    checks=with_checks(checks.rotations_left_out),
    outline=lambda objects, row: None,
    shapes=(),
    drawing="box_drawing",
)
