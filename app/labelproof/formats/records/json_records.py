"""What JSON formats with an array of shapes per image have in common."""

import json
from abc import abstractmethod
from collections.abc import Callable, Iterator
from itertools import zip_longest
from pathlib import Path
from typing import Any

from msgspec import Raw

from labelproof.data.masks import Size
from labelproof.data.words import tr
from labelproof.formats import files
from labelproof.formats.changes import Changes, Row
from labelproof.formats.format import Input
from labelproof.formats.records import groups
from labelproof.formats.records.base import RecordSource
from labelproof.formats.records.groups import GroupIds, Member
from labelproof.formats.records.values import Invalid, Shape
from labelproof.formats.source import ImageEntry
from labelproof.formats.syntax.json_text import (
    JsonEditor,
    JsonFile,
    as_dict,
    content,
    items,
    members,
)

Json = dict[str, Any]


class JsonSource(RecordSource[tuple[int, list[int]]]):
    """A record is known by its image, and the positions of its entries in that image's array."""

    @abstractmethod
    def array_of(self, own_image: int) -> tuple[Raw | None, str]:
        """The object that has the array, and its name there."""

    @abstractmethod
    def edited(
        self, entries: list[Json], before: Row | None, after: Row, ids: GroupIds
    ) -> list[Json]:
        """A record's entries after an edit. Those that stay are changed in place."""

    def member_of(self, entry: Json) -> Member:
        return Member(None)

    def entries(self, own_image: int) -> list[Json]:
        parent, name = self.array_of(own_image)
        return [as_dict(content(raw)) for raw in items(members(parent).get(name))]

    def text_of_record(self, record: int) -> str | None:
        image, positions = self.handles[record]
        entries = self.entries(image)
        return json.dumps([entries[at] for at in positions]) if positions else None

    def apply(self, entries: list[Json], changes: Changes) -> tuple[set[int], list[Json]]:
        """Edit an image's entries. Returns the positions of those to remove, and those to add."""
        ids, edits = GroupIds(map(self.member_of, entries)), self.edits(changes)
        own = [[] if edit.record is None else self.handles[edit.record][1] for edit in edits]
        ids.release(self.member_of(entries[at]) for positions in own for at in positions)
        removed, added = set[int](), list[Json]()
        for (_, before, after, text), positions in zip(edits, own, strict=True):
            old = json.loads(text) if text else [entries[at] for at in positions]
            new = self.edited(old.copy(), before, after, ids) if after else []
            if text:
                for at, entry in zip(positions, new, strict=False):
                    entries[at] = entry
                removed.update(positions[len(new) :])
                added += new[len(positions) :]
            else:
                removed.update(at for at in positions if not _among(entries[at], new))
                added += [entry for entry in new if not _among(entry, old)]
        return removed, added

    def new_entries(self, changes: Changes) -> list[Json]:
        """For an image that the files do not have."""
        return self.apply([], changes)[1]

    def edit_array(self, editor: JsonEditor, own_image: int, changes: Changes) -> None:
        (parent, name), entries = self.array_of(own_image), self.entries(own_image)
        assert parent is not None
        removed, added = self.apply(entries, changes)
        for at, raw in enumerate(items(members(parent).get(name))):
            if at not in removed and repr(entries[at]) != repr(as_dict(content(raw))):
                editor.assign(raw, entries[at])
        editor.resize_member(parent, name, removed, added)


class JsonFileSource(JsonSource):
    """One file that lists images, each an object with its array."""

    def __init__(self, format: str, given: Input, file: Path) -> None:
        super().__init__(format, given, file)
        data = self.files.read(self.path, files.MAX_FILE_BYTES)
        self.document = JsonFile(data, self.path, self.encoding)
        self._arrays: list[tuple[Raw, str]] = []

    @abstractmethod
    def read_entry(self, entry: Json, size: Size | None) -> Shape:
        """A shape with no outline and no points is a tag."""

    @abstractmethod
    def add_images(self, editor: JsonEditor, new: dict[int, list[Json]]) -> None:
        """List more of the project's images, with their entries."""

    def read_image(self, image: ImageEntry, parent: Raw, name: str, where: str) -> None:
        """`name` is that of its array."""
        with self.reading(self.path, where):
            if not image.name:
                raise Invalid(tr("An image has no name"))
            own, found = len(self.images), []
            self.images.append(image._replace(name=image.name.replace("\\", "/")))
            self._arrays.append((parent, name))
            for at, entry in enumerate(self.entries(own)):
                with self.reading(self.path, f"{where}, {name}[{at}]"):
                    if not (shape := self.read_entry(entry, image.size)).label:
                        raise Invalid(tr("An object has no class"))
                    if shape.has_outline or shape.points is not None:
                        found.append((shape, self.member_of(entry).group, at))
                    else:
                        self.add_tag(own, shape, (own, [at]))
            for shape, positions in groups.joined(found):
                with self.reading(self.path, f"{where}, {name}[{positions[0]}]"):
                    self.add(own, shape, (own, positions))

    def array_of(self, own_image: int) -> tuple[Raw, str]:
        return self._arrays[own_image]

    def rewrite(self, changes: Changes) -> dict[Path, bytes]:
        self.edit_images(editor := self.document.editor(), changes)
        return {self.path: self.document.encoded(editor)}

    def edit_images(self, editor: JsonEditor, changes: Changes) -> None:
        new = {}
        for image, own in changes.by_image():
            if image in self.own_images:
                self.edit_array(editor, self.own_images[image], own)
            else:
                new[image] = self.new_entries(own)
        self.add_images(editor, new)


def edited_outlines(
    entries: list[Json],
    before: Row | None,
    after: Row,
    edit: Callable[[Json, Row | None, Row], None],
) -> Iterator[Json]:
    """An entry for each outline that an object has now. `edit` fills a new one from nothing."""
    old = groups.parts_of(before) if before else []
    for entry, was, now in zip_longest(entries, old, groups.parts_of(after)):
        if now:
            edit(changed := entry or {}, was if entry else None, now)
            yield changed


def set_member(entry: Json, name: str, value: object) -> None:
    """None removes it."""
    if value is None:
        entry.pop(name, None)
    else:
        entry[name] = value


def _among(entry: Json, others: list[Json]) -> bool:
    return any(entry is other for other in others)
