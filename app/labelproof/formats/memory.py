"""Labels and predictions in memory: COCO's structures, torchvision's lists, and label maps.

What is given is only read. Tensors are told by their methods, so PyTorch is never imported.
"""

import math
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import msgspec
import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from labelproof.data import boxes
from labelproof.data.arrays import Bools, Ints
from labelproof.data.columns import KEYPOINTS
from labelproof.data.masks import Runs, Size
from labelproof.data.objects import Flag, Objects
from labelproof.data.problems import InputError
from labelproof.data.progress import Progress
from labelproof.data.words import tr
from labelproof.formats import files, geometry, poses
from labelproof.formats.class_lists import read_class_list
from labelproof.formats.coco.coco_source import CocoSource
from labelproof.formats.faults import Place
from labelproof.formats.format import Input
from labelproof.formats.sizes import plausible_size
from labelproof.formats.source import ImageEntry, Key, Source, canonical
from labelproof.formats.syntax.text_rows import number

Array = NDArray[Any]
_TALL = 2.5  # rows per column, which no photo has
_MOST_CHANNELS = 4
_SHAPES = ("boxes", "masks", "keypoints")
_PER_OBJECT = ("scores", "area", "iscrowd", "difficult")
_MISNAMED_SCORES = {"score", "conf", "confidence", "confidences"}


class Named(NamedTuple):
    """Data with the names of its classes: a list by number, or a mapping from numbers."""

    data: object
    names: object


def read_set(given: Input, progress: Progress, truth: Source | None) -> Source:
    """It has followed the ground truth already."""
    if not isinstance(given.data, Named):
        (source := read_data(given, progress, truth)).follow(truth)
        return source
    data, names = given.data
    if not isinstance(names, Iterable):
        raise InputError(tr("Give class names as a list, as a dict from numbers, or as a path."))
    pairs = names.items() if isinstance(names, Mapping) else enumerate(names)
    with TemporaryDirectory() as folder:  # every kind of set can read a class list
        listed = {"names": {str(key): str(name) for key, name in pairs}}
        (path := Path(folder, "classes.yaml")).write_bytes(msgspec.json.encode(listed))
        source = read_set(replace(given, data=data, classes=path), progress, truth)
    source.class_file = None
    return source


def read_data(given: Input, progress: Progress, truth: Source | None) -> Source:
    given = replace(given, data=(data := _one_entry_per_image(given, truth)))
    if not hasattr(data, "getAnnIds") and _are_image_classes(given, truth):
        from labelproof.formats.image_classes.choosing import read_in_memory

        is_array = _is_array(data) or (isinstance(data, list) and data and _is_array(data[0]))
        return read_in_memory(
            given, as_array(data, str(given.path)) if is_array else data, progress
        )
    if hasattr(data, "getAnnIds") and hasattr(data, "dataset"):
        data = _without_made_up_masks(data.dataset)
    if isinstance(data, Mapping) and not {"images", "annotations"}.isdisjoint(data):
        return _coco(given, {**data, "annotations": data.get("annotations")}, progress)
    if isinstance(data, Mapping) and not {"labels", *_SHAPES}.isdisjoint(data):
        data = [data]
    if _is_array(data):
        return _arrays(given, as_array(data, str(given.path)))
    if not isinstance(data, Iterable) or isinstance(data, bytes):
        raise _unknown(given, data)
    names = list(map(str, data)) if isinstance(data, Mapping) else None
    items = list(data.values() if isinstance(data, Mapping) else data)
    first = items[0] if items else {"category_id": None}
    if isinstance(first, Mapping) and "category_id" in first:
        return _coco(given, items, progress)
    if isinstance(first, Mapping):
        return ListSource(given, items, names, truth, progress)
    if not (_is_array(first) or isinstance(first, list)):
        raise _unknown(given, first)
    places = (f"{given.path}[{at}]" for at in range(len(items)))
    return _maps(given, list(map(as_array, items, places)), names)


def _one_entry_per_image(given: Input, truth: Source | None) -> Any:
    """A loop may have gathered whole batches, or labels that are arrays of one number."""
    data: Any = given.data
    first = data[0] if isinstance(data, list | tuple) and data else None
    if isinstance(first, list | tuple) and first and _is_image_dict(first[0]):
        return [item for own in data for item in (own if isinstance(own, list | tuple) else [own])]
    if getattr(first, "shape", ()) and _are_batches(data, str(given.path), truth):
        data = [entry for batch in data for entry in as_array(batch, str(given.path))]
        first = data[0]
    if getattr(first, "shape", None) == () or getattr(data, "shape", ())[1:] == (1,):
        labels = as_array(data, str(given.path))
        return labels.ravel() if labels.dtype.kind in "iu" else data
    return data


