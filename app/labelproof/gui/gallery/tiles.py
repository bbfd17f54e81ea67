"""What the gallery can show: the objects of a list, whole images, or groups of copies."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QIcon

from labelproof.data.arrays import Bools, Ints
from labelproof.data.columns import SPLIT
from labelproof.data.words import tr, tr_later
from labelproof.formats.photos import photo_size
from labelproof.gui.icons import comment_icon, icon, verdict_icon
from labelproof.gui.panels.error_table import ErrorTable
from labelproof.gui.session import Session
from labelproof.gui.theme import theme
from labelproof.gui.view import class_colour
from labelproof.report.crops import Crop, plan_crop, plan_image, whole_photo
from labelproof.review import ReviewObject
from labelproof.review.flags import Flagged

_Cut = Qt.TextElideMode
EMPTY = -1
"""In `Tiles.order`, a place without a tile."""


class Caption(NamedTuple):
    title: str
    figure: str
    detail: str
    marks: tuple[QIcon, ...] = ()
    is_faded: bool = False
    cuts: tuple[_Cut, _Cut] = _Cut.ElideLeft, _Cut.ElideRight
    """Where title and detail are cut short. A file's name keeps its end."""


class Tiles(ABC):
    """They hold until the next edit or filter."""

    empty_text = ""

    def __init__(self, session: Session, order: Ints) -> None:
        self.session, self.review = session, session.review
        self.order = order
        """What lies at each place of the grid. The other methods take one of these."""

    def at(self, places: range) -> dict[int, int]:
        """By place, the items of those that have a tile."""
        return {place: item for place in places if (item := self.order.item(place)) != EMPTY}

    @abstractmethod
    def chosen(self) -> Ints:
        """The places of what the session has selected."""

    @abstractmethod
    def choose(self, items: Ints) -> None: ...

    @abstractmethod
    def key(self, item: int) -> Hashable:
        """The same for the same subject, after an edit too."""

    @abstractmethod
    def plan(self, item: int) -> Crop: ...

    @abstractmethod
    def caption(self, item: int) -> Caption: ...

    @abstractmethod
    def tooltip(self, item: int) -> str: ...

    def group(self, item: int) -> int | None:
        """The tiles of one group get a frame."""
        return None

    @property
    def _class_colour(self) -> Callable[[str], str] | None:
        return partial(class_colour, self.review) if self.session.view.colour_by_class else None

    def _flag_marks(self, image: int, target: ReviewObject | None = None) -> tuple[QIcon, ...]:
        """For an object, or for anything on an image."""
        is_flagged = any(target in (None, flag.target) for flag in self._flags.get(image, ()))
        return (icon("flag", theme().warning),) * is_flagged

    @cached_property
    def _flags(self) -> dict[int, list[Flagged]]:
        by_image = dict[int, list[Flagged]]()
        for flag in self.review.flags:
            by_image.setdefault(flag.image, []).append(flag)
        return by_image

    @cached_property
    def _tags(self) -> dict[Hashable, list[str]]:
        """By image, and by set and id."""
        curation, found = self.review.curation, dict[Hashable, list[str]]()
        for tag in curation.tags:
            images, objects = curation.tagged(tag)
            for subject in *images, *objects:
                found.setdefault(subject, []).append(f"#{tag}")
        return found


class ObjectTiles(Tiles):
    """The rows of the list in front."""

    def __init__(self, session: Session, table: ErrorTable) -> None:
        super().__init__(session, table.order)
        self._table, self._errors, self._listing = table, table.errors, table.listing
        self.empty_text = table.empty_text

    def chosen(self) -> Ints:
        return self._table.places_of(self._table.selected())

    def choose(self, items: Ints) -> None:
        self._table.choose(items)

    def key(self, item: int) -> Hashable:
        return self._listing.name, self._errors.keys.item(item)

    def plan(self, item: int) -> Crop:
        with self.review.choosing(self._listing.model_of(self._errors, item)):
            return plan_crop(self.review, self._errors, item, self._class_colour)

    def caption(self, item: int) -> Caption:
        errors, listing = self._errors, self._listing
        verdict, comment = listing.note(errors, item)
        marks = ([verdict_icon(verdict)] if verdict else []) + [comment_icon()] * bool(comment)
        owner = listing.model_of(errors, item) if errors.side[item] else self.review.ground_truth
        marks += self._flag_marks(
            errors.image.item(item), ReviewObject(owner, errors.id.item(item))
        )
        tags = " ".join(self._tags.get((owner.number, errors.id.item(item)), ()))
        name = self.review.images.names[errors.image[item]]
        return Caption(
            listing.classes(errors, item) if self.session.scored else self._class_of(item),
            "" if math.isnan(errors.score[item]) else f"{errors.score[item]:.2f}",
            tags or (listing.caption(errors, item) if self.session.scored else name),
            tuple(marks),
            cuts=(_Cut.ElideMiddle, _Cut.ElideRight if self.session.scored else _Cut.ElideLeft),
        )

    def tooltip(self, item: int) -> str:
        name = self.review.images.names[self._errors.image[item]]
        return f"{name}\n{self._table.reason(item)}" if self.session.scored else name

    def _class_of(self, item: int) -> str:
        return self.review.classes[self._errors.label.item(item)]


