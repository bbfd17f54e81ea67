"""From paths and options to a review."""

import os
from collections.abc import Mapping, Sequence
from functools import partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypedDict, Unpack

import numpy as np

from labelproof import formats
from labelproof.data.problems import Finding, InputError, MeaninglessScore
from labelproof.data.progress import Progress, quietly
from labelproof.data.words import tr
from labelproof.formats.format import ANY_TASK
from labelproof.metrics.comparison import check_thresholds
from labelproof.metrics.protocols import protocol_named
from labelproof.review.dataset import Dataset
from labelproof.review.review import Review
from labelproof.review.scoring import Settings
from labelproof.review.store import places
from labelproof.review.workspace import Workspace
from labelproof.tasks import TASKS

if TYPE_CHECKING:
    from labelproof.review.store.reopening import Reopening

AnyPath = str | PathLike[str]


class Options(TypedDict, total=False):
    """Those of the command line. One that is left out, or None, has its default."""

    images: AnyPath | None
    task: str | None
    protocol: str | None
    iou: float | None
    conf: float | None
    ignore: int | Literal["none"] | Sequence[int] | None
    split: str | Sequence[str] | None
    encoding: str | None
    sigmas: Sequence[float] | None
    max_dets: int | None
    gt_format: str | None
    pred_format: str | None
    gt_classes: AnyPath | Sequence[str] | Mapping[int, str] | None
    pred_classes: AnyPath | Sequence[str] | Mapping[int, str] | None
    hierarchy: AnyPath | None
    people: bool | None
    by: str | None
    gold: bool | None
    moved: Mapping[str, AnyPath | None] | None
    """By the old path of each source of a review file, where it is now."""


_PATH_OPTIONS = "images", "gt_classes", "pred_classes", "hierarchy"
_NAMES = "labels", "predictions"


def open_review(
    ground_truth: object,
    *predictions: object,
    fix: bool = False,
    as_is: bool | Literal["mismatches"] = False,
    review_file: AnyPath | None = None,
    read_only: bool = False,
    lazy: bool = False,
    reviewer: str | None = None,
    progress: Progress = quietly,
    **options: Unpack[Options],
) -> Review:
    """Open annotation files, labels in memory, or a review file in place of them.

    Work is written to `review_file` as it is done, and resumed from it, but with `read_only` only
    resumed. With `lazy`, label maps are left to `Review.read_maps`. Raises `InputError` if the
    files cannot be read or, unless `fix` or `as_is` settles it, if a mismatch between them would
    make the score meaningless. `as_is="mismatches"` passes over those, and not over questions.
    """
    sets = [each for each in (ground_truth, *predictions) if each is not None]
    in_memory = {n: each for n, each in enumerate(sets) if not isinstance(each, str | PathLike)}
    paths = [_path_of(each, number, len(sets)) for number, each in enumerate(sets)]
    if in_memory and review_file is not None:
        raise InputError(
            tr("A review file needs annotation files. Write them first, with save_as.")
        )
    given: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
    _name_classes_in_memory(in_memory, given, len(sets))
    given |= {name: Path(given[name]) for name in _PATH_OPTIONS if name in given}
    if "ignore" in given:
        given["ignore"] = _ignored_values(given["ignore"])
    reopening = None
    if review_file is not None or any(map(places.is_review_file, paths)):
        from labelproof.review.store.reopening import Reopening

        reopening = Reopening(paths, given, review_file)
        paths, given = reopening.paths, reopening.options
    given.pop("moved", None)

    # Saving must not depend on the working directory, which a notebook may change meanwhile.
    fixed = [p if read_only or n in in_memory else p.absolute() for n, p in enumerate(paths)]
    read = partial(_read, fixed, in_memory, progress, as_is is True, reopening)
    review = read(**given)
    if reopening and reopening.had_all_splits(review.workspace.dataset.project):
        given["split"] = "all"
        review = read(**given)
    review.saver.origin = places.Origin.of(paths, given)
    review.history.reviewer = reviewer or os.environ.get("LABELPROOF_REVIEWER", "")
    if reopening:
        reopening.resume(review.journal, progress)
    if fix or not lazy:
        review.read_maps(progress=progress)
    steps = len(review.history.done)
    _settle_mismatches(review, fix, bool(as_is))
    if reopening and not read_only:
        review.journal.attach(reopening.database)
        if len(review.history.done) > steps:
            review.journal.write()
    return review


