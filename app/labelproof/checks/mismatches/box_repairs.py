"""The causes of misread and misplaced boxes, one entry each, and their repair."""

from collections.abc import Callable, Mapping
from functools import cache, partial
from itertools import combinations
from typing import Literal, NamedTuple, get_args

import msgspec
import numpy as np

from labelproof.checks.mismatches import frames
from labelproof.checks.mismatches.frames import (
    Frame,
    agreement,
    cornered,
    corners_of,
    letterboxed,
    mask_corners,
    move_masks,
    move_points,
    moved,
    sizes_of,
    stored,
    stretched,
)
from labelproof.checks.mismatches.search import RepairData, Search, Sets
from labelproof.data.arrays import Floats
from labelproof.data.columns import CORNERS, KEYPOINTS
from labelproof.data.images import Images
from labelproof.data.objects import Flag, Objects
from labelproof.data.words import tr, tr_later
from labelproof.formats import Source

Convention = Literal["xyxy", "xywh", "cxcywh"]
Units = Literal["as read", "fractions", "pixels"]
SharedFault = Literal["unit", "order", "frame"]

FRACTION_REACH = 2.5  # pixels; corners taken for a size reach twice as far as they should
_PIXEL_REACH = 20  # image sizes
_NEARLY_ALL = 0.95
_SHAPES_TRIED = 50


class _Layout(NamedTuple):
    name: str
    name_with_y_first: str
    to_corners: tuple[tuple[float, float], tuple[float, float]]
    """Each corner as a weighted sum of the first two numbers and the last two."""


_LAYOUTS: dict[Convention, _Layout] = {
    "xyxy": _Layout("x1,y1,x2,y2", "y1,x1,y2,x2", ((1, 0), (0, 1))),
    "xywh": _Layout("x,y,w,h", "y,x,h,w", ((1, 0), (1, 1))),
    "cxcywh": _Layout("cx,cy,w,h", "cy,cx,h,w", ((1, -0.5), (1, 0.5))),
}
# By the start of the format's name. Others, such as a CSV table, may have any convention.
_READ_AS: dict[Convention, tuple[str, ...]] = {
    "xyxy": ("voc", "labelme", "cvat", "open-images", "text-xyxy", "dota", "kitti"),
    "xywh": ("coco", "lvis", "label-studio", "text-xywh", "datumaro", "via"),
    "cxcywh": ("yolo", "createml"),
}
_CONVERSION_SLIPS: tuple[tuple[Convention, Convention], ...] = (
    ("xyxy", "xywh"),
    ("xywh", "xyxy"),
    ("cxcywh", "xywh"),
    ("xywh", "cxcywh"),
)
_UNIT_POWERS: dict[Units, int] = {"fractions": 1, "as read": 0, "pixels": -1}


class Reading(msgspec.Struct, frozen=True, omit_defaults=True):
    """A way to read the four numbers of a box: their order, their meaning and their unit."""

    taken_for: Convention = "xyxy"
    meant: Convention = "xyxy"
    y_first: bool = False
    units: Units = "as read"
    normalised: bool = False
    """Whether the format holds fractions."""
    converted: bool = False
    """Whether they were taken wrongly by a program that then converted them to the format."""
    any_corners: bool = False
    """Whether a box may start at any of its corners."""

    @property
    def power(self) -> int:
        """The power of the image's size that puts the numbers right."""
        return _UNIT_POWERS[self.units]

    @property
    def is_reordered(self) -> bool:
        return self.y_first or self.meant != self.taken_for or self.any_corners

    @property
    def in_fractions(self) -> bool:
        return self.units == "fractions" if self.power else self.normalised

    @property
    def codes(self) -> tuple[str, ...]:
        return ("box-convention",) * self.is_reordered + ("box-scale",) * bool(self.power)

    @property
    def order(self) -> str:
        """Empty for the order that the format has."""
        meant = _LAYOUTS[self.meant]
        return (meant.name_with_y_first if self.y_first else meant.name) * self.is_reordered

    @property
    def name(self) -> str:
        """Empty for the reading that the format has."""
        order = tr("two opposite corners in any order") if self.any_corners else self.order
        if self.converted:
            taken_for = _LAYOUTS[self.taken_for].name
            order = tr("{meant} (wrongly converted from {other})", meant=order, other=taken_for)
        if not self.power:
            return order
        unit = tr("fractions of the image") if self.power > 0 else tr("pixels")
        return tr("{order} in {unit}", order=order, unit=unit) if order else unit

    def corners(self, objects: Objects, sizes: Floats) -> Floats:
        """The boxes, read this way. The bounds of a shape have no order to get wrong."""
        written = corners_of(objects.xywh) * sizes**self.power
        if not self.is_reordered:
            return written
        if self.any_corners:
            return np.sort(written, axis=0)
        unit = sizes if self.in_fractions else 1
        meant, taken_for = (_LAYOUTS[each].to_corners for each in (self.meant, self.taken_for))
        corners = np.tensordot(meant @ np.linalg.inv(taken_for), written / unit, 1)
        corners = corners[:, :: -1 if self.y_first else 1] * unit
        return np.where(objects.has(Flag.BOX_FROM_MASK) | objects.have(CORNERS), written, corners)


