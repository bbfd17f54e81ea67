"""Poses: the keypoints of any skeleton."""

from dataclasses import replace

from labelproof.checks import set_checks as checks
from labelproof.data.columns import KEYPOINTS
from labelproof.data.objects import Annotations
from labelproof.data.words import tr_later
from labelproof.formats.format import Wants
from labelproof.metrics.oks import PoseGeometry
from labelproof.metrics.protocols import Protocol
from labelproof.tasks import boxes

_FIGURES = "AP", "AP50", "AP75", "APm", "APl", "AR", "AR50", "AR75", "ARm", "ARl"
_LIMIT = 20


def _has_poses(annotations: Annotations) -> bool:
    return bool(annotations.objects.have(KEYPOINTS).any())


def _adapted(protocol: Protocol) -> Protocol:
    limit = protocol.limit if protocol.limit_is_asked else _LIMIT
    return replace(protocol, figures=_FIGURES, limit=limit)


TASK = replace(
    boxes.TASK,
    name="keypoints",
    title=tr_later("Keypoints"),
    fits=lambda sets: _has_poses(sets[0]) and all(_has_poses(s) or s.is_empty for s in sets),
    suits=lambda sets: bool((sets[0].objects.cells(KEYPOINTS)[..., 2] > 0).any()),
    wants=Wants(coco_files="person_keypoints_"),
    similarity=PoseGeometry,
    analyses={
        "score": "analysis.joints:PoseAnalysis",
        "assignment": "analysis.joints:PeoplePoseAnalysis",
    },
    protocols=("coco",),
    gives_way=False,
    adapted=_adapted,
    training_log=tr_later(
        "This is COCO's AP. Ultralytics' training log differs, since it scores more than 20 poses "
        "an image, counts labels without points and interpolates the curve differently."
    ),
    compares_points=True,
    checks={
        "score": (*boxes.CHECKS["score"], checks.poses_without_points, checks.other_point_counts),
        "assignment": (*boxes.CHECKS["assignment"], checks.other_point_counts),
    },
    column=KEYPOINTS,
    shapes=("keypoints",),
    drawing="pose_drawing",
    measure="OKS",
)
