"""The table of formats, and choosing among them."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, NamedTuple

from labelproof.data.problems import AmbiguousFormat, InputError
from labelproof.data.progress import Progress, quietly
from labelproof.data.words import counted
from labelproof.formats.files import walk
from labelproof.formats.format import Format, Input, Recognised, UnclearLayout
from labelproof.formats.names import is_photo
from labelproof.formats.source import Source

if TYPE_CHECKING:
    from labelproof.formats.exporting.draft import Export


class Entry(NamedTuple):
    """A format, which is imported when it is first needed."""

    home: str
    """The module below `formats`, a colon, and the name of the `Format` in it."""
    json: bool = False
    """Whether it is tried on a `.json` file."""
    last_resort: bool = False
    """Tried only if no format before it fits."""

    def load(self) -> Format:
        found: Format = resolve_name(f"labelproof.formats.{self.home}")
        return found


FORMATS = {
    "coco": Entry("coco.source:COCO", json=True),
    "lvis": Entry("coco.source:LVIS"),
    "voc": Entry("records.voc:VOC"),
    "yolo": Entry("yolo.source:YOLO"),
    "yolo-score-second": Entry("yolo.source:YOLO_SCORE_SECOND"),
    "yolo-pose": Entry("yolo.source:YOLO_POSE"),
    "yolo-obb": Entry("yolo.source:YOLO_OBB"),
    "labelme": Entry("records.labelme:LABELME", json=True),
    "cvat": Entry("records.cvat:CVAT"),
    "label-studio": Entry("records.label_studio:LABEL_STUDIO", json=True),
    "label-studio-predictions": Entry("records.label_studio:LABEL_STUDIO_PREDICTIONS"),
    "open-images": Entry("records.open_images:OPEN_IMAGES"),
    "csv": Entry("records.csv_table:CSV"),
    "text": Entry("records.text_boxes:TEXT"),
    "text-xyxy": Entry("records.text_boxes:XYXY"),
    "text-xywh": Entry("records.text_boxes:XYWH"),
    "text-xyxy-score-last": Entry("records.text_boxes:XYXY_SCORE_LAST"),
    "text-xywh-score-last": Entry("records.text_boxes:XYWH_SCORE_LAST"),
    "dota": Entry("records.dota:DOTA"),
    "kitti": Entry("records.kitti:KITTI"),
    "coco-panoptic": Entry("maps.panoptic:COCO_PANOPTIC", json=True, last_resort=True),
    "cityscapes-instances": Entry("maps.cityscapes:CITYSCAPES_INSTANCES", last_resort=True),
    "maps": Entry("maps.semantic:MAPS", last_resort=True),
    "scores-first": Entry("maps.semantic:SCORES_FIRST", last_resort=True),
    "scores-last": Entry("maps.semantic:SCORES_LAST", last_resort=True),
}
FORMAT_NAMES = tuple(FORMATS)


class _Exports(Mapping[str, "Export"]):
    """The formats that can be written afresh. Listing them imports every format."""

    def __getitem__(self, name: str) -> "Export":
        found = FORMATS[name].load()
        if found.export is None:
            raise KeyError(name)
        return replace(found.export, description=found.description)

    def __iter__(self) -> Iterator[str]:
        return (name for name in FORMATS if name in self)

    def __len__(self) -> int:
        return sum(1 for _ in self)


EXPORTS = _Exports()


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
    for name, entry in FORMATS.items():
        if (is_json and not entry.json) or (entry.last_resort and fitting):
            continue
        if (guesser := entry.load().recognise) and (guess := guesser(path, listing)):
            fitting[name] = guess
    return fitting


def _unrecognised(path: Path) -> InputError:
    sought = ", ".join(name for name, entry in FORMATS.items() if entry.load().recognise)
    return InputError(f"{path} holds no annotations in a format that can be read. Tried: {sought}.")
