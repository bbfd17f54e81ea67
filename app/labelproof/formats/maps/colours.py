"""Between the colours of an RGB map and its values."""

import numpy as np

from labelproof.data.arrays import Ints, distinct
from labelproof.data.run_maps import RunMap
from labelproof.formats.maps.limits import MAX_VALUE, CannotHold
from labelproof.formats.maps.tables import ClassTable

STRAY = MAX_VALUE + 1
"""A colour that no class has becomes this value plus the colour. Stray black becomes 0."""
_GREY = 0x010101


def is_grey(colours: Ints) -> bool:
    return bool((colours == (colours & 255) * _GREY).all())


def holds_levels(colours: Ints, table: ClassTable) -> bool:
    """Whether a map is grey levels stored three times over, and not colours of the table."""
    return is_grey(colours) and not table.value_of_colour.keys() >= set(distinct(colours).tolist())


def labels_of(runs: RunMap, table: ClassTable) -> RunMap:
    """A map of colours as one of values."""
    used, numbered = runs.numbered()
    if holds_levels(used, table):
        return runs.with_values(runs.values & 255)
    black = 0 if 0 not in table.colours else STRAY
    values = [table.value_of_colour.get(c, STRAY + c if c else black) for c in used.tolist()]
    return runs.with_values(np.array(values, np.int64)[numbered.values])


def colours_of(values: Ints, table: ClassTable, as_levels: bool) -> Ints:
    """The inverse of `labels_of`."""
    used, position = np.unique(values, return_inverse=True)
    colours = [_colour_of(value, table, as_levels) for value in used.tolist()]
    return np.array(colours, np.int64)[position]


def _colour_of(value: int, table: ClassTable, as_levels: bool) -> int:
    if value >= STRAY:
        return value - STRAY
    if as_levels and 0 <= value < 256:
        return value * _GREY
    colour = table.colours.get(value, 0)
    if as_levels or table.value_of_colour.get(colour, 0) != value:
        raise CannotHold(f"An RGB map has no colour of its own for the value {value}")
    return colour