def _are_batches(arrays: Any, place: str, truth: Source | None) -> bool:
    """Predictions tell by their number, and labels by being no marks per class, nor colours."""
    if not all(getattr(array, "shape", ()) and len(array) for array in arrays):
        return False
    if truth:
        return sum(map(len, arrays)) == len(truth.images) != len(arrays)
    first = as_array(arrays[0], place)
    is_stack = first.ndim == 1 or (first.ndim > 2 and first.shape[-1] > _MOST_CHANNELS)
    return is_stack and first.dtype.kind in "iu" and bool(first.max(initial=0) > 1)


def _is_image_dict(value: object) -> bool:
    return isinstance(value, Mapping) and not value.keys().isdisjoint(_SHAPES)


def _are_image_classes(given: Input, truth: Source | None) -> bool:
    """A label per image tells by itself. So do marks per class, in far more rows than columns."""
    data = given.data
    if given.expects_image_classes(truth):
        return True
    if _is_array(data):
        shape: tuple[int, ...] = getattr(data, "shape", ())
        if len(shape) == 2 and shape[0] > _TALL * shape[1]:
            return not truth and bool(np.isin(as_array(data, str(given.path)), (0, 1)).all())
        return len(shape) == 1
    items = data.values() if isinstance(data, Mapping) else data if isinstance(data, list) else ()
    first = next(iter(items), None)
    first = first[0] if isinstance(first, list) and first and isinstance(first[0], str) else first
    is_coco = isinstance(data, Mapping) and not {"annotations", "labels", *_SHAPES}.isdisjoint(data)
    return isinstance(first, str | int | float | np.generic) and not is_coco


def as_array(value: Any, place: str) -> Array:
    """A view that cannot be written to, of a tensor on any device or of whatever NumPy takes."""
    try:
        if hasattr(value, "detach"):
            value = value.detach().cpu()
            value = value.float() if "bfloat" in str(value.dtype) else value
            value = value.numpy()
        elif hasattr(value, "__cuda_array_interface__") and hasattr(value, "get"):
            value = value.get()
        elif isinstance(value, list | tuple) and value and hasattr(value[0], "detach"):
            value = [as_array(item, place) for item in value]
        array = np.asarray(value).view()
    except (ValueError, TypeError, RuntimeError) as error:
        message = tr("{place} cannot be read as an array: {error}", place=place, error=error)
        raise InputError(message) from error
    array.flags.writeable = False
    return array


def _is_array(value: object) -> bool:
    return hasattr(value, "__array__") or hasattr(value, "detach")


def _unknown(given: Input, value: object) -> InputError:
    message = tr(
        "{name}: cannot read an object of type {kind}. Give a path, a COCO dataset or results, a "
        'dict per image with "boxes" and "labels", or a label map per image.',
        name=given.path,
        kind=type(value).__name__,
    )
    return InputError(message)


def _arrays(given: Input, stack: Array) -> Source:
    if stack.ndim not in (2, 3, 4):
        message = tr(
            "{name} has the shape {shape}, which is neither a label map nor a stack of them.",
            name=given.path,
            shape=stack.shape,
        )
        raise InputError(message)
    return _maps(given, [stack] if stack.ndim == 2 else list(stack), None)


def _maps(given: Input, maps: list[Array], names: list[str] | None) -> Source:
    from labelproof.formats.maps.in_memory import ArrayMaps

    return ArrayMaps(given, maps, names or list(map(str, range(len(maps)))))


def _coco(given: Input, data: Any, progress: Progress) -> Source:
    """As JSON, so that it is checked and read exactly as a file is."""
    if isinstance(data, dict):
        records = data["annotations"]
        data["annotations"] = list(map(_for_json, records)) if type(records) is list else records
    else:
        data = list(map(_for_json, data))
    try:
        text = msgspec.json.encode(data, enc_hook=_plain)
    except (TypeError, ValueError, RecursionError) as error:
        message = tr("{name} cannot be read as COCO: {error}", name=given.path, error=error)
        raise InputError(message) from error
    return CocoSource(replace(given, data=text), [], progress)


