"""CVAT's elements for shapes and labels, read and written."""

import math
import re
from collections.abc import Container, Iterable, Iterator, Mapping
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from labelproof.data.declarations import Attribute, AttributeValue, Skeleton
from labelproof.data.masks import Polygons, Runs, Size
from labelproof.data.words import tr
from labelproof.formats import geometry
from labelproof.formats.changes import Row
from labelproof.formats.records import groups
from labelproof.formats.records.groups import GroupIds, Member
from labelproof.formats.records.values import (
    LAYER_FIELD,
    Invalid,
    NamedPoints,
    Shape,
    Unscored,
    Values,
    box_and_angle,
    changed_values,
    coordinates,
    is_reshaped,
    label_of,
    points_of,
    score_of,
    typed,
    value_text,
    values_of,
)
from labelproof.formats.syntax.coordinate_text import corner_texts, pixel_text
from labelproof.formats.syntax.text_rows import is_on
from labelproof.formats.syntax.xml_text import Element, XmlEditor, children, markup, text_of

OCCLUDED, OCCLUDED_FLAG = "occluded", "occluded (flag)"
"""Names for the switch that all shapes have. The second is for sets with an attribute so named."""
CROWD = "is_crowd"
_CORNERS, _CENTRE = ("xtl", "ytl", "xbr", "ybr"), ("cx", "cy")
_CROP = ("left", "top", "width", "height")
_GEOMETRY = {*_CORNERS, *_CENTRE, "rx", "ry", "rotation", "points", "rle", *_CROP}
_UNLIKE = {*_GEOMETRY, "id"}
_NOT_FIELDS = {*_UNLIKE, "label", OCCLUDED}
_INPUT_TYPES = {"switch": "checkbox", "choice": "select", "number": "number", "text": "text"}


# Labels


class DeclaredLabel(NamedTuple):
    element: Element
    attributes: dict[str, Attribute]
    skeleton: Skeleton | None


def read_labels(labels: Element | None) -> dict[str, DeclaredLabel]:
    """By name. The points of a skeleton are labels too, with it as their parent."""
    listed = [] if labels is None else labels.findall("label")
    points: dict[str, list[str]] = {}
    for label in listed:
        points.setdefault(text_of(label.find("parent")), []).append(text_of(label.find("name")))
    found = {}
    for label in listed:
        if (name := text_of(label.find("name"))) and not text_of(label.find("parent")):
            attributes = map(_read_attribute, label.findall("attributes/attribute"))
            svg = text_of(label.find("svg"))
            skeleton = _read_skeleton(points[name], svg) if name in points else None
            found[name] = DeclaredLabel(label, {own.name: own for own in attributes}, skeleton)
    return found


def _read_attribute(element: Element) -> Attribute:
    parts = {tag: text_of(child) for tag, child in children(element).items()}
    name, default, values = (parts.get(tag, "") for tag in ("name", "default_value", "values"))
    if (kind := parts.get("input_type")) == "checkbox":
        return Attribute(name, "switch", (), is_on(default))
    if kind == "number":
        return Attribute(name, "number", (), typed(default) if default else None)
    if kind not in ("select", "radio"):
        return Attribute(name, "text", (), default or None)
    choices = [line.strip() for line in values.splitlines()]
    if len(choices) == 1 and default in values.split():  # as Datumaro writes them
        choices = values.split()
    return Attribute(name, "choice", tuple(choices), default or next(iter(choices), None))


def _read_skeleton(names: list[str], svg: str) -> Skeleton:
    """The limbs are the lines of a drawing, between circles that stand for the points."""
    parts = [dict(re.findall(r'data-([\w-]{1,20})="([^"]*)"', tag)) for tag in svg.split("<")]
    places = {name: at for at, name in enumerate(dict.fromkeys(names))}
    circles = enumerate(part for part in parts if "node-id" in part)
    point = {own["node-id"]: places.get(own.get("label-name", ""), at) for at, own in circles}
    ends = ((part.get("node-from", ""), part.get("node-to", "")) for part in parts)
    limbs = [(point[a], point[b]) for a, b in ends if a in point and b in point]
    return Skeleton(tuple(places), tuple(limb for limb in limbs if max(limb) < len(places)))


def label_markup(
    name: str, attributes: Iterable[Attribute], skeleton: Skeleton | None
) -> Iterator[str]:
    """A label, and those of its points."""
    own = [markup("name", name), markup("attributes", list(map(attribute_markup, attributes)))]
    if skeleton:
        own += markup("type", "skeleton"), markup("svg", _drawing(skeleton))
    yield markup("label", own)
    for point in skeleton.names if skeleton else ():
        kind = markup("type", "points"), markup("attributes"), markup("parent", name)
        yield markup("label", [markup("name", point), *kind])


