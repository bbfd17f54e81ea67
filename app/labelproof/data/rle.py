"""COCO's run-length strings, decoded many at a time so that they can be checked before use."""

from collections.abc import Sequence

import numpy as np

from labelproof.data.arrays import Ints
from labelproof.data.spans import Spans

_LONGEST_NUMBER = 7  # five-bit groups; enough for any 32-bit run


def decode(strings: Sequence[bytes]) -> tuple[Ints, Ints]:
    """The runs of all strings end to end, and the index of each string's first run.

    Strings must not be empty. A malformed one gets a negative run.
    """
    codes = np.frombuffer(b"".join(strings), np.uint8) - np.uint8(48)
    string_ends = np.fromiter(map(len, strings), np.int64, len(strings)).cumsum()
    is_last = codes < 32
    cut_short = ~is_last[string_ends - 1]
    is_last[string_ends - 1] = True
    ends = np.flatnonzero(is_last)
    lengths = np.diff(ends, prepend=-1)

    runs = ((codes[ends] ^ 16).view(np.int8) - 16).astype(np.int64)  # the top group has the sign
    longer = np.flatnonzero(lengths > 1)
    for back in range(1, _LONGEST_NUMBER):
        runs[longer] = runs[longer] << 5 | codes[ends[longer] - back] & 31
        longer = longer[lengths[longer] > back + 1]

    last = np.searchsorted(ends, string_ends - 1)
    first = np.concatenate([[0], last[:-1] + 1])
    _undo_differences(runs, first, last)
    runs[longer] = runs[last[cut_short]] = -1
    runs[np.searchsorted(ends, np.flatnonzero(codes > 63))] = -1
    return runs, first


def _undo_differences(runs: Ints, first: Ints, last: Ints) -> None:
    """From a string's fourth number on, each is the difference from the run two before it."""
    heads = first[:, None] + np.arange(3)
    heads = heads[heads <= last[:, None]]
    for parity in (0, 1):
        chain, restarts = runs[parity::2], heads[heads % 2 == parity] // 2
        if len(chain):
            chain[restarts[1:]] -= np.add.reduceat(chain, restarts)[:-1]
            np.cumsum(chain, out=chain)


def spans(strings: Sequence[bytes], sizes: Ints) -> Spans:
    """The pixels of strings that are known to be sound."""
    return _spans(*decode(strings), sizes)


def measure(strings: Sequence[bytes], sizes: Ints) -> tuple[Ints, Ints]:
    """Each mask's corners and area. The area is -1 if the string does not fill its frame."""
    runs, first = decode([string or b"~" for string in strings])
    frame_pixels = sizes[:, 0] * sizes[:, 1]
    broken = np.add.reduceat(runs, first) != frame_pixels
    if broken.any() or runs.min() < 0:
        broken |= np.minimum.reduceat(runs, first) < 0
        runs[broken.repeat(np.diff(first, append=len(runs)))] = 0
        runs[first[broken]] = frame_pixels[broken]
    filled = _spans(runs, first, sizes)
    return filled.corners(), np.where(broken, -1, filled.areas())


def _spans(runs: Ints, first: Ints, sizes: Ints) -> Spans:
    ends = runs.cumsum()
    stop = np.append(first[1:], len(runs))
    is_edge = np.ones(len(runs), np.bool_)
    is_edge[stop[(stop - first) & 1 == 1] - 1] = False  # the end of the last background run
    edges = ends[is_edge]
    if not (has_pixels := edges[::2] < edges[1::2]).all():
        edges = edges[has_pixels.repeat(2)]
    return Spans(edges, ends[first] - runs[first], sizes)