def readings(source: Source, units: Units) -> list[Reading]:
    """Every reading in a unit. The first keeps the format's order, and rarer ones come later."""
    own = [each for each, formats in _READ_AS.items() if source.format.startswith(formats)]
    own = own or list(_LAYOUTS)
    changes = [(own[0], own[0]), *((a, b) for a in own for b in _LAYOUTS if a != b)]
    slips = [change for change in _CONVERSION_SLIPS if change not in changes]
    reading = partial(Reading, units=units, normalised=source.normalised)
    return [
        *(reading(*change, y_first=y_first) for y_first in (False, True) for change in changes),
        reading(any_corners=True),
        *(reading(*slip, converted=True) for slip in slips),
    ]


def likely_units(objects: Objects, images: Images) -> Units:
    reach, sizes = np.abs(corners_of(objects.xywh)).max(axis=0), sizes_of(objects, images)
    if np.mean((reach <= FRACTION_REACH).all(axis=0) & (sizes > 10).all(axis=0)) >= _NEARLY_ALL:
        return "fractions"
    return "pixels" if np.mean((reach > _PIXEL_REACH * sizes).any(axis=0)) > 0.5 else "as read"


class Placement(NamedTuple):
    """What may have happened to the images that the boxes were made on."""

    codes: tuple[str, ...]
    names: tuple[str, ...]
    """Of each step that there is to undo. The fitted values fill their braces."""
    frame: Callable[[Floats, Floats], Frame]
    """From the images' sizes and the values, which have a row each."""
    start: Mapping[str, float] = {}
    """The unknown values, and where to start fitting each."""
    step: float = 1
    """Fitted values are multiples of this."""


def _oriented(orientation: int) -> Placement:
    name = frames.TURN_NAMES[orientation]
    return Placement(("box-flip",), (name,), lambda image, _: frames.oriented(image, orientation))


def _scaled(name: str, frame: Callable[[Floats, Floats], Frame], **start: float) -> Placement:
    return Placement(("box-scale",), (name,), frame, start)


def _shifted(name: str, frame: Callable[[Floats, Floats], Frame]) -> Placement:
    return Placement(("box-offset",), (name,), frame, {"x": 0, "y": 0})


def _swapped(frame: Callable[[Floats, Floats], Frame]) -> Placement:
    return Placement(("image-size",), (tr_later("a swap of width and height"),), frame)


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

    codes, names = first.codes + second.codes, first.names + second.names
    return second._replace(codes=codes, names=names, frame=frame)


_STRIDE = 32
_UNMOVED = Placement((), (), lambda image, _: moved(image))
_FLIPS = {
    "mirrored": _oriented(frames.MIRRORED),
    "upside-down": _oriented(frames.UPSIDE_DOWN),
    "half-turn": _oriented(frames.HALF_TURN),
}
_QUARTER_TURNS = {
    "clockwise": _oriented(frames.CLOCKWISE),
    "anticlockwise": _oriented(frames.ANTICLOCKWISE),
}
_SWAPPED_SIDES = {
    "sides-swapped": _swapped(lambda image, _: stretched(image, image[::-1])),
    "sides-swapped-back": _swapped(lambda image, _: moved(image, image / image[::-1])),
}
_FITTED = {
    "resize": _scaled(
        tr_later("a resize to {width:g}×{height:g}"), stretched, width=640, height=640
    ),
    "square-letterbox": _scaled(
        tr_later("a letterbox of {side:g}×{side:g}"), letterboxed, side=640
    ),
    "long-side": _scaled(tr_later("a resize to a long side of {side:g}"), cornered, side=640),
    "short-side": _scaled(tr_later("a resize to a short side of {side:g}"), _short_side, side=480),
    "factor": _scaled(tr_later("a resize by a factor of {factor:g}"), moved, factor=1)._replace(
        step=0.0005
    ),
    "offset": _shifted(
        tr_later("an offset of ({x:g}, {y:g}) pixels"), lambda image, by: moved(image, 1, by)
    ),
}
_RARER_FITTED = {
    "letterbox": _scaled(
        tr_later("a letterbox of {width:g}×{height:g}"), letterboxed, width=640, height=640
    ),
    "least-letterbox": _scaled(
        tr_later("a letterbox with a long side of {side:g}"), _least_letterbox, side=640
    ),
    "short-side-within-1333": _scaled(
        tr_later("a resize to a short side of {side:g}, within 1333"),
        lambda image, side: _short_side(image, side, 1333),
        side=480,
    ),
}
_ONLY_IN_FRACTIONS = {
    "centred-in-square": _scaled(
        tr_later("a square letterbox"), lambda image, _: letterboxed(image, image.max(axis=0))
    ),
    "padded-to-square": _scaled(
        tr_later("padding to a square"), lambda image, _: cornered(image, image.max(axis=0))
    ),
    "margin": _shifted(
        tr_later("a margin of ({x:g}, {y:g}) pixels"),
        lambda image, by: moved(image, 1, by, np.maximum(image + 2 * by, 1)),
    ),
}


