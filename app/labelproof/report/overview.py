"""The parts of a report besides its errors, as plain values that JSON and HTML share."""

from typing import Any

import numpy as np

from labelproof.metrics.pairing import TRUTH
from labelproof.metrics.protocols import SIZE_NAMES, size_classes
from labelproof.report.contents import Contents
from labelproof.review import Review
from labelproof.review.summaries import Row


def labels_per_class(review: Review) -> list[Row]:
    """How much ground truth each class in use has."""
    pairing, count = review.comparison.pairing, len(review.classes)
    rows = pairing.truth.existing_rows()
    label, image = pairing.truth.objects.label[rows], pairing.truth.objects.image[rows]
    sizes = size_classes(pairing.areas(TRUTH, rows))
    groups = {
        "labels": label,
        "images": np.unique(image * count + label) % max(count, 1),
        **{name: label[sizes == size] for size, name in enumerate(SIZE_NAMES)},
    }
    table = {name: np.bincount(group, minlength=count).tolist() for name, group in groups.items()}
    return [
        {"class": name, **{key: column[number] for key, column in table.items()}}
        for number, name in enumerate(review.classes)
        if table["labels"][number]
    ]


def corrections(review: Review) -> dict[str, Any] | None:
    """The figures on the original and on the corrected ground truth, if it was edited."""
    changes = review.history.changes(review.ground_truth.number)
    if review.predictions is None or all(change.is_repair for change in changes):
        return None
    return {
        "original": review.figures_on_original_labels(),
        "corrected": review.metrics | review.overall,
    }


def change_log(review: Review) -> list[Row]:
    return [
        {
            "action": entry.action,
            "set": entry.set,
            "image": entry.image,
            "class": entry.label,
            "objects": entry.objects,
            "copied_from": entry.copied_from,
            "comment": entry.comment or None,
        }
        for entry in review.change_log
    ]


def since(contents: Contents) -> dict[str, Any] | None:
    if not (compared := contents.since):
        return None
    still_open = int(np.count_nonzero(compared.still_open))
    return {
        "file": compared.earlier.path.name,
        "created": compared.earlier.document.created,
        "metrics": compared.earlier.document.metrics,
        "fixed": len(compared.fixed),
        "still_open": still_open,
        "new": len(contents.errors) - still_open,
        "not_compared": compared.not_compared,
        "caveats": compared.caveats(contents.review),
    }
