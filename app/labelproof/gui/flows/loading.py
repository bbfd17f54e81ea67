"""The work of opening a review, which runs off the window's thread."""

import re
import time
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from labelproof.data.problems import InputError
from labelproof.data.progress import Progress
from labelproof.gui.recent import Request
from labelproof.review import Review, open_review
from labelproof.review.store import places

_PEOPLE = r"(rater|annotator|labell?er|worker)(_?(id|name))?"
_HEAD_START = 1.0  # seconds of reading label maps, so that a small set opens on its worst image


def prepare(review: Review, task: str, progress: Progress) -> None:
    """Do in a job what the window would otherwise wait for."""
    review.set_task(task, progress)
    for other in review.sets[1:]:  # the canvas can show them all
        if other is not review.ground_truth:
            review.comparison_with(other).prepare(progress)
    _ = review.findings, review.opening_figures, review.suspects
    for owner in review.pair:
        owner.in_source()  # the copy that the first edit needs
    if review.task == "semantic":
        review.comparison.misses()  # finds the wrong regions


def field_of_people(review: Review) -> str | None:
    source = review.ground_truth.source
    fields: dict[str, Sequence[object]] = {**source.object_fields(), **source.image_fields()}
    for name, values in fields.items():
        if re.fullmatch(_PEOPLE, name, re.I) and len({str(v) for v in values if v is not None}) > 1:
            return name
    return None


def _review_file(request: Request) -> Path:
    paths = [Path(path) for path in request.paths]
    return (
        paths[0] if places.is_review_file(paths[0]) else places.usual_place(paths, request.options)
    )


def load(request: Request, progress: Progress, stored: bool = False) -> Review:
    """The window shows mismatches instead of refusing them, and reads label maps as it goes."""
    options: dict[str, Any] = {**request.options, "as_is": True, "lazy": True, "progress": progress}
    review = open_review(
        *request.paths, review_file=_review_file(request) if stored else None, **options
    )
    review.scanner.with_patches = "semantic" in review.tasks
    deadline = time.monotonic() + _HEAD_START
    while review.scanner.pending and time.monotonic() < deadline:
        review.read_maps([*islice(review.scanner.pending, 16)], progress)
    prepare(review, review.task, progress)
    return review


def try_each(choices: dict[str, Request], side: int, progress: Progress) -> dict[str, Review]:
    """The readings that work. If the predictions are unclear too, the labels are shown alone."""
    readings = {}
    for text, request in choices.items():
        for paths in request.paths, request.paths[: side + 1]:
            with suppress(InputError):
                readings[text] = load(Request(paths, request.options), progress)
                break
    return readings
