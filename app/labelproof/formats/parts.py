"""Sets that are made of other sets: some of one set's images, or a file per split as one set."""

import dataclasses
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate, chain
from pathlib import Path
from typing import TypeVar

import numpy as np
from msgspec.structs import replace

from labelproof.data.arrays import Ints
from labelproof.data.declarations import Attribute, Federation, Skeleton
from labelproof.data.objects import Objects
from labelproof.data.problems import Finding
from labelproof.formats.changes import Changes, Key, Row
from labelproof.formats.faults import Place
from labelproof.formats.fields import Fields
from labelproof.formats.safe_writing import FileSet
from labelproof.formats.source import Binding, Source

_Value = TypeVar("_Value")
_TRAITS = (
    *("holds_masks", "labels_images", "is_map", "normalised", "lists_every_image", "classless"),
    *("numbers_classes_by", "states_areas", "tells_stuff", "description"),
)


class Derived(Source):
    """It is of the same kind as its `model`, and says the same about classes."""

    def __init__(self, model: Source) -> None:
        super().__init__(model.format, model.path)
        self.model = model
        self.opened_like(model)
        vars(self).update({trait: getattr(model, trait) for trait in _TRAITS})
        self.class_names, self.class_keys = model.class_names, model.class_keys

    def attributes_of(self, class_name: str) -> list[Attribute]:
        return self.model.attributes_of(class_name)

    def skeleton_of(self, class_name: str) -> Skeleton | None:
        return self.model.skeleton_of(class_name)

    def colour(self, class_name: str) -> str | None:
        return self.model.colour(class_name)

    def is_stuff(self, class_name: str) -> bool:
        return self.model.is_stuff(class_name)

    def fields_of_class(self, key: Key) -> Fields:
        return self.model.fields_of_class(key)

    def other_fields(self) -> list[str]:
        return self.model.other_fields()

    def cannot_rename(self, key: Key, name: str) -> Iterator[str]:
        return self.model.cannot_rename(key, name)


class Part(Derived):
    """A bound set on only the `kept` images, or on all. It has the set's records at `rows`."""

    def __init__(
        self, model: Source, kept: Ints | None = None, rows: Ints | slice = slice(None)
    ) -> None:
        super().__init__(model)
        self.images, self.annotation_ids = model.images, model.annotation_ids
        rows = np.arange(len(model.records))[rows]
        self.as_written, self.records = model.as_written[rows], model.records[rows]
        self.binding = binding = model.binding
        if kept is not None:
            position = np.full(len(binding.images) + 1, -1)  # so that -1 stays -1
            position[kept] = np.arange(len(kept))
            self.binding = replace(
                binding,
                images=binding.images[kept],
                image_of=position[binding.image_of],
                image_ids=[binding.image_ids[image] for image in kept],
            )

    @classmethod
    def without_records(cls, model: Source, kept: Ints) -> "Part":
        """For objects that no file has, to be exported with the set's class numbers and ids."""
        part = cls(model, kept, slice(0))
        part.annotation_ids = []
        return part

    def place(self, record: int) -> Place:
        return self.model.place(record)

    def row_in_file(self, record: int) -> int:
        return self.model.row_in_file(record)

    def fields_of_record(self, record: int) -> Fields:
        return self.model.fields_of_record(record)

    def fields_of_image(self, own_image: int) -> Fields:
        return self.model.fields_of_image(own_image)

    def edited_file(self, objects: Objects, classes: list[str]) -> bytes | None:
        return None


