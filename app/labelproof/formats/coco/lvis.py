"""What LVIS adds to COCO: the classes that each image was checked for, and how common each is."""

import numpy as np

from labelproof.data.arrays import Ints
from labelproof.data.declarations import Federation
from labelproof.formats.source import Source, canonical

NEGATIVE, NOT_EXHAUSTIVE = "neg_category_ids", "not_exhaustive_category_ids"


def frequency(image_count: int) -> str:
    return "r" if image_count <= 10 else "c" if image_count <= 100 else "f"


def federation_of(truth: Source, classes: list[str]) -> Federation | None:
    """Ids that no category has are passed over."""
    if truth.format != "lvis":
        return None
    key_of = truth.binding.key_of
    labels = {key_of[name]: label for label, name in enumerate(classes) if name in key_of}

    def pairs(field: str) -> Ints:
        found = {
            (image, labels[canonical(key)])
            for image, keys in enumerate(truth.image_fields().get(field, []))
            for key in (keys if isinstance(keys, list) else [])
            if isinstance(key, int | str) and canonical(key) in labels
        }
        return np.array(sorted(found), np.int64).reshape(-1, 2)

    stated = {label: truth.fields_of_class(key).get("frequency") for key, label in labels.items()}
    known = {label: str(value) for label, value in stated.items() if value in ("r", "c", "f")}
    return Federation(pairs(NEGATIVE), pairs(NOT_EXHAUSTIVE), known)
