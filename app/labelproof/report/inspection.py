"""One dataset, or two versions of it, as plain values: what `inspect` and `diff` print."""

from typing import Any

import numpy as np

from labelproof.metrics.outcomes import NOBODY
from labelproof.metrics.versions import Diff, attribute_changes
from labelproof.report.evaluation import findings
from labelproof.report.statistics import Statistics
from labelproof.review import ObjectSet, Review, ReviewObject
from labelproof.review.selection import all_findings


def inspection(review: Review) -> dict[str, Any]:
    statistics, names = Statistics(review), review.images.names
    found, per_class = all_findings(review), statistics.per_class
    counts = {"labels": review.counts["ground_truth"], "classes": len(per_class)}
    counts["photos"] = len(names) - review.images.photos.count(None)
    return {
        "opened": review.summary.data,
        "counts": review.counts | counts,
        "per_class": per_class,
        "per_split": statistics.per_split,
        "findings": [
            row | {"images": [names[image] for image in finding.images]}
            for row, finding in zip(findings(found), found, strict=True)
        ],
        **photo_health(review),
    }


def photo_health(review: Review) -> dict[str, Any]:
    """Empty until the photos are read."""
    if not (photos := review.health.photos):
        return {}
    faults = {
        name: getattr(photos.survey, name)[: len(review.images)]
        for name in ("damaged", "blank", "dark", "blurred")
    }
    leaked, is_scored = review.health.leaked, review.predictions is not None
    return {
        "copies": [[photos.names[image] for image in group] for group in photos.copies],
        **{key: [photos.names[n] for n in np.flatnonzero(has)] for key, has in faults.items()},
        "leaked": [photos.names[image] for image in leaked],
        "metrics": review.metrics,
        "metrics_without_leaked": review.health.figures_without(leaked)
        if is_scored and len(leaked)
        else None,
    }


def changes(found: Diff, old: ObjectSet, new: ObjectSet) -> list[dict[str, Any]]:
    rows = []
    for row, (a, b) in enumerate(zip(found.old.tolist(), found.new.tolist(), strict=True)):
        kinds, objects = (
            found.kinds_of(row),
            (old.annotations.objects, a, new.annotations.objects, b),
        )
        attributes = attribute_changes(*objects, found.unshared) if "attributes" in kinds else ()
        rows.append(
            {
                "image": old.images.names[found.image[row]],
                "kind": kinds[0],
                "kinds": kinds,
                "old": _version(old, a),
                "new": _version(new, b),
                "attributes": {name: values for name, *values in attributes},
            }
        )
    return rows


def _version(owner: ObjectSet, row: int) -> dict[str, Any] | None:
    label = ReviewObject(owner, row)
    return None if row == NOBODY else {"cited": label.cited, "class": label.label, "box": label.box}