def attribute_markup(attribute: Attribute) -> str:
    name, kind, choices, default = attribute
    if kind == "switch":
        choices = (default := bool(default),)
    elif kind == "number":  # the least, the greatest and the step
        is_whole = not any(isinstance(value, float) for value in choices)
        choices, default = (-(10**15), 10**15, 1 if is_whole else "0.000001"), default or 0
    elif kind == "text":
        choices = ()
    parts = {"name": name, "mutable": "False", "input_type": _INPUT_TYPES[kind]}
    parts |= {"default_value": value_text(default), "values": "\n".join(map(value_text, choices))}
    return markup("attribute", [markup(tag, text) for tag, text in parts.items()])


def _drawing(skeleton: Skeleton) -> str:
    """With the points in a ring."""
    angles = np.linspace(0, math.tau, len(skeleton.names), endpoint=False)
    x, y = ([f"{50 + 40 * of(angle):.1f}" for angle in angles] for of in (math.sin, math.cos))
    lines = [
        {"x1": x[a], "y1": y[a], "x2": x[b], "y2": y[b], "data-type": "edge"}
        | {"data-node-from": str(a + 1), "data-node-to": str(b + 1)}
        for a, b in skeleton.limbs
    ]
    circles = [
        {"r": "1.5", "cx": x[at], "cy": y[at], "data-type": "element node"}
        | {"data-element-id": str(at + 1), "data-node-id": str(at + 1), "data-label-name": name}
        for at, name in enumerate(skeleton.names)
    ]
    drawn = ("line", lines), ("circle", circles)
    return "\n".join(markup(tag, "", own) for tag, each in drawn for own in each)


# Reading shapes


def attributes_of(element: Element) -> dict[str, Element]:
    return {child.get("name", ""): child for child in element.iterchildren("attribute")}


def group_of(element: Element) -> str | None:
    return None if (group := element.get("group_id")) in ("", "0") else group


def member_of(element: Element) -> Member:
    group = group_of(element)
    if element.tag == "skeleton":
        return Member(group, groups.POINT)
    is_polygon = element.tag in ("polygon", "ellipse")
    return Member(group, label_of(element.get("label")) if is_polygon else None)


class ShapeReader:
    def __init__(self, labels: Mapping[str, DeclaredLabel], flag: str) -> None:
        """`flag` is what the set calls the switch for occlusion."""
        self._labels, self._flag = labels, flag
        self._alike: dict[tuple[object, ...], Shape] = {}

    def read(self, element: Element, size: Size | None) -> Shape:
        if (tag := element.tag) not in ("box", "polygon", "ellipse", "mask", "skeleton", "tag"):
            raise Unscored(tr("Points, lines and cuboids"))
        own: dict[str, str] = dict(element.items())
        shape = self._described(element, own)
        if tag == "box":
            shape.box = coordinates(map(own.get, _CORNERS))
            shape.turn(own.get("rotation"))
        elif tag == "ellipse":
            numbers = coordinates(map(own.get, (*_CENTRE, "rx", "ry")))
            (degrees,) = coordinates([own.get("rotation") or 0])
            shape.mask = geometry.ellipse(numbers[:2], numbers[2:], degrees)
        elif tag == "mask":
            shape.mask = _read_mask(element, size)
        elif tag == "polygon":
            shape.mask = Polygons([points_of(_pairs(element), 3).ravel().tolist()])
        elif tag == "skeleton":
            points = {name: _read_point(point) for name, point in _points_in(element).items()}
            shape.points = {n: point if point[2] else [0, 0, 0] for n, point in points.items()}
        return shape

    def _described(self, element: Element, own: dict[str, str]) -> Shape:
        """Yet without an outline. Shapes that are described alike share their fields."""
        texts = [(n, text_of(e)) for n, e in attributes_of(element).items()] if len(element) else ()
        key = element.tag, *[item for item in own.items() if item[0] not in _UNLIKE], None, *texts
        if (like := self._alike.get(key)) is None:
            if not (label := label_of(own.get("label"))):
                raise Invalid(tr("An object has no class"))
            declared = self._labels[label].attributes if label in self._labels else {}
            values: Values = {n: typed(text) for n, text in own.items() if n not in _NOT_FIELDS}
            if not values.get(LAYER_FIELD):
                values.pop(LAYER_FIELD, None)
            if element.tag not in ("skeleton", "tag"):
                values[self._flag] = is_on(own.get(OCCLUDED))
            values |= {name: _typed(text, declared.get(name)) for name, text in texts if text}
            like = self._alike[key] = Shape.described(label, values)
        return Shape(like.label, (), None, like.score, like.flags, like.fields, id=own.get("id"))


def _typed(text: str, declared: Attribute | None) -> AttributeValue:
    if declared and declared.kind == "switch":
        return is_on(text)
    return text if declared and declared.kind != "number" else typed(text)


