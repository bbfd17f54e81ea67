"""The table of formats, and choosing among them."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from labelproof.data.objects import Objects
from labelproof.data.problems import AmbiguousFormat, InputError, SaveError
from labelproof.data.progress import Progress, quietly
from labelproof.data.words import counted, tr
from labelproof.formats.files import walk
from labelproof.formats.format import Format, Input, Recognised, UnclearLayout
from labelproof.formats.names import is_photo
from labelproof.formats.source import Source

if TYPE_CHECKING:
    from labelproof.formats.exporting.conversion import Conversion
    from labelproof.formats.exporting.draft import Export


class Entry(Struct, frozen=True):
    """Where a format's parts are, as `module:NAME`. Each is imported when it is first needed."""

    format: str
    export: str | None = None
    suffixes: str = ""
    """A folder is tried only if it has such a file. A `.json` file is tried only on those that
    name it, and has the first format that fits."""
    last_resort: bool = False
    """Tried on any folder, but only if no format before it fits."""

    def load(self) -> Format:
        found: Format = resolve_name(f"{__package__}.{self.format}")
        return found


FORMATS = {
    "coco": Entry("coco.source:COCO", "coco.export:COCO", "json"),
    "lvis": Entry("coco.source:LVIS", "coco.export:LVIS"),
    "voc": Entry("records.voc:VOC", "records.voc:EXPORT", "xml"),
    "yolo": Entry("yolo.source:YOLO", "yolo.export:YOLO", "txt"),
    "yolo-score-second": Entry("yolo.source:YOLO_SCORE_SECOND"),
    "yolo-pose": Entry("yolo.source:YOLO_POSE"),
    "yolo-obb": Entry("yolo.source:YOLO_OBB", "yolo.export:YOLO_OBB"),
    "labelme": Entry("records.labelme:LABELME", "records.labelme:EXPORT", "json"),
    "cvat": Entry("records.cvat:CVAT", "records.cvat:EXPORT", "xml"),
    "label-studio": Entry("records.label_studio:TASKS", "records.label_studio:EXPORT", "json"),
    "label-studio-predictions": Entry("records.label_studio:PREDICTIONS"),
    "open-images": Entry(
        "records.open_images:OPEN_IMAGES", "records.open_images:EXPORT", "csv tsv"
    ),
    "csv": Entry("records.csv_table:CSV", "records.csv_table:EXPORT", "csv tsv"),
    "text": Entry("records.text_boxes:TEXT", suffixes="txt"),
    "text-xyxy": Entry("records.text_boxes:XYXY", "records.text_boxes:XYXY_EXPORT"),
    "text-xywh": Entry("records.text_boxes:XYWH", "records.text_boxes:XYWH_EXPORT"),
    "text-xyxy-score-last": Entry("records.text_boxes:XYXY_SCORE_LAST"),
    "text-xywh-score-last": Entry("records.text_boxes:XYWH_SCORE_LAST"),
    "dota": Entry("records.dota:DOTA", "records.dota:EXPORT", "txt"),
    "kitti": Entry("records.kitti:KITTI", "records.kitti:EXPORT", "txt"),
    "coco-panoptic": Entry(
        "maps.panoptic:COCO_PANOPTIC", "maps.export:PANOPTIC_EXPORT", "json", last_resort=True
    ),
    "cityscapes-instances": Entry("maps.cityscapes:CITYSCAPES_INSTANCES", last_resort=True),
    "maps": Entry("maps.semantic:MAPS", "maps.export:SEMANTIC_EXPORT", last_resort=True),
    "scores-first": Entry("maps.semantic:SCORES_FIRST", last_resort=True),
    "scores-last": Entry("maps.semantic:SCORES_LAST", last_resort=True),
}
FORMAT_NAMES = tuple(FORMATS)


class _Exports(Mapping[str, "Export"]):
    """The formats that can be written afresh. Listing their names imports none of them."""

    def __getitem__(self, name: str) -> "Export":
        if not (entry := FORMATS[name]).export:
            raise KeyError(name)
        found: Export = resolve_name(f"{__package__}.{entry.export}")
        return replace(found, name=name, description=entry.load().description)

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


def recognise(path: Path) -> Recognised:
    """A quick guess at what a file or folder holds."""
    listing = _listing(path, quietly)
    if fitting := _fitting(path, listing):
        return next(iter(fitting.values()))
    if photos := sum(map(is_photo, listing)):
        return Recognised(f"Photos, {counted(photos, 'file')}", "photos")
    raise _unrecognised(path)


def read(given: Input, side: int, progress: Progress, truth: Source | None = None) -> Source:
    if given.format is not None and given.format not in FORMATS:
        raise InputError(f'Unknown format "{given.format}". Choose from {", ".join(FORMAT_NAMES)}.')
    listing = _listing(given.path, progress)
    try:
        names = [given.format] if given.format else list(_fitting(given.path, listing))
        if not names:
            raise _unrecognised(given.path)
        if len(names) > 1:
            raise UnclearLayout("it holds annotations in several formats", names)
        source = FORMATS[names[0]].load().read(given, listing, progress)
        source.follow(truth)
        return source
    except UnclearLayout as unclear:
        choices = {name: FORMATS[name].load().description for name in unclear.formats}
        option = "--pred-format" if side else "--gt-format"
        offers = " or ".join(f"{option} {name} ({text})" for name, text in choices.items())
        message = f"{given.path} can be read in more than one way: {unclear}. Choose {offers}."
        raise AmbiguousFormat(message, side, choices) from None


def _listing(path: Path, progress: Progress) -> list[str]:
    try:
        if path.is_dir():
            next(path.iterdir(), None)  # a folder that cannot be listed must not pass for empty
            return walk(path, progress)
        if path.is_file():
            return []
        problem = "it is not a file or a folder" if path.exists() else "it does not exist"
    except OSError as error:
        problem = str(error.strerror)
    raise InputError(f"Cannot read {path}: {problem}.")


def _fitting(path: Path, listing: list[str]) -> dict[str, Recognised]:
    fitting: dict[str, Recognised] = {}
    is_json = path.suffix.lower() == ".json" and path.is_file()
    present = {"json"} if is_json else {name.rpartition(".")[2].lower() for name in listing}
    for name, entry in FORMATS.items():
        if fitting and (is_json or entry.last_resort):
            continue
        needs_files = is_json or (present and not entry.last_resort)
        if needs_files and present.isdisjoint(entry.suffixes.split()):
            continue
        if (guesser := entry.load().recognise) and (guess := guesser(path, listing)):
            fitting[name] = guess
    return fitting


def _unrecognised(path: Path) -> InputError:
    sought = ", ".join(name for name, entry in FORMATS.items() if entry.load().recognise)
    return InputError(f"{path} holds no annotations in a format that can be read. Tried: {sought}.")
