"""The tasks that a review can score. A new one is a module here and a line in `TASKS`."""

from labelproof.tasks import boxes, classes, keypoints, masks, panoptic, rotated, semantic
from labelproof.tasks.roles import MODEL, PEOPLE, Roles
from labelproof.tasks.task import Task

__all__ = ["MODEL", "PEOPLE", "TASKS", "Roles", "Task"]

TASKS = {
    task.name: task
    for task in (
        boxes.TASK,
        masks.TASK,
        rotated.TASK,
        keypoints.TASK,
        semantic.TASK,
        panoptic.TASK,
        classes.TASK,
    )
}
"""From the plainest to the richest. The default is the last that suits the sets."""
