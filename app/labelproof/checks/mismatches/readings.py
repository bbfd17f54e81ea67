"""The ways to read the four numbers of a box: their order, their meaning and their unit."""

from enum import Enum
from typing import NamedTuple

import numpy as np

from labelproof.checks.mismatches.frames import corners_of, sizes_of
from labelproof.data.arrays import Floats
from labelproof.data.images import Images
from labelproof.data.objects import Flag, Objects
from labelproof.formats import Source


class Convention(NamedTuple):
    name: str
    name_with_y_first: str
    to_corners: tuple[tuple[float, float], tuple[float, float]]
    """Each corner as a weighted sum of the first two numbers and the last two."""


CORNERS = Convention("x1,y1,x2,y2", "y1,x1,y2,x2", ((1, 0), (0, 1)))
CORNER_AND_SIZE = Convention("x,y,w,h", "y,x,h,w", ((1, 0), (1, 1)))
CENTRE_AND_SIZE = Convention("cx,cy,w,h", "cy,cx,h,w", ((1, -0.5), (1, 0.5)))
CONVENTIONS = (CORNERS, CORNER_AND_SIZE, CENTRE_AND_SIZE)

# By the start of the format's name. A CSV table may have any convention, so all are tried.
_READ_AS = {
    "coco": CORNER_AND_SIZE,
    "lvis": CORNER_AND_SIZE,
    "yolo": CENTRE_AND_SIZE,
    "voc": CORNERS,
    "labelme": CORNERS,
    "cvat": CORNERS,
    "label-studio": CORNER_AND_SIZE,
    "open-images": CORNERS,
    "text-xyxy": CORNERS,
    "text-xywh": CORNER_AND_SIZE,
    "dota": CORNERS,
    "kitti": CORNERS,
}

FRACTION_REACH = 2.5  # pixels; corners taken for a size reach twice as far as they should
_PIXEL_REACH = 20  # image sizes
_NEARLY_ALL = 0.95


class Units(Enum):
    """What the numbers are. The value is the power of the image's size that puts them right."""

    FRACTIONS = 1
    AS_READ = 0
    PIXELS = -1


_UNIT_NAMES = {Units.FRACTIONS: "fractions of the image", Units.PIXELS: "pixels"}


class Reading(NamedTuple):
    taken_for: Convention
    meant: Convention
    y_first: bool
    units: Units
    normalised: bool
    """Whether the format holds fractions."""

    @property
    def is_reordered(self) -> bool:
        return self.y_first or self.meant != self.taken_for

    @property
    def in_fractions(self) -> bool:
        return self.normalised if self.units is Units.AS_READ else self.units is Units.FRACTIONS

    @property
    def codes(self) -> tuple[str, ...]:
        return ("box-convention",) * self.is_reordered + ("box-scale",) * bool(self.units.value)

    @property
    def name(self) -> str:
        """Empty for the reading that the format has."""
        order = self.meant.name_with_y_first if self.y_first else self.meant.name
        parts = order if self.is_reordered else None, _UNIT_NAMES.get(self.units)
        return " in ".join(filter(None, parts))

    def corners(self, objects: Objects, sizes: Floats) -> Floats:
        """The boxes, read this way. Those that came from masks have no order to get wrong."""
        written = corners_of(objects.xywh) * sizes**self.units.value
        if not self.is_reordered:
            return written
        unit = sizes if self.in_fractions else 1
        change = self.meant.to_corners @ np.linalg.inv(self.taken_for.to_corners)
        corners = np.tensordot(change, written / unit, 1)[:, :: -1 if self.y_first else 1] * unit
        return np.where(objects.has(Flag.BOX_FROM_MASK), written, corners)


def readings(source: Source, objects: Objects, images: Images) -> list[Reading]:
    """Every reading in the unit that the numbers suggest. The first keeps the format's order."""
    units = _likely_units(corners_of(objects.xywh), sizes_of(objects, images))
    known = [read_as for name, read_as in _READ_AS.items() if source.format.startswith(name)]
    changes = [(a, b) for a in known or CONVENTIONS for b in CONVENTIONS if a != b]
    return [
        Reading(taken_for, meant, y_first, units, source.normalised)
        for y_first in (False, True)
        for taken_for, meant in [(changes[0][0], changes[0][0]), *changes]
    ]


def _likely_units(corners: Floats, sizes: Floats) -> Units:
    reach = np.abs(corners).max(axis=0)
    if np.mean((reach <= FRACTION_REACH).all(axis=0) & (sizes > 10).all(axis=0)) >= _NEARLY_ALL:
        return Units.FRACTIONS
    if np.mean((reach > _PIXEL_REACH * sizes).any(axis=0)) > 0.5:
        return Units.PIXELS
    return Units.AS_READ