def _pairs(element: Element) -> list[list[str]]:
    return [pair.split(",") for pair in element.get("points", "").strip("; ").split(";")]


def _points_in(skeleton: Element) -> dict[str, Element]:
    return {label_of(point.get("label")): point for point in skeleton.iterchildren("points")}


def _read_point(point: Element) -> list[float]:
    if is_on(point.get("outside")):
        return [0, 0, 0]
    x, y = geometry.rounded(points_of(_pairs(point), 1)[0]).tolist()
    score = score_of(text_of(attributes_of(point).get("score")))
    return [x, y, score or (1.0 if is_on(point.get(OCCLUDED)) else 2.0)]


def _read_mask(element: Element, size: Size | None) -> Runs:
    """The runs fill a crop row by row, background first."""
    if not size:
        raise Invalid(tr("A mask is on an image that has no size"))
    left, top, width, height = map(int, coordinates(map(element.get, _CROP)))
    runs = list(map(int, coordinates(element.get("rle", "").split(","), size[0] * size[1])))
    if sum(runs) == (width + 1) * (height + 1):  # early versions wrote the crop a pixel short
        width, height = width + 1, height + 1
    fits = 0 <= width <= size[0] + 1 and 0 <= height <= size[1] + 1
    if not fits or min(runs) < 0 or sum(runs) != width * height:
        raise Invalid(tr("The runs of a mask do not add up to its crop"))
    patch = np.repeat(np.arange(len(runs)) % 2 == 1, runs).reshape(height, width)
    return Runs.from_patch(patch, left, top, size)


# Writing shapes


class ShapeWriter:
    """Writes the objects of one image."""

    def __init__(
        self, flag: str, tags: bool, present: Iterable[Element] = (), posed: Container[str] = ()
    ) -> None:
        """With `tags`, the objects are classes of the image. `posed` classes have a skeleton."""
        self._flag, self._tags, self._posed = flag, tags, posed
        self.ids = GroupIds(map(member_of, present))

    def new(self, row: Row, skeleton: Skeleton, fields: Mapping[str, str] = {}) -> list[str]:
        outlines = [self._outline(part) for part in groups.parts_of(row)]
        posed = _is_posed(row, outlines)
        group = self.ids.new_for(row, [], len(outlines) + posed > 1, False)
        new = [self._element(row, tag, shape, group, fields) for tag, shape in outlines]
        return new + ([self._skeleton(row, skeleton, group, fields)] if posed else [])

    def edit(
        self,
        editor: XmlEditor,
        elements: list[Element],
        before: Row,
        after: Row,
        skeleton: Skeleton,
    ) -> list[str]:
        """Returns the elements that the object needs in addition."""
        outlines = [element for element in elements if element.tag != "skeleton"]
        parts, poses = groups.parts_of(after), elements[len(outlines) :]
        posed, members = _is_posed(after, parts), list(map(member_of, elements))
        regrouped = self.ids.new_for(after, members, len(parts) + posed > 1, False)
        group, added = regrouped or members[0].group, []
        for element, old, new in zip_longest(outlines, groups.parts_of(before), parts):
            if element is None:
                added += [self._element(after, *self._outline(new), group)] if new else []
            elif new is None:
                editor.remove(element)
            else:
                self._update(
                    editor, element, self._reshaped(element, old, new), before, after, regrouped
                )
        for element in poses:
            # A class that has no skeleton yet will take the order of these points.
            in_order = (
                label_of(element.get("label")) != after.name and after.name not in self._posed
            )
            if after.keypoints or not parts:
                self._update(
                    editor, element, ("skeleton", dict(element.items())), before, after, regrouped
                )
                _update_points(editor, element, _all_points(after, skeleton), in_order)
            else:
                editor.remove(element)
        return added + ([self._skeleton(after, skeleton, group)] if posed and not poses else [])

    def _outline(self, row: Row) -> tuple[str, dict[str, str]]:
        if self._tags:
            return "tag", {}
        if isinstance(row.mask, Polygons):
            points = row.mask.outlines()[0].tolist()
            return "polygon", {"points": ";".join(f"{x!r},{y!r}" for x, y in points)}
        if not isinstance(row.mask, Runs):
            xywh, degrees = box_and_angle(row)
            corners = dict(zip(_CORNERS, corner_texts(xywh), strict=True))
            return "box", corners | ({"rotation": pixel_text(degrees)} if degrees else {})
        patch, left, top = row.mask.patch()
        flips = np.flatnonzero(np.diff(patch.ravel(), prepend=False))
        runs = np.diff(flips, prepend=0, append=patch.size).tolist()
        crop = zip(_CROP, map(str, (left, top, patch.shape[1], patch.shape[0])), strict=True)
        return "mask", {"rle": ", ".join(map(str, runs)), **dict(crop)}

    def _element(
        self,
        row: Row,
        tag: str,
        shape: dict[str, str],
        group: object,
        fields: Mapping[str, str] = {},
        inner: Iterable[str] = (),
    ) -> str:
        values = {**fields, **values_of(row, CROWD)}
        own = {"label": row.name, "source": str(values.pop("source", "manual"))}
        occluded, layer = values.pop(self._flag, False), values.pop(LAYER_FIELD, 0)
        if tag not in ("skeleton", "tag") or occluded:
            own[OCCLUDED] = value_text(is_on(occluded), "0")
        own |= shape | ({} if tag == "tag" else {LAYER_FIELD: str(layer)})
        own |= {} if group is None else {"group_id": str(group)}
        return markup(tag, [*(_attribute(*pair) for pair in values.items()), *inner], own)

    def _skeleton(
        self, row: Row, skeleton: Skeleton, group: object, fields: Mapping[str, str] = {}
    ) -> str:
        points = [_new_point(*pair) for pair in _all_points(row, skeleton).items()]
        return self._element(row, "skeleton", {}, group, fields, points)

    def _reshaped(
        self, element: Element, before: Row | None, after: Row
    ) -> tuple[str, dict[str, str]]:
        own = dict(element.items())
        if self._tags or not is_reshaped(before, after):
            return str(element.tag), own
        shift = before and geometry.shift_between(before.mask, after.mask)
        if shift is not None and element.tag == "ellipse":
            centre = geometry.rounded(coordinates(map(element.get, _CENTRE))) + shift
            return "ellipse", own | dict(zip(_CENTRE, map(pixel_text, centre), strict=True))
        tag, shape = self._outline(after)
        kept = {name: text for name, text in own.items() if name in shape or name not in _GEOMETRY}
        return tag, kept | {n: text for n, text in shape.items() if not _same(own.get(n), text)}

    def _update(
        self,
        editor: XmlEditor,
        element: Element,
        opening: tuple[str, dict[str, str]],
        before: Row,
        after: Row,
        group: int | None,
    ) -> None:
        (tag, own), present = opening, attributes_of(element)
        if before.name != after.name:
            own["label"] = after.name
        if group:
            own["group_id"] = str(group)
        for name, value in changed_values(before, after, present, CROWD).items():
            if name == self._flag:
                own[OCCLUDED] = value_text(is_on(value), "0")
            elif name == LAYER_FIELD:
                own[name] = str(value or 0)
            elif name in own and name not in present and name not in _NOT_FIELDS:
                own[name] = value_text(value, own[name])
            else:
                _set_attribute(editor, element, name, value)
        editor.set_tag(element, tag, own)


