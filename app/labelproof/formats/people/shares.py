"""One person's part of a file that holds the labels of several."""

import dataclasses
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from labelproof.data.columns import ATTRIBUTES
from labelproof.data.declarations import Attribute
from labelproof.data.objects import Objects
from labelproof.data.problems import Finding
from labelproof.data.words import tr
from labelproof.formats.changes import Changes, Row, Signature
from labelproof.formats.fields import Fields
from labelproof.formats.parts import Part
from labelproof.formats.people.authorship import Authorship
from labelproof.formats.source import Source


def shares_of(whole: Source, authorship: Authorship) -> list["AnnotatorShare"]:
    """From a source that is bound."""
    saved: dict[str, Changes] = {}
    return [AnnotatorShare(whole, authorship, author, saved) for author in authorship.records]


class AnnotatorShare(Part):
    """A save writes this person's edits together with those that the others last saved."""

    def __init__(
        self, whole: Source, authorship: Authorship, author: str, saved: dict[str, Changes]
    ) -> None:
        self._rows = np.isin(whole.records, authorship.records[author]).nonzero()[0]
        super().__init__(whole, rows=self._rows)
        self.author, self._saved, self.writable = author, saved, whole.writable
        self._signature, self._hidden = authorship.signatures.get(author, {}), authorship.fields
        self._is_first = author == next(iter(authorship.records))
        if ATTRIBUTES in self.as_written.extra:
            cells = map(self._shown, self.as_written.cells(ATTRIBUTES))
            self.as_written.put(ATTRIBUTES, ATTRIBUTES.of([own or None for own in cells]))
        self.objects = self._latest = self.as_written.copy()
        image_of = whole.binding.image_of
        own = np.isin(np.arange(len(image_of)), list(authorship.images[author]))
        self.binding = replace(whole.binding, image_of=np.where(own, image_of, -1))
        self.given = np.isin(np.arange(len(self.binding.images)), self.binding.image_of)

    def _shown(self, fields: Fields | None) -> Fields:
        """Without those that say whose they are."""
        return {name: value for name, value in (fields or {}).items() if name not in self._hidden}

    def attributes_of(self, class_name: str) -> list[Attribute]:
        return [a for a in self.model.attributes_of(class_name) if a.name not in self._hidden]

    def record_text(self, object_id: int) -> str | None:
        is_read = object_id < len(self._rows)
        return self.model.record_text(int(self._rows[object_id])) if is_read else None

    def findings(self, side: int) -> list[Finding]:
        """A finding goes to those whose objects it is about, or else to the first."""
        found = self.model.faults.findings(side, self.records)
        return [
            dataclasses.replace(own, count=len(own.objects)) if len(whole.objects) else own
            for own, whole in zip(found, self.model.findings(side), strict=True)
            if len(own.objects) or (self._is_first and not len(whole.objects))
        ]

    def file_for(self, image: int) -> Path:
        return self.model.file_for(image)

    def fields_of_image(self, own_image: int) -> Fields:
        return self._shown(self.model.fields_of_image(own_image))

    def cannot_place(self, row: Row) -> Iterator[str]:
        if row.image not in self.own_images:
            yield tr("The file does not give the image to {author}", author=self.author)
        yield from self.model.cannot_place(row)

    def cannot_hold(self, row: Row) -> Iterator[str]:
        return self.model.cannot_hold(row)

    def render(self, changes: Changes) -> dict[Path, bytes]:
        merged = Changes({}, {}, [], changes.progress, changes.renamed)
        for _, own in sorted((self._saved | {self.author: changes}).items()):
            merged.edited |= own.edited
            merged.deleted |= own.deleted
            merged.added += own.added
            merged.renamed = own.renamed | merged.renamed
        return self.model.render(merged) if merged else {}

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
        losses, whole = super()._losses(changes), self.model
        if whole.writes_signatures:
            return losses
        if changes.added and self._signature:
            losses.append(
                tr(
                    'Only in COCO and Label Studio can a new object be given its "{field}".',
                    field=self._hidden[0],
                )
            )
        if changes and len(whole.own_images) < np.count_nonzero(whole.binding.image_of >= 0):
            losses.append(
                tr("Only COCO and Label Studio can save an image listed once per person.")
            )
        return losses
