"""Semantic maps: pictures or arrays in which each pixel holds its class."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from labelproof.data.arrays import distinct
from labelproof.data.objects import Flag
from labelproof.data.problems import AmbiguousInput, InputError
from labelproof.data.progress import Progress
from labelproof.data.run_maps import RunMap
from labelproof.data.words import tr, tr_count, tr_later
from labelproof.formats.changes import Key
from labelproof.formats.format import Format, Input, Recognised
from labelproof.formats.maps import image_files, map_folders, new_files, numpy_arrays
from labelproof.formats.maps.map_folders import MapFile
from labelproof.formats.maps.map_source import MapSource, SegmentValues
from labelproof.formats.maps.numpy_arrays import ArrayReading, are_probabilities, has_fractions
from labelproof.formats.maps.png import Picture
from labelproof.formats.maps.repainting import EditedMap, Refusals
from labelproof.formats.maps.scans import (
    MAX_CLASSES_IN_MAP,
    MAX_VALUE,
    CannotHold,
    Decoder,
    Scanned,
    StoredMap,
)
from labelproof.formats.maps.value_tables import (
    BACKGROUND,
    STRAY,
    USUAL_IGNORE,
    ClassTable,
    as_hex,
    colour_from,
    find_table,
    is_background,
    is_grey,
    read_table,
    standard_table,
)
from labelproof.formats.source import Source

_LOOKS = 3, 24  # maps: at first, and where those leave doubt about 255
_SPREAD_STEP = 25


class SemanticSource(MapSource):
    """What the values mean, wherever the maps are kept."""

    is_panoptic = False
    most_values = MAX_CLASSES_IN_MAP

    def __init__(self, format: str, given: Input) -> None:
        super().__init__(format, given.path, given)
        self.use_given_table()
        self._class_keys: list[Key] = []

    @cached_property
    def ignored_values(self) -> tuple[int, ...]:
        """Besides these, all negative values are ignored."""
        usual = () if USUAL_IGNORE in self.table.names else (USUAL_IGNORE,)
        own = sorted(key for key in self.table.ignored if isinstance(key, int))
        return tuple(dict.fromkeys(v for v in (*(self.given.ignore or usual), *own) if v >= 0))

    @property
    def void(self) -> int | None:
        """What erased pixels get. Cityscapes' label ids, for one, have no 255."""
        in_use = (value for value in self.areas if value < 0)
        for values in self.given.ignore, self.table.ignored, [*in_use], self.ignored_values:
            if own := [v for v in values if isinstance(v, int) and (v >= 0 or v in self.areas)]:
                return USUAL_IGNORE if USUAL_IGNORE in own else min(own)
        return None

    def doubt_about_void(self, areas: Mapping[int, int], predicted: float = 0) -> str | None:
        """Maps of only 0 and 255 are a mismatch instead, which has a repair."""
        others = sorted(value for value in areas if value != USUAL_IGNORE and 0 <= value < STRAY)
        is_declared = USUAL_IGNORE in self.table.names or USUAL_IGNORE in self.table.ignored
        is_covered = self.table and self.table.names.keys() | self.table.ignored >= set(others)
        if self.given.ignore or is_declared or is_covered or not any(others):
            return None
        if not (share := areas.get(USUAL_IGNORE, 0) / sum(areas.values())):
            return None
        if share > 0.5 or (share >= 0.25 and 0.1 <= predicted != share):
            reason = tr("it covers {share:.0%} of the pixels", share=share)
        elif others[-1] > USUAL_IGNORE:
            reason = tr("the classes go on beyond it")
        elif _are_spread(others):
            reason = tr("the values are spread out like grey levels")
        else:
            return None
        return tr(
            "The value 255 usually marks unlabelled pixels, but here it may be a class: {reason}. "
            "Give --ignore 255 to leave it out, or --ignore none to score it.",
            reason=reason,
        )

    def ask_about_void(self, maps: Sequence[Any], decode: Decoder) -> None:
        """Judged by a few maps, so that the question comes before the work."""
        for most in _LOOKS:
            areas = Counter[int]()
            for content in maps[:: -(-len(maps) // most)]:
                areas.update(StoredMap(0, content, decode, self.most_values).scan()[1].areas)
            if not (doubt := self.doubt_about_void(areas)):
                return
        answers: dict[str, dict[str, object]] = {
            tr("255 marks unlabelled pixels"): {"ignore": [USUAL_IGNORE]},
            tr("255 is a class"): {"ignore": [-1]},
        }
        raise AmbiguousInput(f"{self.path}: {doubt}", answers)

    def borrow_table(self, truth: Source | None) -> None:
        """Without a table of its own, a set has the ground truth's."""
        if truth and not self.table:
            if isinstance(truth, MapSource):
                self.table = truth.table
            else:
                self.use_table(table_for_shapes(truth)[0])
                self._report_guessed_values(truth)
        self._class_keys = list(self.table.names)

    def array_reading(self, image: int | None) -> ArrayReading:
        size = None if image is None else self.known_size(image)
        return ArrayReading(self.format, self._class_keys, size, self.holds_probabilities)

    def look_at_arrays(self, arrays: Iterable[NDArray[Any]], truth: Source | None) -> None:
        """Ask now if the class axis is in doubt, and tell probabilities from labels."""
        for array in arrays:
            if array.ndim == 3:
                numpy_arrays.class_axis(self.format, array.shape, self._class_keys)
            elif truth and has_fractions(array) and are_probabilities(array):
                self.holds_probabilities = True
        if self.holds_probabilities:
            message = tr("The maps hold probabilities. Those above 0.5 are read as class 1.")
            self.faults.add("mask-values", "note", message, (str(self.path), ""))

    def parts(self, scan: Scanned, first_id: int) -> list[SegmentValues]:
        self.areas.update(scan.areas)
        ignored = {value for value in scan.areas if value < 0 or value in self.ignored_values}
        rows = {value: row for row, value in enumerate(scan.areas, first_id)}
        unnamed = (v for v in rows if v not in ignored and v not in self.table.names)
        self.report_unnamed({value: rows[value] for value in unnamed}, scan)
        return [
            SegmentValues((value,), None, Flag.STUFF | Flag.DELETED)
            if value in ignored
            else SegmentValues((value,), value, Flag.STUFF)
            for value in scan.areas
        ]

    def report_unnamed(self, rows: dict[int, int], scan: Scanned) -> None:
        """`rows` are those of the values that the table lacks."""
        if rows and self.table:
            message = tr(
                "Values are missing from the class table, and each is scored as a class of its "
                "own. If one marks unlabelled pixels, name it with --ignore."
            )
            place = str(self.file_for(scan.image)), tr("value {number}", number=min(rows))
            self.faults.add("unknown-class", "warning", message, place, records=rows.values())

    def _report_guessed_values(self, truth: Source) -> None:
        self.guesses_values = True
        message = tr(
            "The maps have no class table, so their values were given to the classes of {truth} "
            "in order: {first}. If that is wrong, give a table (--pred-classes).",
            truth=truth.path.name,
            first=", ".join(f"{key} = {name}" for key, name in [*self.table.names.items()][:4]),
        )
        self.faults.add("unknown-class", "note", message, (str(self.path), ""))


def _are_spread(values: list[int]) -> bool:
    """As in 0, 128, 255 or 0, 50, 100, 255, which are chosen to be seen."""
    steps = np.diff([0, *filter(None, values), USUAL_IGNORE])
    is_even = np.ptp(steps) <= 2 or not any(value % _SPREAD_STEP for value in values)
    return bool(steps.min() >= (5 if is_even else _SPREAD_STEP))


def table_for_shapes(shapes: Source) -> tuple[ClassTable, dict[Key, int]]:
    """The values that a set's classes customarily have in maps, and the value of each of its keys.

    The background is 0. Ids stay where they leave room for it, and otherwise classes count from 1.
    """
    names = {key: str(key) for key in sorted(shapes.class_keys, key=_in_order)}
    names = shapes.class_names | {k: n for k, n in names.items() if k not in shapes.class_names}
    values = {key: -1 for key, name in names.items() if name == "__ignore__"}
    values |= {key: 0 for key, name in names.items() if is_background(name)}
    rest = [key for key in names if key not in values]
    numbers = [key for key in rest if isinstance(key, int) and 0 <= key < MAX_VALUE]
    if shapes.numbers_classes_by == "name" or numbers != rest:
        values |= {key: value for value, key in enumerate(rest, 1)}
    else:
        is_taken = 0 in (shapes.class_keys if shapes.numbers_classes_by == "id" else rest)
        from_zero = is_taken or (shapes.numbers_classes_by == "position" and 0 not in names)
        values |= {key: key + from_zero for key in numbers if key + from_zero}
    table = {0: BACKGROUND} | {value: names[key] for key, value in values.items() if value >= 0}
    return ClassTable(dict[Key, str](sorted(table.items()))), values


def _in_order(key: Key) -> tuple[bool, Key]:
    return isinstance(key, str), key


class SemanticFiles(SemanticSource):
    def __init__(self, given: Input, listing: list[str], progress: Progress) -> None:
        super().__init__(given.format or "maps", given)
        self.nearby_table: Path | None = None
        self._listing, self._progress = listing, progress
        self._candidates = map_folders.candidates(given.path, listing)
        self._lacks_colours = False

    def follow(self, truth: Source | None) -> None:
        maps = map_folders.chosen(self._candidates, for_truth=truth is None)
        self.list_maps(maps, truth, self._progress)
        self.pictures |= {file.path for file in self._candidates if file.role}
        self._note_left_aside(maps)
        inside = maps[0].path.parent  # as where each split has a copy of the table
        self.nearby_table = find_table(self.path) or (
            find_table(inside) if self.path.is_dir() else None
        )
        samples = map_folders.sampled_pictures(maps)
        self._choose_table(truth, maps[0].path, samples)
        self._choose_colours(truth, maps[0].path, samples)
        self._check_pictures(maps, samples)
        self.look_at_arrays(map_folders.sampled_arrays(maps), truth)
        if truth is None and not self._lacks_colours:
            self.ask_about_void(self.maps, self._decoder_of(self.maps[0], None))
        if any(file.role == map_folders.INSTANCES != maps[0].role for file in self._candidates):
            message = tr(
                "Instance ids lie beside these label maps. For a panoptic review, choose the "
                "format cityscapes-instances."
            )
            self.faults.add("unscored-shape", "note", message, (str(self.path), ""))

    def _note_left_aside(self, maps: list[MapFile]) -> None:
        """The folders of maps that are not read: another set, or another kind of map."""
        read = {file.path.parent for file in maps}
        others = map_folders.map_folders_in(self.path, self._listing)
        self.left_aside += [f"{name}/" for name in others if self.path / name not in read]

    def decoder(self, image: int) -> Decoder:
        return self._decoder_of(self.file_for(image), image)

    def _decoder_of(self, path: Path, image: int | None) -> Decoder:
        if path.suffix.lower() in numpy_arrays.SUFFIXES:
            return self.array_reading(image).of_file
        return partial(_picture_labels, self.table)

    def report_unnamed(self, rows: dict[int, int], scan: Scanned) -> None:
        super().report_unnamed({value: row for value, row in rows.items() if value < STRAY}, scan)
        path, strays = self.file_for(scan.image), [value for value in rows if value > STRAY]
        if STRAY in rows:
            message = tr("The class table has no black, which is scored as a class of its own.")
            self.faults.add("unknown-class", "note", message, (str(path), self.name_of(STRAY)))
        coloured = scan.size[0] * scan.size[1] - scan.areas.get(STRAY, 0)
        if strays and (not self.table.colours or 2 * sum(scan.areas[v] for v in strays) > coloured):
            self._report_no_colours(path)
        elif strays:
            message = tr(
                "Colours are missing from the class table, and each is scored as a class of its "
                "own."
            )
            place = str(path), self.name_of(strays[0])
            self.faults.add("unknown-class", "warning", message, place)

    def _unlisted_name(self, key: Key) -> str:
        if key == STRAY and self.table.background is None:
            return BACKGROUND
        is_colour = isinstance(key, int) and key >= STRAY
        return as_hex(int(key) - STRAY) if is_colour else super()._unlisted_name(key)

    def key_of(self, class_name: str) -> Key | None:
        key = super().key_of(class_name)
        if key is None and re.fullmatch(r"#[0-9a-f]{6}", class_name):
            return STRAY + (colour_from(class_name) or 0)
        return key

    def contents(
        self, edited: list[EditedMap], renamed: dict[Key, str], refusals: Refusals
    ) -> dict[Path, bytes]:
        table = self.renamed_table(renamed) if renamed else {}
        return refusals.each(edited, self._rewritten) | table

    def renamed_table(self, renamed: dict[Key, str]) -> dict[Path, bytes]:
        """A set without a file of its own gets one, among its maps."""
        if self.class_file:
            (content,) = super().renamed_table(renamed).values()
            return dict.fromkeys([self.class_file, *self._copies_of(self.class_file)], content)
        names = {key: self.name_of(key) for key in self.labels}
        path = (self.path if self.path.is_dir() else self.path.parent) / new_files.TABLE_NAME
        return {path: new_files.table_file(replace(self.table, names=names))}

    def _copies_of(self, table: Path) -> Iterator[Path]:
        """Those in the folders of other maps."""
        for copy in {path.with_name(table.name) for path in self.maps}:
            if copy.is_file() and not copy.samefile(table):
                first_read = self.files.originals.get(copy) or self.files.read(copy)
                if first_read == self.files.originals[table]:
                    yield copy

    def _rewritten(self, edited: EditedMap) -> bytes:
        if any(row.after.has(Flag.CROWD) for row in edited.live):
            raise CannotHold(tr("A semantic map cannot mark a crowd"))
        values = [(self.value_of(row.after.name),) for row in edited.live]
        change = edited.repainted(values, self.void)
        if not len(change.values):
            return edited.data
        if self.holds_probabilities:
            raise CannotHold(tr("Class scores cannot hold edited labels"))
        if edited.path.suffix.lower() in numpy_arrays.SUFFIXES:
            return numpy_arrays.repainted(edited.data, change)
        picture = image_files.decode(edited.data)
        if picture.is_colour:
            as_levels = self.table.holds_levels(distinct(picture.runs().values))
            change = change._replace(values=self.table.colours_of(change.values, as_levels))
        return image_files.encode_like(edited.data, picture.repainted(change))

    def _choose_table(self, truth: Source | None, first: Path, samples: list[Picture]) -> None:
        """What the set says of itself goes first, then the ground truth's table, then its looks."""
        if not self.table and self.nearby_table:
            self._use_nearby_table(self.nearby_table, truth)
        standard = map_folders.table_by_name(first)
        has_names = truth and (truth.class_names or not truth.is_map)
        if not (self.table or standard or has_names):
            standard = map_folders.table_by_content(first, samples)
        if standard and not self.table:
            self.use_table(standard_table(standard))
            message = tr(
                'The maps look like those of the standard table "{name}", which was used. If that '
                "is wrong, give a table (--gt-classes or --pred-classes).",
                name=standard,
            )
            self.faults.add("unknown-class", "note", message, (str(self.path), ""))
        self.borrow_table(truth if has_names else None)

    def _use_nearby_table(self, path: Path, truth: Source | None) -> None:
        if path == getattr(truth, "nearby_table", None):
            return
        try:
            table = read_table(path, self.encoding)
        except InputError as error:
            message = tr_later("A file near the maps could not be used as their class table: {why}")
            self.faults.add("unknown-class", "warning", tr(message, why=error), (str(path), ""))
            return
        lists_shapes = truth and not truth.is_map and path == truth.class_file
        if not lists_shapes or table.background is not None:
            self.use_table(table, path)

    def _choose_colours(self, truth: Source | None, first: Path, samples: list[Picture]) -> None:
        """For a table without colours: the maps' palette, the ground truth's, or else VOC's."""
        if self.table.colours or not samples:
            return
        palette, known = samples[0].palette, {}
        if palette and not is_grey(np.array(palette)):
            known = dict[Key, int](enumerate(palette))
        elif samples[0].is_colour and isinstance(truth, MapSource) and truth.table.colours:
            theirs = {name: truth.table.colours.get(key) for key, name in truth.class_names.items()}
            by_name = {key: theirs.get(name) for key, name in self.class_names.items()}
            known = {k: c for k, c in by_name.items() if c is not None} or truth.table.colours
        elif samples[0].is_colour and map_folders.table_by_content(first, samples) == "voc":
            known = standard_table("voc").colours
        self.table = replace(self.table, colours=known)
        coloured = [picture.runs().values for picture in samples if picture.is_colour]
        if not known and not all(map(is_grey, coloured)):
            self._report_no_colours(first)

    def _check_pictures(self, maps: list[MapFile], samples: list[Picture]) -> None:
        """The classes may lie where they are not read: in a palette's colours, or in alpha."""
        if samples and samples[0].palette and (pair := map_folders.with_reordered_palette(maps)):
            message = tr(
                "{first} and {second} have the same colours at other places in their palettes, so "
                "an index may not be a class. Save the maps with one palette, or as RGB or grey.",
                first=pair[0].name,
                second=pair[1].name,
            )
        elif any(own.has_alpha and np.ptp(own.pixels[..., -1]) for own in samples) and not any(
            np.ptp(own.runs().values) for own in samples
        ):
            message = tr("The maps are blank but for alpha, which is not read. Save it as grey.")
        else:
            return
        self.faults.add("mask-values", "error", message, (str(self.path), ""), blocking=True)

    def _report_no_colours(self, path: Path) -> None:
        if not self._lacks_colours:
            message = tr(
                "The maps are RGB, and no table tells which class their colours stand for. "
                "Give one with a colour for each class (--gt-classes or --pred-classes)."
            )
            self.faults.add("mask-values", "error", message, (str(path), ""), blocking=True)
        self._lacks_colours = True


def _picture_labels(table: ClassTable, data: bytes) -> RunMap:
    picture = image_files.decode(data)
    return table.labels_of(picture.runs()) if picture.is_colour else picture.runs()


def _recognise(path: Path, listing: list[str]) -> Recognised | None:
    maps = map_folders.chosen(map_folders.candidates(path, listing), for_truth=True)
    if not maps or not map_folders.are_maps(maps):
        return None
    description = tr_count("Label maps, {count:,} file", "Label maps, {count:,} files", len(maps))
    return Recognised(description, "predictions" if maps[0].is_prediction else "ground_truth")


MAPS = Format(tr_later("label maps, as pictures or arrays"), SemanticFiles, _recognise)
SCORES_FIRST = Format(tr_later("class scores, classes x height x width"), SemanticFiles)
SCORES_LAST = Format(tr_later("class scores, height x width x classes"), SemanticFiles)
