"""COCO panoptic: a JSON file of segments, and a folder of PNG files that hold their ids."""

import os
import zlib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from msgspec.structs import replace

from labelproof.data.objects import Flag
from labelproof.data.problems import InputError, SaveError, Severity
from labelproof.data.progress import Progress, quietly
from labelproof.data.run_maps import RunMap
from labelproof.data.words import tr, tr_later
from labelproof.formats import files
from labelproof.formats.changes import Key
from labelproof.formats.coco import schema
from labelproof.formats.coco.schema import image_entry
from labelproof.formats.faults import Place
from labelproof.formats.format import Format, Input
from labelproof.formats.maps import image_files, panoptic_json
from labelproof.formats.maps.map_folders import size_of
from labelproof.formats.maps.map_source import MapSource, SegmentValues
from labelproof.formats.maps.panoptic_json import (
    PanopticAnnotation,
    PanopticCategory,
    PanopticWriter,
    SegmentInfo,
    segments_of,
)
from labelproof.formats.maps.repainting import EditedMap, Refusals
from labelproof.formats.maps.scans import Decoder, Scanned
from labelproof.formats.maps.value_tables import ClassTable, colour_from
from labelproof.formats.names import without_extension
from labelproof.formats.safe_writing import (
    FileSet,
    explained,
    flush_folders,
    replace_file,
    write_atomically,
)
from labelproof.formats.source import ImageEntry, Source, canonical
from labelproof.formats.syntax.text_rows import is_on

_FAULTS: dict[str, tuple[str, Severity, str]] = {
    "no pixels": (
        "panoptic-segments",
        "warning",
        tr_later(
            "Segments in the JSON have no pixels in their PNG. They are left out, where "
            "panopticapi would count them as misses or stop."
        ),
    ),
    "unlisted": (
        "panoptic-segments",
        "warning",
        tr_later(
            "Ids in a PNG are missing from the JSON. Their pixels are void, where panopticapi "
            "would count them against predictions or stop."
        ),
    ),
    "split stuff": (
        "panoptic-segments",
        "note",
        tr_later(
            "A stuff class is in several segments of one image. They are scored as one, where "
            "panopticapi would match each by itself."
        ),
    ),
    "crowds": (
        "panoptic-segments",
        "note",
        tr_later(
            "A class has several crowd segments on one image. All of them excuse predictions, "
            "where panopticapi would use only the last."
        ),
    ),
    "repeated": (
        "duplicate-id",
        "warning",
        tr_later(
            "Segments of one image share an id. The last one is used, and all are kept in the file."
        ),
    ),
    "area": (
        "stale-area",
        "warning",
        tr_later(
            '"area" is not the number of pixels in the PNG. The pixels are counted; panopticapi '
            "trusts the ground truth's areas, and so would differ."
        ),
    ),
    "category": (
        "unknown-class",
        "warning",
        tr_later(
            "Category ids are missing from the class list. Each is scored as a class of things, "
            "where panopticapi would stop."
        ),
    ),
}


