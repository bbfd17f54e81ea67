"""Formats that have a file per image: finding, naming and rewriting those files."""

import posixpath
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import islice
from pathlib import Path

import numpy as np

from labelproof.data.masks import Size
from labelproof.data.progress import Progress
from labelproof.data.words import tr, tr_count
from labelproof.formats import files
from labelproof.formats.changes import Changes, Row
from labelproof.formats.format import Recognised
from labelproof.formats.names import as_on_disk, stem_of, telling_folders
from labelproof.formats.safe_writing import backup_of
from labelproof.formats.source import ImageEntry, Source
from labelproof.formats.syntax import text_rows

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
    description = tr_count(
        "{title}, {count:,} file", "{title}, {count:,} files", len(paths), title=title
    )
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
    tracked = files.tracked(paths, tr("Reading {name}", name=path.name), progress)
    return zip(image_names(paths), tracked, strict=True)


def named_entry(name: str, file: Path, stated: str, size: Size | None) -> ImageEntry:
    """The file's own name is more often right than the one `stated` inside it."""
    stated = stated.replace("\\", "/").rpartition("/")[2]
    if stem_of(stated) == (stem := name.rpartition("/")[2]):
        name, stated = name + stated.removeprefix(stem), ""
    return ImageEntry(name, None, size, file, alias=stated or None)


_PASSED_THROUGH = "surrogateescape"


class PerImageSource(Source):
    suffix: str

    def cannot_place(self, row: Row) -> Iterator[str]:
        if row.image not in self._own_files:
            if self.path.suffix.lower() == self.suffix and self.path.is_file():
                yield tr("{name} was opened alone, and holds one image only", name=self.path.name)
            elif self.file_for(row.image) in self.files.originals:
                yield tr("The file for an image is unreadable, or belongs to another image")

    def row_in_file(self, record: int) -> int:
        images = self.as_written.image
        row = int(self.records.searchsorted(record))
        return row - int(self._first_rows[images[row]]) + 1

    @cached_property
    def _first_rows(self) -> dict[int, int]:
        images, rows = np.unique(self.as_written.image, return_index=True)
        return dict(zip(images.tolist(), rows.tolist(), strict=True))

    def file_for(self, image: int) -> Path:
        if image in self._own_files:
            return self._own_files[image]
        images = self.binding.images
        name = as_on_disk(images.names[image], images.photos[image])
        subfolder, file = posixpath.dirname(name), stem_of(name) + self.suffix
        if subfolder in self._folders and self._stem_is_free(image):
            return self._folders[subfolder] / file
        root = self._folders.get("", self.path if self.path.is_dir() else self.path.parent)
        return root.joinpath(*telling_folders(name.replace(":", "")), file)

    def _stem_is_free(self, image: int) -> bool:
        """Whether no image from another subfolder would get the same file."""
        return self._claims[self._claim(self.binding.images.names[image])] == 1

    def _claim(self, name: str) -> tuple[Path | None, str]:
        return self._folders.get(posixpath.dirname(name)), stem_of(name)

    @cached_property
    def _claims(self) -> Counter[tuple[Path | None, str]]:
        return Counter(map(self._claim, self.binding.images.names))

    @cached_property
    def _own_files(self) -> dict[int, Path]:
        entries = ((image, self.images[own]) for image, own in self.own_images.items())
        return {image: entry.file for image, entry in entries if entry.file}

    @cached_property
    def _folders(self) -> dict[str, Path]:
        """Where this set keeps the files of each subfolder of images."""
        names = self.binding.images.names
        return {posixpath.dirname(names[at]): file.parent for at, file in self._own_files.items()}


class TextFileSource(PerImageSource):
    """Each line is a record. Bytes that are not text spoil no more than their line."""

    suffix = ".txt"

    def read_files(self, paths: list[Path], progress: Progress) -> Iterator[list[str]]:
        """The lines of each."""
        for path in files.tracked(paths, tr("Reading {name}", name=self.path.name), progress):
            yield files.decode(
                self.files.read(path), path, _PASSED_THROUGH, self.encoding
            ).splitlines()

    def with_lines(
        self,
        changes: Changes,
        line_of: Callable[[int], int],
        edited: Callable[[str, Row, Row], str],
        new: Callable[[Row], str],
    ) -> dict[Path, bytes]:
        """The changed files."""
        written = {}
        for image, own in changes.by_image():
            path = self.file_for(image)
            data = self.files.originals.get(path, b"")
            original = files.decode(data, path, _PASSED_THROUGH, self.encoding)
            lines = original.splitlines(keepends=True)
            for record, edit in own.edited.items():
                lines[line_of(record)] = edited(lines[line_of(record)], *edit)
            for record in own.deleted:
                lines[line_of(record)] = ""
            added = list(map(new, own.added))
            text = files.with_lines("".join(lines), added, files.newline_of(original))
            written[path] = files.encode_like(data, text, _PASSED_THROUGH, self.encoding)
        return written