def _for_json(record: Any) -> Any:
    """JSON would turn pycocotools' bytes into base64, and a score of NaN into no score."""
    if isinstance(record, dict):
        mask, score = record.get("segmentation"), record.get("score")
        if type(mask) is dict and type(counts := mask.get("counts")) is bytes:
            record = record | {"segmentation": mask | {"counts": counts.decode("latin-1")}}
        if isinstance(score, float) and not math.isfinite(score):
            record = record | {"score": "nan"}
    return record


def _plain(value: Any) -> Any:
    if isinstance(value, np.generic) or _is_array(value):
        plain = value.item() if isinstance(value, np.generic) else as_array(value, "COCO").tolist()
        return "nan" if isinstance(plain, float) and not math.isfinite(plain) else plain
    return dict(value) if isinstance(value, Mapping) else str(value)


def _without_made_up_masks(dataset: dict[str, Any]) -> dict[str, Any]:
    """`COCO.loadRes` gives each box result its rectangle as a mask."""

    def own(record: Any) -> Any:
        with suppress(LookupError, TypeError, ValueError):
            x, y, width, height = record["bbox"]
            made_up = [[x, y, x, y + height, x + width, y + height, x + width, y]]
            if "score" in record and record["segmentation"] == made_up:
                return record | {"segmentation": None}
        return record

    return dataset | {"annotations": list(map(own, dataset.get("annotations", ())))}


