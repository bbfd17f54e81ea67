"""Label Studio's regions, read and written. Coordinates are percentages of the image."""

from collections.abc import Iterator
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from labelproof.data.declarations import AttributeValue
from labelproof.data.masks import Polygons, Runs, Size
from labelproof.data.words import tr
from labelproof.formats import geometry
from labelproof.formats.changes import Row
from labelproof.formats.geometry import MAX_FRACTION
from labelproof.formats.records import groups
from labelproof.formats.records.json_records import Json, set_member
from labelproof.formats.records.values import (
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
    size_of,
    typed,
    value_text,
)
from labelproof.formats.syntax.json_text import as_dict

# A region is the results that share an id: its shape, and perhaps its labels and answers.
# Keypoints are regions of their own, whose parent it is.
_KINDS = ("rectangle", "polygon", "ellipse", "brush")
LABELLED = tuple(kind + "labels" for kind in _KINDS)
KEYPOINT = "keypointlabels"
_SHAPES = (*_KINDS, *LABELLED)
_BOX = ("x", "y", "width", "height")
_ELLIPSE = ("x", "y", "radiusX", "radiusY")
_GEOMETRY = (*_BOX, *_ELLIPSE, "rotation", "points", "closed", "format", "rle")
_TURNABLE = {"width", "radiusX"}
_ANSWERS = {"choices": "choices", "textarea": "text", "rating": "rating", "number": "number"}
"""By type of result, the member of its value that holds the answer."""
_FARTHEST = 100 * MAX_FRACTION


def value_of(result: Json) -> Json:
    return as_dict(result.get("value"))


def type_of(result: Json) -> str:
    return str(result.get("type"))


def size_in(result: Json) -> Size | None:
    return size_of(result.get("original_width"), result.get("original_height"))


def is_placed(result: Json) -> bool:
    """Whether it is about a part of the image."""
    return not value_of(result).keys().isdisjoint(_GEOMETRY)


def answers_in(result: Json) -> list[Any]:
    answer = value_of(result).get(_ANSWERS.get(type_of(result), ""))
    return answer if isinstance(answer, list) else [] if answer is None else [answer]


def _label_key(result: Json) -> str | None:
    value = value_of(result)
    for key in *LABELLED, "labels":
        if isinstance(value.get(key), list):
            return key
    return None


def _class_of(region: list[Json], shape: Json) -> str:
    names = [name for r in region if (key := _label_key(r)) for name in value_of(r)[key]]
    return label_of(names[0] if names else shape.get("from_name"))


def shape_result(region: list[Json]) -> Json:
    if not all(region):
        raise Invalid(tr("A result is not a JSON object of finite numbers"))
    for result in region:
        if result.get("type") in _SHAPES:
            return result
    if any(value_of(result).keys() & set(_SHAPES) for result in region):
        raise Invalid(tr('A rectangle or polygon has an unknown "type"'))
    raise Unscored(tr("Lone keypoints, relations and other results"))


def degrees_of(result: Json) -> float:
    degrees = (value := value_of(result)).get("rotation")
    return coordinates([degrees])[0] % 360 if degrees and value.keys() & _TURNABLE else 0


def ellipse_in(result: Json, size: ArrayLike = 1, degrees: float = 0) -> Polygons:
    """Its x and y are the centre, although Label Studio's manual calls them a corner."""
    numbers = np.reshape(coordinates(map(value_of(result).get, _ELLIPSE), _FARTHEST), (2, 2))
    centre, radii = numbers / 100 * np.asarray(size)
    return geometry.ellipse(centre, radii, degrees)


def is_ellipse(result: Json) -> bool:
    return "radiusX" in value_of(result)


def read(region: list[Json]) -> Shape:
    """In fractions of the image, and not yet rotated."""
    result = shape_result(region)
    value = value_of(result)
    fields: Values = {
        str(own.get("from_name")): typed(", ".join(map(str, answers)))
        for own in region
        if type_of(own) in _ANSWERS and (answers := answers_in(own))
    }
    shape = Shape.described(_class_of(region, result), fields)
    shape.score = score_of(result.get("score", value.get("score", shape.score)))
    shape.id = label_of(result.get("id")) or None
    if "rle" in value:
        shape.mask = _read_brush(value["rle"], size_in(result))
    elif "points" in value:
        points = points_of(value["points"], 3, _FARTHEST) / 100
        shape.mask = Polygons([points.ravel().tolist()])
    elif is_ellipse(result):
        shape.mask = ellipse_in(result)
    else:
        x, y, width, height = (n / 100 for n in coordinates(map(value.get, _BOX), _FARTHEST))
        shape.box = [x, y, x + width, y + height]
    if len(region) > 1 and (points_in := _points_in(region)):
        shape.points = {name: _read_point(point) for name, point in points_in.items()}
    return shape


