"""Numbers for the classes that a save writes, in formats that use positions in a class list."""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from labelproof.data.words import tr
from labelproof.formats import files
from labelproof.formats.capacity import one_line
from labelproof.formats.class_lists import ClassList, darknet_settings, is_yaml
from labelproof.formats.source import Key, Source, canonical


class ClassNumbers:
    """One save: it starts from the class list as first read."""

    def __init__(self, source: Source, class_list: ClassList | None) -> None:
        self._source, self._list = source, class_list
        self._new: dict[str, int] = {}

    def obstacles(self, name: str) -> Iterator[str]:
        if self._list is None and self._known(name) is None:
            yield tr(
                'The labels have no class list of their own, and so no number for "{name}"',
                name=name,
            )

    def obstacles_to_name(self, name: str) -> Iterator[str]:
        if one_line(name) != name and not (self._list and is_yaml(self._list.path)):
            yield tr('A class list cannot hold the name "{name}".', name=name)

    def of(self, name: str) -> int:
        source, index = self._source, self._new.get(name, self._known(name))
        if index is None:
            taken = [*source.binding.key_of.values(), *source.class_names, *source.class_keys]
            taken += self._new.values()
            free = 1 + max([-1, *(key for key in taken if isinstance(key, int))])
            index = self._new[name] = free
        return index

    def new_names(self, renamed: Mapping[Key, str]) -> dict[Key, str]:
        """By number, with those of the classes that this save has numbered."""
        return {**renamed, **{index: name for name, index in self._new.items()}}

    def changed_files(self, renamed: Mapping[Key, str] = {}) -> dict[Path, bytes]:
        """The class list, and any Darknet config that counts its classes.

        Naming a class of labels that have no list starts one.
        """
        if not (new := self.new_names(renamed)):
            return {}
        class_list = self._list or ClassList(self._folder() / "classes.txt", b"", {})
        if not class_list.names:
            new = {key: str(key) for key in self._source.class_keys} | new
        written = dict.fromkeys([class_list.path, *class_list.copies], class_list.with_names(new))
        own_files, folder = self._source.files, class_list.path.parent
        for config in (folder / name for name in files.list_folder(folder)[0] if self._new):
            listed = darknet_settings(config).get("names", "")
            if re.split(r"[\\/]", listed)[-1] == class_list.path.name:
                data = own_files.originals.get(config) or own_files.read(config)
                count = str(max(self._new.values()) + 1).encode()
                written[config] = re.sub(rb"(classes\s*=\s*)\d+", rb"\g<1>" + count, data)
        return written

    def _known(self, name: str) -> int | None:
        key = self._source.binding.key_of.get(name)
        if key is None and self._has_only_numbers():
            key = canonical(name)
            key = None if key in self._source.binding.keys.values() else key
        return key if isinstance(key, int) and key >= 0 else None

    def _has_only_numbers(self) -> bool:
        binding = self._source.binding
        as_read = ((binding.first_names[label], key) for label, key in binding.keys.items())
        return not self._source.class_names and all(name == str(key) for name, key in as_read)

    def _folder(self) -> Path:
        source = self._source
        folders = {os.path.dirname(entry.file) for entry in source.images if entry.file}  # noqa: PTH120
        return Path(os.path.commonpath(list(folders))) if folders else source.path