class ListSource(Source):
    """A dict per image, with an array for each thing that its objects have."""

    description = tr("Lists in memory")

    def __init__(
        self,
        given: Input,
        items: list[Any],
        names: list[str] | None,
        truth: Source | None,
        progress: Progress,
    ) -> None:
        super().__init__("memory", given.path)
        self._columns: dict[str, dict[int, Any]] = {
            name: {} for name in ("labels", "corners", *_SHAPES, *_PER_OBJECT)
        }
        """By the name of a column, its part for each image that has one."""
        step = tr("Reading {name}", name=self.path.name)
        counts = [self._take(*each) for each in files.tracked([*enumerate(items)], step, progress)]
        self._starts = np.cumsum([0, *counts])
        self.images = [
            self._entry(at, item, names[at] if names else None) for at, item in enumerate(items)
        ]
        self._identify_images(truth)
        self._fill(np.repeat(np.arange(len(items)), counts))
        del self._columns
        if given.classes:
            self.class_file = given.classes
            self.class_names |= read_class_list(given.classes, self.files, given.encoding).names

    def place(self, record: int) -> Place:
        image = int(self._starts.searchsorted(record, "right")) - 1
        return f"{self.path}[{image}]", tr("row {row}", row=record - int(self._starts[image]))

    def row_in_file(self, record: int) -> int:
        return record + 1 - int(self._starts[self._starts.searchsorted(record, "right") - 1])

    def _take(self, image: int, item: Any) -> int:
        """Returns how many objects the image has."""
        if not isinstance(item, Mapping) or (
            item.get("labels") is None or all(item.get(name) is None for name in _SHAPES)
        ):
            message = tr(
                '{place} is not a dict with "labels" and "boxes", "masks" or "keypoints".',
                place=f"{self.path}[{image}]",
            )
            raise InputError(message)
        if "scores" not in item and (misnamed := _MISNAMED_SCORES.intersection(item)):
            place = self._place(image, min(misnamed))
            raise InputError(tr('{place} is not read. Call it "scores".', place=place))
        count = as_array(item["labels"], self._place(image, "labels")).size
        for name in ("labels", *_SHAPES, *_PER_OBJECT):
            if (value := item.get(name)) is not None:
                array = _as_corners(as_array(value, self._place(image, name)), value)
                array = self._checked(array, image, name, count)
                if count and name == "boxes":
                    self._take_boxes(image, array)
                elif count:
                    self._columns[name][image] = [*_runs(array)] if name == "masks" else array
        return count

    def _place(self, image: int, name: str) -> str:
        return f'{self.path}[{image}]["{name}"]'

    def _checked(self, array: Array, image: int, name: str, count: int) -> Array:
        """With one entry per object along its first axis."""
        shape, is_text = array.shape, name == "labels" and array.dtype.kind in "UO"
        if not count and not array.size:
            return array
        if name == "boxes":
            fits, wanted = shape in ((count, 4), (count, 8), (count, 4, 2)), f"({count}, 4)"
        elif name == "masks":
            array = array[:, 0] if array.ndim == 4 and shape[1] == 1 else array
            fits = array.ndim == 3 and len(array) == count and bool(plausible_size(*shape[-2:]))
            wanted = f"({count}, H, W)"
        elif name == "keypoints":
            fits = shape[::2] in ((count, 2), (count, 3)) and array.ndim == 3
            fits, wanted = fits and 0 < shape[1] <= poses.MAX_POINTS, f"({count}, K, 3)"
        else:
            array = array.reshape(-1)
            fits, wanted = (
                shape in ((count,), (count, 1), ()) and len(array) == count,
                f"({count},)",
            )
        if not fits:
            message = tr(
                "{place} has the shape {shape}, where the labels call for {wanted}.",
                place=self._place(image, name),
                shape=shape,
                wanted=wanted,
            )
            raise InputError(message)
        if array.dtype.kind not in "biuf" and not is_text:
            raise InputError(tr("{place} does not hold numbers.", place=self._place(image, name)))
        return array

    def _take_boxes(self, image: int, array: Array) -> None:
        if array.shape[1:] == (4,):
            self._columns["boxes"][image] = array
        else:
            self._columns["corners"][image] = array.reshape(-1, 4, 2)

    def _entry(self, image: int, item: Mapping[str, Any], name: str | None) -> ImageEntry:
        own_id = item.get("image_id")
        if own_id is not None and type(own_id) not in (int, str):
            values = as_array(own_id, self._place(image, "image_id")).ravel().tolist()
            own_id = values[0] if len(values) == 1 else None
            own_id = int(own_id) if isinstance(own_id, float) and own_id.is_integer() else own_id
            if not isinstance(own_id, Key):
                place = self._place(image, "image_id")
                raise InputError(tr("{place} is not one number or text.", place=place))
        height, width = getattr(item.get("boxes"), "canvas_size", (None, None))
        if "width" in item and "height" in item:
            width, height = (number(_plain(item[side])) for side in ("width", "height"))
        masks = self._columns["masks"].get(image)
        size: Size | None = plausible_size(width, height) or (masks[0].size if masks else None)
        if name is not None and own_id is None and isinstance(canonical(name), int):
            own_id, name = canonical(name), None
        name = str(item.get("file_name") or name or "").replace("\\", "/")
        return ImageEntry(name or None, own_id, size)

    def _identify_images(self, truth: Source | None) -> None:
        """By ids or names where both sides have distinct ones. Two lists may also go by place."""
        keys = {(entry.name, entry.id) for entry in self.images} - {(None, None)}
        self.tells_images: bool = len(keys) == len(self.images)
        if truth is None:
            if not self.tells_images:
                self.images = [own._replace(id=at) for at, own in enumerate(self.images)]
        elif isinstance(truth, ListSource) and not (self.tells_images and truth.tells_images):
            if len(self.images) != len(truth.images):
                message = tr(
                    "{name} has {count:,} images and {truth} has {other:,}. Give each an "
                    '"image_id", or give both the same images in the same order.',
                    name=self.path,
                    count=len(self.images),
                    truth=truth.path,
                    other=len(truth.images),
                )
                raise InputError(message)
            pairs = zip(self.images, truth.images, strict=True)
            self.images = [other._replace(size=own.size) for own, other in pairs]
        elif not self.tells_images:
            message = tr(
                'Each dict of {name} needs an "image_id" or a "file_name" of its own, to be paired '
                "with an image of {truth}.",
                name=self.path,
                truth=truth.path,
            )
            raise InputError(message)

    def _column(self, name: str) -> tuple[Ints, Array]:
        """The rows that have it, and their values."""
        parts = self._columns[name]
        has_it = np.zeros(len(self.images), bool)
        has_it[list(parts)] = True
        rows = np.flatnonzero(has_it.repeat(np.diff(self._starts)))
        return rows, np.concatenate(list(parts.values())) if parts else np.empty(0)

    def _fill(self, images: Ints) -> None:
        objects = Objects.of_boxes(images, self._labels(), np.full((len(images), 4), np.nan))
        with np.errstate(invalid="ignore", over="ignore"):
            self._fill_shapes(objects)
        rows, values = self._column("area")
        objects.area[rows[values > 0]] = values[values > 0]
        self.states_areas = bool((values > 0).any())
        rows, values = self._column("scores")
        objects.score[rows] = values
        objects.flags[rows] |= Flag.SCORED
        for name, flag in (("iscrowd", Flag.CROWD), ("difficult", Flag.DIFFICULT)):
            rows, values = self._column(name)
            objects.flags[rows[values != 0]] |= flag

        sound = (abs(objects.xywh) <= boxes.MAX_COORDINATE).all(axis=1)
        sound &= np.isfinite(objects.score) & np.isfinite(objects.area)
        kept = sound & ~_are_padding(objects)
        self.records = np.flatnonzero(kept)
        self.as_written = objects if kept.all() else objects[self.records]
        if not sound.all():
            cause = tr("A box, an area or a score is NaN, infinite or far too large")
            self.faults.invalid(cause, self.place(int(sound.argmin())), int((~sound).sum()))

    def _fill_shapes(self, objects: Objects) -> None:
        """Of keypoints, a mask and a box, the last that an object has gives its box."""
        if parts := self._columns["keypoints"]:
            rows = np.concatenate([np.arange(*self._starts[at : at + 2]) for at in parts])
            counts = np.concatenate([np.full(*part.shape[:2]) for part in parts.values()])
            flat = (part.reshape(-1, part.shape[2]).astype(np.float64) for part in parts.values())
            points = np.concatenate(list(map(poses.with_visibility, flat)))
            points[~(abs(points) <= boxes.MAX_COORDINATE).all(axis=1)] = 0
            cells = objects.extra[KEYPOINTS] = poses.cells(points, rows, counts, len(objects))
            objects.xywh = poses.bounds(cells)
        masks = self._columns["masks"].items()
        by_row = {row: m for at, own in masks for row, m in enumerate(own, self._starts[at].item())}
        geometry.set_masks(objects, by_row)
        self.holds_masks = bool(by_row)
        rows, corners = self._column("boxes")
        if len(rows):
            objects.xywh[rows] = boxes.from_corners(corners)
            objects.flags[rows] &= 255 ^ Flag.BOX_FROM_MASK
        objects.area = np.where(objects.has(Flag.MASKED), objects.area, boxes.areas(objects.xywh))
        rows, corners = self._column("corners")
        if len(rows):
            objects.set_corners(corners.astype(np.float64), rows)

    def _labels(self) -> Ints:
        """Also settles the classes: whole numbers, or names."""
        parts = self._columns["labels"]
        if any(part.dtype.kind in "UO" for part in parts.values()):
            self._columns["labels"] = {at: part.astype(str) for at, part in parts.items()}
        keys, labels = np.unique(self._column("labels")[1], return_inverse=True)
        if keys.dtype.kind == "U":
            self.class_keys = keys.tolist()
            self.class_names = {key: str(key) for key in self.class_keys}
            self.numbers_classes_by = "name"
        elif (whole := np.isfinite(keys) & (keys == np.floor(keys))).all():
            self.class_keys = list(map(int, keys.tolist()))
        else:
            place, _ = self.place(int(whole[labels].argmin()))
            raise InputError(
                tr('{place}["labels"] is neither whole numbers nor names.', place=place)
            )
        return labels


