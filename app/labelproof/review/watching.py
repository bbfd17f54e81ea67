from typing import Any

from labelproof.review import workspace


def Watch(review: Any) -> workspace.Watch:
    return workspace.Watch(review.workspace)