class PanopticSource(MapSource):
    is_panoptic = True

    def __init__(self, given: Input, listing: list[str], progress: Progress) -> None:
        super().__init__("coco-panoptic", panoptic_json.find_json(given.path, listing), given)
        progress(tr("Reading {name}", name=self.path.name), None)
        self.files = journalled = JournalledFiles(self.path)
        journalled.recover()
        data = self.files.read(self.path, files.MAX_FILE_BYTES)
        self.document = schema.read_document(data, self.path)
        if self.document.annotations not in self.document.sections:
            raise InputError(
                tr('{path} is not COCO panoptic: it has no "annotations".', path=self.path)
            )
        self.annotations: list[tuple[int, PanopticAnnotation]] = []
        """For each of `images`: its record's position in the file, and the record."""
        self.categories: dict[Key, tuple[int, PanopticCategory]] = self._by_id(
            "categories", PanopticCategory
        )
        self.use_given_table()
        self._named_by_table = set(self.table.names)
        self.use_table(self._with_categories(self.table))

    def follow(self, truth: Source | None) -> None:
        if not self.table and isinstance(truth, MapSource):
            self.table = truth.table
        if truth is None and not self.table.tells_stuff:
            self.tells_stuff = False
            message = tr(
                'No category has "isthing", so things and stuff get no figures of their own. '
                "A class table with their kinds would settle it (--gt-classes)."
            )
            self.faults.add("panoptic-segments", "warning", message, (str(self.path), ""))
        images = {
            key: image_entry(i) for key, (_, i) in self._by_id("images", schema.Image).items()
        }
        annotations = self._by_id(self.document.annotations, PanopticAnnotation, "image_id")
        self.annotations = list(annotations.values())
        names = [_png_name(annotation) for _, annotation in self.annotations]
        folder = panoptic_json.png_folder(self.path, names)
        self.use_files([folder / name for name in names])
        sized = truth is not None and all(entry.size for entry in truth.images)
        for (key, (record, annotation)), name in zip(annotations.items(), names, strict=True):
            entry = images.get(key) or ImageEntry(None, annotation.image_id)
            stem = without_extension(name)
            if truth is None and images and key not in images:
                message = tr(
                    "Maps belong to images that the file does not list. They are scored all "
                    "the same, as panopticapi does."
                )
                self.faults.add("image-pairing", "note", message, self._place(record))
            size = entry.size or (None if sized else size_of(folder / name))
            own_name = entry.name or (None if truth else stem)
            self.images.append(entry._replace(name=own_name, size=size, alias=stem))
        if unmapped := [entry for key, entry in images.items() if key not in annotations]:
            message = tr("Images have no panoptic annotation. They are left out of this set.")
            place = str(self.path), tr("image id {id}", id=unmapped[0].id)
            self.faults.add("image-pairing", "note", message, place, len(unmapped))

    def decoder(self, image: int) -> Decoder:
        return _panoptic_ids

    def parts(self, scan: Scanned, first_id: int) -> list[SegmentValues]:
        record, annotation = self.annotations[self.own_images[scan.image]]

        def report(fault: str, segment_id: int, rows: Iterable[int] = ()) -> None:
            place = self._place(record, ", " + tr("segment id {id}", id=segment_id))
            code, severity, message = _FAULTS[fault]
            records = [first_id + row for row in rows]
            self.faults.add(code, severity, tr(message), place, records=records)

        def reject(index: int, cause: str) -> None:
            self.faults.invalid(cause, self._place(record, f".segments_info[{index}]"))

        listed: dict[int, SegmentInfo] = {}
        for info in filter(None, segments_of(annotation, reject)):
            if info.id in listed:
                report("repeated", info.id)
            listed[info.id] = info
        for segment_id in sorted(scan.areas.keys() - listed.keys() - {0}):
            report("unlisted", segment_id)

        parts: list[SegmentValues] = []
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

    def contents(
        self, edited: list[EditedMap], renamed: dict[Key, str], refusals: Refusals
    ) -> dict[Path, bytes]:
        writer = PanopticWriter(self.document, self.categories, self.key_of, self._used_keys)
        own = renamed.keys() & self.categories.keys() - self._named_by_table
        others = {key: name for key, name in renamed.items() if key not in own}
        if own:
            writer.rename({key: renamed[key] for key in own})
        contents = refusals.each(
            edited,
            lambda one: writer.rewritten(one, self.annotations[self.own_images[one.image]][1]),
        )
        contents[self.path] = files.encode_like(
            self.files.originals[self.path], writer.result().decode()
        )
        return contents | (self.renamed_table(others) if others else {})

    def _used_keys(self) -> set[Key]:
        """Every category id that a class or a segment has, listed or not."""
        segments = (segments_of(record) for _, record in self.annotations)
        own = {canonical(info.category_id) for infos in segments for info in infos if info}
        return own | set(self.binding.key_of.values())

    def _part(self, info: SegmentInfo) -> SegmentValues:
        key = canonical(info.category_id)
        flags = Flag.STUFF if key in self.table.stuff else 0
        if info.iscrowd and is_on(info.iscrowd):
            flags |= Flag.CROWD
        if info.score is None:
            return SegmentValues((info.id,), key, flags)
        return SegmentValues((info.id,), key, flags | Flag.SCORED, info.score)

    def _place(self, record: int, detail: str = "") -> Place:
        return str(self.path), f"{self.document.annotations}[{record}]{detail}"

    def _by_id(self, section: str, kind: type, field: str = "id") -> dict[Key, tuple[int, Any]]:
        try:
            return schema.by_id(self, self.document, section, kind, field)
        except msgspec.ValidationError as error:
            raise InputError(
                tr('{path}: "{section}" is not a list.', path=self.path, section=section)
            ) from error

    def _with_categories(self, table: ClassTable) -> ClassTable:
        """The file's categories. A given table renames them, and adds those that are missing."""
        for key, (_, category) in self.categories.items():
            table.names.setdefault(key, category.name_or(key))
            if category.isthing is not None:
                table.tells_stuff = True
                (table.stuff.discard if is_on(category.isthing) else table.stuff.add)(key)
            if (colour := colour_from(category.color)) is not None:
                table.colours.setdefault(key, colour)
        table.ignored |= {0} - table.names.keys()  # for semantic maps that borrow this table
        return table