class ImageTiles(Tiles):
    """The images that the filter lets through, with their labels."""

    def __init__(self, session: Session, order: Ints) -> None:
        super().__init__(session, order)
        self.empty_text = tr("No image fits the filters.")

    def chosen(self) -> Ints:
        return np.isin(self.order, self.session.selected_images).nonzero()[0]

    def choose(self, items: Ints) -> None:
        self.session.select_images(items[items < len(self.review.images)].tolist())

    def key(self, item: int) -> Hashable:
        return item

    def plan(self, item: int) -> Crop:
        self.review.read_maps([item])
        return plan_image(self.review, item, self.session.query.label, self._class_colour)

    def caption(self, item: int) -> Caption:
        review, truth = self.review, self.review.ground_truth.annotations
        labels = truth.objects.label[truth.rows([item])].tolist()
        names = ", ".join(review.classes[label] for label in dict.fromkeys(labels))
        if (photos := review.health.photos) and photos.survey.damaged[item]:
            names = tr("Damaged photo")
        return Caption(
            review.images.names[item],
            "" if truth.labels_images else f"{len(labels):,}",
            tr("Excluded") if self._excluded[item] else " ".join(self._tags.get(item, ())) or names,
            self._flag_marks(item),
            is_faded=self._excluded.item(item),
        )

    def tooltip(self, item: int) -> str:
        images, (width, height) = self.review.images, self.review.images.size(item)
        size = f"{width} × {height}" if images.size_known[item] else ""
        return "\n".join(filter(None, (images.names[item], size, images.extra.value(SPLIT, item))))

    @cached_property
    def _excluded(self) -> Bools:
        return self.review.curation.excluded


class CopyTiles(ImageTiles):
    """Each group of copies lies side by side, on one line if it fits."""

    def __init__(self, session: Session, columns: int) -> None:
        self._photos = photos = session.review.health.photos
        groups, order = photos.copies if photos else [], list[int]()
        for group in groups:
            free = -len(order) % columns
            order += [EMPTY] * (free if len(group) > free else 0) + group
        super().__init__(session, np.array(order, np.int64))
        self._groups = {image: number for number, own in enumerate(groups) for image in own}
        self.empty_text = (
            tr("No photo is a copy of another.")
            if photos
            else tr("Copies show here once the photos have been checked.")
        )

    def group(self, item: int) -> int | None:
        return self._groups.get(item)

    def plan(self, item: int) -> Crop:
        """A photo of a split that is not open has no labels here."""
        if item < len(self.review.images) or not self._photos:
            return super().plan(item)
        path = self._photos.paths[item]
        return whole_photo(path, (path and photo_size(path)) or (1, 1))

    def caption(self, item: int) -> Caption:
        assert self._photos
        name, split = self._photos.names[item], self._photos.splits[item] or ""
        if item >= len(self.review.images):
            return Caption(name, "", tr("In {split}, not open", split=split))
        if (usual := super().caption(item)).is_faded:
            return usual
        role = tr("Extra copy") if item in self._extras else tr("Kept")
        return usual._replace(detail=" · ".join(filter(None, (role, split))))

    def tooltip(self, item: int) -> str:
        return super().tooltip(item) if item < len(self.review.images) else self.caption(item).title

    @cached_property
    def _extras(self) -> set[int]:
        return {*self.review.health.extras}


def _label_counts(session: Session) -> Ints:
    truth = session.review.ground_truth.annotations
    rows = truth.existing_rows(session.query.label)
    return np.bincount(truth.objects.image[rows], minlength=len(session.review.images))


def _error_counts(session: Session) -> Ints:
    tally = session.review.comparison.by_image(session.query.label)
    return np.asarray(tally.fp + tally.fn)


IMAGE_SORTS: dict[str, Callable[[Session], Ints]] = {
    tr_later("Name"): lambda session: session.image_order,
    tr_later("Labels"): lambda session: -_label_counts(session),
    tr_later("Size"): lambda session: -session.review.images.sizes.prod(axis=1),
    tr_later("Errors"): lambda session: -_error_counts(session),
}
"""What images can be sorted by, lowest first. The last needs predictions."""
