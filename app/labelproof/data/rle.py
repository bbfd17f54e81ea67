"""COCO's run-length strings, decoded many at a time so that they can be checked before use."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from labelproof.data.arrays import Bools, Ints, counts_before
from labelproof.data.spans import Spans

_LONGEST_NUMBER = 7  # five-bit groups; enough for any 32-bit run
_FAR = np.iinfo(np.uint32).max


class _Paired(NamedTuple):
    """The runs of strings end to end, background and filled in turn."""

    runs: Ints
    first: Ints
    """Each string's first pair of runs."""
    padding: Ints
    """The empty runs that complete strings which end in background."""
    malformed: Bools
    """Per string. Its runs then mean nothing."""


def decode(strings: Sequence[bytes]) -> tuple[Ints, Ints]:
    """The runs of sound strings end to end, and the index of each string's first run."""
    runs, first, padding, _ = _paired(strings)
    return np.delete(runs, padding), 2 * first - padding.searchsorted(2 * first)


def spans(strings: Sequence[bytes], sizes: Ints) -> Spans:
    """The pixels of sound strings."""
    frame_pixels = sizes[:, 0] * sizes[:, 1]
    return Spans(_paired(strings).runs.cumsum(), frame_pixels.cumsum() - frame_pixels, sizes)


def measure(strings: Sequence[bytes], sizes: Ints) -> tuple[Ints, Ints]:
    """Each mask's corners and area. The area is -1 if the string does not fill its frame."""
    runs, first, _, broken = _paired([string or b"~" for string in strings])
    totals, height = np.add.reduceat(runs, 2 * first), sizes[:, 1]
    broken |= totals != sizes[:, 0] * height
    if runs.view(np.uint64).max() > _FAR:  # negative runs too
        broken |= np.maximum.reduceat(runs.view(np.uint64), 2 * first) > _FAR
    lengths = runs[1::2].astype(np.uint32)
    runs[2 * first[1:]] -= totals[:-1]  # so that the sum begins anew in each frame
    starts = runs.cumsum()[::2].astype(np.uint32)
    rows = starts % height.astype(np.uint32).repeat(np.diff(first, append=len(starts)))

    empty, reaches = (lengths == 0).nonzero()[0], []
    for low in starts, rows:
        high = low + lengths
        low[empty], high[empty] = _FAR, 0
        reaches += [np.minimum.reduceat(low, first), np.maximum.reduceat(high, first)]
    start, stop, top, bottom = reaches
    top[bottom > height] = 0  # a run goes on in the next column
    right = (stop + height - 1) // height
    corners = np.column_stack([start // height, top, right, np.minimum(bottom, height)])
    areas = np.add.reduceat(lengths, first, dtype=np.uint32).astype(np.int64)
    return corners * (areas > 0)[:, None], np.where(broken, -1, areas)


def _paired(strings: Sequence[bytes]) -> _Paired:
    """A number is written in groups of five bits, lowest first. A sixth bit says that more follow.

    Strings must not be empty.
    """
    codes = np.frombuffer(b"0".join([*strings, b""]), np.uint8) - np.uint8(48)
    spare = (np.fromiter(map(len, strings), np.int64, len(strings)) + 1).cumsum() - 1
    is_top = codes < 32
    malformed = ~is_top[spare - 1]
    malformed[spare.searchsorted((codes > 63).nonzero()[0])] = True
    is_top[spare - 1] = True
    counts = np.diff(counts_before(is_top, spare)[0], prepend=-1) - 1
    is_top[spare] = is_padded = counts & 1 > 0
    numbers = (codes.compress(is_top) ^ 16).view(np.int8) - 16  # the top has the sign
    numbers = numbers.astype(np.int64)

    # Each round adds one lower group to the numbers that have another.
    others = (~is_top).nonzero()[0]
    below_top = ((codes.take(others) >= 32) & is_top.take(others + 1, mode="clip")).nonzero()[0]
    at = others[below_top]
    longer = at - below_top
    for _ in range(_LONGEST_NUMBER - 1):
        numbers[longer] = numbers[longer] << 5 | codes.take(at) & 31
        going_on = (codes.take(at - 1) >= 32).nonzero()[0]
        longer, at = longer[going_on], at[going_on] - 1
    malformed[spare.searchsorted(at)] = True

    stop = (counts + is_padded).cumsum() >> 1
    first = np.concatenate([[0], stop[:-1]])
    runs = _summed(numbers, first, stop)
    runs[padding := 2 * stop[is_padded] - 1] = 0
    return _Paired(runs, first, padding, malformed)


def _summed(numbers: Ints, first: Ints, stop: Ints) -> Ints:
    """From a string's fourth number on, each is the difference from the run two before it."""
    heads, runs = first[:, None] + np.arange(2), np.empty_like(numbers)
    for parity, restarts in enumerate((heads[heads < stop[:, None]], first)):
        chain = numbers[parity::2]
        chain[restarts[1:]] -= np.add.reduceat(chain, restarts)[:-1]
        chain.cumsum(out=runs[parity::2])
    return runs
