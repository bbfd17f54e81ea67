"""Numbers for the classes that a save writes, in formats that use positions in a class list."""

import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from labelproof.formats import files
from labelproof.formats.class_lists import ClassList
from labelproof.formats.source import Source, canonical
from labelproof.formats.yolo.layout import is_darknet_config_of


class ClassNumbers:
    """One save: it starts from the class list as first read."""

    def __init__(self, source: Source, class_list: ClassList | None) -> None:
        self._source, self._list = source, class_list
        self._new: dict[str, int] = {}

    def obstacles(self, name: str) -> Iterator[str]:
        if self._list is None and self._known(name) is None:
            yield f'The labels have no class list of their own, and so no number for "{name}"'

    def of(self, name: str) -> int:
        source, index = self._source, self._new.get(name, self._known(name))
        if index is None:
            taken = [*source.binding.key_of.values(), *source.class_names, *source.class_keys]
            taken += self._new.values()
            free = 1 + max([-1, *(key for key in taken if isinstance(key, int))])
            index = self._new[name] = free
        return index

    def changed_files(self) -> dict[Path, bytes]:
        """The class list with the new classes, and any Darknet config that counts them."""
        own_files, new = self._source.files, {index: name for name, index in self._new.items()}
        if not (new and self._list):
            return {}
        written = {self._list.path: self._list.extended(new)}
        folder = self._list.path.parent
        for config in (folder / name for name in files.list_folder(folder)[0]):
            if is_darknet_config_of(config, self._list.path):
                data = own_files.originals.get(config) or own_files.read(config)
                count = str(max(new) + 1).encode()
                written[config] = re.sub(rb"(classes\s*=\s*)\d+", rb"\g<1>" + count, data)
        return written

    def _known(self, name: str) -> int | None:
        key = canonical(name) if self._just_numbers else self._source.binding.key_of.get(name)
        return key if isinstance(key, int) and key >= 0 else None

    @cached_property
    def _just_numbers(self) -> bool:
        named = self._source.binding.key_of.items()
        return not self._list and all(name == str(key) for name, key in named)