def _points_in(region: list[Json]) -> dict[str, Json]:
    found: dict[str, Json] = {}
    for result in region:
        if result.get("type") == KEYPOINT:
            names = value_of(result).get(KEYPOINT)
            name = label_of(names[0]) if isinstance(names, list) and names else ""
            found[groups.unused_name(name, found)] = result
    return found


def _read_point(result: Json) -> list[float]:
    x, y = coordinates(map(value_of(result).get, "xy"), _FARTHEST)
    return [x / 100, y / 100, score_of(result.get("score")) or 2.0]


def _read_brush(encoded: object, size: Size | None) -> Runs:
    """A stream of bits that codes the image's RGBA values, row by row. The mask is their alpha.

    It begins with the number of values, their width and four widths for lengths. Each stretch then
    says whether it repeats one value, which width its length has, that length and its values.
    """
    if not size:
        raise Invalid(tr("A mask is on an image that has no size"))
    try:
        data = bytes(encoded if isinstance(encoded, list) else ())
        bits, at = f"{int.from_bytes(data):0{8 * len(data)}b}", 0

        def take(width: int) -> int:
            nonlocal at
            at += width
            return int(bits[at - width : at], 2)

        total, word, widths = take(32), take(5) + 1, [take(4) + 1 for _ in range(4)]
        if total != 4 * size[0] * size[1]:
            raise ValueError
        lengths, inside, done = [], [], 0
        while done < total:
            repeats, length = take(1), take(widths[take(2)]) + 1
            end = min(done + length, total)
            if repeats:
                lengths.append(end // 4 - done // 4)
                inside.append(take(word) > 0)
            else:
                alphas = range(at + (3 - done % 4) * word, at + (end - done) * word, 4 * word)
                lengths += [1] * len(alphas)
                inside += ["1" in bits[start : start + word] for start in alphas]
                at += length * word
            done = end
    except (ValueError, TypeError) as error:
        raise Invalid(tr("The runs of a brush mask do not add up to its image")) from error
    return Runs.from_patch(np.repeat(inside, lengths).reshape(size[::-1]), 0, 0, size)


def _brush(mask: Runs) -> list[int]:
    (patch, left, top), (width, height) = mask.patch(), mask.size
    rows, columns = np.nonzero(np.diff(patch, prepend=False, append=False))
    lengths = 4 * np.diff((rows + top) * width + columns + left, prepend=0, append=width * height)
    bits = [f"{4 * width * height:032b}{7:05b}", *(f"{n - 1:04b}" for n in (3, 4, 8, 16))]
    for at, length in enumerate(lengths.tolist()):
        for done in range(0, length, 2**16):
            bits.append(f"111{min(length - done, 2**16) - 1:016b}{at % 2 * 255:08b}")
    stream = "".join(bits)
    return [int(stream[at : at + 8].ljust(8, "0"), 2) for at in range(0, len(stream), 8)]


def _outline(shape: Json, before: Row | None, row: Row, size: Size) -> tuple[str, Json]:
    """An ellipse stays one if it was only moved."""
    shift = geometry.shift_between(before.mask if before else None, row.mask)
    if shift is not None and is_ellipse(shape):
        own = {name: value for name, value in value_of(shape).items() if name in _GEOMETRY}
        x, y = (coordinates([own["x"], own["y"]]) + shift / size * 100).tolist()
        return "ellipse", own | {"x": x, "y": y}
    if isinstance(row.mask, Runs):
        return "brush", {"format": "rle", "rle": _brush(row.mask)}
    if row.mask:
        return "polygon", {"points": (row.mask.outlines()[0] / size * 100).tolist()}
    xywh, degrees = box_and_angle(row, 0)
    percentages = (xywh / np.tile(size, 2) * 100).tolist()
    return "rectangle", dict(zip(_BOX, percentages, strict=True)) | {"rotation": degrees}


class RegionWriter:
    """New results take the names of the labelling interface's controls from examples."""

    def __init__(self) -> None:
        self.examples: dict[str, Json] = {}
        """By type of shape, and by the name of each control that takes answers."""
        self.choices: set[str] = set()
        """The answers in use, which tell a list of several from one with a comma."""
        self.restart(set())

    def restart(self, taken: set[str]) -> None:
        """Begin a save. New regions get other ids than the `taken` ones."""
        self._ids = (key for n in count(1) if (key := f"labelproof{n}") not in taken)

    def learn(self, result: Json) -> None:
        if type_of(result) in _ANSWERS:
            self.examples.setdefault(f"answer {result.get('from_name')}", result)
            self.examples.setdefault(
                type_of(result) + " of image" * (not is_placed(result)), result
            )
            self.choices.update(map(str, answers_in(result)))
        else:
            self.examples.setdefault(type_of(result), result)
        self.examples.setdefault("", result)

    def new(self, kind: str, control: str, value: Json, size: Size | None, like: str = "") -> Json:
        example = self.examples.get(like or kind, {})
        result: Json = {"id": next(self._ids), "type": kind}
        result["from_name"] = example.get("from_name", control)
        result["to_name"] = (example or self.examples.get("", {})).get("to_name", "image")
        if size:
            result |= {"original_width": size[0], "original_height": size[1], "image_rotation": 0}
        return result | {"value": value}

    def edited(
        self,
        region: list[Json],
        before: Row | None,
        after: Row,
        points: NamedPoints,
        size: Size,
        declared: bool,
    ) -> list[Json]:
        """A region's results after an edit, and then those of its keypoints."""
        own = [result for result in region if result.get("type") != KEYPOINT]
        shape = shape_result(own) if own else {}
        renamed = _class_of(own, shape) != after.name
        needs_label = renamed and not any(map(_label_key, own))
        if needs_label or is_reshaped(before, after):
            kind, outline = _outline(shape, before, after, size)
            if needs_label or not type_of(shape).startswith(kind):
                control, labelled = "label" if kind == "rectangle" else kind, kind + "labels"
                new = self.new(
                    labelled, control, {labelled: [after.name]}, size if declared else None
                )
                shape |= new | ({"id": shape["id"]} if shape.get("id") else {})
                own = [shape, *(result for result in own if type_of(result) in _ANSWERS)]
            for result in own:
                if result is shape or is_placed(result):
                    _place(result, outline)
        for result in own:
            if renamed and (key := _label_key(result)):
                result["value"][key] = [after.name, *result["value"][key][1:]]
        for name, value in changed_values(before, after).items():
            if name == "score":
                for result in own:
                    set_member(result, name, value)
            else:
                self._answer(own, shape, name, value)
        return [*own, *self._edited_points(region, shape, points, size)]

    def _answer(
        self, region: list[Json], shape: Json, control: str, answer: AttributeValue | None
    ) -> None:
        own = [r for r in region if r.get("from_name") == control and type_of(r) in _ANSWERS]
        if answer is None:
            region[:] = [result for result in region if result not in own]
            return
        if not own:
            usual = {bool: "choices", str: "textarea"}.get(type(answer), "number")
            kind = self.examples.get(f"answer {control}", {}).get("type")
            place = {name: own for name, own in value_of(shape).items() if name in _GEOMETRY}
            kind = kind or usual
            own = [self.new(kind, control, place, size_in(shape), f"answer {control}")]
            own[0]["id"] = shape.setdefault("id", own[0]["id"])
            region += own
        kind, text = type_of(own[0]), value_text(answer, str([*answers_in(own[0]), ""][0]))
        several = text.split(", ") if self.choices >= set(text.split(", ")) else [text]
        written = {"choices": several, "textarea": [text]}.get(kind, answer)
        own[0]["value"] = value_of(own[0]) | {_ANSWERS[kind]: written}

    def _edited_points(
        self, region: list[Json], shape: Json, points: NamedPoints, size: Size
    ) -> Iterator[Json]:
        present = _points_in(region)
        for name in (name for name in present | points if name in points):
            x, y, visibility = points[name]
            if not (result := present.get(name)):
                value = {"x": 0, "y": 0, "width": 100 / size[0], KEYPOINT: [name]}
                result = self.new(KEYPOINT, "keypoints", value, size_in(shape))
                result["parentID"] = shape.setdefault("id", next(self._ids))
            *place, was = _read_point(result)
            if geometry.rounded(np.multiply(place, size)).tolist() != [x, y]:
                result["value"] |= {"x": x / size[0] * 100, "y": y / size[1] * 100}
            if was != visibility:
                set_member(result, "score", None if visibility == 2 else visibility)
            yield result


def _place(result: Json, outline: Json) -> None:
    stays = {*outline, *["closed"] * ("points" in outline)}
    old = value_of(result).items()
    kept = {name: own for name, own in old if name in stays or name not in _GEOMETRY}
    result["value"] = kept | {name: own for name, own in outline.items() if kept.get(name) != own}
