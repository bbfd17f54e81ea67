"""Array types, and the few grouping and sorting idioms that every layer shares."""

from collections.abc import Iterable
from typing import Any, TypeVar
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
Bits = NDArray[np.uint64]
Bytes = NDArray[np.uint8]
Scalar = TypeVar("Scalar", bound=np.generic)

_FEW = 512  # below this, one plain call beats several fast ones
_SPARE_ROWS = 1024
_latest_in_room: WeakValueDictionary[int, NDArray[Any]] = WeakValueDictionary()
"""By the id of an array with spare rows, the only view of it that may grow into them."""


def stable_order(keys: Ints) -> Ints:
    """`argsort(kind="stable")` for non-negative keys, several times faster.

    Each key carries its position in its low bits, so NumPy's vectorised value sort does the work.
    """
    shift = len(keys).bit_length()
    if len(keys) < _FEW or keys.max() >> (63 - shift):
        return keys.argsort(kind="stable")
    packed = keys << shift
    packed |= np.arange(len(keys))
    packed.sort()
    packed &= (1 << shift) - 1
    return packed


def descending_order(values: Floats) -> Ints:
    """Positions of `values` from highest to lowest. Equal values keep their order.

    As in `stable_order`, positions ride along, here in place of the last bits. That leaves the
    values all but sorted, which a stable sort mends in one pass.
    """
    keys = np.subtract(0, values, dtype=np.float64)  # never -0
    if len(keys) < _FEW:
        return keys.argsort(kind="stable")
    bits, low_bits = keys.view(np.int64), (1 << len(keys).bit_length()) - 1
    packed: Ints = (bits ^ (bits >> 63 & 2**63 - 1)) & ~low_bits  # these ascend as the floats do
    packed |= np.arange(len(keys))
    packed.sort()
    packed &= low_bits
    return packed[keys[packed].argsort(kind="stable")]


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


def batches(weights: Ints, target: int) -> list[Ints]:
    """Positions of `weights`, cut into consecutive batches that weigh about `target` each."""
    batch = (np.cumsum(weights) - weights) // target
    return np.split(np.arange(len(weights)), np.flatnonzero(run_starts(batch))[1:])


def joined(tables: Iterable[Iterable[NDArray[Any]]]) -> list[NDArray[Any]]:
    """The columns of tables that are put end to end."""
    return [np.concatenate(parts) for parts in zip(*tables, strict=True)]


def ratio(top: NDArray[Any], bottom: NDArray[Any]) -> Floats:
    """`top / bottom`, and NaN where there is nothing to divide by."""
    return np.asarray(top / np.where(bottom > 0, bottom, np.nan))


def mean_of_known(values: Floats) -> float | None:
    """The mean of the values that are not NaN, or None if there are none."""
    known = values[~np.isnan(values)]
    return float(known.sum() / len(known)) if len(known) else None


def counts_before(flags: NDArray[Any], *places: Ints) -> list[Ints]:
    """How many flags are set before each place. Counting 64 at a time beats a running sum."""
    words = np.zeros(len(flags) // 64 + 1, "<u8")
    packed = np.packbits(flags, bitorder="little")
    words.view(np.uint8)[: len(packed)] = packed
    through = np.bitwise_count(words).cumsum(dtype=np.int64)
    return [
        through[at >> 6] - np.bitwise_count(words[at >> 6] >> (at & 63).astype(np.uint64))
        for at in places
    ]


def distinct(values: Ints) -> Ints:
    """`np.unique`, which is slower and imports `numpy.ma`."""
    ordered = np.sort(values)
    return ordered[run_starts(ordered)]


def median(values: Floats) -> Floats:
    """Along the last axis, which stays. `np.median` is slower and imports `numpy.ma`."""
    ordered, count = np.sort(values), values.shape[-1]
    return (ordered[..., [(count - 1) // 2]] + ordered[..., [count // 2]]) / 2


def grown(column: NDArray[Scalar], length: int, fill: ArrayLike, spare: int = 0) -> NDArray[Scalar]:
    """`column`, with rows of `fill` added to reach `length`. The two may share their memory.

    Room is kept for a few more, and `spare` more still, so that growing seldom copies the rest.
    """
    if length == len(column):
        return column
    room: Any = column.base
    if _latest_in_room.get(id(room)) is not column or len(room) < length:
        room = np.empty((length + _SPARE_ROWS + spare, *column.shape[1:]), column.dtype)
        room[: len(column)] = column
    longer: NDArray[Scalar] = room[:length]
    longer[len(column) :] = fill
    _latest_in_room[id(room)] = longer
    return longer
