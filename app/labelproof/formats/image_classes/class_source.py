"""What the formats of image classes share. A label is an object that covers its image."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import NamedTuple

import numpy as np

from labelproof.data import boxes
from labelproof.data.arrays import Ints, stable_order
from labelproof.data.class_scores import ClassScores, Scores, predicted_cells
from labelproof.data.objects import Flag, Objects
from labelproof.data.problems import InputError
from labelproof.data.progress import Progress
from labelproof.data.words import tr
from labelproof.formats.capacity import Capacity, Loss
from labelproof.formats.changes import Changes, Key, Row
from labelproof.formats.class_lists import ClassList, find_class_list, read_class_list
from labelproof.formats.class_numbers import ClassNumbers
from labelproof.formats.exporting.draft import Draft
from labelproof.formats.format import Input
from labelproof.formats.names import number_in
from labelproof.formats.records.orders import ClassOrder
from labelproof.formats.source import ImageEntry, Numbering, Source, canonical

_MOST_ODD_ROWS = 0.2


class Label(NamedTuple):
    """One of an image's labels, as a save is to write it."""

    record: int | None
    """None for a new one."""
    row: Row


class ClassSource(Source):
    """It is read in `follow`, since the labels tell which images and classes bare rows mean."""

    labels_images = normalised = True
    numbers_classes_by: Numbering = "position"
    capacity = Capacity("", scores=False)

    def __init__(self, format: str, path: Path, given: Input, progress: Progress) -> None:
        super().__init__(format, path)
        self.given, self.progress, self.encoding = given, progress, given.encoding
        self.truth: Source | None = None
        self._class_list: ClassList | None = None
        self._order: ClassOrder | None = None
        self._scores: Scores | None = None

    def follow(self, truth: Source | None) -> None:
        self.truth = truth
        if truth and not truth.labels_images and len(truth.as_written):
            raise InputError(
                tr(
                    "{path} has classes of whole images, and {truth} has shapes. If that has tags "
                    "too, score those with --task classes.",
                    path=self.path,
                    truth=truth.path,
                )
            )
        self.read()
        self.truth = None

    def read(self) -> None:
        """Fill `images`, and call `take_labels` or `take_scores`."""
        raise NotImplementedError

    # Reading

    def take_labels(
        self,
        images: Ints,
        labels: Ints | Sequence[str],
        scores: Scores | None = None,
        declared: Sequence[str] | None = None,
    ) -> None:
        """Labels are numbers, or text. `declared` lists the classes, and makes any text a name.

        A score of NaN stands for none.
        """
        if isinstance(labels, np.ndarray):
            numbers, positions = np.unique(labels, return_inverse=True)
            self.class_keys = numbers.tolist()
        else:
            place = dict(zip(dict.fromkeys(labels), count(), strict=False))
            positions = np.fromiter(map(place.__getitem__, labels), np.int64, len(labels))
            numbered = declared is None and all(type(canonical(text)) is int for text in place)
            self.class_keys = [canonical(text) if numbered else text for text in place]
            self.numbers_classes_by = "position" if numbered and place else "name"
        self._fill(images, positions, scores)
        self._name_classes(declared or ())

    def take_scores(self, values: Scores, headings: Sequence[str] | None) -> None:
        """A row for each of `images`. Without `headings`, a column is a class's position."""
        if np.isinf(values).any():
            values = values.clip(-1e30, 1e30)
        if values.shape[1] == 1 and headings is None:  # the second of two classes
            second = self._as_probabilities(values, one_of_all=False)
            values = np.hstack([1 - second, second])
        self._scores = values = self._as_probabilities(values, self._has_one_label_each())
        rows, columns = predicted_cells(values)
        self.class_keys = [*(headings or range(values.shape[1]))]
        self.numbers_classes_by, self.writable = "name" if headings else "position", False
        self._fill(rows, columns, values[rows, columns])
        self._name_classes(headings or ())
        if not headings:
            self._check_columns(values.shape[1])

    def images_in_order(self, rows: int) -> list[ImageEntry]:
        """For rows that name no image: those of the labels, in their order, or else numbers."""
        numbered = (ImageEntry(None, row) for row in range(rows))
        if (truth := self.truth) is None:
            return list(numbered)
        images = truth.in_order_for(self.path) if isinstance(truth, ClassSource) else truth.images
        if len(images) == rows:
            return list(images)
        splits = [split for split in dict.fromkeys(entry.split for entry in images) if split]
        wanted = [truth.chosen_splits] if truth.chosen_splits else [{split} for split in splits]
        parts = ([entry for entry in images if entry.split in own] for own in wanted)
        if len(fitting := [part for part in parts if len(part) == rows]) == 1:
            return fitting[0]
        if all(number_in(entry.name or "") in range(rows) for entry in images):
            self.passed_over = set(range(rows)) - {number_in(e.name or "") for e in images}
            return list(numbered)
        raise InputError(
            tr(
                "{path} has {rows:,} rows that name no image, and {truth} has {images:,} images. "
                "Give one row per image, in their order, or choose the split with --split.",
                path=self.path,
                rows=rows,
                truth=truth.path,
                images=len(images) - len(truth.passed_over),
            )
        )

    def in_order_for(self, rows: Path) -> list[ImageEntry]:
        """The images, in the order that a file with a row for each is likely to have."""
        return self.images

    def _fill(self, images: Ints, labels: Ints, scores: Scores | None) -> None:
        objects = self.as_written = Objects.of_boxes(images, labels, np.zeros((len(images), 4)))
        self.records = np.arange(len(objects))
        if scores is not None:
            objects.set_flag(Flag.SCORED, is_scored := ~np.isnan(scores))
            objects.score[is_scored] = scores[is_scored]

    def _name_classes(self, declared: Sequence[str]) -> None:
        path = self.given.classes
        if self.numbers_classes_by == "name":
            self._order = ClassOrder(self, path, declared)
            self.class_names = {name: name for name in self._order.names}
            return
        if not path and self.given.data is None and not (self.truth and self.truth.class_names):
            path = find_class_list(self.path)
        if path:
            self._class_list = read_class_list(path, self.files, self.encoding)
            self.class_file, self.class_names = path, self._class_list.names

    def _check_columns(self, columns: int) -> None:
        """Names are taken in order, so a class more or less would shift the others."""
        lender = self if self.class_names or not self.truth else self.truth
        by_name = lender.numbers_classes_by == "name"
        has_numbers = by_name and all(str(name).isdecimal() for name in lender.class_names)
        if by_name and not has_numbers and len(lender.class_names) != columns:
            raise InputError(
                tr(
                    "{path} has scores for {columns:,} classes, and {truth} has {classes:,}. Give "
                    "the model's classes with --pred-classes.",
                    path=self.path,
                    columns=columns,
                    truth=lender.path,
                    classes=len(lender.class_names),
                )
            )

    def _has_one_label_each(self) -> bool:
        return not self.truth or np.bincount(self.truth.as_written.image).max(initial=0) < 2

    @staticmethod
    def _as_probabilities(values: Scores, one_of_all: bool) -> Scores:
        """From percentages or logits. Those of `one_of_all` classes add up to 1.

        A few odd rows, such as one of totals, do not make logits of the others.
        """
        odd = np.count_nonzero(((values < 0) | (values > 1.001)).any(axis=1))
        if odd <= _MOST_ODD_ROWS * len(values):
            return values.clip(0, 1) if odd else values
        sums = np.nansum(values, axis=1)
        if np.nanmin(values) >= 0 and np.allclose(sums[sums > 0], 100, atol=1):
            return values / 100
        if not one_of_all:
            return np.asarray((1 + np.tanh(values / 2)) / 2)
        powers = np.exp(values - np.fmax.reduce(values, axis=1, keepdims=True))
        with np.errstate(invalid="ignore"):
            return np.asarray(powers / np.nansum(powers, axis=1, keepdims=True))

    # Once it is bound

    def in_pixels(self, sizes: Ints) -> Objects:
        objects = self.as_written
        objects.xywh[:, 2:] = sizes[objects.image]
        objects.area = boxes.areas(objects.xywh)
        return objects

    def class_scores(self) -> ClassScores | None:
        if self._scores is None:
            return None
        image_of, shape = self.binding.image_of, (len(self.binding.images), self._scores.shape[1])
        values = np.full(shape, np.nan, self._scores.dtype)
        values[image_of[image_of >= 0]] = self._scores[image_of >= 0]
        return ClassScores(values, self.binding.label_of)

    @property
    def richest_format(self) -> str:
        return "class-csv"

    def checksum(self) -> int:
        return self.checksum_of(self.path)

    # Saving

    def cannot_place(self, row: Row) -> Iterator[str]:
        if row.image not in self.own_images:
            yield tr("The set does not list the image")

    def cannot_hold(self, row: Row) -> Iterator[str]:
        yield from self.capacity.obstacles(row)
        if self.numbers_classes_by != "name":
            yield from ClassNumbers(self, self._class_list).obstacles(row.name)

    def cannot_rename(self, key: Key, name: str) -> Iterator[str]:
        if self.numbers_classes_by != "name" and not self._class_list:
            yield tr('There is no class list to hold the name "{name}".', name=name)

    def labels_after(self, changes: Changes) -> Iterator[tuple[int, list[Label]]]:
        """For each of `images` that the changes touch, all the labels that it is left with."""
        order, images = self._by_image
        for image, own in changes.by_image():
            rows = order[slice(*images.searchsorted([image, image + 1]))]
            first = Row.each(self.as_written, rows, self.binding.classes)
            kept = [
                Label(record, own.edited[record][1] if record in own.edited else row)
                for record, row in zip(self.records[rows].tolist(), first, strict=True)
                if record not in own.deleted
            ]
            if image in self.own_images:
                yield self.own_images[image], kept + [Label(None, row) for row in own.added]

    def repeated_classes(self, changes: Changes) -> list[str]:
        """The loss, for formats that only mark whether an image has each class."""
        for _, labels in self.labels_after(changes):
            if len({label.row.name for label in labels}) < len(labels):
                name = self.binding.images.names[labels[0].row.image]
                return [tr("{image} has a class twice. Delete one of the two.", image=name)]
        return []

    @cached_property
    def _by_image(self) -> tuple[Ints, Ints]:
        order = stable_order(self.as_written.image)
        return order, self.as_written.image[order]

    def keys_for(self, changes: Changes) -> tuple[dict[str, Key], dict[Path, bytes]]:
        """What the files call each class after a save, and the lists of classes that change."""
        written = [row.name for row in changes.written]
        key_of = {
            name: changes.renamed.get(key, key) if self._order else key
            for name, key in self.binding.key_of.items()
        }
        if self._order:
            return {name: name for name in written} | key_of, self._order.pinned(changes, written)
        numbers = ClassNumbers(self, self._class_list)
        key_of |= {name: numbers.of(name) for name in dict.fromkeys(written)}
        return key_of, numbers.changed_files(changes.renamed) if self._class_list else {}


def class_losses(draft: Draft) -> Iterator[Loss]:
    """Of exporting a set as the classes of its images."""
    if not draft.source.labels_images:
        yield Loss(
            "shapes-to-classes",
            tr("Shapes are not written. Each image gets the classes of its objects."),
        )
    if draft.source.class_scores():
        yield Loss(
            "class-scores",
            tr("Only the predicted classes are written, and not the scores of all others."),
        )


def classes_by_image(draft: Draft) -> Iterator[list[Row]]:
    """For each image, the surest object of each class."""
    for rows in draft.by_image():
        surest = {row.name: row for row in sorted(rows, key=lambda row: row.score or 0)}
        yield [row for row in rows if surest[row.name] is row]
