"""Ids that depend on what an error is, and not on folders, filters or the order of reading."""

from collections.abc import Iterable
from functools import reduce
from hashlib import blake2b

import numpy as np

from labelproof.data.arrays import Bits, Floats, Ints, place_in_run, run_starts, stable_order
from labelproof.metrics.outcomes import Errors
from labelproof.report.rows import corners_of, types_of
from labelproof.review import Review


def error_numbers(review: Review, errors: Errors) -> Bits:
    """A hash of image, class, type, box, area and confidence. `errors` must be all of them."""
    measures = *corners_of(review, errors).T, errors.area, errors.score * 1e3
    numbers = hashed(
        _of_names(review.images.names)[errors.image],
        _of_names(review.classes)[errors.label],
        types_of(errors).astype(np.uint64),
        *(bits_of(np.nan_to_num(measure * 1e3).round()) for measure in measures),
    )
    order = stable_order(errors.keys)  # exact twins are told apart by their order
    numbers[order] += equals_before(numbers[order]).astype(np.uint64)
    return _mixed(numbers)


def hashed(first: Bits, *columns: Bits) -> Bits:
    """One number for each row of some columns."""
    return reduce(lambda numbers, column: _mixed(numbers ^ column), columns, first)


def bits_of(values: Floats) -> Bits:
    return (values + 0.0).view(np.uint64)  # no -0.0


def equals_before(numbers: Bits) -> Ints:
    """How often each number has occurred earlier."""
    order = np.argsort(numbers)
    group, before = np.empty((2, len(numbers)), np.int64)
    group[order] = run_starts(numbers[order]).cumsum()
    order = stable_order(group)
    before[order] = place_in_run(group[order])
    return before


def as_ids(numbers: Bits) -> list[str]:
    """The letter keeps a spreadsheet from reading an id as a number."""
    return ["E-" + digits for digits in numbers.astype(">u8").tobytes().hex(" ", 8).split()]


def _of_names(names: Iterable[str]) -> Bits:
    digests = (blake2b(name.encode(errors="replace"), digest_size=8).digest() for name in names)
    return np.frombuffer(b"".join(digests), "<u8").astype(np.uint64)


def _mixed(bits: Bits) -> Bits:
    """The last step of SplitMix64. No two inputs give the same output."""
    for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1):
        bits = (bits ^ bits >> np.uint64(shift)) * np.uint64(factor)
    return bits
