"""COCO's run-length strings, decoded many at a time so that they can be checked before use."""

from collections.abc import Sequence

import numpy as np

from labelproof.data.arrays import Ints

_LONGEST_NUMBER = 7  # five-bit groups; enough for any 32-bit run
_BATCH = 512  # strings decoded together; keeps the scratch arrays in the processor's cache


def decode(strings: Sequence[bytes]) -> tuple[Ints, Ints]:
    """The runs of all strings end to end, and the index of each string's first run.

    Strings must not be empty. A malformed one gets a negative run.
    """
    codes = np.frombuffer(b"".join(strings), np.uint8) - np.uint8(48)
    string_ends = np.cumsum([len(string) for string in strings])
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


def count_pixels(strings: Sequence[bytes], frame_pixels: Ints) -> Ints:
    """The area of each mask, or -1 where its string is malformed or does not fill its frame."""
    areas = np.empty(len(strings), np.int64)
    for start in range(0, len(strings), _BATCH):
        batch = slice(start, start + _BATCH)
        runs, first = decode([string or b"~" for string in strings[batch]])
        total = np.add.reduceat(runs, first)
        sound = (np.minimum.reduceat(runs, first) >= 0) & (total == frame_pixels[batch])
        runs[::2] = 0
        odd = np.add.reduceat(runs, first)
        areas[batch] = np.where(sound, np.where(first % 2, total - odd, odd), -1)
    return areas
