"""Reports of a review's errors."""

from collections.abc import Callable
from os import PathLike
from pathlib import Path

from labelproof.data.problems import SaveError
from labelproof.data.progress import Progress, quietly
from labelproof.formats import write_atomically
from labelproof.metrics.errors import Errors
from labelproof.report import csv_report, json_report
from labelproof.review import Review

REPORTS: dict[str, Callable[[Review], bytes]] = {
    ".csv": csv_report.render,
    ".json": json_report.render,
}


def report_for(path: Path) -> Callable[[Review], bytes]:
    if path.suffix.lower() not in REPORTS:
        raise SaveError(f"Cannot tell what to write to {path}: end it in {' or '.join(REPORTS)}.")
    return REPORTS[path.suffix.lower()]


def write_report(
    review: Review,
    path: str | PathLike[str],
    errors: Errors | None = None,
    since: str | PathLike[str] | None = None,
    progress: Progress = quietly,
) -> None:
    """Write every error of a review, in the format that the extension names."""
    target = Path(path)
    render = report_for(target)
    review.refuse_to_overwrite(target)
    review.read_maps(progress=progress)
    write_atomically(target, render(review))
