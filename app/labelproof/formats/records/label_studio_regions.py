"""Label Studio's regions, read and written. Coordinates are percentages of the image."""

from typing import Any

import numpy as np
from msgspec.structs import replace

from labelproof.data.masks import Polygons, Size
from labelproof.formats import geometry
from labelproof.formats.changes import Row
from labelproof.formats.geometry import MAX_FRACTION
from labelproof.formats.records.values import (
    Invalid,
    Shape,
    Unscored,
    coordinates,
    label_of,
    points_of,
    score_of,
)
from labelproof.formats.syntax.json_text import as_dict

Result = dict[str, Any]
"""A region is the results that share an id: its shape, and perhaps its labels and choices."""

_SHAPES = ("rectangle", "rectanglelabels", "polygon", "polygonlabels")
_BOX = ("x", "y", "width", "height")
_FARTHEST = 100 * MAX_FRACTION


def value_of(result: Result) -> dict[str, Any]:
    return as_dict(result.get("value"))


def label_key(result: Result) -> str | None:
    keys = ("rectanglelabels", "polygonlabels", "labels")
    return next((key for key in keys if isinstance(value_of(result).get(key), list)), None)


def shape_result(region: list[Result]) -> Result:
    if not all(region):
        raise Invalid("A result is not a JSON object of finite numbers")
    for result in region:
        if result.get("type") in _SHAPES:
            return result
    if any(value_of(result).keys() & set(_SHAPES) for result in region):
        raise Invalid('A rectangle or polygon has an unknown "type"')
    raise Unscored("Keypoints, brush strokes, relations and other results")


def degrees_of(result: Result) -> float:
    is_box = "points" not in value_of(result)
    return coordinates([value_of(result).get("rotation") or 0])[0] % 360 * is_box


def read(region: list[Result]) -> Shape:
    """In fractions of the image, and not yet rotated."""
    result = shape_result(region)
    value = value_of(result)
    names = [name for r in region if (key := label_key(r)) for name in value_of(r)[key]]
    label = label_of(names[0] if names else result.get("from_name"))
    found = Shape(label, score=score_of(result.get("score", value.get("score"))))
    if "points" in value:
        points = points_of(value["points"], 3, _FARTHEST) / 100
        return replace(found, mask=Polygons([points.ravel().tolist()]))
    x, y, width, height = (n / 100 for n in coordinates(map(value.get, _BOX), _FARTHEST))
    return replace(found, corners=[x, y, x + width, y + height])


def outline(row: Row, size: Size) -> dict[str, Any]:
    if row.mask:
        return {"points": (row.mask.outlines()[0] / size * 100).tolist()}
    percentages = (row.xywh / np.tile(size, 2) * 100).tolist()
    return dict(zip(_BOX, percentages, strict=True)) | {"rotation": 0}


def kind_of(row: Row) -> str:
    return "polygonlabels" if row.mask else "rectanglelabels"


def new(row: Row, size: Size, declared: bool, region_id: str, like: Result) -> Result:
    """`like` lends the names of the labelling interface's controls."""
    kind = kind_of(row)
    result: Result = {"id": region_id, "type": kind}
    result["from_name"] = like.get("from_name", "polygon" if row.mask else "label")
    result["to_name"] = like.get("to_name", "image")
    if declared:
        result |= {"original_width": size[0], "original_height": size[1], "image_rotation": 0}
    result["value"] = outline(row, size) | {kind: [row.name]}
    return result if row.score is None else result | {"score": row.score}


def changed_values(result: Result, before: Row, after: Row, size: Size) -> dict[str, Any] | None:
    """The members of "value" to set. None if the result has to become one of another type."""
    value, changed = value_of(result), {}
    if not after.has_shape_of(before) and value.keys() & {"x", "points"}:
        shift = geometry.shift_between(before.mask, after.mask)
        if shift is not None and "points" not in value:  # it stays a rotated box
            pixels = np.divide(coordinates(map(value.get, _BOX), _FARTHEST), 100) * np.tile(size, 2)
            start, end = geometry.rounded([pixels[:2], pixels[:2] + pixels[2:]])
            moved = after._replace(xywh=np.hstack([start + shift, end - start]), mask=None)
            changed = outline(moved, size) | {"rotation": value.get("rotation")}
        elif ("points" in value) == bool(after.mask):
            changed = outline(after, size)
        else:
            return None
    if after.name != before.name and (key := label_key(result)):
        changed[key] = [after.name, *value[key][1:]]
    return changed
