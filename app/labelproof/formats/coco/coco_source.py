"""COCO datasets and results: recognising them, and reading them as a set."""

import re
from collections.abc import Iterator
from functools import cached_property, partial
from pathlib import Path

import msgspec
import numpy as np

from labelproof.data.arrays import Ints, distinct
from labelproof.data.columns import KEYPOINTS
from labelproof.data.declarations import Federation, Skeleton
from labelproof.data.objects import Flag
from labelproof.data.problems import InputError, Severity
from labelproof.data.progress import Progress
from labelproof.data.words import tr
from labelproof.formats import files, poses
from labelproof.formats.changes import Changes, Row
from labelproof.formats.class_lists import read_class_list
from labelproof.formats.coco import schema
from labelproof.formats.coco.annotations import AnnotationTable, Codes
from labelproof.formats.coco.coco_writer import CAPACITY, CocoWriter
from labelproof.formats.coco.lvis import NEGATIVE, federation_of
from labelproof.formats.faults import Place
from labelproof.formats.fields import Fields
from labelproof.formats.format import Format, Input, Recognised, SingleFile
from labelproof.formats.safe_writing import backup_of
from labelproof.formats.source import ImageEntry, Key, Source, canonical
from labelproof.formats.syntax.json_text import content, encoded_like, members

_SECTIONS = ("images", "annotations", "categories")
_IN_COLUMNS = frozenset(schema.Annotation.__struct_fields__) - {"attributes"}
_FOREIGN = ('"segments_info"', '"imagePath"', '"dets"', '"dm_format_version"', '"_via_')
"""What panoptic sets, LabelMe, YOLACT, Datumaro and VIA have, beside keys like COCO's."""
_NOT_SCORE = {"confidence", "conf", "scores", "probability", "prob"}
_SIGMAS = ("sigmas", "kpt_oks_sigmas", "keypoint_sigmas")


