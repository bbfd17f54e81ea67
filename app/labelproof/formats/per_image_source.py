"""Sources with a file per image: where an image's file is, or would be."""

import posixpath
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path

from labelproof.data.progress import Progress
from labelproof.formats import files
from labelproof.formats.changes import Changes, Row
from labelproof.formats.names import stem_of, telling_folders
from labelproof.formats.source import Source

_PASSED_THROUGH = "surrogateescape"


class PerImageSource(Source):
    suffix: str

    def cannot_place(self, row: Row) -> Iterator[str]:
        if row.image not in self._own_files:
            if self.path.suffix.lower() == self.suffix and self.path.is_file():
                yield f"{self.path.name} was opened alone, and holds one image only"
            elif self.file_for(row.image) in self.files.originals:
                yield "The file for an image is unreadable, or belongs to another image"

    def file_for(self, image: int) -> Path:
        if image in self._own_files:
            return self._own_files[image]
        name = self.binding.images.names[image]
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
        for path in files.tracked(paths, f"Reading {self.path.name}", progress):
            yield files.decode(self.files.read(path), path, _PASSED_THROUGH).splitlines()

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
            original = files.decode(data, path, _PASSED_THROUGH)
            lines = original.splitlines(keepends=True)
            for record, edit in own.edited.items():
                lines[line_of(record)] = edited(lines[line_of(record)], *edit)
            for record in own.deleted:
                lines[line_of(record)] = ""
            added = list(map(new, own.added))
            text = files.with_lines("".join(lines), added, files.newline_of(original))
            written[path] = files.encode_like(data, text, _PASSED_THROUGH)
        return written
