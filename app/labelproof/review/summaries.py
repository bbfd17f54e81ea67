"""A comparison's figures as plain Python values, with None where there is nothing to average."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from labelproof.data.arrays import Floats
from labelproof.metrics.comparison import Comparison
from labelproof.metrics.kinds import Kind
from labelproof.metrics.protocols import SIZE_NAMES
from labelproof.metrics.tallies import Tally

if TYPE_CHECKING:
    from labelproof.review.review import Review

Figures = dict[str, float | None]
Row = dict[str, Any]

CAPTIONS = {
    "tp": "TP",
    "fp": "FP",
    "fn": "FN",
    "precision": "Precision",
    "recall": "Recall",
    "f1": "F1",
    "mean_iou": "Mean IoU",
    "AP": "AP",
}


def counts(review: "Review") -> dict[str, int]:
    sizes = [len(owner) + owner.left_out for owner in review.sets]
    found = {"images": len(review.images), "ground_truth": sizes[0], "predictions": sum(sizes[1:])}
    if review.predictions is None:
        return found
    total = review.comparison.by_class().total()
    kinds = review.comparison.outcomes.predictions.kind
    return found | {
        "tp": int(total.tp[0]),
        "fp": int(total.fp[0]),
        "fn": int(total.fn[0]),
        "duplicates": int(np.count_nonzero(kinds == Kind.DUPLICATE.value)),
    }


def overall(comparison: Comparison) -> Figures:
    columns = comparison.by_class().total().columns()
    return {name: plain(column.item()) for name, column in columns.items()}


def per_class(comparison: Comparison) -> list[Row]:
    """The classes that have ground truth or counted predictions."""
    rows = _rows(
        "class", comparison.pairing.classes, comparison.by_class(), comparison.ap_by_class()
    )
    return [row for row in rows if row["tp"] + row["fp"] + row["fn"]]


def per_size(comparison: Comparison) -> list[Row]:
    names = [*SIZE_NAMES, "unknown"]
    return _rows("size", names, comparison.by_size(), comparison.ap_by_size())[:-1]


def per_image(comparison: Comparison) -> list[Row]:
    names = comparison.pairing.images.names
    return _rows("image", names, comparison.by_image(), comparison.ap_by_image())


def plain(value: float) -> float | None:
    return None if math.isnan(value) else value


def _rows(key: str, names: Sequence[str], tally: Tally, ap: Floats) -> list[Row]:
    columns = tally.columns() | {"AP": ap}
    values = zip(*(map(plain, column.tolist()) for column in columns.values()), strict=True)
    return [
        {key: name, **dict(zip(columns, row, strict=True))}
        for name, row in zip(names, values, strict=True)
    ]
