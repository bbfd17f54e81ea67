"""Giving objects the masks that files state in place of a box."""

from labelproof.data.arrays import Floats, Ints
from labelproof.data.masks import Mask, Polygons
from labelproof.data.objects import Flag, Objects
from labelproof.formats import geometry

MAX_FRACTION = 1000  # image sizes; keeps pixel coordinates near `boxes.MAX_COORDINATE`


def set_mask(objects: Objects, row: int, mask: Mask) -> None:
    objects.mask[row], objects.xywh[row], objects.area[row] = mask, mask.bounds(), mask.area
    objects.flags[row] |= Flag.MASKED | Flag.BOX_FROM_MASK


def set_outline(objects: Objects, row: int, fractions: Floats, size: Ints) -> None:
    """From rows of x and y as fractions of the image."""
    set_mask(objects, row, Polygons([geometry.rounded(fractions * size).ravel().tolist()]))