def _png_name(annotation: PanopticAnnotation) -> str:
    """Always inside the folder of maps, since saving writes there."""
    name = (annotation.file_name or str(annotation.image_id)).replace("\\", "/").replace("\0", "")
    steps = [step for step in name.split("/") if step not in ("", ".")]
    outside = name.startswith("/") or ".." in steps or ":" in name
    name = "/".join(steps[-1:] if outside else steps)
    return name if name.lower().endswith(".png") else f"{without_extension(name)}.png"


def _panoptic_ids(data: bytes) -> RunMap:
    picture = image_files.decode(data)
    runs = picture.runs()
    if picture.palette:  # as PNG optimisers store pictures of few colours
        return runs.with_values(np.append(picture.palette, np.zeros(256, int))[runs.values])
    return runs


class JournalledFiles(FileSet):
    """A main file and others, replaced as one even if the process is killed in between.

    The new files wait beside their targets. Writing the journal, which lists them, is the step that
    decides the save: whoever finds a journal finishes it.
    """

    def __init__(self, main: Path) -> None:
        super().__init__()
        self._folder = main.parent
        self._journal = main.with_name(f".{main.name}.labelproof-journal")

    def save(self, edited: Mapping[Path, bytes | None], progress: Progress = quietly) -> list[Path]:
        self.finish()
        return super().save(edited, progress)

    def put_in_place(
        self, staged: dict[Path, Path], due: dict[Path, bytes | None], progress: Progress
    ) -> None:
        if not staged:
            return
        if outside := {p: staged.pop(p) for p in [*staged] if not p.is_relative_to(self._folder)}:
            super().put_in_place(outside, {path: due[path] for path in outside}, progress)
        for path, temporary in staged.items():
            replace_file(temporary, _waiting(self.target_of(path)))
        flush_folders(temporary.parent for temporary in staged.values())
        with explained(self._journal):
            replaced = {os.path.relpath(path, self._folder): _checksum(path) for path in staged}
        write_atomically(self._journal, msgspec.json.encode(replaced))
        self.saved |= due
        self.finish()

    def finish(self) -> None:
        """Complete a save that was decided, if there is one."""
        if not self._journal.exists():
            return
        with explained(self._journal):
            try:
                entries = msgspec.json.decode(
                    self._journal.read_bytes(), type=dict[str, int | None]
                )
            except msgspec.DecodeError as error:
                raise SaveError(
                    tr("{path} is damaged. Delete it to go on.", path=self._journal)
                ) from error
            if any(Path(name).anchor or ".." in Path(name).parts for name in entries):
                raise SaveError(
                    tr("{path} lists files of another set. Delete it to go on.", path=self._journal)
                )
            replaced = {self._folder / name: checksum for name, checksum in entries.items()}
            # A link is replaced itself where it shared its file, and otherwise followed.
            targets = {path: path if _waiting(path).exists() else _real(path) for path in replaced}
            pending = [path for path in replaced if _waiting(targets[path]).exists()]
            if changed := [path for path in pending if _checksum(path) != replaced[path]]:
                raise SaveError(
                    tr(
                        "{path} was changed by another program after a save was interrupted. "
                        "To keep the files as they are now, delete {journal}.",
                        path=changed[0],
                        journal=self._journal,
                    )
                )
        for path in pending:
            replace_file(_waiting(targets[path]), targets[path])
        flush_folders(targets[path].parent for path in pending)
        with explained(self._journal):
            self._journal.unlink()

    def recover(self) -> None:
        """`finish`, before the files are read."""
        try:
            self.finish()
        except SaveError as error:
            raise InputError(
                tr("An interrupted save cannot be completed. {why}", why=error)
            ) from error


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _waiting(target: Path) -> Path:
    return target.with_name(f".{target.name}.labelproof-new")


def _checksum(path: Path) -> int | None:
    return zlib.crc32(path.read_bytes()) if path.exists() else None


COCO_PANOPTIC = Format(
    tr_later("COCO panoptic, as JSON and PNG"), PanopticSource, panoptic_json.recognise
)