class CocoSource(Source):
    holds_masks = True
    writes_signatures = True

    def __init__(self, given: Input, listing: list[str], progress: Progress) -> None:
        """`given.data` may hold the text, in place of a file."""
        if isinstance(data := given.data, bytes):
            super().__init__("coco", given.path)
            self.writable = False
        else:
            super().__init__("coco", _FILE.find(given.path, listing))
            progress(tr("Reading {name}", name=self.path.name), None)
            data = self.files.read(self.path, files.MAX_FILE_BYTES)
        self.encoding = given.encoding if self.writable else None
        self._category_ids: dict[Key, Key] = {}
        """The listed categories' ids as they are spelled, by their canonical form."""
        self._image_index: dict[Key, int] = {}
        schema.read_document(data, self.path, partial(self._read, progress), self.encoding)
        is_federated = re.search(NEGATIVE.encode(), self._document.sections.get("images", b""))
        if given.format == "lvis" or (is_federated and given.format is None):
            self.format = "lvis"
        self._class_list = given.classes and read_class_list(
            given.classes, self.files, given.encoding
        )
        self.class_file = given.classes

    def follow(self, truth: Source | None) -> None:
        """How many points the labels have tells whether those of results come in twos or threes."""
        table, counts = self._table, np.array([len(own.names) for own in self._skeletons.values()])
        if truth and not len(counts) and KEYPOINTS in truth.as_written.extra:
            counts = distinct(poses.point_counts(truth.as_written))
        self.records = table.finish(counts)
        self.as_written = objects = table.objects
        own_images = np.array([*map(self._image_for, table.images.values)], int)
        objects.image[:] = own_images[objects.image]
        ids = table.categories.values
        self.class_keys = list(map(canonical, ids))
        self._habits, self._has_fields = table.habits, table.has_fields
        self._habits.quotes_category_ids = bool(ids) and all(isinstance(key, str) for key in ids)
        named = {
            canonical(k): n for k in ids if (n := table.category_names.get(k)) and type(n) is str
        }
        self._habits.names_categories = bool(named)
        if not self._category_ids and len(named) == len(set(self.class_keys)):
            self.class_names = named
        if self._class_list:
            self._name_classes(self._class_list.names)
        self.annotation_ids, self.states_areas = table.ids, table.states_areas
        self._report_records(table)
        if len(objects) and not (self._document.annotations or objects.has(Flag.SCORED).any()):
            self._report_other_scores()
        if table.ids:
            self._report_quirks(table)
        del self._table

    def _name_classes(self, listed: dict[Key, str]) -> None:
        from_zero = 0 in listed and listed[0].strip("_").lower() != "background"
        if from_zero and not self._document.annotations and not self.class_names:
            self.model_classes = listed
        self.class_names |= listed

    def place(self, record: int) -> Place:
        own_id = self.annotation_ids[record] if self.annotation_ids else None
        where = f"{self._document.annotations}[{record}]"
        return str(self.path), where if own_id is None else f"{where}, id {own_id}"

    def cannot_hold(self, row: Row) -> Iterator[str]:
        if row.name not in self.binding.key_of and not self._category_ids:
            yield tr(
                'The file has no list of categories, and so no id for the class "{name}"',
                name=row.name,
            )
        yield from CAPACITY.obstacles(row)

    def render(self, changes: Changes) -> dict[Path, bytes]:
        text = CocoWriter(self, self._document, self._category_ids, self._habits).apply(changes)
        written = {self.path: encoded_like(self.files.originals[self.path], text, self.encoding)}
        if listed := self._class_list:
            numbers = dict(zip(self.class_names, self.model_classes, strict=False))
            new_names = {numbers.get(key, key): new for key, new in changes.renamed.items()}
            renamed = {key: new for key, new in new_names.items() if key in listed.names}
            written[listed.path] = listed.with_names(renamed)
        return written

    def federation(self) -> Federation | None:
        return federation_of(self, self.binding.classes)

    def skeleton_of(self, class_name: str) -> Skeleton | None:
        return self._skeletons.get(self.binding.key_of.get(class_name, ""))

    def record_text(self, object_id: int) -> str | None:
        return bytes(self._document.records[int(self.records[object_id])]).decode()

    def fields_of_record(self, record: int) -> Fields:
        return _without(members(self._records[record]), _IN_COLUMNS) if self._has_fields else {}

    def fields_of_image(self, own_image: int) -> Fields:
        key = self.images[own_image].id
        return {} if key is None else self._other_image_fields.get(canonical(key), {})

    def fields_of_class(self, key: Key) -> Fields:
        return self._class_fields.get(canonical(key), {})

    def other_fields(self) -> list[str]:
        """The other sections that hold something, such as "licenses"."""
        others = _without(members(self._document.root), _SECTIONS)
        return [name for name, value in others.items() if value]

    @cached_property
    def _records(self) -> list[msgspec.Raw]:
        return list(self._document.records.copies())

    @cached_property
    def _other_image_fields(self) -> dict[Key, Fields]:
        return self._fields_by_id("images", ("id", "file_name", "width", "height", "split"))

    @cached_property
    def _class_fields(self) -> dict[Key, Fields]:
        return self._fields_by_id("categories", ("id", "name"))

    def _fields_by_id(self, section: str, known: tuple[str, ...]) -> dict[Key, Fields]:
        entries = ((content(e.get("id")), e) for e in map(members, self._document.items(section)))
        return {canonical(k): _without(e, known) for k, e in entries if isinstance(k, int | str)}

    @cached_property
    def _skeletons(self) -> dict[Key, Skeleton]:
        found = {}
        has_any = re.search(b'"keypoints"', self._document.sections.get("categories", b""))
        for key, fields in self._class_fields.items() if has_any else ():
            if isinstance(names := fields.get("keypoints"), list) and names:
                sigmas = next(filter(None, map(fields.get, _SIGMAS)), None)
                limbs, mirrored = fields.get("skeleton"), fields.get("flip_idx")
                found[key] = poses.skeleton(len(names), names, limbs, sigmas, mirrored)
        return found

    def _read(self, progress: Progress, document: schema.Document) -> None:
        self._document = document
        try:
            for key, (_, image) in schema.by_id(self, document, "images", schema.Image).items():
                self._image_index[key] = len(self.images)
                self.images.append(schema.image_entry(image))
            for key, (_, own) in schema.by_id(
                self, document, "categories", schema.Category
            ).items():
                self._category_ids[key] = own.id
                self.class_names[key] = own.name_or(key)
            self._refuse_other_content()
            step = tr("Reading {name}", name=self.path.name)
            self._table = AnnotationTable(document, step, progress)
        except msgspec.ValidationError as error:
            message = tr(
                '{path} is not COCO: "images", "annotations" and "categories" must be lists.',
                path=self.path,
            )
            raise InputError(message) from error

    def _refuse_other_content(self) -> None:
        document, path = self._document, self.path
        holds = partial(re.search, string=document.sections.get(document.annotations, b""))
        first = next(document.records.copies(), None)
        if not document.sections.keys() & {"", "images", "annotations"}:
            message = tr('{path} is not COCO: it has no "images" or "annotations".', path=path)
            raise InputError(message)
        if first and b'"segments_info"' in bytes(first):
            message = tr("{path} is COCO panoptic, so its format is coco-panoptic.", path=path)
            raise InputError(message)
        has_shapes = holds(b'"(bbox|segmentation|keypoints|poly|rbox)"') and holds(b'"image_id"')
        if first and not has_shapes and not backup_of(path).exists():
            message = tr(
                '{path} has no COCO boxes or masks: no record has "image_id" with "bbox", '
                '"segmentation" or "keypoints".',
                path=path,
            )
            raise InputError(message)

    def _image_for(self, said: Key | tuple[Key, str]) -> int:
        """Results may name their files, and then two images can have one id."""
        image_id, name = said if isinstance(said, tuple) else (said, "")
        name = "" if self._document.annotations else name.replace("\\", "/")
        index = self._image_index.setdefault(canonical(image_id), len(self.images))
        if index == len(self.images) or name not in ("", self.images[index].name):
            index = len(self.images)
            self.images.append(ImageEntry(name or None, image_id, listed=False))
        return index

    def _report_records(self, table: AnnotationTable) -> None:
        for number in table.with_short_part:
            message = tr(
                "A polygon part has under three points. It is left out of the mask and kept in "
                "the file; pycocotools may fail on it."
            )
            self.faults.add("degenerate-shape", "warning", message, self.place(number), 1, [number])
        if odd := table.with_odd_points:
            message = tr(
                '"keypoints" is not x, y and visibility for each of at most {limit:,} points. '
                "Such objects are scored as having none, and their points are kept on saving.",
                limit=poses.MAX_POINTS,
            )
            self.faults.add("unscored-shape", "warning", message, self.place(odd[0]), len(odd), odd)
        if turned := table.beyond_a_turn:
            message = tr('The angles of "rbox" must be radians, but these look like degrees.')
            place = self.place(turned[0])
            self.faults.add("box-convention", "error", message, place, len(turned), blocking=True)
        for number, cause in sorted(table.rejected.items()):
            self.faults.invalid(cause, self.place(number))

    def _report_other_scores(self) -> None:
        """Without its confidences, a model's AP would rest on the order in its file."""
        for name in sorted(members(next(self._document.records.copies())).keys() & _NOT_SCORE):
            message = tr(
                'The results have "{name}" where COCO has "score". Rename that field.', name=name
            )
            self.faults.add("scores", "error", message, self.place(0), blocking=True)

    def _report_quirks(self, table: AnnotationTable) -> None:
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
            tr(
                "Annotations share an id. All are kept and scored, where pycocotools would score "
                "the last one in place of the others."
            ),
            grave=bool(unscored.any()),
        )
        report(
            "duplicate-id",
            np.flatnonzero(np.isin(codes, numbering.find(0)) & unscored),
            tr(
                "An annotation has id 0. It is scored like any other, where pycocotools would "
                "count its match as a false positive."
            ),
        )
        report(
            "reference-differs",
            np.flatnonzero(np.isin(self.records, table.crowd_as_text)),
            tr(
                '"iscrowd" is the text "0". These objects are scored; pycocotools would ignore '
                "them."
            ),
        )
        report(
            "reference-differs",
            np.flatnonzero(self.as_written.has(Flag.IGNORED) & ~self.as_written.has(Flag.CROWD)),
            tr('"ignore" is set, so these objects are not scored. pycocotools would score them.'),
        )


