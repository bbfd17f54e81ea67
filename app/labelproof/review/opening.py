"""From paths and options to a review."""

from dataclasses import replace
from os import PathLike
from pathlib import Path

from labelproof import formats
from labelproof.data.problems import Finding, InputError, MeaninglessScore
from labelproof.data.progress import Progress, quietly
from labelproof.formats.maps import MapSource
from labelproof.metrics.comparison import check_thresholds
from labelproof.metrics.protocols import PROTOCOLS, Protocol
from labelproof.review.review import Review

AnyPath = str | PathLike[str]


def open_review(
    ground_truth: AnyPath,
    *predictions: AnyPath | None,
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
    people: bool | None = None,
    by: str | None = None,
    gold: bool = False,
    fix: bool = False,
    as_is: bool = False,
    lazy: bool = False,
    progress: Progress = quietly,
) -> Review:
    """Open a review. The options are those of the command line.

    Raises `InputError` if the files cannot be read or, unless `fix` or `as_is` settles it,
    if a mismatch between them would make the score meaningless. With `lazy`, label maps are left
    to `Review.read_maps`.
    """
    rules = _protocol(protocol, max_dets)
    check_thresholds(iou, conf)
    inputs = [formats.Input(Path(ground_truth), gt_format, _path(gt_classes))]
    inputs += [formats.Input(Path(p), pred_format, _path(pred_classes)) for p in predictions if p]
    project = formats.load(inputs, _path(images), progress, people, by, gold)
    for side in project.sides:
        if ignore is not None and isinstance(side.source, MapSource):
            side.source.ignore = ignore
    review = Review(project, task, rules, iou, conf)
    if fix or not lazy:
        review.read_maps(progress=progress)
    blocking = []
    for other in reversed(review.sets[1:] or review.sets):  # which leaves the first one chosen
        if other is not review.ground_truth:
            review.choose(other)
        if fix:
            review.repairs.apply_all()
        blocking += [] if as_is else review.blocking
    if blocking:
        raise MeaninglessScore(_refusal(blocking), blocking)
    return review


def _refusal(blocking: list[Finding]) -> str:
    codes: dict[str, list[str]] = {}
    for finding in blocking:
        repair = f" Repair: {finding.repair}." if finding.repair else ""
        codes.setdefault(f"{finding.place}: {finding.message}{repair}", []).append(finding.code)
    causes = [f"{cause} [{', '.join(named)}]" for cause, named in codes.items()]
    fix = (
        "--fix applies the repairs, in memory"
        if any(f.repair for f in blocking)
        else "--fix has no repair for this"
    )
    return "\n".join(
        [*causes, f"A score would be meaningless. {fix}; --as-is scores the files as they are."]
    )


def _protocol(name: str, max_dets: int | None) -> Protocol:
    if name not in PROTOCOLS:
        raise InputError(f"Unknown protocol {name!r}. Choose from {', '.join(PROTOCOLS)}.")
    if max_dets is not None and max_dets < 1:
        raise InputError(f"The detection limit must be at least 1, not {max_dets}.")
    return PROTOCOLS[name] if max_dets is None else replace(PROTOCOLS[name], limit=max_dets)


def _path(path: AnyPath | None) -> Path | None:
    return None if path is None else Path(path)
