"""Reducing class scores to labels."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from labelproof.data.arrays import Ints
from labelproof.data.masks import Size
from labelproof.formats.format import UnclearLayout
from labelproof.formats.maps.limits import Unreadable
from labelproof.formats.source import Key

_AXIS_OF_FORMAT = {"scores-first": 0, "scores-last": 2}


def class_axis(format: str, shape: tuple[int, ...], keys: list[Key]) -> int:
    """The first or the last axis, as the format says, or whichever is as long as the class list."""
    if format in _AXIS_OF_FORMAT:
        return _AXIS_OF_FORMAT[format]
    fitting = [axis for axis in (0, 2) if shape[axis] in _channel_counts(keys)]
    if len(fitting) != 1:
        sizes = " x ".join(map(str, shape))
        doubt = "both ends are" if fitting else "neither end is"
        reason = f"its class scores are {sizes}, and {doubt} as long as the class list"
        raise UnclearLayout(reason, list(_AXIS_OF_FORMAT))
    return fitting[0]


def channel_values(count: int, keys: list[Key]) -> Ints:
    """With one channel per class they are in the classes' order; else a channel is its value."""
    values = sorted(key for key in keys if isinstance(key, int))
    return np.array(values if len(values) == count else range(count), np.int64)


def best_channels(scores: NDArray[Any], size: Size) -> NDArray[np.int32]:
    """The argmax over the first axis, after bilinear resizing between pixel centres."""
    if np.isnan(scores).any():
        raise Unreadable("Class scores include NaN")
    width, height = size
    precision = np.result_type(scores.dtype, np.float32)
    largest = np.finfo(precision).max / 4  # so that blending infinities gives no NaN
    best, channels = np.full((height, width), -np.inf, precision), np.zeros(size[::-1], np.int32)
    for channel, plane in enumerate(scores):
        plane = plane.astype(precision).clip(-largest, largest)
        plane = _resized(_resized(plane.T, width).T, height)
        channels[plane > best] = channel
        np.maximum(best, plane, out=best)
    return channels


def _resized(plane: NDArray[Any], length: int) -> NDArray[Any]:
    """Along the first axis."""
    if length == len(plane):
        return plane
    centres = ((np.arange(length) + 0.5) * len(plane) / length - 0.5).clip(0, len(plane) - 1)
    before = centres.astype(np.int64)
    share = (centres - before).astype(plane.dtype)[:, None]
    return np.asarray(plane[before] * (1 - share) + plane[np.ceil(centres).astype(int)] * share)


def _channel_counts(keys: list[Key]) -> set[int]:
    """One per class, or one per value up to the highest."""
    return {len(keys), max((key + 1 for key in keys if isinstance(key, int)), default=0)}
