"""Objects of several shapes, such as polygons or a box and its points, that share a group id."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple, TypeVar

from labelproof.data.masks import Polygons
from labelproof.data.objects import Flag
from labelproof.formats.changes import Key, Row
from labelproof.formats.records.values import UNNAMED, NamedPoints, Shape
from labelproof.formats.source import canonical

Part = TypeVar("Part")
POINT = ""
"""The class of a shape that is one keypoint of its group's object."""


def joined(found: list[tuple[Shape, str | None, Part]]) -> Iterator[tuple[Shape, list[Part]]]:
    """An image's objects, each with its outlines and then its points.

    Polygons of one class and group are one object. Points go to their group's box or outline.
    """
    if all(group is None for _, group, _ in found):
        return ((shape, [part]) for shape, _, part in found)
    objects: dict[int, tuple[Shape, list[Part]]] = {}
    polygons: dict[tuple[Key, str], int] = {}
    owners: dict[tuple[Key, str | None], int] = {}
    for at, (shape, group, part) in sorted(enumerate(found), key=lambda f: not f[1][0].has_outline):
        whole = at
        if not shape.has_outline:
            owner = owners.get((shape.label, group), at)
            if owner != at and (shape.label == POINT or objects[owner][0].points is None):
                first, whole = objects[owner][0], owner
                first.points = with_points(first.points or {}, shape.points or {})
            elif shape.label == POINT:
                shape.label, owners[POINT, group] = UNNAMED, at
        elif group is not None:
            if isinstance(shape.mask, Polygons):
                whole = polygons.setdefault((shape.label, group), at)
                if whole != at and isinstance(so_far := objects[whole][0].mask, Polygons):
                    objects[whole][0].mask = Polygons(so_far.parts + shape.mask.parts)
            for key in (shape.label, group), (POINT, group):
                if key not in owners or (objects[owners[key]][0].mask and not shape.mask):
                    owners[key] = whole
        objects.setdefault(whole, (shape, []))[1].append(part)
    return (objects[at] for at in sorted(objects))


def with_points(points: NamedPoints, more: NamedPoints) -> NamedPoints:
    for name, point in more.items():
        points[unused_name(name, points)] = point
    return points


def unused_name(name: str, points: Collection[str]) -> str:
    """A point whose name its object has already is told apart by its place among the points."""
    return f"{name} ({len(points) + 1})" if name in points else name


def parts_of(row: Row) -> list[Row]:
    """An object as one row per outline. A pose whose file gives it no box has none."""
    if isinstance(row.mask, Polygons):
        return [row._replace(mask=Polygons([part])) for part in row.mask.parts]
    return [] if row.keypoints and not row.mask and row.has(Flag.BOX_FROM_MASK) else [row]


class Member(NamedTuple):
    """A shape in a file, as far as grouping goes."""

    group: str | None
    joins: str | None = None
    """The class of a polygon, or `POINT`."""


class GroupIds:
    """Hands out group ids on one image, so that a save joins the right shapes and no others."""

    def __init__(self, members: Iterable[Member] = ()) -> None:
        self._members = Counter(members)
        self._sizes = Counter(member.group for member in self._members.elements())
        keys = (canonical(group) for group in self._sizes if group)
        self._last = max([0, *(key for key in keys if isinstance(key, int))])

    def release(self, members: Iterable[Member]) -> None:
        """Forget the shapes of an object that is about to be rewritten."""
        for member in members:
            self._members[member] -= 1
            self._sizes[member.group] -= 1

    def new_for(self, row: Row, own: list[Member], needed: bool, points: bool) -> int | None:
        """None if the object can keep the group that its `own` shapes have, or their lack of one.

        It `needed` one if it has several shapes, and `points` says whether any are keypoints.
        """
        group = own[0].group if own else None
        kinds = [row.name] * isinstance(row.mask, Polygons) + [POINT] * points
        would_join = any(self._members[Member(group, kind)] > 0 for kind in kinds)
        gains_points = points and Member(group, POINT) not in own and self._sizes[group] > 0
        is_new = needed if group is None else would_join or gains_points
        if is_new:
            group = str(self._last + 1)
        self._members.update(Member(group, kind) for kind in kinds)
        self._sizes[group] += 1
        if isinstance(key := canonical(group or ""), int):
            self._last = max(self._last, key)
        return self._last if is_new else None
