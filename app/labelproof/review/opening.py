"""From paths and options to a review."""

from dataclasses import replace
from os import PathLike
from pathlib import Path

from labelproof import formats
from labelproof.data.problems import InputError, MeaninglessScore
from labelproof.data.progress import Progress, quietly
from labelproof.formats.maps import MapSource
from labelproof.metrics.comparison import check_thresholds
from labelproof.metrics.protocols import PROTOCOLS, Protocol
from labelproof.review.review import Review

AnyPath = str | PathLike[str]


def open_review(
    ground_truth: AnyPath,
    predictions: AnyPath | None = None,
    *,
    images: AnyPath | None = None,
    task: str | None = None,
    protocol: str = "coco",
    iou: float = 0.5,
    conf: float = 0.25,
    ignore: int | None = None,
    max_dets: int | None = None,
    gt_format: str | None = None,
    pred_format: str | None = None,
    gt_classes: AnyPath | None = None,
    pred_classes: AnyPath | None = None,
    as_is: bool = False,
    lazy: bool = False,
    progress: Progress = quietly,
) -> Review:
    """Open a review. The options are those of the command line.

    Raises `InputError` if the files cannot be read or, unless `as_is`, if a mismatch between them
    would make the score meaningless. With `lazy`, label maps are left to `Review.read_maps`.
    """
    rules = _protocol(protocol, max_dets)
    check_thresholds(iou, conf)
    inputs = [formats.Input(Path(ground_truth), gt_format, _path(gt_classes))]
    if predictions is not None:
        inputs.append(formats.Input(Path(predictions), pred_format, _path(pred_classes)))
    project = formats.load(inputs, _path(images), progress)
    for side in project.sides:
        if ignore is not None and isinstance(side.source, MapSource):
            side.source.ignore = ignore
    review = Review(project, task, rules, iou, conf)
    if not lazy:
        review.read_maps(progress=progress)
    if not as_is and (blocking := review.inspector.blocking(review.task)):
        causes = "\n".join(f"{f.place}: {f.message} [{f.code}]" for f in blocking)
        advice = "A score would be meaningless. Use --as-is to score the files as they are."
        raise MeaninglessScore(f"{causes}\n{advice}", blocking)
    return review


def _protocol(name: str, max_dets: int | None) -> Protocol:
    if name not in PROTOCOLS:
        raise InputError(f"Unknown protocol {name!r}. Choose from {', '.join(PROTOCOLS)}.")
    if max_dets is not None and max_dets < 1:
        raise InputError(f"The detection limit must be at least 1, not {max_dets}.")
    return PROTOCOLS[name] if max_dets is None else replace(PROTOCOLS[name], limit=max_dets)


def _path(path: AnyPath | None) -> Path | None:
    return None if path is None else Path(path)
