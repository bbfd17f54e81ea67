"""The order of classes that files only name. Sets that have only numbers take them in it."""

import os
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from labelproof.formats import class_lists
from labelproof.formats.changes import Changes
from labelproof.formats.source import Source


class ClassOrder:
    """Listed classes come first, and then the others by name."""

    def __init__(self, source: Source, given: Path | None, declared: Iterable[str]) -> None:
        self._source, self._path = source, _order_file(source)
        self._listed: list[str] = []
        if path := given or (self._path.is_file() and self._path):
            self._listed += class_lists.read_class_list(path, source.files).names.values()
        self._listed += declared
        self.names = self._with(map(str, source.class_keys))

    def pinned(self, changes: Changes, written: Iterable[str]) -> dict[Path, bytes]:
        """A list of the classes as first read, if the changes would shift one's position."""
        source = self._source
        untouched = ~np.isin(source.records, [*changes.edited, *changes.deleted])
        kept = np.isin(source.binding.label_of, source.as_written.label[untouched])
        used = {str(source.class_keys[key]) for key in np.flatnonzero(kept)}.union(written)
        stays = self._with(used)[: len(self.names)] == self.names
        is_own = self._path in source.files.originals or self._path in source.files.saved
        foreign = not is_own and self._path.is_file()
        return {} if stays or foreign else {self._path: class_lists.list_text(self.names)}

    def _with(self, used: Iterable[str]) -> list[str]:
        return list(dict.fromkeys([*self._listed, *sorted(used)]))


def _order_file(source: Source) -> Path:
    if not source.path.is_dir():
        return class_lists.order_file(source.path)
    folders = {os.path.dirname(entry.file) for entry in source.images if entry.file}  # noqa: PTH120
    return Path(os.path.commonpath(list(folders) or [str(source.path)])) / class_lists.ORDER_SUFFIX