def _is_posed(row: Row, outlines: object) -> bool:
    return not outlines or any(point[2] > 0 for point in row.keypoints or ())


def _all_points(row: Row, skeleton: Skeleton) -> NamedPoints:
    return dict(zip(skeleton.names, row.keypoints or (), strict=False))


def _same(old: str | None, new: str) -> bool:
    return old is not None and typed(old) == typed(new)


def _attribute(name: str, value: AttributeValue) -> str:
    return markup("attribute", value_text(value), {"name": name})


def _set_attribute(
    editor: XmlEditor, element: Element, name: str, value: AttributeValue | None
) -> None:
    if (child := attributes_of(element).get(name)) is None:
        if value is not None:
            editor.append(element, _attribute(name, value))
    elif value is None:
        editor.remove(child)
    else:
        editor.set_text(child, value_text(value, text_of(child)))


def _point_values(point: list[float]) -> tuple[dict[str, str], float | None]:
    """What a point's element says, and its confidence if it has one."""
    x, y, visibility = point
    own = {"outside": "01"[visibility <= 0], OCCLUDED: "01"[visibility == 1]}
    own["points"] = f"{pixel_text(x)},{pixel_text(y)}"
    return own, None if visibility <= 0 or visibility in (1, 2) else visibility


def _new_point(name: str, point: list[float]) -> str:
    own, score = _point_values(point)
    inner = [] if score is None else [_attribute("score", score)]
    return markup("points", inner, {"label": name, "source": "manual"} | own)


def _update_points(
    editor: XmlEditor, skeleton: Element, points: NamedPoints, in_order: bool
) -> None:
    present = _points_in(skeleton)
    if in_order and list(present) != list(points):
        present = {}
    for name, element in _points_in(skeleton).items():
        if name not in present or name not in points:
            editor.remove(element)
        elif (was := _read_point(element)) != points[name]:
            own, score = _point_values(points[name])
            if points[name][2] <= 0:  # it keeps its place, as in CVAT
                own = {"outside": "1"}
            editor.set_tag(element, "points", dict(element.items()) | own)
            if was[2] != points[name][2]:
                _set_attribute(editor, element, "score", score)
    for name, point in points.items():
        if name not in present:
            editor.append(skeleton, _new_point(name, point))
