"""Semantic maps without files of their own: arrays, and shapes that are painted into maps."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from labelproof.data.columns import CORNERS, LAYER
from labelproof.data.masks import Mask, Size
from labelproof.data.objects import Annotations, Flag, Objects, outline_of
from labelproof.data.problems import Finding, InputError
from labelproof.data.run_maps import RunMap
from labelproof.data.words import loose_name, tr, tr_later
from labelproof.formats.format import Input
from labelproof.formats.maps.map_source import MapSource
from labelproof.formats.maps.new_files import stacked
from labelproof.formats.maps.numpy_arrays import map_shape
from labelproof.formats.maps.scans import Decoder, Unreadable
from labelproof.formats.maps.semantic_maps import SemanticSource, table_for_shapes
from labelproof.formats.maps.value_tables import ClassTable
from labelproof.formats.source import Binding, ImageEntry, Source

_SAMPLED = 3


class ArrayMaps(SemanticSource):
    """An array per image: labels, class scores, or the probability of the foreground."""

    def __init__(self, given: Input, maps: Sequence[NDArray[Any]], names: list[str]) -> None:
        super().__init__(given.format or "maps", given)
        self.writable, self._arrays = False, list[NDArray[Any]]()
        for array, name in zip(maps, names, strict=True):
            try:
                shape = map_shape(array.shape, array.dtype)
            except Unreadable as error:
                raise InputError(f"{self.path}, {name}: {error}.") from error
            self._arrays.append(array.reshape(shape).copy())  # the caller may reuse its own
            has_size = len(shape) == 2
            self.images.append(ImageEntry(name, size=(shape[1], shape[0]) if has_size else None))

    def follow(self, truth: Source | None) -> None:
        self.borrow_table(truth)
        sizes = {entry.size[::-1] for entry in (truth.images if truth else ()) if entry.size}
        shapes = {array.shape for array in self._arrays if array.ndim == 3}
        first, last = ({shape[part] for shape in shapes} <= sizes for part in np.s_[1:, :2])
        if self.format == "maps" and first != last:  # the images' sizes show the class axis
            self.format = "scores-first" if first else "scores-last"
        self.look_at_arrays(self._arrays[:: len(self._arrays) // _SAMPLED + 1], truth)
        if truth is None and self._arrays:
            self.ask_about_void(self._arrays, self.array_reading(None).of_array)

    def content(self, image: int) -> object:
        return self._arrays[self.own_images[image]] if image in self.own_images else None

    def decoder(self, image: int) -> Decoder:
        return self.array_reading(image).of_array


class _Layers(NamedTuple):
    """The shapes of one image."""

    masks: list[Mask]
    layers: list[int]
    values: list[int]
    """Of each shape, and last that of the pixels that none covers."""
    size: Size

    def painted(self) -> RunMap:
        owners = stacked([mask.runs(self.size) for mask in self.masks], self.layers, self.size)
        return RunMap.of(np.array(self.values, np.int32)[owners])


class PaintedShapes(SemanticSource):
    """Polygons and masks as the maps that a semantic model is held to. Saving is an export."""

    def __init__(self, shapes: Source, given: Input, maps: MapSource | None) -> None:
        super().__init__(shapes.format, Input(shapes.path, ignore=given.ignore))
        self.writable, self._shapes = False, shapes
        self.opened_like(shapes)
        self.images, self.pictures = shapes.images, shapes.pictures
        self.lists_every_image, self.faults = shapes.lists_every_image, shapes.faults
        table, self._value_of = table_for_shapes(shapes)
        self._uncovered = 0
        if maps and maps.table:
            self._agree_with(table, maps.table)
        self.use_table(table)
        message = tr(
            tr_later(
                'The shapes are scored as label maps, and pixels that none covers are "{name}".'
            )
            if self._uncovered == 0
            else tr_later(
                "The shapes are scored as label maps. Pixels that none covers are ignored, as "
                "the maps' class table has no background."
            ),
            name=table.names.get(0),
        )
        self.faults.add("unscored-shape", "note", message, (str(self.path), ""))

    def _agree_with(self, table: ClassTable, theirs: ClassTable) -> None:
        """Take the maps' word for the background, and for classes that have only numbers."""
        if not self._shapes.class_names:
            table.names |= {key: theirs.names[key] for key in table.names.keys() & theirs.names}
        own = {loose_name(name) for key, name in table.names.items() if key}
        spare = [key for key, name in theirs.names.items() if loose_name(name) not in own]
        if theirs.background is not None or spare == [0]:
            table.names[0] = theirs.names[theirs.background or 0]
        elif 0 not in theirs.names and 0 not in theirs.ignored:
            table.names[0] = "0"
        else:
            self._uncovered = -1
            del table.names[0]

    @cached_property
    def ignored_values(self) -> tuple[int, ...]:
        return tuple(value for value in self.given.ignore if value >= 0)

    def doubt_about_void(self, areas: Mapping[int, int], predicted: float = 0) -> str | None:
        return None

    def place_of(self, split: str) -> Path:
        return self._shapes.place_of(split)

    def bind(self, binding: Binding) -> Objects:
        self._shapes.binding = binding
        objects = self._objects = self._shapes.in_pixels(binding.images.sizes[binding.image_of])
        self._rows = Annotations(objects, len(self.images))
        return super().bind(binding)

    def content(self, image: int) -> object:
        objects, keys, own = self._objects, self._shapes.class_keys, self.own_images.get(image)
        rows = [] if own is None else self._rows.rows([own]).tolist()
        values = [
            -1 if objects.flags[row] & Flag.IGNORED else self._value_of[keys[objects.label[row]]]
            for row in rows
        ]
        masks = [outline_of(objects, row) for row in rows]
        layers = [objects.extra.value(LAYER, row) or 0 for row in rows]
        void: list[Mask] = getattr(self._shapes, "ignored_regions", {}).get(own, [])
        layers += [max(layers, default=0) + 1] * len(void)
        values += [-1] * len(void) + [self._uncovered]
        return _Layers(masks + void, layers, values, self.binding.images.size(image))

    def decoder(self, image: int) -> Decoder:
        return _Layers.painted

    def findings(self, side: int) -> list[Finding]:
        """Those of the shapes point at no segment."""
        return self.faults.findings(side, np.empty(0, np.int64))

    def checksum(self) -> int:
        return sum(map(self.files.checksum, self.files.originals))


def with_shapes_painted(sources: Sequence[Source], given: Input) -> list[Source]:
    """Labels of polygons and masks become maps where they meet semantic maps, or the task asks."""
    maps = next((source for source in sources if isinstance(source, SemanticSource)), None)

    def is_paintable(side: int, source: Source) -> bool:
        objects = source.as_written
        is_shaped = (objects.has(Flag.MASKED) | objects.have(CORNERS)).any()
        is_predicted = side and objects.has(Flag.SCORED).any()
        return bool(is_shaped and not is_predicted)

    return [
        PaintedShapes(source, given, maps) if is_paintable(side, source) else source
        for side, source in enumerate(sources)
    ]
