"""Array types, and the few grouping and sorting idioms that every layer shares."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
Bits = NDArray[np.uint64]
Bytes = NDArray[np.uint8]


def stable_order(keys: Ints) -> Ints:
    """`argsort(kind="stable")` for non-negative keys, several times faster.

    Each key carries its position in its low bits, so NumPy's vectorised value sort does the work.
    """
    shift = len(keys).bit_length()
    packed = keys << shift
    packed |= np.arange(len(keys))
    packed.sort()
    packed &= (1 << shift) - 1
    return packed


def descending_order(values: Floats) -> Ints:
    """Positions of `values` from highest to lowest. Equal values keep their order."""
    order = np.argsort(-values)
    shift = len(values).bit_length()
    packed = np.cumsum(run_starts(values[order]), dtype=np.int64) << shift
    packed |= order
    packed.sort()
    packed &= (1 << shift) - 1
    return packed


def run_starts(values: NDArray[Any]) -> Bools:
    """True where a value differs from the one before it."""
    starts = np.empty(len(values), bool)
    starts[:1] = True
    np.not_equal(values[1:], values[:-1], out=starts[1:])
    return starts


def place_in_run(values: NDArray[Any]) -> Ints:
    """How many equal values come directly before each one."""
    position = np.arange(len(values))
    return position - np.maximum.accumulate(position * run_starts(values))


def ranges(starts: Ints, lengths: Ints) -> Ints:
    """`arange(start, start + length)` for each pair, end to end."""
    ends = np.cumsum(lengths)
    steps = np.repeat(starts - ends + lengths, lengths)
    steps += np.arange(len(steps))
    return steps
