"""Semantic maps: pictures or arrays in which each pixel holds its class."""

import re
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from labelproof.data.objects import Flag
from labelproof.data.problems import InputError
from labelproof.data.progress import Progress
from labelproof.data.words import counted
from labelproof.formats.format import Format, Input, Recognised
from labelproof.formats.maps import arrays, colours, decoding, evidence, layout, pictures, scores
from labelproof.formats.maps.colours import STRAY
from labelproof.formats.maps.folders import list_maps
from labelproof.formats.maps.limits import MAX_CLASSES_IN_MAP, CannotHold, Unreadable
from labelproof.formats.maps.picture import Picture
from labelproof.formats.maps.repainting import EditedMap, Refusals
from labelproof.formats.maps.scans import Decoder, Scanned
from labelproof.formats.maps.source import MapSource, Part
from labelproof.formats.maps.table_files import (
    colour_from,
    find_table,
    given_table,
    read_table,
    standard_table,
)
from labelproof.formats.maps.tables import USUAL_IGNORE, as_hex
from labelproof.formats.source import Key, Source


class SemanticSource(MapSource):
    is_panoptic = False
    most_values = MAX_CLASSES_IN_MAP

    def __init__(self, given: Input, listing: list[str], progress: Progress) -> None:
        super().__init__(given.format or "maps", given.path)
        self.ignore = USUAL_IGNORE
        self.nearby_table = find_table(self.path if self.path.is_dir() else self.path.parent)
        self._given, self._progress = given, progress
        self._candidates = layout.candidates(given.path, listing)
        self._class_keys: list[Key] = []
        self._lacks_colours = False

    def follow(self, truth: Source | None) -> None:
        maps = layout.chosen(self._candidates, for_truth=truth is None)
        list_maps(self, maps, truth, self._progress)
        self.pictures |= {file.path for file in self._candidates if file.role}
        samples = layout.sampled_pictures(maps)
        self._choose_table(truth, maps[0].path, samples)
        self._choose_colours(truth, maps[0].path, samples)
        self._class_keys = list(self.class_names or (truth.class_names if truth else ()))
        with suppress(Unreadable, OSError):
            if maps[0].is_array and len(shape := arrays.shape_of(maps[0].path)) == 3:
                scores.class_axis(self.format, shape, self._class_keys)  # ask now if there is doubt
        if any(file.role == layout.INSTANCES != maps[0].role for file in self._candidates):
            message = "Instance ids lie beside these label maps. For a panoptic review, choose the "
            message += "format cityscapes-instances."
            self.faults.add("unscored-shape", "note", message, (str(self.path), ""))

    def decoder(self, image: int) -> Decoder:
        if self.file_for(image).suffix.lower() not in arrays.SUFFIXES:
            return partial(decoding.picture_labels, self.table)
        images = self.binding.images
        size = images.size(image) if images.size_known[image] else None
        return partial(decoding.array_labels, self.format, self._class_keys, size)

    def parts(self, scan: Scanned, first_id: int) -> list[Part]:
        scored = [value for value in scan.areas if not self._is_ignored(value)]
        place = str(self.file_for(scan.image))
        if strays := [value for value in scored if value >= STRAY]:
            self._report_strays(strays, sum(map(scan.areas.__getitem__, strays)), scan)
        elif self.table and (
            unnamed := [value for value in scored if value not in self.table.names]
        ):
            message = "Values are missing from the class table, and each is scored as a class of "
            message += "its own. If one marks unlabelled pixels, name it with --ignore."
            self.faults.add("unknown-class", "warning", message, (place, f"value {unnamed[0]}"))
        return [
            Part((value,), None, Flag.STUFF | Flag.DELETED)
            if self._is_ignored(value)
            else Part((value,), value, Flag.STUFF)
            for value in scan.areas
        ]

    def name_of(self, key: Key) -> str:
        return (
            as_hex(key - STRAY) if isinstance(key, int) and key >= STRAY else super().name_of(key)
        )

    def key_of(self, class_name: str) -> Key | None:
        if re.fullmatch(r"#[0-9a-f]{6}", class_name) and class_name not in self.binding.key_of:
            return STRAY + (colour_from(class_name) or 0)
        return super().key_of(class_name)

    def contents(self, edited: list[EditedMap], refusals: Refusals) -> dict[Path, bytes]:
        return refusals.each(edited, self._rewritten)

    def _rewritten(self, edited: EditedMap) -> bytes:
        if any(row.after.has(Flag.CROWD) for row in edited.live):
            raise CannotHold("A semantic map cannot mark a crowd")
        values = [(self.value_of(row.after.name),) for row in edited.live]
        change = edited.repainted(values, self._void)
        if not len(change.values):
            return edited.data
        if edited.path.suffix.lower() in arrays.SUFFIXES:
            return arrays.repainted(edited.data, change)
        picture = pictures.decode(edited.data)
        if picture.is_colour:
            as_levels = colours.holds_levels(picture.runs().values, self.table)
            change = change._replace(
                values=colours.colours_of(change.values, self.table, as_levels)
            )
        return pictures.encode_like(edited.data, picture.repainted(change))

    @property
    def _void(self) -> int | None:
        """Cityscapes' label ids, for one, have no 255: their own first ignored value serves."""
        own = [key for key in self.table.ignored if isinstance(key, int) and key >= 0]
        if own and self.ignore in (None, USUAL_IGNORE) and self.ignore not in own:
            return min(own)
        return self.ignore

    def _is_ignored(self, value: int) -> bool:
        return value == self.ignore or value in self.table.ignored or value < 0

    def _choose_table(self, truth: Source | None, first: Path, samples: list[Picture]) -> None:
        """What the set says of itself goes first, then the ground truth's table, then its looks."""
        if self._given.classes:
            self.use_table(given_table(self._given.classes))
        elif self.nearby_table and self.nearby_table != getattr(truth, "nearby_table", None):
            try:
                self.use_table(read_table(self.nearby_table))
            except InputError as error:
                message = f"A file near the maps could not be used as their class table: {error}"
                self.faults.add("unknown-class", "warning", message, (str(self.nearby_table), ""))
        if self.table:
            return
        standard = evidence.table_by_name(first)
        if truth and truth.class_names and not standard:
            self.table = truth.table if isinstance(truth, MapSource) else self.table
        elif standard := standard or evidence.table_by_content(first, samples):
            self.use_table(standard_table(standard))
            message = f'The maps look like those of the standard table "{standard}", which was '
            message += "used. If that is wrong, give a table (--gt-classes or --pred-classes)."
            self.faults.add("unknown-class", "note", message, (str(self.path), ""))

    def _choose_colours(self, truth: Source | None, first: Path, samples: list[Picture]) -> None:
        """For a table without colours: the maps' palette, the ground truth's, or else VOC's."""
        if self.table.colours or not samples:
            return
        palette, known = samples[0].palette, {}
        if palette and not colours.is_grey(np.array(palette)):
            known = dict[Key, int](enumerate(palette))
        elif samples[0].is_colour and isinstance(truth, MapSource) and truth.table.colours:
            theirs = {name: truth.table.colours.get(key) for key, name in truth.class_names.items()}
            by_name = {key: theirs.get(name) for key, name in self.class_names.items()}
            known = {k: c for k, c in by_name.items() if c is not None} or truth.table.colours
        elif samples[0].is_colour and evidence.table_by_content(first, samples) == "voc":
            known = standard_table("voc").colours
        self.table = replace(self.table, colours=known)
        coloured = [picture.runs().values for picture in samples if picture.is_colour]
        if not known and not all(map(colours.is_grey, coloured)):
            self._report_no_colours(first)

    def _report_no_colours(self, path: Path) -> None:
        if not self._lacks_colours:
            message = "The maps are RGB, and no table tells which class their colours stand for. "
            message += "Give one with a colour for each class (--gt-classes or --pred-classes)."
            self.faults.add("mask-values", "error", message, (str(path), ""), blocking=True)
        self._lacks_colours = True

    def _report_strays(self, strays: list[int], pixels: int, scan: Scanned) -> None:
        path = self.file_for(scan.image)
        if not self.table.colours or 2 * pixels > scan.size[0] * scan.size[1]:
            self._report_no_colours(path)
        else:
            message = "Colours are missing from the class table, and each is scored as a class of "
            message += "its own."
            self.faults.add(
                "unknown-class", "warning", message, (str(path), self.name_of(strays[0]))
            )


def _recognise(path: Path, listing: list[str]) -> Recognised | None:
    maps = layout.chosen(layout.candidates(path, listing), for_truth=True)
    if not maps or not layout.are_maps(maps):
        return None
    description = f"Label maps, {counted(len(maps), 'file')}"
    return Recognised(description, "predictions" if maps[0].is_prediction else "ground_truth")


MAPS = Format("label maps, as pictures or arrays", SemanticSource, _recognise)
SCORES_FIRST = Format("class scores, classes x height x width", SemanticSource)
SCORES_LAST = Format("class scores, height x width x classes", SemanticSource)
