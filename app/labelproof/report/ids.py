"""Ids that depend on what an error is, and not on folders, filters or the order of reading."""

from collections.abc import Iterable
from hashlib import blake2b

import numpy as np

from labelproof.data.arrays import Bits, place_in_run
from labelproof.metrics.errors import Errors
from labelproof.report.rows import corners_of, types_of
from labelproof.review import Review


def error_numbers(review: Review, errors: Errors) -> Bits:
    """A hash of image, class, type, box, area and confidence. `errors` must be all of them."""
    measures = *corners_of(review, errors).T, errors.area, errors.score * 1e3
    numbers = _of_names(review.images.names)[errors.image]
    for column in (
        _of_names(review.classes)[errors.label],
        types_of(errors).astype(np.uint64),
        *((np.nan_to_num(m * 1e3).round() + 0.0).view(np.uint64) for m in measures),  # no -0.0
    ):
        numbers = _mixed(numbers ^ column)
    order = np.lexsort((errors.keys, numbers))  # exact twins are told apart by their order
    numbers[order] += place_in_run(numbers[order]).astype(np.uint64)
    return _mixed(numbers)


def as_ids(numbers: Bits) -> list[str]:
    """The letter keeps a spreadsheet from reading an id as a number."""
    return [f"E-{number:016x}" for number in numbers.tolist()]


def _of_names(names: Iterable[str]) -> Bits:
    digests = (blake2b(name.encode(errors="replace"), digest_size=8).digest() for name in names)
    return np.frombuffer(b"".join(digests), "<u8").astype(np.uint64)


def _mixed(bits: Bits) -> Bits:
    """The last step of SplitMix64. No two inputs give the same output."""
    for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1):
        bits = (bits ^ bits >> np.uint64(shift)) * np.uint64(factor)
    return bits
