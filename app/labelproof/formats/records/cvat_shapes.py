"""CVAT's shape elements, read and written."""

from collections.abc import Mapping

import numpy as np
from msgspec.structs import replace

from labelproof.data import boxes
from labelproof.data.masks import Polygons, Runs, Size
from labelproof.formats import geometry
from labelproof.formats.changes import Row
from labelproof.formats.records import groups
from labelproof.formats.records.values import (
    SWITCHES,
    Invalid,
    Shape,
    Unscored,
    coordinates,
    flags_of,
    label_of,
    points_of,
    score_of,
)
from labelproof.formats.syntax.coordinate_text import (
    corner_texts,
    pixel_text,
)
from labelproof.formats.syntax.text_rows import is_on
from labelproof.formats.syntax.xml_text import Element, XmlEditor, markup, text_of

_CORNERS, _CENTRE = ("xtl", "ytl", "xbr", "ybr"), ("cx", "cy")
_CROP = ("left", "top", "width", "height")
_USUAL = {"source": "manual", "occluded": "0", "z_order": "0"}
GEOMETRY = (*_CORNERS, *_CENTRE, "rx", "ry", "rotation", "points", "rle", *_CROP)


def attributes_of(element: Element) -> dict[str, Element]:
    return {child.get("name", ""): child for child in element.iterchildren("attribute")}


def group_of(element: Element) -> str | None:
    return None if element.get("group_id") in (None, "", "0") else element.get("group_id")


def read(element: Element, size: Size | None) -> Shape:
    if element.tag not in ("box", "polygon", "ellipse", "mask"):
        raise Unscored("Points, lines, skeletons, cuboids and tags")
    values = {name: text_of(child) for name, child in attributes_of(element).items()}
    label = label_of(element.get("label"))
    found = Shape(label, score=score_of(values.get("score")), flags=flags_of(values))
    (degrees,) = coordinates([element.get("rotation") or 0])
    if element.tag == "box":
        corners = coordinates(map(element.get, _CORNERS))
        if not degrees % 360:
            return replace(found, corners=corners)
        return replace(found, mask=geometry.rotated_box(boxes.from_corners(corners), degrees, 0.5))
    if element.tag == "ellipse":
        numbers = coordinates(map(element.get, (*_CENTRE, "rx", "ry")))
        return replace(found, mask=geometry.ellipse(numbers[:2], numbers[2:], degrees))
    if element.tag == "mask":
        return replace(found, mask=_read_mask(element, size))
    pairs = [pair.split(",") for pair in element.get("points", "").strip("; ").split(";")]
    return replace(found, mask=Polygons([points_of(pairs, 3).ravel().tolist()]))


def _read_mask(element: Element, size: Size | None) -> Runs:
    """The runs fill a crop row by row, background first."""
    if not size:
        raise Invalid("A mask is on an image that has no size")
    left, top, width, height = map(int, coordinates(map(element.get, _CROP)))
    runs = list(map(int, coordinates(element.get("rle", "").split(","), size[0] * size[1])))
    if sum(runs) == (width + 1) * (height + 1):  # early versions wrote the crop a pixel short
        width, height = width + 1, height + 1
    fits = 0 <= width <= size[0] + 1 and 0 <= height <= size[1] + 1
    if not fits or min(runs) < 0 or sum(runs) != width * height:
        raise Invalid("The runs of a mask do not add up to its crop")
    patch = np.repeat(np.arange(len(runs)) % 2 == 1, runs).reshape(height, width)
    return Runs.from_patch(patch, left, top, size)


def elements(row: Row, group: object, fields: Mapping[str, str] = {}) -> list[str]:
    """The markup of a new object."""
    usual = {"label": row.name} | {name: fields.get(name, text) for name, text in _USUAL.items()}
    usual["occluded"] = str(int(is_on(usual["occluded"])))
    children = [_attribute(*pair) for pair in attribute_values(row, fields).items()]
    grouped = {} if group is None else {"group_id": str(group)}
    shapes = map(_geometry, groups.parts_of(row))
    return [markup(tag, children, usual | outline | grouped) for tag, outline in shapes]


def attribute_values(row: Row, fields: Mapping[str, str]) -> dict[str, str]:
    """What a new object has in `<attribute>` elements."""
    return {n: text for n, text in fields.items() if n not in ("label", *_USUAL)} | _values(row)


def update(editor: XmlEditor, element: Element, before: Row, after: Row, group: int | None) -> None:
    tag, attributes = str(element.tag), dict(element.items())
    if after.mask != before.mask or not (after.mask or after.has_shape_of(before)):
        shift = geometry.shift_between(before.mask, after.mask)
        if shift is not None and tag != "polygon":  # it stays a rotated box, or an ellipse
            names = _CORNERS if tag == "box" else _CENTRE
            old = geometry.rounded(coordinates(map(element.get, names)))
            attributes |= zip(names, map(pixel_text, old + np.resize(shift, len(old))), strict=True)
        else:
            tag, outline = _geometry(after)
            kept = {n: text for n, text in attributes.items() if n in outline or n not in GEOMETRY}
            attributes = kept | outline
    if after.name != before.name:
        attributes["label"] = after.name
    if group is not None:
        attributes["group_id"] = str(group)
    editor.set_tag(element, tag, attributes)

    present, was, now = attributes_of(element), _values(before), _values(after)
    for name in sorted(was.keys() | now.keys()):
        if was.get(name) == now.get(name):
            continue
        if name in present:
            editor.set_text(present[name], now.get(name, "false" if name in SWITCHES else ""))
        elif name in now:
            editor.append(element, _attribute(name, now[name]))


def _attribute(name: str, text: str) -> str:
    return markup("attribute", text, {"name": name})


def _values(row: Row) -> dict[str, str]:
    values = {name: "true" for name, flag in SWITCHES.items() if row.has(flag)}
    return values if row.score is None else values | {"score": repr(row.score)}


def _geometry(row: Row) -> tuple[str, dict[str, str]]:
    if isinstance(row.mask, Polygons):
        points = row.mask.outlines()[0].tolist()
        return "polygon", {"points": ";".join(f"{x!r},{y!r}" for x, y in points)}
    if not isinstance(row.mask, Runs):
        return "box", dict(zip(_CORNERS, corner_texts(row.xywh), strict=True))
    patch, left, top = row.mask.patch()
    flips = np.flatnonzero(np.diff(patch.ravel(), prepend=False))
    runs = np.diff(flips, prepend=0, append=patch.size).tolist()
    crop = zip(_CROP, map(str, (left, top, patch.shape[1], patch.shape[0])), strict=True)
    return "mask", {"rle": ", ".join(map(str, runs)), **dict(crop)}