class Joined(Derived):
    """A set that has a file per split. Their classes are joined by name."""

    def __init__(self, folder: Path, by_split: dict[str, Source]) -> None:
        self._by_split = by_split
        self.parts = parts = list(by_split.values())
        super().__init__(parts[0])
        self.path, self.files, self.class_names = folder, FileSet(), {}
        self.holds_masks = any(part.holds_masks for part in parts)
        self.writable = all(part.writable for part in parts)
        self._keys = list(map(self._join_classes, parts))
        """For each part, the whole set's key for each of its own."""
        used = [[keys[key] for key in p.class_keys] for p, keys in self._each(self._keys)]
        self.class_keys = list(dict.fromkeys(chain(*used)))
        label_of = {key: label for label, key in enumerate(self.class_keys)}
        self._labels = [np.array([label_of[key] for key in keys], np.int64) for keys in used]
        self._first_image = [0, *accumulate(len(part.images) for part in parts)]
        spans = [max(part.records.max(initial=-1) + 1, len(part.annotation_ids)) for part in parts]
        self._first_record = [0, *accumulate(spans)]

        for (split, part), span in zip(by_split.items(), spans, strict=True):
            self.images += [entry._replace(split=split) for entry in part.images]
            self.files.originals |= part.files.originals
            if any(each.annotation_ids for each in parts):
                self.annotation_ids += part.annotation_ids or [None] * span
        self._gather()
        for at, labels in enumerate(self._labels):
            objects = self.as_written.view(slice(*self._first_row[at : at + 2]))
            objects.image += self._first_image[at]
            objects.label[:] = labels[objects.label]

    def _each(self, values: Sequence[_Value]) -> Iterator[tuple[Source, _Value]]:
        return zip(self.parts, values, strict=False)

    def _join_classes(self, part: Source) -> dict[Key, Key]:
        known, keys = {name: key for key, name in self.class_names.items()}, dict[Key, Key]()
        for key, name in part.class_names.items():
            free = name if key in self.class_names else key
            keys[key] = key if self.class_names.get(key) == name else known.get(name, free)
            self.class_names[keys[key]] = name
        return {key: key for key in part.class_keys} | keys

    def _gather(self) -> None:
        self.as_written = Objects.joined(*(part.as_written for part in self.parts))
        self.records = np.concatenate([p.records + n for p, n in self._each(self._first_record)])
        self._first_row = [0, *accumulate(len(part.records) for part in self.parts)]

    def _within(self, firsts: list[int], number: int) -> tuple[int, int]:
        """The position of the part that has an image, a record or a row, and its number there."""
        at = bisect_right(firsts, number) - 1
        return at, number - firsts[at]

    def _part_for(self, image: int) -> int:
        return self._within(self._first_image, self.own_images.get(image, 0))[0]

    def bind(self, binding: Binding) -> Objects:
        self.binding = binding
        for at, part in enumerate(self.parts):
            own = {joined: key for key, joined in self._keys[at].items()}
            keys = {
                label: own.get(key, key)
                for label, key in binding.keys.items()
                if key in own or key not in self.class_names
            }
            first, end = self._first_image[at : at + 2]
            part.passed_over = {i - first for i in self.passed_over if first <= i < end}
            image_of, label_of = binding.image_of[first:end], binding.label_of[self._labels[at]]
            part.bind(
                replace(binding, image_of=image_of, label_of=label_of, keys=keys, _known=([], {}))
            )
        self._gather()
        self.left_out = sum(part.left_out for part in self.parts)
        self._latest = self.as_written.copy()
        return self._latest

    def findings(self, side: int) -> list[Finding]:
        found = super().findings(side)
        for part, first in self._each(self._first_row):
            for finding in part.findings(side):
                file = self.faults.shown(finding.file)
                found.append(
                    dataclasses.replace(finding, objects=finding.objects + first, file=file)
                )
        return found

    def federation(self) -> Federation | None:
        if not (found := list(filter(None, (part.federation() for part in self.parts)))):
            return None
        negative = np.concatenate([own.negative for own in found])
        partial = np.concatenate([own.not_exhaustive for own in found])
        return found[0]._replace(negative=negative, not_exhaustive=partial)

    def attributes_of(self, class_name: str) -> list[Attribute]:
        found = (own for part in reversed(self.parts) for own in part.attributes_of(class_name))
        return list({attribute.name: attribute for attribute in found}.values())

    def place(self, record: int) -> Place:
        at, record = self._within(self._first_record, record)
        return self.parts[at].place(record)

    def row_in_file(self, record: int) -> int:
        at, record = self._within(self._first_record, record)
        return self.parts[at].row_in_file(record)

    def fields_of_record(self, record: int) -> Fields:
        at, record = self._within(self._first_record, record)
        return self.parts[at].fields_of_record(record)

    def fields_of_image(self, own_image: int) -> Fields:
        at, own_image = self._within(self._first_image, own_image)
        return self.parts[at].fields_of_image(own_image)

    def record_text(self, object_id: int) -> str | None:
        at, row = self._within(self._first_row, object_id)
        return self.parts[at].record_text(row) if at < len(self.parts) else None

    def place_of(self, split: str) -> Path:
        return self._by_split[split].path

    def file_for(self, image: int) -> Path:
        return self.parts[self._part_for(image)].file_for(image)

    def cannot_place(self, row: Row) -> Iterator[str]:
        return self.parts[self._part_for(row.image)].cannot_place(row)

    def cannot_hold(self, row: Row) -> Iterator[str]:
        return self.parts[self._part_for(row.image)].cannot_hold(row)

    def render(self, changes: Changes) -> dict[Path, bytes]:
        rendered: dict[Path, bytes] = {}
        for at, part in enumerate(self.parts):
            if own := self._changes_in(at, changes):
                rendered |= part.render(own)
        return rendered

    def _changes_in(self, at: int, changes: Changes) -> Changes:
        records, first_row = range(*self._first_record[at : at + 2]), self._first_row[at]

        def own(row: Row) -> Row:
            return row._replace(id=row.id - first_row)

        edited = ((record, edit) for record, edit in changes.edited.items() if record in records)
        deleted = ((record, row) for record, row in changes.deleted.items() if record in records)
        names = changes.renamed
        return Changes(
            {record - records.start: (own(old), own(new)) for record, (old, new) in edited},
            {record - records.start: own(row) for record, row in deleted},
            [row for row in changes.added if self._part_for(row.image) == at],
            changes.progress,
            {key: names[joined] for key, joined in self._keys[at].items() if joined in names},
        )
