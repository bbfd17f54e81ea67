"""Objects of several polygons, which LabelMe and CVAT write as shapes with a shared group id."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple, TypeVar

import msgspec

from labelproof.data.masks import Polygons
from labelproof.formats.changes import Row
from labelproof.formats.records.values import (
    Shape,
)
from labelproof.formats.source import canonical

Part = TypeVar("Part")


class Group(NamedTuple):
    label: str
    id: str


def joined(found: Iterable[tuple[Shape, str | None, Part]]) -> Iterator[tuple[Shape, list[Part]]]:
    """An image's objects: polygons with one class and one group id are parts of the first."""
    objects: dict[object, tuple[Shape, list[Part]]] = {}
    for position, (shape, group, part) in enumerate(found):
        is_part = group is not None and isinstance(shape.mask, Polygons)
        key = (shape.label, group) if is_part else position
        first, parts = objects.setdefault(key, (shape, []))
        if parts and isinstance(first.mask, Polygons) and isinstance(shape.mask, Polygons):
            objects[key] = (
                msgspec.structs.replace(first, mask=Polygons(first.mask.parts + shape.mask.parts)),
                parts,
            )
        parts.append(part)
    return iter(objects.values())


def parts_of(row: Row) -> list[Row]:
    """An object as one row per shape."""
    if isinstance(row.mask, Polygons):
        return [row._replace(mask=Polygons([part])) for part in row.mask.parts]
    return [row]


def paired(
    parts: Iterable[Part], before: Row, after: Row
) -> tuple[list[tuple[Part, Row, Row]], list[Part], list[Row]]:
    """An edit as the shapes that change (before and after), those that go and those that come."""
    own, old, new = list(parts), parts_of(before), parts_of(after)
    return list(zip(own, old, new, strict=False)), own[len(new) :], new[len(own) :]


class GroupIds:
    """Hands out group ids on one image, so that a save joins the right polygons and no others."""

    def __init__(self, groups: Iterable[Group] = ()) -> None:
        self._taken = set(groups)
        keys = (canonical(group.id) for group in self._taken)
        self._last = max([0, *(key for key in keys if isinstance(key, int))])

    def new_for(
        self, after: Row, before: Row | None = None, group: str | None = None
    ) -> int | None:
        """None if the object needs no id, or can keep the `group` that it has."""
        if not isinstance(after.mask, Polygons):
            return None
        if group is None:
            if len(after.mask.parts) == 1:
                return None
        elif before and before.name == after.name and isinstance(before.mask, Polygons):
            return None
        elif Group(after.name, group) not in self._taken:
            self._taken.add(Group(after.name, group))
            return None
        self._last += 1
        return self._last
