"""What may have happened to the images that the boxes were made on. One entry per cause."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from labelproof.checks.mismatches import frames
from labelproof.checks.mismatches.frames import Frame, cornered, letterboxed, moved, stretched
from labelproof.data.arrays import Floats

_SCALE, _FLIP, _OFFSET, _SIZE = ("box-scale",), ("box-flip",), ("box-offset",), ("image-size",)
_STRIDE = 32
_LONG_SIDE_LIMIT = 1333


class Placement(NamedTuple):
    codes: tuple[str, ...]
    name: str
    """What there is to undo. The fitted values fill its braces."""
    frame: Callable[[Floats, Floats], Frame]
    """From the images' sizes and the values, which have a row each."""
    start: tuple[float, ...] = ()
    """Where to start fitting each unknown value."""
    step: float = 1
    """Fitted values are multiples of this."""


def _oriented(orientation: int) -> Placement:
    name = frames.TURN_NAMES[orientation]
    return Placement(_FLIP, name, lambda image, _: frames.oriented(image, orientation))


def _short_side(image: Floats, side: Floats, longest: float = np.inf) -> Frame:
    return moved(image, np.minimum(side / image.min(axis=0), longest / image.max(axis=0)))


def _least_letterbox(image: Floats, side: Floats) -> Frame:
    """Padded only as far as the network's stride needs, as Ultralytics does."""
    content = np.round(image / image.max(axis=0) * np.round(side / _STRIDE) * _STRIDE)
    return cornered(image, side)._replace(shift=-content % _STRIDE // 2)


def _normalised(placement: Placement) -> Placement:
    """For fractions of the frame, which were then taken for fractions of the image."""

    def frame(image: Floats, values: Floats) -> Frame:
        inner = placement.frame(image, values)
        return inner.then(stretched(inner.size, image))

    return placement._replace(frame=frame)


def _both(first: Placement, second: Placement) -> Placement:
    """`first` has no unknown values."""

    def frame(image: Floats, values: Floats) -> Frame:
        inner = first.frame(image, values)
        return inner.then(second.frame(inner.size, values))

    codes, name = first.codes + second.codes, f"{first.name} and {second.name}"
    return second._replace(codes=codes, name=name, frame=frame)


UNMOVED = Placement((), "", lambda image, _: moved(image))

_FLIPS = tuple(map(_oriented, (frames.MIRRORED, frames.UPSIDE_DOWN, frames.HALF_TURN)))
_QUARTER_TURNS = tuple(map(_oriented, (frames.CLOCKWISE, frames.ANTICLOCKWISE)))
_SWAPPED_SIDES = (
    Placement(_SIZE, "a swap of width and height", lambda image, _: stretched(image, image[::-1])),
    Placement(
        _SIZE, "a swap of width and height", lambda image, _: moved(image, image / image[::-1])
    ),
)
_FITTED = (
    Placement(_SCALE, "a resize to {:g}×{:g}", stretched, (640, 640)),
    Placement(_SCALE, "a letterbox of {0:g}×{0:g}", letterboxed, (640,)),
    Placement(_SCALE, "a resize to a long side of {:g}", cornered, (640,)),
    Placement(_SCALE, "a resize to a short side of {:g}", _short_side, (480,)),
    Placement(_SCALE, "a resize by a factor of {:g}", moved, (1,), step=0.0005),
    Placement(
        _OFFSET, "an offset of ({:g}, {:g}) pixels", lambda image, by: moved(image, 1, by), (0, 0)
    ),
)
_RARER_FITTED = (
    Placement(_SCALE, "a letterbox of {:g}×{:g}", letterboxed, (640, 640)),
    Placement(_SCALE, "a letterbox with a long side of {:g}", _least_letterbox, (640,)),
    Placement(
        _SCALE,
        f"a resize to a short side of {{:g}}, within {_LONG_SIDE_LIMIT}",
        lambda image, side: _short_side(image, side, _LONG_SIDE_LIMIT),
        (480,),
    ),
)
_ONLY_IN_FRACTIONS = (
    Placement(_SCALE, "a square letterbox", lambda image, _: letterboxed(image, image.max(axis=0))),
    Placement(_SCALE, "padding to a square", lambda image, _: cornered(image, image.max(axis=0))),
    Placement(
        _OFFSET,
        "a margin of ({:g}, {:g}) pixels",
        lambda image, by: moved(image, 1, by, np.maximum(image + 2 * by, 1)),
        (0, 0),
    ),
)


def placements(in_fractions: bool, in_pairs: bool) -> list[Placement]:
    """The causes to try. `in_pairs` adds each flip and rotation followed by a resize or offset."""
    turns = [*_FLIPS, *(map(_normalised, _QUARTER_TURNS) if in_fractions else _QUARTER_TURNS)]
    return [
        UNMOVED,
        *turns,
        *_SWAPPED_SIDES,
        *(map(_normalised, _ONLY_IN_FRACTIONS) if in_fractions else ()),
        *_FITTED,
        *_RARER_FITTED,
        *(_both(turn, fitted) for turn in turns for fitted in _FITTED if in_pairs),
    ]