def _without(entry: dict[str, msgspec.Raw], known: tuple[str, ...] | frozenset[str]) -> Fields:
    return {name: content(value) for name, value in entry.items() if name not in known}


def _guess(file: Path) -> Recognised | None:
    """By the file's two ends."""
    head = files.peek(file)
    if re.match(r"\s*\[", head):
        if backup_of(file).is_file():  # saves may have left no valid record
            head += files.peek(backup_of(file))
        has_records = '"image_id"' in head and not re.search(r'"(data|coordinates)"\s*:\s*\{', head)
        is_results = re.match(r"\s*\[\s*\]", head) or has_records
        return Recognised(tr("COCO results"), "predictions") if is_results else None
    if not re.match(r"\s*\{", head):
        return None
    ends = head + files.peek(file, tail=True)
    if any(map(ends.__contains__, _FOREIGN)) or re.search(r'"categories"\s*:\s*\{', head):
        return None
    if not re.search(
        r'"(images|annotations)"\s*:\s*\[|"image_id"|"file_name"(?![^{]*"predictions")', ends
    ):
        return None
    if re.search(r'"score"\s*:\s*[-"\d]', ends):
        return Recognised(tr("COCO dataset with scores"), "predictions")
    return Recognised(
        tr("LVIS dataset") if NEGATIVE in ends else tr("COCO dataset"), "ground_truth"
    )


_FILE = SingleFile("COCO", (".json",), _guess)


def _recognise(path: Path, listing: list[str]) -> Recognised | None:
    is_json = path.suffix.lower() == ".json" and path.is_file()
    if is_json and not files.peek(path).lstrip().startswith(("{", "[")):
        message = tr("{path} is not JSON: it is empty, or does not start with {{ or [.", path=path)
        raise InputError(message)
    return _FILE.recognise(path, listing)


COCO = Format(tr("COCO dataset or results, as JSON"), CocoSource, _recognise)
LVIS = Format(tr("LVIS dataset, as JSON"), CocoSource)
