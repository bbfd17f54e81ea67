from typing import Any

from labelproof.review import Review


def analysis_json(review: Review) -> dict[str, Any]:
    review.read_maps()
    return {} if review.predictions is None else review.analysis().as_json()
