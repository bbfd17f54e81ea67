"""Finding, sampling and naming the files of formats that have one per image."""

import posixpath
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from labelproof.data.masks import Size
from labelproof.data.progress import Progress
from labelproof.data.words import counted
from labelproof.formats import files
from labelproof.formats.format import Recognised
from labelproof.formats.names import stem_of, telling_folders
from labelproof.formats.source import ImageEntry
from labelproof.formats.syntax import text_rows
from labelproof.formats.writing import backup_of

_SAMPLE = 40


def with_suffix(listing: list[str], suffix: str) -> list[str]:
    return [name for name in listing if name.lower().endswith(suffix)]


class PathsIn(Sequence[Path]):
    """Paths are slow to make, and recognising a format takes only a few of them."""

    def __init__(self, folder: Path, names: list[str]) -> None:
        self.folder, self.names = folder, names

    def __len__(self) -> int:
        return len(self.names)

    def __getitem__(self, index: int) -> Path:  # type: ignore[override]
        return self.folder / self.names[index]


def files_of(path: Path, listing: list[str], suffix: str) -> Sequence[Path]:
    return PathsIn(path, with_suffix(listing, suffix)) if path.is_dir() else [path]


def sample(paths: Sequence[Path]) -> list[Path]:
    """A few files from all over a set, to recognise its format by."""
    return [paths[at] for at in range(0, len(paths), len(paths) // _SAMPLE + 1)]


def recognised(title: str, paths: Sequence[Path], scored: bool) -> Recognised:
    description = f"{title}, {counted(len(paths), 'file')}"
    return Recognised(description, "predictions" if scored else "ground_truth")


def sample_rows(paths: Sequence[Path]) -> list[list[str]]:
    """The words of some lines that hold objects. Backups tell what an emptied set was."""
    rows = [row for path in sample(paths) for row in _first_rows(path)]
    for candidates in (paths, filter(Path.is_file, map(backup_of, paths))):  # objects may be rare
        rows = rows or next(filter(None, map(_first_rows, candidates)), [])
    return rows


def _first_rows(path: Path) -> list[list[str]]:
    lines = filter(text_rows.has_box, files.peek(path).splitlines()[:50])
    return list(map(text_rows.words, islice(lines, 5)))


def image_names(paths: list[Path]) -> list[str]:
    """Each file's stem, after whatever folders tell it from the others."""
    places = [path.as_posix().rpartition("/") for path in paths]
    folders = {folder: folder.split("/") for folder in {folder for folder, _, _ in places}}
    shared = len(posixpath.commonprefix(list(folders.values())))
    prefixes = {
        folder: "/".join([*telling_folders("/".join([*parts[shared:], ""])), ""])
        for folder, parts in folders.items()
    }
    return [prefixes[folder] + (name.rpartition(".")[0] or name) for folder, _, name in places]


def named_files(
    path: Path, listing: list[str], suffix: str, progress: Progress
) -> Iterator[tuple[str, Path]]:
    paths = list(files_of(path, listing, suffix))
    tracked = files.tracked(paths, f"Reading {path.name}", progress)
    return zip(image_names(paths), tracked, strict=True)


def named_entry(name: str, file: Path, stated: str, size: Size | None) -> ImageEntry:
    """The file's own name is more often right than the one `stated` inside it."""
    stated = stated.replace("\\", "/").rpartition("/")[2]
    if stem_of(stated) == (stem := name.rpartition("/")[2]):
        name, stated = name + stated.removeprefix(stem), ""
    return ImageEntry(name, None, size, file, alias=stated or None)
