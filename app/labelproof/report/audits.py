"""An audit's result, and a second delivery against it, as plain data for JSON."""

from typing import Any

from labelproof.review import Review
from labelproof.review.audit import Result
from labelproof.review.mistakes import Mistake
from labelproof.review.recheck import Recheck


def audit_json(review: Review, result: Result) -> dict[str, Any]:
    return {
        "images": result.images,
        "objects": result.objects,
        "accuracy": result.accuracy,
        "interval": list(result.interval),
        "pass_mark": result.pass_mark,
        "decision": result.decision,
        "more_images": result.more_images,
        "sample": len(review.audit.sample),
        "seed": review.audit.seed,
        "outdated": result.is_outdated,
        "by_kind": result.by_kind,
        "per_annotator": [
            {"annotator": name, **vars(tally), "accuracy": tally.accuracy}
            for name, tally in result.per_annotator.items()
        ],
        "mistakes": [_mistake(review, mistake) for mistake in result.mistakes],
        "conflicts": len(review.teamwork.conflicts),
    }


def recheck_json(review: Review, found: Recheck) -> dict[str, Any]:
    names = review.images.names
    return {
        "counts": found.counts,
        "mistakes": [
            _mistake(review, mistake) | {"fate": fate} for mistake, fate in found.mistakes
        ],
        "other_changes": [
            {"image": names[image], "kinds": kinds, "class": label, "box": box}
            for image, kinds, label, box in found.other_changes
        ],
        "new_images": found.new_images,
        "absent_images": [names[image] for image in found.absent_images],
    }


def _mistake(review: Review, mistake: Mistake) -> dict[str, Any]:
    delivered = mistake.delivered
    return {
        "image": review.images.names[mistake.image],
        "kind": mistake.kind,
        "class": mistake.label or None,
        "delivered_class": review.classes[delivered.label[0]] if delivered else None,
        "box": mistake.box,
        "cited": mistake.cited,
        "flagged": mistake.is_flag,
        "comment": mistake.comment,
        "reviewer": mistake.reviewer,
        "annotator": mistake.annotator,
    }
