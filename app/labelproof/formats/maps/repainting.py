"""Turning edited rows back into the values of a map."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from labelproof.data.arrays import Ints, ranges
from labelproof.data.label_maps import Segment, composed, positions
from labelproof.data.objects import Flag, Objects
from labelproof.data.run_maps import VOID, RunMap
from labelproof.data.words import tr, tr_count
from labelproof.formats.changes import Changes, Row
from labelproof.formats.maps.scans import CannotHold, Unreadable


class RowChange(NamedTuple):
    before: Row | None
    """None for an added row."""
    after: Row

    @property
    def values(self) -> tuple[int, ...]:
        """Those that the row has in the file as first read."""
        mask = self.before and self.before.mask
        return mask.values if isinstance(mask, Segment) else ()

    @property
    def keeps_class(self) -> bool:
        before, after = self
        if before is None or before.has(Flag.DELETED):
            return False
        return before.name == after.name and before.has(Flag.CROWD) == after.has(Flag.CROWD)


class Repainted(NamedTuple):
    """The runs of a map that edits give another value."""

    before: RunMap
    runs: Ints
    values: Ints

    @property
    def after(self) -> RunMap:
        values = self.before.values.copy()
        values[self.runs] = self.values
        return self.before.with_values(values)

    def pixels(self, lowest: int, highest: int, holder: str) -> tuple[tuple[Ints, Ints], Ints]:
        """The rows and columns of the pixels that change, and their values, which must fit."""
        if len(misfits := self.values[(self.values < lowest) | (self.values > highest)]):
            raise CannotHold(
                tr("The value {value} does not fit in {holder}", value=misfits[0], holder=holder)
            )
        lengths = self.before.lengths[self.runs]
        places = ranges(self.before.starts[self.runs], lengths)
        columns, rows = np.divmod(places, self.before.size[1])
        return (rows, columns), self.values.repeat(lengths)


class EditedMap(NamedTuple):
    image: int
    path: Path
    data: bytes
    """The file as first read."""
    decode: Callable[[], RunMap]
    rows: list[RowChange]
    """All rows of the image, deleted and unchanged ones too."""

    @property
    def live(self) -> list[RowChange]:
        return [row for row in self.rows if not row.after.has(Flag.DELETED)]

    def repainted(self, values: Sequence[tuple[int, ...]], void: int | None) -> Repainted:
        """Give each live row's pixels the first of its `values`, unless they have one of them."""
        old = self.decode()
        masks = [row.after.mask for row in self.live]
        if any(getattr(mask, "size", old.size) != old.size for mask in masks):
            raise CannotHold(tr("A map is not the size of its image, and so cannot be edited"))
        old, owners = old.aligned(composed(masks, old.size))
        new = np.array([own[0] for own in values] + [VOID])[owners.values]
        for position, own in enumerate(values):
            if len(own) > 1:
                kept = (owners.values == position) & np.isin(old.values, own)
                new[kept] = old.values[kept]
        first_read = [row.before for row in self.rows if row.before]
        labelled = [row.mask for row in first_read if not row.has(Flag.DELETED)]
        segments = [mask for mask in labelled if isinstance(mask, Segment)]
        is_void, was_void = owners.values == VOID, positions(segments, old.values) == VOID
        new[is_void & was_void] = old.values[is_void & was_void]
        if (erased := is_void & ~was_void).any():
            if void is None:
                raise CannotHold(tr("There is no ignore value to give to erased pixels"))
            new[erased] = void
        changed = np.flatnonzero(new != old.values)
        return Repainted(old, changed, new[changed])


class Refusals:
    """Collects why maps cannot hold their edits."""

    def __init__(self) -> None:
        self._images: dict[str, list[int]] = {}

    def add(self, reason: str, image: int) -> None:
        self._images.setdefault(reason, []).append(image)

    def each(
        self, edited: Iterable[EditedMap], rewrite: Callable[[EditedMap], bytes]
    ) -> dict[Path, bytes]:
        """The new content of the maps that can hold their edits."""
        contents = {}
        for one in edited:
            try:
                contents[one.path] = rewrite(one)
            except (CannotHold, Unreadable) as reason:
                self.add(str(reason), one.image)
        return contents

    def sentences(self, names: list[str]) -> list[str]:
        return [
            tr_count(
                "{reason} ({count:,} image, first {first}).",
                "{reason} ({count:,} images, first {first}).",
                len(images),
                reason=reason,
                first=names[images[0]],
            )
            for reason, images in self._images.items()
        ]


def changes_in(batches: list[tuple[int, Objects]], objects: Objects, classes: list[str]) -> Changes:
    """How `objects` differ from `batches`, the rows as first read after their first id.

    A map is repainted as a whole, so `edited` holds every row of an image on which something
    changed, even the untouched and the deleted ones.
    """
    first_read, was_read = objects.copy(), np.zeros(len(objects), bool)
    for first_id, batch in batches:
        ids = np.arange(first_id, first_id + len(batch))
        first_read[ids], was_read[ids] = batch, True
    added = ~was_read & ~objects.has(Flag.DELETED)
    touched = np.isin(objects.image, objects.image[first_read.differs(objects) | added])
    edited = {
        row: (Row.of(first_read, row, classes), Row.of(objects, row, classes))
        for row in np.flatnonzero(touched & was_read).tolist()
    }
    new = [Row.of(objects, row, classes) for row in np.flatnonzero(added).tolist()]
    return Changes(edited, {}, new)