@cache
def placements(in_fractions: bool, in_pairs: bool = True) -> dict[str, Placement]:
    """The causes to try. `in_pairs` adds each flip and rotation followed by a resize or offset."""
    turns, padded = _FLIPS | _QUARTER_TURNS, {}
    if in_fractions:
        turns |= {key: _normalised(turn) for key, turn in _QUARTER_TURNS.items()}
        padded = {key: _normalised(padding) for key, padding in _ONLY_IN_FRACTIONS.items()}
    pairs = {f"{a}+{b}": _both(turns[a], _FITTED[b]) for a in turns for b in _FITTED if in_pairs}
    return {"": _UNMOVED} | turns | _SWAPPED_SIDES | padded | _FITTED | _RARER_FITTED | pairs


class BoxRepair(RepairData, frozen=True, tag="boxes"):
    """Read the numbers another way, and then undo a placement."""

    reading: Reading
    placement: str = ""
    fitted: dict[str, float] = msgspec.field(default_factory=dict)
    shared: tuple[SharedFault, ...] = ("unit", "frame")
    """The faults that masks and keypoints have in common with their boxes."""

    @property
    def cause(self) -> Placement:
        return placements(self.reading.in_fractions)[self.placement]

    @property
    def unknowns(self) -> Floats:
        """The fitted values, as a placement takes them."""
        return np.array([self.fitted[name] for name in self.cause.start], float).reshape(-1, 1)

    @property
    def codes(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.reading.codes + self.cause.codes))

    @property
    def name(self) -> str:
        return self._phrase(
            tr_later("Read the boxes as {reading}"),
            tr_later("Undo {cause}"),
            tr_later("Read the boxes as {reading} and undo {cause}"),
        )

    def with_evidence(self, evidence: str) -> str:
        return self._phrase(
            tr_later("Read as {reading}, {evidence}."),
            tr_later("After undoing {cause}, {evidence}."),
            tr_later("Read as {reading} and after undoing {cause}, {evidence}."),
            evidence,
        )

    def with_unknowns(self, values: Floats) -> "BoxRepair":
        fitted = dict(zip(self.cause.start, values.ravel().round(6).tolist(), strict=True))
        return msgspec.structs.replace(self, fitted=fitted)

    def corners(self, objects: Objects, images: Images) -> Floats:
        sizes = sizes_of(objects, images)
        frame = self.cause.frame(sizes, self.unknowns)
        return frame.to_image(self.reading.corners(objects, sizes))

    def apply(self, sets: Sets, objects: Objects) -> None:
        sizes = sizes_of(objects, sets.images)
        objects.set_boxes(stored(self.corners(objects, sets.images)))
        frame = self._frame(sizes, self.shared)
        move_points(objects, frame, rotated=self._frame(sizes, ("unit", "frame")))
        if self.shared:
            move_masks(objects, objects.has(Flag.MASKED).nonzero()[0], frame, sets.images)

    def minding_shapes(self, search: Search) -> "BoxRepair":
        """Masks and keypoints may share the boxes' faults or not. They go where they fit them."""
        whole = search.sides[self.side].objects
        shaped = whole.has(Flag.MASKED) | whole.have(KEYPOINTS)
        if not len(objects := search.spread(self.side, _SHAPES_TRIED, shaped)):
            return self
        sizes, bounds = sizes_of(objects, search.images), _shape_corners(objects)
        corners, faults = self.corners(objects, search.images), get_args(SharedFault)
        shared = max(
            (some for count in range(len(faults) + 1) for some in combinations(faults, count)),
            key=lambda some: agreement(self._frame(sizes, some).to_image(bounds), corners),
        )
        return msgspec.structs.replace(self, shared=shared)

    def _frame(self, sizes: Floats, faults: tuple[SharedFault, ...]) -> Frame:
        frame = (self.cause if "frame" in faults else _UNMOVED).frame(sizes, self.unknowns)
        if "order" in faults and self.reading.y_first:
            size = sizes if self.reading.in_fractions else sizes[::-1]
            frame = frame.then(frames.after_turn(frames.TRANSPOSED)(sizes, size))
        return frame.then(moved(sizes, sizes ** -(self.reading.power if "unit" in faults else 0)))

    def _phrase(self, of_reading: str, of_cause: str, of_both: str, evidence: str = "") -> str:
        steps = [tr(name, **self.fitted) for name in self.cause.names]
        form = of_both if steps and self.reading.name else of_cause if steps else of_reading
        return tr(form, reading=self.reading.name, cause=frames.both(steps), evidence=evidence)


def _shape_corners(objects: Objects) -> Floats:
    """The bounds of each object's mask, or else of its labelled keypoints, or else its box."""
    corners = mask_corners(objects)
    for row in (objects.have(KEYPOINTS) & ~objects.has(Flag.MASKED)).nonzero()[0]:
        points = objects.cells(KEYPOINTS)[row]
        if len(points := points[np.nan_to_num(points).any(axis=1), :2]):
            corners[..., row] = points.min(axis=0), points.max(axis=0)
    return corners
