"""Calling the rows of a map set by name, ignored values included, and renaming them."""

from collections.abc import Mapping

import numpy as np

from labelproof.data.label_maps import Segment
from labelproof.data.objects import Flag, Objects
from labelproof.formats.maps import MapSource

WHITE = 255
"""The foreground of a binary mask, and by custom the value that is ignored."""


def ignored_names(source: MapSource) -> dict[int, str]:
    """A stand-in name for each value that is ignored: it may have been meant as a class."""
    values = () if source.is_panoptic else (source.ignore, *source.table.ignored)
    return {value: f"{value} (ignored)" for value in values if isinstance(value, int)}


def row_names(source: MapSource, classes: list[str], objects: Objects) -> list[str | None]:
    """The class or stand-in name of each row. None for one that an edit has deleted."""
    ignored = ignored_names(source)
    names: list[str | None] = [classes[label] for label in objects.label.tolist()]
    for row in objects.has(Flag.DELETED).nonzero()[0].tolist():
        mask = objects.mask[row]
        names[row] = ignored.get(mask.values[0]) if isinstance(mask, Segment) else None
    return names


def numbers_in_use(source: MapSource, classes: list[str], objects: Objects) -> dict[int, str]:
    """The names of the rows, by the number that the files have for each."""
    ignored = {name: value for value, name in ignored_names(source).items()}
    names = sorted(filter(None, set(row_names(source, classes, objects))))
    keys = {ignored.get(name, source.key_of(name)): name for name in names}
    return {key: name for key, name in keys.items() if isinstance(key, int)}


def label_of(name: str, classes: list[str]) -> int:
    """Adds the class if it is new."""
    if name not in classes:
        classes.append(name)
    return classes.index(name)


def rename(
    source: MapSource, new_names: Mapping[str, str | None], classes: list[str], objects: Objects
) -> None:
    """Give rows their new class, which brings back ignored ones. None deletes them."""
    names = np.array(row_names(source, classes, objects), object)
    for name in sorted(new_names.keys() & set(names)):
        rows, new_name = names == name, new_names[name]
        if new_name is None:
            objects.flags[rows] |= Flag.DELETED
        else:
            objects.label[rows] = label_of(new_name, classes)
            objects.flags[rows] &= 255 ^ (Flag.DELETED | Flag.STUFF)
            objects.flags[rows] |= Flag.STUFF * source.is_stuff(new_name)