def _are_padding(objects: Objects) -> Bools:
    """Loaders fill their batches with boxes of four zeros, or four times -1."""
    x, y, width, height = objects.xywh.T
    is_blank = (width == 0) & (height == 0) & (x == y) & ((x == 0) | (x == -1))
    is_masked = objects.has(Flag.BOX_FROM_MASK) | (objects.has(Flag.MASKED) & (objects.area > 0))
    return np.asarray(is_blank & ~is_masked & ~objects.have(KEYPOINTS))


def _as_corners(array: Array, given: object) -> Array:
    """torchvision's `BoundingBoxes` know their form, and turn anticlockwise."""
    form = getattr(getattr(given, "format", None), "name", "")
    if "WH" not in form or not array.size:
        return array
    pivot, size = 0.5 * form.startswith("C"), array[:, 2:4].astype(np.float64)
    start = array[:, :2] - pivot * size
    if form.endswith("R"):
        return geometry.rotated_corners(np.hstack([start, size]), -array[:, 4], pivot)
    return np.hstack([start, start + size])


def _runs(masks: Array) -> Iterator[Runs]:
    """Probabilities count from a half, and logits from 0. Only each mask's bounds are encoded."""
    size = masks.shape[2], masks.shape[1]
    is_soft = masks.dtype.kind == "f"
    limit = 0.5 if is_soft and not masks[:, ::4, ::4].min() < 0 else 0
    for mask in masks:
        pixels = mask if mask.dtype.kind == "b" else mask > limit
        rows = np.flatnonzero(pixels.any(axis=1))
        top, bottom = (rows[0], rows[-1] + 1) if len(rows) else (0, 0)
        columns = np.flatnonzero(pixels[top:bottom].any(axis=0))
        left, right = (columns[0], columns[-1] + 1) if len(columns) else (0, 0)
        yield Runs.from_patch(pixels[top:bottom, left:right], int(left), int(top), size)
