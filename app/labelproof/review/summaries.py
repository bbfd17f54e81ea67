"""A comparison's figures as plain Python values, with None where there is nothing to average."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from labelproof.data.words import tr, tr_later
from labelproof.metrics.comparison import Comparison, Figures, Table
from labelproof.metrics.comparison import plain as plain
from labelproof.metrics.outcomes import Kind
from labelproof.metrics.pairing import PREDICTIONS
from labelproof.metrics.protocols import SIZE_NAMES

Row = dict[str, Any]

_CAPTIONS = {
    "tp": tr_later("TP"),
    "fp": tr_later("FP"),
    "fn": tr_later("FN"),
    "precision": tr_later("Precision"),
    "recall": tr_later("Recall"),
    "f1": tr_later("F1"),
    "mean_iou": tr_later("Mean {measure}"),
    "iou": tr_later("IoU"),
    "accuracy": tr_later("Accuracy"),
    "top5": tr_later("Top-5"),
    "macro_f1": tr_later("Macro F1"),
    "dice": tr_later("Dice"),
    "mean_dice": tr_later("Mean Dice"),
    "pixel_accuracy": tr_later("Pixel accuracy"),
    "PQ_things": tr_later("PQ things"),
    "PQ_stuff": tr_later("PQ stuff"),
    "lost_to_RQ": tr_later("Lost to errors"),
    "lost_to_SQ": tr_later("Lost to edges"),
}


def caption(name: str, measure: str = "IoU") -> str:
    return tr(_CAPTIONS[name], measure=measure) if name in _CAPTIONS else name


def counts(comparison: Comparison) -> dict[str, int]:
    total, kinds = comparison.by_class().total(), comparison.outcomes[PREDICTIONS].kind
    return {
        "tp": int(total.tp[0]),
        "fp": int(total.fp[0]),
        "fn": int(total.fn[0]),
        "duplicates": int(np.count_nonzero(kinds == Kind.DUPLICATE.value)),
    }


def all_figures(comparison: Comparison) -> Figures:
    return comparison.figures() | overall(comparison)


def overall(comparison: Comparison) -> Figures:
    columns = comparison.by_class().total().columns()
    return {name: plain(column.item()) for name, column in columns.items()}


def per_class(comparison: Comparison) -> list[Row]:
    """The classes that have ground truth or counted predictions."""
    rows = _rows("class", comparison.pairing.classes, comparison.class_table())
    return [row for row in rows if row["tp"] + row["fp"] + row["fn"]]


def per_size(comparison: Comparison) -> list[Row]:
    return _rows("size", SIZE_NAMES, table) if (table := comparison.size_table()) else []


def per_image(comparison: Comparison) -> list[Row]:
    return _rows("image", comparison.pairing.images.names, comparison.image_table())


def _rows(key: str, names: Sequence[str], table: Table) -> list[Row]:
    columns = (np.where(np.isnan(c), np.array(None), c).tolist() for c in table.values())
    keys = key, *table
    return [dict(zip(keys, row, strict=True)) for row in zip(names, *columns, strict=True)]
