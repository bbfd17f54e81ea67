"""Writing an export to its file or folder."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from labelproof.data.problems import InputError, SaveError
from labelproof.formats import files
from labelproof.formats.class_lists import ORDER_SUFFIX, order_file
from labelproof.formats.writing import FileSet, write_new_folder

if TYPE_CHECKING:
    from labelproof.formats.exporting.draft import Draft, Export


def write(draft: "Draft", path: Path, replace: bool) -> list[Path]:
    rendered = draft.export.render(draft)
    written = {path / name: data for name, data in rendered.items()}
    if draft.export.suffix or os.path.lexists(path):
        _write_in_place(path, written, draft, replace)
    elif rendered:
        write_new_folder(path, rendered, draft.progress)
    return list(written)


def _write_in_place(path: Path, written: dict[Path, bytes], draft: "Draft", replace: bool) -> None:
    target, chosen = FileSet(), draft.export
    try:
        _refuse_occupied(path, chosen, replace)
        due = dict.fromkeys(_stale(path, chosen)) | written
        displaced = list(filter(os.path.isfile, due))
        own = set(map(os.path.realpath, draft.source.files.originals if displaced else ()))
        for file in files.tracked(displaced, "Reading what is there", draft.progress):
            if os.path.realpath(file) in own:
                raise SaveError(f"{file} belongs to the set being written. Choose another place.")
            target.read(file, files.MAX_FILE_BYTES)
    except (InputError, OSError) as error:
        raise SaveError(f"Cannot write {path}. {error}") from error
    target.save(due, draft.progress)


def _refuse_occupied(path: Path, chosen: "Export", replace: bool) -> None:
    if not path.exists():
        return
    if path.is_dir() == bool(chosen.suffix):
        needed = "file" if chosen.suffix else "folder"
        raise SaveError(f"{path} is not a {needed}, which {chosen.capacity.title} is written to.")
    if not replace and (chosen.suffix or any(path.iterdir())):
        raise SaveError(f"{path} {'exists already' if chosen.suffix else 'is not empty'}.")


def _stale(path: Path, chosen: "Export") -> list[Path]:
    """The files of an earlier set, which would be read as part of the new one."""
    if not chosen.labels:
        return list(filter(os.path.isfile, [order_file(path)]))
    found = filter(chosen.labels, (path / name for name in files.walk(path)))
    return [*found, *filter(os.path.isfile, [path / ORDER_SUFFIX])]
