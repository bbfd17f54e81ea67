"""One person's part of a file that holds the labels of several."""

import dataclasses
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from labelproof.data.objects import Objects
from labelproof.data.problems import Finding
from labelproof.formats.changes import Changes, Row, Signature
from labelproof.formats.faults import Place
from labelproof.formats.fields import Fields
from labelproof.formats.people.authorship import Authorship
from labelproof.formats.source import Key, Source


def shares_of(whole: Source, authorship: Authorship) -> list["Share"]:
    """From a source that is bound."""
    saved: dict[str, Changes] = {}
    return [Share(whole, authorship, author, saved) for author in authorship.records]


class Share(Source):
    """A save writes this person's edits together with those that the others last saved."""

    def __init__(
        self, whole: Source, authorship: Authorship, author: str, saved: dict[str, Changes]
    ) -> None:
        super().__init__(whole.format, whole.path)
        self.author, self._whole, self._saved = author, whole, saved
        self._signature, self._hidden = authorship.signatures.get(author, {}), authorship.fields
        self._is_first, self.writable = author == next(iter(authorship.records)), whole.writable
        self.files, self.images = whole.files, whole.images
        self.annotation_ids = whole.annotation_ids
        self.class_names, self.class_keys = whole.class_names, whole.class_keys
        self.holds_masks, self.normalised = whole.holds_masks, whole.normalised
        self.numbers_classes_by, self.left_out = whole.numbers_classes_by, 0

        rows = np.isin(whole.records, authorship.records[author]).nonzero()[0]
        self.as_written, self.records = whole.as_written[rows], whole.records[rows]
        self.objects = self._latest = self.as_written.copy()
        image_of = whole.binding.image_of
        own = np.isin(np.arange(len(image_of)), list(authorship.images[author]))
        self.binding = replace(whole.binding, image_of=np.where(own, image_of, -1))
        self.given = np.isin(np.arange(len(self.binding.images)), self.binding.image_of)

    def place(self, record: int) -> Place:
        return self._whole.place(record)

    def row_in_file(self, record: int) -> int:
        return self._whole.row_in_file(record)

    def findings(self, side: int) -> list[Finding]:
        """A finding goes to those whose objects it is about, or else to the first."""
        found = self._whole.faults.findings(side, self.records)
        return [
            dataclasses.replace(own, count=len(own.objects)) if len(whole.objects) else own
            for own, whole in zip(found, self._whole.findings(side), strict=True)
            if len(own.objects) or (self._is_first and not len(whole.objects))
        ]

    def file_for(self, image: int) -> Path:
        return self._whole.file_for(image)

    def fields_of_record(self, record: int) -> Fields:
        return self._whole.fields_of_record(record)

    def fields_of_image(self, own_image: int) -> Fields:
        fields = self._whole.fields_of_image(own_image)
        return {name: value for name, value in fields.items() if name not in self._hidden}

    def fields_of_class(self, key: Key) -> Fields:
        return self._whole.fields_of_class(key)

    def other_fields(self) -> list[str]:
        return self._whole.other_fields()

    def attributes(self) -> dict[str, list[str | None]]:
        found = super().attributes()
        return {name: column for name, column in found.items() if name not in self._hidden}

    def cannot_place(self, row: Row) -> Iterator[str]:
        if row.image not in self.own_images:
            yield f"The file does not give the image to {self.author}"
        yield from self._whole.cannot_place(row)

    def cannot_hold(self, row: Row) -> Iterator[str]:
        return self._whole.cannot_hold(row)

    def render(self, changes: Changes) -> dict[Path, bytes]:
        merged = Changes({}, {}, [], changes.progress, changes.renamed)
        for _, own in sorted((self._saved | {self.author: changes}).items()):
            merged.edited |= own.edited
            merged.deleted |= own.deleted
            merged.added += own.added
        return self._whole.render(merged) if merged else {}

    def _write(self, changes: Changes) -> list[Path]:
        written = self.files.save(self.render(changes), changes.progress)
        self._saved[self.author] = changes
        return written

    def _changes(self, objects: Objects, classes: list[str]) -> Changes:
        changes = super()._changes(objects, classes)
        changes.added = [
            row._replace(signature=Signature(self.own_images.get(row.image, -1), self._signature))
            for row in changes.added
        ]
        return changes

    def _losses(self, changes: Changes) -> list[str]:
        losses, whole = super()._losses(changes), self._whole
        if whole.writes_signatures:
            return losses
        if changes.added and self._signature:
            losses.append(f'Only in COCO files can a new object be given its "{self._hidden[0]}".')
        if changes and len(whole.own_images) < np.count_nonzero(whole.binding.image_of >= 0):
            losses.append("Only COCO files can be edited while they list an image once per person.")
        return losses
