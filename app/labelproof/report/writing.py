"""Writing a report to a file or a folder, in the format that its name asks for."""

import io
import os
import shutil
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from importlib import import_module
from itertools import chain
from os import PathLike
from pathlib import Path

from labelproof.data.problems import InputError, SaveError
from labelproof.data.progress import Progress, quietly
from labelproof.data.words import tr
from labelproof.formats import recognise, write_atomically
from labelproof.formats.safe_writing import explained, replace_file
from labelproof.metrics.outcomes import Errors
from labelproof.report import csv_report
from labelproof.report.contents import Contents, gather
from labelproof.report.since import is_json_report
from labelproof.review import Review

REPORTS = {
    ".html": "html_report",
    ".csv": "csv_report",
    ".json": "json_report",
    ".md": "markdown_report",
}
"""The module that renders each single file. It is imported late: HTML needs Jinja2 and Pillow."""
BUNDLES = ".zip", ""
"""An archive or a folder: the page, with each of its pictures as a file."""
Files = Iterable[tuple[str, bytes]]

_LIST = ".labelproof-report"
"""In a bundle, the names of its files. Only a bundle that has no others is ever replaced."""


def check_target(path: Path) -> None:
    suffix = path.suffix.lower()
    if suffix not in (*REPORTS, *BUNDLES):
        message = tr(
            "Cannot tell what to write to {path}: end it in {suffixes} or .zip, or name a folder "
            "without a suffix.",
            path=path,
            suffixes=", ".join(REPORTS),
        )
        raise SaveError(message)
    if suffix not in BUNDLES:
        _refuse_to_replace_annotations(path)
    elif os.path.lexists(path) and not _is_bundle(path):
        message = tr("{path} holds other files than a report. Choose another name.", path=path)
        raise SaveError(message)


def write_report(
    review: Review,
    path: str | PathLike[str],
    errors: Errors | None = None,
    since: str | PathLike[str] | None = None,
    progress: Progress = quietly,
    max_errors: int | None = None,
    filter_name: str = "",
) -> list[str]:
    """Write a review's figures and errors, in the format that the extension names.

    `errors` narrows the list to a selection, which `filter_name` may describe. `since` is an
    earlier JSON report to compare with. `max_errors` limits the pictures of a page, by default to
    300 in one file. Returns sentences on what else, besides better files, made errors come and go.
    """
    target = Path(path)
    if max_errors is not None and max_errors < 0:
        message = tr("The number of pictures must be 0 or more, not {count}.", count=max_errors)
        raise SaveError(message)
    review.saver.refuse_to_overwrite(target)
    check_target(target)
    old = None if since is None else Path(since)
    contents = gather(review, errors, old, max_errors, progress, filter_name)
    if target.suffix.lower() in BUNDLES:
        from labelproof.report.html_report import page_of

        write_bundle(target, page_of(contents, None, embedded=False).files(), errors_csv(contents))
    else:
        module = import_module(f"{__package__}.{REPORTS[target.suffix.lower()]}")
        render: Callable[[Contents], Iterator[bytes]] = module.render
        written = io.BytesIO()
        written.writelines(render(contents))
        write_atomically(target, written.getvalue())
    return contents.since.caveats(review) if contents.since else []


def errors_csv(contents: Contents, with_flags: bool = True) -> Files:
    yield "errors.csv", b"".join(csv_report.render(contents, with_flags))


def write_bundle(path: Path, *parts: Files) -> None:
    """The files are written as they come, under a hidden name that is changed at the end."""
    path, files = Path(os.path.realpath(path)), chain(*parts)
    new, old = (path.with_name(f".labelproof-{os.urandom(16).hex()}.tmp") for _ in range(2))
    try:
        with explained(path):
            if path.suffix:
                with zipfile.ZipFile(new, "x") as archive:
                    for name, data in _with_list(files):
                        is_packed = name.endswith(".jpg")
                        archive.writestr(name, data, 0 if is_packed else zipfile.ZIP_DEFLATED)
                replace_file(new, path)
                return
            new.mkdir()
            for name, data in _with_list(files):
                (new / name).parent.mkdir(exist_ok=True)
                (new / name).write_bytes(data)
            if path.exists():
                path.rename(old)
            new.rename(path)
    finally:
        with suppress(OSError):
            new.unlink()
        shutil.rmtree(new, ignore_errors=True)
        shutil.rmtree(old, ignore_errors=True)


def _with_list(files: Files) -> Files:
    names = [_LIST]
    for name, data in files:
        names.append(name)
        yield name, data
    yield _LIST, "\n".join(names).encode()


def _is_bundle(path: Path) -> bool:
    try:
        if path.suffix:
            with zipfile.ZipFile(path) as archive:
                return set(archive.namelist()) <= set(archive.read(_LIST).decode().splitlines())
        found = {file.relative_to(path).as_posix() for file in path.rglob("*") if not file.is_dir()}
        found = {name for name in found if not name.endswith(".DS_Store")}
        return path.is_dir() and (
            not found or found <= set((path / _LIST).read_text().splitlines())
        )
    except (OSError, KeyError, ValueError, zipfile.BadZipFile):
        return False


def _refuse_to_replace_annotations(target: Path) -> None:
    if not target.is_file() or csv_report.is_csv_report(target):
        return
    try:
        found = recognise(target)
    except InputError:
        return
    if not is_json_report(target):
        message = tr(
            "{path} holds annotations ({what}), which the report would replace. Choose another "
            "name.",
            path=target,
            what=found.description,
        )
        raise SaveError(message)
