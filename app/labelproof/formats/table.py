"""The table of formats, and choosing among them."""

from dataclasses import replace
from pathlib import Path

from labelproof.data.problems import AmbiguousFormat, InputError
from labelproof.data.progress import Progress, quietly
from labelproof.data.words import counted
from labelproof.formats.coco import source as coco
from labelproof.formats.files import walk
from labelproof.formats.maps import cityscapes, panoptic, semantic
from labelproof.formats.names import is_photo
from labelproof.formats.records import (
    csv_table,
    cvat,
    dota,
    kitti,
    label_studio,
    labelme,
    open_images,
    text_boxes,
    voc,
)
from labelproof.formats.source import Format, Input, Recognised, Source, UnclearLayout
from labelproof.formats.yolo import source as yolo

FORMATS: tuple[Format, ...] = (
    coco.COCO,
    coco.LVIS,
    voc.VOC,
    yolo.YOLO,
    yolo.YOLO_SCORE_SECOND,
    yolo.YOLO_POSE,
    yolo.YOLO_OBB,
    labelme.LABELME,
    cvat.CVAT,
    label_studio.LABEL_STUDIO,
    label_studio.LABEL_STUDIO_PREDICTIONS,
    open_images.OPEN_IMAGES,
    csv_table.CSV,
    text_boxes.TEXT,
    *text_boxes.TEXT_LAYOUTS,
    dota.DOTA,
    kitti.KITTI,
    panoptic.COCO_PANOPTIC,
    cityscapes.CITYSCAPES_INSTANCES,
    semantic.MAPS,
    semantic.SCORES_FIRST,
    semantic.SCORES_LAST,
)
FORMAT_NAMES = tuple(entry.name for entry in FORMATS)
EXPORTS = {f.name: replace(f.export, description=f.description) for f in FORMATS if f.export}
_BY_NAME = dict(zip(FORMAT_NAMES, FORMATS, strict=True))


def recognise(path: Path) -> Recognised:
    """A quick guess at what a file or folder holds."""
    listing = _listing(path, quietly)
    if fitting := _fitting(path, listing):
        return next(iter(fitting.values()))
    if photos := sum(map(is_photo, listing)):
        return Recognised(f"Photos, {counted(photos, 'file')}", "photos")
    raise _unrecognised(path)


def read(given: Input, side: int, progress: Progress, truth: Source | None = None) -> Source:
    if given.format is not None and given.format not in _BY_NAME:
        raise InputError(f'Unknown format "{given.format}". Choose from {", ".join(FORMAT_NAMES)}.')
    listing = _listing(given.path, progress)
    try:
        names = [given.format] if given.format else list(_fitting(given.path, listing))
        if not names:
            raise _unrecognised(given.path)
        if len(names) > 1:
            raise UnclearLayout("it holds annotations in several formats", names)
        source = _BY_NAME[names[0]].read(given, listing, progress)
        source.follow(truth)
        return source
    except UnclearLayout as unclear:
        choices = {name: _BY_NAME[name].description for name in unclear.formats}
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
    for entry in FORMATS:
        is_tried = not (entry.last_resort and fitting)
        if is_tried and entry.recognise and (guess := entry.recognise(path, listing)):
            fitting[entry.name] = guess
    return fitting


def _unrecognised(path: Path) -> InputError:
    sought = ", ".join(entry.name for entry in FORMATS if entry.recognise)
    return InputError(f"{path} holds no annotations in a format that can be read. Tried: {sought}.")
