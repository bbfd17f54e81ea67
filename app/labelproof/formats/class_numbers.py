"""Numbers for the classes that a save writes, in formats that use positions in a class list."""

import os
import re
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from labelproof.data.problems import InputError
from labelproof.data.words import tr
from labelproof.formats import files
from labelproof.formats.capacity import one_line
from labelproof.formats.class_lists import ClassList, class_list_of, darknet_settings, is_yaml
from labelproof.formats.names import split_of_folder
from labelproof.formats.safe_writing import backup_of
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
        if self._new:
            written |= _counting(self._source, class_list.path, max(self._new.values()) + 1)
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


def without_added_classes(source: Source, in_use: Collection[str]) -> dict[Path, bytes]:
    """The class list from before any save, if saves only added classes that are not `in_use`.

    The list of a set that is open only in part stays, since the rest may use them.
    """
    path, own = source.class_file, source.files.originals
    is_part = source.chosen_splits or any(map(split_of_folder, source.path.absolute().parts[-2:]))
    if is_part or source.path.suffix == ".txt" or not (path in own and backup_of(path).is_file()):
        return {}
    try:
        first = class_list_of(files.read_bytes(backup_of(path)), path, source.encoding)
    except InputError:
        return {}
    added = {key: name for key, name in source.class_names.items() if key not in first.names}
    if not added or set(added.values()) & set(in_use) or first.with_names(added) != own[path]:
        return {}
    copies = [copy for copy in own if copy.name == path.name and own[copy] == own[path]]
    return dict.fromkeys(copies, first.data) | _counting(source, path, len(first.names))


def _counting(source: Source, class_list: Path, count: int) -> dict[Path, bytes]:
    """The Darknet configs that name a list, with its new number of classes."""
    written, folder = {}, class_list.parent
    for config in (folder / name for name in files.list_folder(folder)[0]):
        if re.split(r"[\\/]", darknet_settings(config).get("names", ""))[-1] == class_list.name:
            data = source.files.originals.get(config) or source.files.read(config)
            written[config] = re.sub(rb"(classes\s*=\s*)\d+", rb"\g<1>%d" % count, data)
    return written
