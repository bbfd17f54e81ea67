"""COCO datasets and results."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import msgspec
import numpy as np

from labelproof.data.arrays import Ints
from labelproof.data.objects import Flag
from labelproof.data.problems import InputError, Severity
from labelproof.data.progress import Progress
from labelproof.formats import files
from labelproof.formats.changes import Changes, Row
from labelproof.formats.class_lists import read_class_list
from labelproof.formats.coco import schema
from labelproof.formats.coco.columns import read_all
from labelproof.formats.coco.entries import by_id, image_entry
from labelproof.formats.coco.fields import ExtraFields
from labelproof.formats.coco.lvis import NEGATIVE
from labelproof.formats.coco.recognition import FILE, recognise
from labelproof.formats.coco.table import Codes, Table
from labelproof.formats.coco.writer import CocoWriter
from labelproof.formats.faults import Place
from labelproof.formats.fields import Fields
from labelproof.formats.format import Format, Input
from labelproof.formats.source import ImageEntry, Key, Source, canonical
from labelproof.formats.syntax.json_text import encoded_like
from labelproof.formats.writing import backup_of


class CocoSource(Source):
    holds_masks = True
    writes_signatures = True

    def __init__(self, given: Input, listing: list[str], progress: Progress) -> None:
        super().__init__("coco", FILE.find(given.path, listing))
        progress(f"Reading {self.path.name}", None)
        data = self.files.read(self.path, files.MAX_FILE_BYTES)
        self.category_ids: dict[Key, Key] = {}
        """The listed categories' ids as they are spelled, by their canonical form."""
        self._image_index: dict[Key, int] = {}
        schema.read_document(data, self.path, partial(self._read, progress))
        is_federated = re.search(NEGATIVE.encode(), self.document.sections.get("images", b""))
        if given.format == "lvis" or (is_federated and given.format is None):
            self.format = "lvis"
        if given.classes:
            self.class_names |= read_class_list(given.classes, self.files).names

    def place(self, record: int) -> Place:
        own_id = self.annotation_ids[record] if self.annotation_ids else None
        where = f"{self.document.annotations}[{record}]"
        return str(self.path), where if own_id is None else f"{where}, id {own_id}"

    def cannot_hold(self, row: Row) -> Iterator[str]:
        if row.name not in self.binding.key_of and not self.category_ids:
            yield f'The file has no list of categories, and so no id for the class "{row.name}"'

    def render(self, changes: Changes) -> dict[Path, bytes]:
        text = CocoWriter(self).apply(changes)
        return {self.path: encoded_like(self.files.originals[self.path], text)}

    def fields_of_record(self, record: int) -> Fields:
        return self._extra.of_record(record)

    def fields_of_image(self, own_image: int) -> Fields:
        return self._extra.of_image(self.images[own_image].id)

    def fields_of_class(self, key: Key) -> Fields:
        return self._extra.of_class(key)

    def other_fields(self) -> list[str]:
        return self._extra.sections()

    def _read(self, progress: Progress, document: schema.Document) -> None:
        self.document, self._extra = document, ExtraFields(document)
        try:
            self._read_images()
            self._read_categories()
            self._read_annotations(progress)
        except msgspec.ValidationError as error:
            lists = '"images", "annotations" and "categories" must be lists'
            raise InputError(f"{self.path} is not COCO: {lists}.") from error

    def _read_images(self) -> None:
        for key, (_, image) in by_id(self, self.document, "images", schema.Image).items():
            self._image_index[key] = len(self.images)
            self.images.append(image_entry(image))

    def _read_categories(self) -> None:
        for key, (_, category) in by_id(self, self.document, "categories", schema.Category).items():
            self.category_ids[key] = category.id
            self.class_names[key] = category.name_or(key)

    def _read_annotations(self, progress: Progress) -> None:
        self._refuse_other_content()
        whole = read_all(self.document, f"Reading {self.path.name}", progress)
        self._extra.has_record_fields, self.annotation_ids = whole.has_fields, whole.ids
        for number in whole.with_short_part:
            message = "A polygon part has under three points. It is left out of the mask and kept "
            message += "in the file; pycocotools may fail on it."
            self.faults.add("degenerate-shape", "warning", message, self.place(number), 1, [number])
        for number, cause in sorted(whole.rejected.items()):
            if "finite" in cause or "add up" in cause:
                cause += ", which pycocotools does not check"
            self.faults.invalid(cause, self.place(number))

        objects, ids = whole.objects, whole.categories.values
        own_images = np.array([*map(self._image_for, whole.images.values)], int)
        objects.image[:] = own_images[objects.image]
        self.class_keys = list(map(canonical, ids))
        self.quotes_category_ids = bool(ids) and all(isinstance(key, str) for key in ids)
        self.as_written = objects
        self.records = whole.valid
        if whole.ids:
            self._report_quirks(whole)

    def _refuse_other_content(self) -> None:
        text = self.document.sections.get(self.document.annotations, b"")
        holds = partial(re.search, string=text)
        first = next(self.document.records.copies(), None)
        if not self.document.sections.keys() & {"", "images", "annotations"}:
            raise InputError(f'{self.path} is not COCO: it has no "images" or "annotations".')
        if first and b'"segments_info"' in bytes(first):
            raise InputError(f"{self.path} is COCO panoptic, so its format is coco-panoptic.")
        has_shapes = holds(b'"(bbox|segmentation)"') and holds(b'"image_id"')
        if first and not has_shapes and not backup_of(self.path).exists():
            raise InputError(
                f'{self.path} has no COCO boxes or masks: no record has "image_id" with "bbox" or '
                '"segmentation".'
            )

    def _image_for(self, image_id: Key) -> int:
        index = self._image_index.setdefault(canonical(image_id), len(self.images))
        if index == len(self.images):
            self.images.append(ImageEntry(None, image_id, listed=False))
        return index

    def _report_quirks(self, whole: Table) -> None:
        def report(code: str, rows: Ints, message: str, grave: bool = False) -> None:
            if len(rows):
                found = self.records[rows].tolist()
                severity: Severity = "warning" if grave else "note"
                self.faults.add(code, severity, message, self.place(found[0]), len(found), found)

        numbering, parts = Codes(), np.array_split(self.records, len(self.records) // 2**16 + 1)
        codes = np.concatenate(
            [numbering(map(self.annotation_ids.__getitem__, part.tolist())) for part in parts]
        )
        uses = np.bincount(codes, minlength=1)
        uses[numbering.find(None)] = 0
        unscored = ~self.as_written.has(Flag.SCORED)  # pycocotools renumbers results
        report(
            "duplicate-id",
            np.flatnonzero(uses[codes] > 1),
            "Annotations share an id. All are kept and scored, where pycocotools would score the "
            "last one in place of the others.",
            grave=bool(unscored.any()),
        )
        report(
            "duplicate-id",
            np.flatnonzero(np.isin(codes, numbering.find(0)) & unscored),
            "An annotation has id 0. It is scored like any other, where pycocotools would count "
            "its match as a false positive.",
        )
        report(
            "reference-differs",
            np.flatnonzero(np.isin(self.records, whole.crowd_as_text)),
            '"iscrowd" is the text "0". These objects are scored; pycocotools would ignore them.',
        )
        report(
            "reference-differs",
            np.flatnonzero(self.as_written.has(Flag.IGNORED) & ~self.as_written.has(Flag.CROWD)),
            '"ignore" is set, so these objects are not scored. pycocotools would score them.',
        )
        posed = np.isin(self.records, whole.with_keypoints)
        if posed.any():
            place = self.place(int(self.records[posed.argmax()]))
            self.faults.unscored("Keypoints", place, int(posed.sum()))


COCO = Format("COCO dataset or results, as JSON", CocoSource, recognise)
LVIS = Format("LVIS dataset, as JSON", CocoSource)
