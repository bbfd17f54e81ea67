"""Turning edited rows back into the values of a map."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np

from labelproof.data.arrays import Ints
from labelproof.data.label_maps import Segment, composed, positions
from labelproof.data.objects import Flag, Objects
from labelproof.data.run_maps import VOID, RunMap
from labelproof.data.words import counted
from labelproof.formats.maps.limits import CannotHold
from labelproof.formats.source import Row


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
    """A map before and after its edits, cut into the same runs."""

    old: RunMap
    new: RunMap

    @property
    def changed(self) -> Ints:
        return np.flatnonzero(self.old.values != self.new.values)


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

    def repainted(self, values: list[tuple[int, ...]], void: int | None) -> Repainted:
        """Give each live row's pixels the first of its `values`, unless they have one of them."""
        old = self.decode()
        masks = [row.after.mask for row in self.live]
        if any(mask is None for mask in masks):
            raise CannotHold("A label map cannot hold a box without a mask")
        if any(getattr(mask, "size", old.size) != old.size for mask in masks):
            raise CannotHold("A map is not the size of its image, and so cannot be edited")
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
                raise CannotHold("There is no ignore value to give to erased pixels")
            new[erased] = void
        return Repainted(old, old.with_values(new))


class Refusals:
    """Collects why maps cannot hold their edits."""

    def __init__(self) -> None:
        self._images: dict[str, list[int]] = {}

    @contextmanager
    def on(self, image: int) -> Iterator[None]:
        try:
            yield
        except CannotHold as reason:
            self._images.setdefault(str(reason), []).append(image)

    def sentences(self, names: list[str]) -> list[str]:
        return [
            f"{reason} ({counted(len(images), 'image')}, first {names[images[0]]})."
            for reason, images in self._images.items()
        ]


def edited_images(
    batches: list[tuple[int, Objects]], objects: Objects, classes: list[str]
) -> Iterator[tuple[int, list[RowChange]]]:
    """The rows of each image on which something differs from `batches`, the rows as first read."""
    first_read, was_read = objects.copy(), np.zeros(len(objects), bool)
    for first_id, batch in batches:
        ids = np.arange(first_id, first_id + len(batch))
        first_read[ids], was_read[ids] = batch, True
    exists = ~objects.has(Flag.DELETED)
    edited = np.where(was_read, first_read.differs(objects), exists)
    for image in np.unique(objects.image[edited]).tolist():
        rows = np.flatnonzero((objects.image == image) & (was_read | exists)).tolist()
        before = [Row.of(first_read, row, classes) if was_read[row] else None for row in rows]
        yield image, list(map(RowChange, before, (Row.of(objects, row, classes) for row in rows)))
