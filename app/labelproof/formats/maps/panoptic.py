"""COCO panoptic: a JSON file of segments, and a folder of PNG files that hold their ids."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from labelproof.data.objects import Flag
from labelproof.data.problems import InputError, Severity
from labelproof.data.progress import Progress
from labelproof.formats import files
from labelproof.formats.coco import schema
from labelproof.formats.coco.entries import by_id, image_entry
from labelproof.formats.faults import Place
from labelproof.formats.format import Format, Input
from labelproof.formats.maps import decoding, panoptic_files
from labelproof.formats.maps.folders import size_of
from labelproof.formats.maps.journal import JournalledFiles
from labelproof.formats.maps.panoptic_schema import Annotation, Category, SegmentInfo, segments_of
from labelproof.formats.maps.repainting import EditedMap, Refusals
from labelproof.formats.maps.scans import Decoder, Scanned
from labelproof.formats.maps.source import MapSource, Part
from labelproof.formats.maps.table_files import colour_from, given_table
from labelproof.formats.maps.tables import ClassTable
from labelproof.formats.names import without_extension
from labelproof.formats.source import ImageEntry, Key, Source, canonical
from labelproof.formats.syntax.text_rows import is_on

_FAULTS: dict[str, tuple[str, Severity, str]] = {
    "no pixels": (
        "panoptic-segments",
        "warning",
        "Segments in the JSON have no pixels in their PNG. They are left out, where panopticapi "
        "would count them as misses or stop.",
    ),
    "unlisted": (
        "panoptic-segments",
        "warning",
        "Ids in a PNG are missing from the JSON. Their pixels are void, where panopticapi would "
        "count them against predictions or stop.",
    ),
    "split stuff": (
        "panoptic-segments",
        "note",
        "A stuff class is in several segments of one image. They are scored as one, where "
        "panopticapi would match each by itself.",
    ),
    "crowds": (
        "panoptic-segments",
        "note",
        "A class has several crowd segments on one image. All of them excuse predictions, where "
        "panopticapi would use only the last.",
    ),
    "repeated": (
        "duplicate-id",
        "warning",
        "Segments of one image share an id. The last one is used, and all are kept in the file.",
    ),
    "area": (
        "stale-area",
        "warning",
        '"area" is not the number of pixels in the PNG. The pixels are counted; panopticapi trusts '
        "the ground truth's areas, and so would differ.",
    ),
    "category": (
        "unknown-class",
        "warning",
        "Category ids are missing from the class list. Each is scored as a class of things, where "
        "panopticapi would stop.",
    ),
}


class PanopticSource(MapSource):
    is_panoptic = True

    def __init__(self, given: Input, listing: list[str], progress: Progress) -> None:
        super().__init__("coco-panoptic", panoptic_files.find_json(given.path, listing))
        progress(f"Reading {self.path.name}", None)
        self.files = journalled = JournalledFiles(self.path)
        journalled.recover()
        data = self.files.read(self.path, files.MAX_FILE_BYTES)
        self.document = schema.read_document(data, self.path)
        if self.document.annotations not in self.document.sections:
            raise InputError(f'{self.path} is not COCO panoptic: it has no "annotations".')
        self.annotations: list[tuple[int, Annotation]] = []
        """For each of `images`: its record's position in the file, and the record."""
        self.categories: dict[Key, tuple[int, Category]] = self._by_id("categories", Category)
        self.use_table(self._table(given.classes))

    def follow(self, truth: Source | None) -> None:
        if not self.table and isinstance(truth, MapSource):
            self.table = truth.table
        images = {
            key: image_entry(i) for key, (_, i) in self._by_id("images", schema.Image).items()
        }
        annotations = self._by_id(self.document.annotations, Annotation, "image_id")
        self.annotations = list(annotations.values())
        names = [_png_name(annotation) for _, annotation in self.annotations]
        folder = panoptic_files.png_folder(self.path, names)
        self.maps = [folder / name for name in names]
        self.pictures = set(self.maps)
        sized = truth is not None and all(entry.size for entry in truth.images)
        for (key, (record, annotation)), name in zip(annotations.items(), names, strict=True):
            entry = images.get(key) or ImageEntry(None, annotation.image_id)
            stem = without_extension(name)
            if truth is None and images and key not in images:
                message = "Maps belong to images that the file does not list. They are scored all "
                message += "the same, as panopticapi does."
                self.faults.add("image-pairing", "note", message, self._place(record))
            size = entry.size or (None if sized else size_of(folder / name))
            own_name = entry.name or (None if truth else stem)
            self.images.append(entry._replace(name=own_name, size=size, alias=stem))
        if unmapped := [entry for key, entry in images.items() if key not in annotations]:
            message = "Images have no panoptic annotation. They are left out of this set."
            place = str(self.path), f"image id {unmapped[0].id}"
            self.faults.add("image-pairing", "note", message, place, len(unmapped))

    def decoder(self, image: int) -> Decoder:
        return decoding.panoptic_ids

    def parts(self, scan: Scanned, first_id: int) -> list[Part]:
        record, annotation = self.annotations[self.own_images[scan.image]]

        def report(fault: str, segment_id: int, rows: Iterable[int] = ()) -> None:
            place = self._place(record, f", segment id {segment_id}")
            self.faults.add(*_FAULTS[fault], place, records=[first_id + row for row in rows])

        def reject(index: int, cause: str) -> None:
            self.faults.invalid(cause, self._place(record, f".segments_info[{index}]"))

        listed: dict[int, SegmentInfo] = {}
        for info in filter(None, segments_of(annotation, reject)):
            if info.id in listed:
                report("repeated", info.id)
            listed[info.id] = info
        for segment_id in sorted(scan.areas.keys() - listed.keys() - {0}):
            report("unlisted", segment_id)

        parts: list[Part] = []
        row_of: dict[object, int] = {}
        crowded: set[Key | None] = set()
        for info in listed.values():
            if not info.id or info.id not in scan.areas:
                report("no pixels", info.id)
                continue
            part = self._part(info)
            group = (part.key, part.flags & Flag.CROWD) if part.flags & Flag.STUFF else info.id
            row = row_of.setdefault(group, len(parts))
            if row == len(parts):
                parts.append(part)
            else:
                parts[row] = replace(parts[row], values=(*parts[row].values, info.id))
                report("split stuff", info.id, [row])
            if part.flags & Flag.CROWD:
                if part.key in crowded:
                    report("crowds", info.id, [row])
                crowded.add(part.key)
            if info.area is not None and info.area != scan.areas[info.id]:
                report("area", info.id, [row])
            if part.key not in self.table.names and self.table:
                report("category", info.id, [row])
        return parts

    def contents(self, edited: list[EditedMap], refusals: Refusals) -> dict[Path, bytes]:
        from labelproof.formats.maps.panoptic_writer import PanopticWriter

        writer = PanopticWriter(self)
        maps = refusals.each(edited, writer.rewritten)
        original = self.files.originals[self.path]
        return maps | {self.path: files.encode_like(original, writer.result().decode())}

    def used_keys(self) -> set[Key]:
        """Every category id that a class or a segment has, listed or not."""
        segments = (segments_of(record) for _, record in self.annotations)
        own = {canonical(info.category_id) for infos in segments for info in infos if info}
        return own | set(self.binding.key_of.values())

    def _part(self, info: SegmentInfo) -> Part:
        key = canonical(info.category_id)
        flags = Flag.STUFF if key in self.table.stuff else 0
        if info.iscrowd and is_on(info.iscrowd):
            flags |= Flag.CROWD
        if info.score is None:
            return Part((info.id,), key, flags)
        return Part((info.id,), key, flags | Flag.SCORED, info.score)

    def _place(self, record: int, detail: str = "") -> Place:
        return str(self.path), f"{self.document.annotations}[{record}]{detail}"

    def _by_id(self, section: str, kind: type, field: str = "id") -> dict[Key, tuple[int, Any]]:
        try:
            return by_id(self, self.document, section, kind, field)
        except msgspec.ValidationError as error:
            raise InputError(f'{self.path}: "{section}" is not a list.') from error

    def _table(self, given: Path | None) -> ClassTable:
        """The file's categories. A given table renames them, and adds those that are missing."""
        table = given_table(given) if given else ClassTable()
        for key, (_, category) in self.categories.items():
            table.names.setdefault(key, category.name_or(key))
            if category.isthing is not None:
                (table.stuff.discard if is_on(category.isthing) else table.stuff.add)(key)
            if (colour := colour_from(category.color)) is not None:
                table.colours.setdefault(key, colour)
        table.ignored |= {0} - table.names.keys()  # for semantic maps that borrow this table
        return table


def _png_name(annotation: Annotation) -> str:
    """Always inside the folder of maps, since saving writes there."""
    name = (annotation.file_name or str(annotation.image_id)).replace("\\", "/").replace("\0", "")
    steps = [step for step in name.split("/") if step not in ("", ".")]
    outside = name.startswith("/") or ".." in steps or ":" in name
    name = "/".join(steps[-1:] if outside else steps)
    return name if name.lower().endswith(".png") else f"{without_extension(name)}.png"


COCO_PANOPTIC = Format("COCO panoptic, as JSON and PNG", PanopticSource, panoptic_files.recognise)