def _name_classes_in_memory(in_memory: dict[int, object], given: dict[str, Any], sets: int) -> None:
    """Data in memory may be given its class names themselves, in place of a file of them."""
    for option, numbers in ("gt_classes", range(1)), ("pred_classes", range(1, sets)):
        if not isinstance(given.get(option, ""), str | PathLike):
            from labelproof.formats.memory import Named

            if not in_memory.keys() >= set(numbers):
                raise InputError(
                    tr("For files, {option} is the path of a class list.", option=option)
                )
            names = given.pop(option)
            in_memory |= {number: Named(in_memory[number], names) for number in numbers}


def _ignored_values(given: Any) -> tuple[int, ...]:
    """No map has the value -1, so ignoring that leaves every pixel in."""
    return tuple(-1 if each == "none" else int(each) for each in np.ravel(given).tolist())


def _path_of(given: object, number: int, count: int) -> Path:
    """Labels in memory only get a name."""
    if isinstance(given, str | PathLike):
        return Path(given)
    return Path(f"predictions-{number}" if number and count > 2 else _NAMES[number > 0])


def _read(
    paths: list[Path],
    in_memory: dict[int, object],
    progress: Progress,
    as_is: bool,
    reopening: "Reopening | None",
    *,
    images: Path | None = None,
    task: str | None = None,
    protocol: str | None = None,
    iou: float = 0.5,
    conf: float = 0.25,
    ignore: tuple[int, ...] = (),
    split: str | Sequence[str] | None = None,
    encoding: str | None = None,
    sigmas: Sequence[float] = (),
    max_dets: int | None = None,
    gt_format: str | None = None,
    pred_format: str | None = None,
    gt_classes: Path | None = None,
    pred_classes: Path | None = None,
    hierarchy: Path | None = None,
    people: bool | None = None,
    by: str | None = None,
    gold: bool = False,
) -> Review:
    protocol_named(protocol or "coco", max_dets, sigmas)  # a bad option fails before the work
    check_thresholds(iou, conf)
    asked = TASKS.get(task or (reopening and reopening.task) or "")
    inputs = [
        formats.Input(
            path,
            *((pred_format, pred_classes) if number else (gt_format, gt_classes)),
            encoding=encoding,
            ignore=ignore,
            wants=asked.wants if asked else ANY_TASK,
            by=by,
            hierarchy=hierarchy,
            data=in_memory.get(number),
        )
        for number, path in enumerate(paths)
    ]
    as_is = as_is or bool(reopening and reopening.has_same_sources)  # it was settled before
    renamed = reopening.renamed if reopening else {}
    project = formats.load(
        inputs, images, progress, people, by, gold, split=split, as_is=as_is, renamed=renamed
    )
    return Review(
        Workspace(Dataset(project), Settings(task, protocol, max_dets, iou, conf, sigmas))
    )


def _settle_mismatches(review: Review, fix: bool, as_is: bool) -> None:
    pair, blocking = review.pair, []
    for other in [s for s in review.sets if s is not review.ground_truth] or review.sets:
        review.choose(other)
        if fix:
            review.repairs.apply_all()
        blocking += [] if as_is else review.blocking
    review.choose(pair[-1])
    if blocking:
        raise MeaninglessScore(_refusal(blocking), blocking)


def _refusal(blocking: list[Finding]) -> str:
    codes: dict[str, list[str]] = {}
    for finding in blocking:
        cause = tr("{place}: {message}", place=finding.place, message=finding.message)
        if finding.repair:
            cause = tr("{cause} Repair: {repair}.", cause=cause, repair=finding.repair)
        codes.setdefault(cause, []).append(finding.code)
    causes = [f"{cause} [{', '.join(named)}]" for cause, named in codes.items()]
    if any(finding.repair for finding in blocking):
        advice = tr(
            "A score would be meaningless. --fix applies the repairs, in memory; --as-is scores "
            "the files as they are."
        )
    else:
        advice = tr(
            "A score would be meaningless. --fix has no repair for this; --as-is scores the files "
            "as they are."
        )
    return "\n".join([*causes, advice])
