"""The table of formats."""

from collections.abc import Iterator, Mapping, Sequence
from pkgutil import resolve_name
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from labelproof.data.objects import Objects
from labelproof.data.problems import SaveError
from labelproof.data.progress import Progress, quietly
from labelproof.data.words import tr
from labelproof.formats.format import Format
from labelproof.formats.source import Source

if TYPE_CHECKING:
    from labelproof.formats.exporting.conversion import Conversion
    from labelproof.formats.exporting.draft import Export


class Entry(Struct, frozen=True):
    """Where a format's parts are, as `module:NAME`. Each is imported when it is first needed."""

    format: str
    export: str | None = None
    suffixes: str = ""
    """A folder is tried only if it has such a file. A JSON or CSV file is tried only on those
    that name it, and has the first format that fits."""
    last_resort: bool = False
    """Tried on any folder, but only if no format before it fits."""
    of_annotation_tool: bool = False
    """Whether people make its files, so that confidences in them do not mark predictions."""

    def load(self) -> Format:
        found: Format = resolve_name(f"{__package__}.{self.format}")
        return found


FORMATS = {
    "coco": Entry("coco.coco_source:COCO", "coco.coco_export:COCO", "json"),
    "lvis": Entry("coco.coco_source:LVIS", "coco.coco_export:LVIS"),
    "voc": Entry("records.voc:VOC", "records.voc:EXPORT", "xml"),
    "yolo": Entry("yolo.yolo_source:YOLO", "yolo.yolo_export:YOLO", "txt"),
    "yolo-score-second": Entry("yolo.yolo_source:YOLO_SCORE_SECOND"),
    "yolo-pose": Entry("yolo.yolo_source:YOLO_POSE", "yolo.yolo_export:YOLO_POSE"),
    "yolo-tracks": Entry("yolo.yolo_source:YOLO_TRACKS"),
    "yolo-ndjson": Entry("yolo.ndjson:NDJSON", suffixes="ndjson jsonl"),
    "yolo-obb": Entry("yolo.yolo_source:YOLO_OBB", "yolo.yolo_export:YOLO_OBB"),
    "labelme": Entry(
        "records.labelme:LABELME", "records.labelme:EXPORT", "json", of_annotation_tool=True
    ),
    "cvat": Entry("records.cvat:CVAT", "records.cvat:EXPORT", "xml", of_annotation_tool=True),
    "label-studio": Entry(
        "records.label_studio:TASKS", "records.label_studio:EXPORT", "json", of_annotation_tool=True
    ),
    "label-studio-predictions": Entry("records.label_studio:PREDICTIONS"),
    "datumaro": Entry("records.datumaro:DATUMARO", suffixes="json", of_annotation_tool=True),
    "createml": Entry("records.createml:CREATE_ML", suffixes="json"),
    "via": Entry("records.via:VIA", suffixes="json", of_annotation_tool=True),
    "class-csv": Entry(
        "image_classes.class_tables:TABLE", "image_classes.class_tables:EXPORT", "csv tsv txt"
    ),
    "open-images": Entry(
        "records.open_images:OPEN_IMAGES", "records.open_images:EXPORT", "csv tsv"
    ),
    "csv": Entry("records.csv_table:CSV", "records.csv_table:EXPORT", "csv tsv"),
    "csv-packed": Entry("records.packed_csv:PACKED", suffixes="csv tsv"),
    "csv-packed-rows": Entry("records.packed_csv:BY_ROWS"),
    "keras-yolo": Entry("records.keras_yolo:KERAS_YOLO", suffixes="txt"),
    "class-results": Entry("records.class_results:CLASS_RESULTS", suffixes="txt"),
    "text": Entry("records.text_boxes:TEXT", suffixes="txt"),
    "text-xyxy": Entry("records.text_boxes:XYXY", "records.text_boxes:XYXY_EXPORT"),
    "text-xywh": Entry("records.text_boxes:XYWH", "records.text_boxes:XYWH_EXPORT"),
    "text-xyxy-score-last": Entry("records.text_boxes:XYXY_SCORE_LAST"),
    "text-xywh-score-last": Entry("records.text_boxes:XYWH_SCORE_LAST"),
    "dota": Entry("records.dota:DOTA", "records.dota:EXPORT", "txt"),
    "kitti": Entry("records.kitti:KITTI", "records.kitti:EXPORT", "txt"),
    "coco-panoptic": Entry(
        "maps.coco_panoptic:COCO_PANOPTIC",
        "maps.map_export:PANOPTIC_EXPORT",
        "json",
        last_resort=True,
    ),
    "class-text": Entry("image_classes.reported_classes:TEXT", suffixes="txt", last_resort=True),
    "class-json": Entry("image_classes.reported_classes:JSON", suffixes="json", last_resort=True),
    "class-array": Entry("image_classes.class_arrays:ARRAY", last_resort=True),
    "class-folders": Entry(
        "image_classes.class_folders:FOLDERS",
        "image_classes.class_folders:EXPORT",
        last_resort=True,
    ),
    "cityscapes-instances": Entry("maps.cityscapes:CITYSCAPES_INSTANCES", last_resort=True),
    "maps": Entry("maps.semantic_maps:MAPS", "maps.map_export:SEMANTIC_EXPORT", last_resort=True),
    "scores-first": Entry("maps.semantic_maps:SCORES_FIRST", last_resort=True),
    "scores-last": Entry("maps.semantic_maps:SCORES_LAST", last_resort=True),
}
FORMAT_NAMES = tuple(FORMATS)


class _Exports(Mapping[str, "Export"]):
    """The formats that can be written afresh. Listing their names imports none of them."""

    def __getitem__(self, name: str) -> "Export":
        if not (entry := FORMATS[name]).export:
            raise KeyError(name)
        found: Export = resolve_name(f"{__package__}.{entry.export}")
        return replace(found, name=name, description=tr(entry.load().description))

    def __iter__(self) -> Iterator[str]:
        return (name for name, entry in FORMATS.items() if entry.export)

    def __len__(self) -> int:
        return sum(1 for _ in self)


EXPORTS = _Exports()


def draft(
    format: str,
    source: Source,
    objects: Objects,
    classes: list[str],
    progress: Progress = quietly,
    shapes: Sequence[str] | None = None,
) -> "Conversion":
    """A set made ready to be written afresh, with only some of its `shapes` if they are given."""
    from labelproof.formats.exporting.conversion import Conversion

    if format not in EXPORTS:
        known = ", ".join(EXPORTS)
        raise SaveError(tr("Cannot write {name!r}. Choose from {known}.", name=format, known=known))
    return Conversion(EXPORTS[format], source, objects, classes, progress, shapes)
