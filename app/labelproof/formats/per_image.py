"""What formats with one annotation file per image have in common."""

import posixpath
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from labelproof.formats.names import stem_of, telling_folders
from labelproof.formats.source import Row, Source

_SAMPLE = 40


def with_suffix(listing: list[str], suffix: str) -> list[str]:
    return [name for name in listing if name.lower().endswith(suffix)]


def sample(paths: list[Path]) -> list[Path]:
    """A few files from all over a set, to recognise its format by."""
    return paths[:: len(paths) // _SAMPLE + 1]


def image_names(paths: list[Path]) -> list[str]:
    """Each file's stem, after whatever folders tell it from the others."""
    folders = [posixpath.dirname(path.as_posix()) for path in paths]
    shared = len(posixpath.commonprefix([folder.split("/") for folder in set(folders)]))
    prefixes = {
        folder: telling_folders("/".join([*folder.split("/")[shared:], ""]))
        for folder in set(folders)
    }
    return ["/".join([*prefixes[f], path.stem]) for f, path in zip(folders, paths, strict=True)]


class PerImageSource(Source):
    suffix: str

    def cannot_hold(self, row: Row) -> Iterator[str]:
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
        paired = zip(self.binding.image_of.tolist(), self.images, strict=True)
        return {image: entry.file for image, entry in paired if image >= 0 and entry.file}

    @cached_property
    def _folders(self) -> dict[str, Path]:
        """Where this set keeps the files of each subfolder of images."""
        names = self.binding.images.names
        return {posixpath.dirname(names[at]): file.parent for at, file in self._own_files.items()}
