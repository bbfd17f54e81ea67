"""Writing a report to a file, in the format that its name asks for."""

import io
from collections.abc import Callable, Iterator
from importlib import import_module
from os import PathLike
from pathlib import Path

from labelproof.data.problems import InputError, SaveError
from labelproof.data.progress import Progress, quietly
from labelproof.formats import recognise, write_atomically
from labelproof.metrics.outcomes import Errors
from labelproof.report.contents import Contents, gather
from labelproof.report.csv_report import is_csv_report
from labelproof.report.since import is_json_report
from labelproof.review import Review

REPORTS = {".html": "html_report", ".csv": "csv_report", ".json": "json_report"}
"""The module that renders each. It is imported late, since HTML needs Jinja2 and Pillow."""
MAX_ERRORS = 300


def report_for(path: Path) -> Callable[[Contents], Iterator[bytes]]:
    if path.suffix.lower() not in REPORTS:
        raise SaveError(f"Cannot tell what to write to {path}: end it in {' or '.join(REPORTS)}.")
    module = import_module(f"{__package__}.{REPORTS[path.suffix.lower()]}")
    render: Callable[[Contents], Iterator[bytes]] = module.render
    return render


def write_report(
    review: Review,
    path: str | PathLike[str],
    errors: Errors | None = None,
    since: str | PathLike[str] | None = None,
    progress: Progress = quietly,
    max_errors: int = MAX_ERRORS,
) -> list[str]:
    """Write a review's figures and errors, in the format that the extension names.

    `errors` narrows the list to a selection. `since` is an earlier JSON report to compare with.
    `max_errors` limits the crops in HTML; CSV and JSON are always complete.
    Returns sentences on what else, besides better files, made errors come and go `since`.
    """
    target = Path(path)
    render = report_for(target)
    if max_errors < 0:
        raise SaveError(f"The number of errors to show must be 0 or more, not {max_errors}.")
    review.saver.refuse_to_overwrite(target)
    _refuse_to_replace_annotations(target)
    contents = gather(review, errors, None if since is None else Path(since), max_errors, progress)
    written = io.BytesIO()
    written.writelines(render(contents))
    write_atomically(target, written.getvalue())
    return contents.since.caveats(review) if contents.since else []


def _refuse_to_replace_annotations(target: Path) -> None:
    if not target.is_file() or is_csv_report(target):
        return
    try:
        found = recognise(target)
    except InputError:
        return
    if not is_json_report(target):
        raise SaveError(
            f"{target} holds annotations ({found.description}), which the report would replace. "
            "Choose another name."
        )
