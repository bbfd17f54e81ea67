"""Writing an export to its file or folder."""

import os
from pathlib import Path

from labelproof.data.objects import Objects
from labelproof.data.problems import InputError, SaveError
from labelproof.data.progress import Progress, quietly
from labelproof.formats import files
from labelproof.formats.class_lists import ORDER_SUFFIX, order_file
from labelproof.formats.exporting import losses
from labelproof.formats.exporting.draft import Draft, Export
from labelproof.formats.source import Source
from labelproof.formats.table import EXPORTS
from labelproof.formats.writing import FileSet, write_new_folder


def export_losses(
    format: str, source: Source, objects: Objects, classes: list[str], progress: Progress = quietly
) -> list[str]:
    """Sentences, with counts, about everything that `export` would lose or change."""
    return losses.describe(Draft(_named(format), source, objects, classes, progress))


def export(
    format: str,
    path: Path,
    source: Source,
    objects: Objects,
    classes: list[str],
    replace: bool = False,
    progress: Progress = quietly,
) -> list[Path]:
    """Write a set afresh, and return its files. What `replace` displaces is backed up."""
    chosen = _named(format)
    rendered = chosen.render(Draft(chosen, source, objects, classes, progress))
    written = {path / name: data for name, data in rendered.items()}
    if chosen.suffix or os.path.lexists(path):
        _write_in_place(path, written, chosen, source, replace)
    elif rendered:
        write_new_folder(path, rendered)
    return list(written)


def _write_in_place(
    path: Path, written: dict[Path, bytes], chosen: Export, source: Source, replace: bool
) -> None:
    target = FileSet()
    try:
        _refuse_occupied(path, chosen, replace)
        due = dict.fromkeys(_stale(path, chosen)) | written
        own = set(map(os.path.realpath, source.files.originals))
        for file in filter(os.path.isfile, due):
            if os.path.realpath(file) in own:
                raise SaveError(f"{file} belongs to the set being written. Choose another place.")
            target.read(file, files.MAX_FILE_BYTES)
    except (InputError, OSError) as error:
        raise SaveError(f"Cannot write {path}. {error}") from error
    target.save(due)


def _named(format: str) -> Export:
    if format not in EXPORTS:
        raise SaveError(f'Cannot write the format "{format}". Choose from {", ".join(EXPORTS)}.')
    return EXPORTS[format]


def _refuse_occupied(path: Path, chosen: Export, replace: bool) -> None:
    if not path.exists():
        return
    if path.is_dir() == bool(chosen.suffix):
        needed = "file" if chosen.suffix else "folder"
        raise SaveError(f"{path} is not a {needed}, which {chosen.capacity.title} is written to.")
    if not replace and (chosen.suffix or any(path.iterdir())):
        raise SaveError(f"{path} {'exists already' if chosen.suffix else 'is not empty'}.")


def _stale(path: Path, chosen: Export) -> list[Path]:
    """The files of an earlier set, which would be read as part of the new one."""
    if not chosen.labels:
        return list(filter(os.path.isfile, [order_file(path)]))
    found = filter(chosen.labels, (path / name for name in files.walk(path)))
    return [*found, *filter(os.path.isfile, [path / ORDER_SUFFIX])]
