"""What one set of labels holds, as charts and as plain values. Each bar leads to its labels."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from itertools import cycle
from typing import Any

import numpy as np

from labelproof.data.arrays import Bools, Ints, descending_order, distinct
from labelproof.data.columns import ATTRIBUTES, SPLIT
from labelproof.data.objects import Flag
from labelproof.data.words import spelled, tr
from labelproof.metrics.analysis.charts import Bars, Chart, Matrix, Series, Tone
from labelproof.metrics.protocols import SIZE_NAMES, size_classes
from labelproof.review import Review
from labelproof.review.selection import Query, attribute_values

_SIDES = [0, 4, 8, 16, 32, 64, 128, 256, 512, 1024, 2048]
_RATIOS = {
    "0": 0,
    "1:8": 1 / 8,
    "1:4": 1 / 4,
    "1:2": 1 / 2,
    "2:3": 2 / 3,
    "1:1": 1,
    "3:2": 1.5,
    "2:1": 2,
    "4:1": 4,
    "8:1": 8,
}
_COUNTS = [0, 1, 2, 3, 4, 5, 7, 10, 15, 20, 30, 50, 100, 300]
_GRID, _MOST_CLASSES, _MOST_VALUES, _MOST_ATTRIBUTES = 8, 12, 20, 8


class Statistics:
    """Of the labels that a query lets through. It is good until the next edit."""

    def __init__(self, review: Review, query: Query | None = None) -> None:
        self._review, self._query = review, query or Query()
        self._labels = self._query.objects(review)
        self._objects = review.ground_truth.annotations.objects
        self._images = self._query.images(review)

    def makers(self) -> dict[str, Callable[[], Chart]]:
        """By key, the charts that apply. Nothing is computed before one is called."""
        makers: dict[str, Callable[[], Chart]] = {"labels": self._by_class}
        makers["per_image"] = self._per_image
        if has_boxes := self._boxed.any():
            makers |= {"label_sizes": self._sizes, "aspects": self._aspects}
        values = attribute_values(self._objects, self._labels.id)
        for name in [name for name in values if len(values[name]) <= _MOST_VALUES][
            :_MOST_ATTRIBUTES
        ]:
            makers[f"attribute:{name}"] = partial(self._attribute, name, values[name])
        if self._review.images.size_known.any():
            makers["image_sizes"] = self._image_sizes
        if has_boxes:
            makers["positions"] = self._positions
        if len(distinct(self._labels.label)) > 1 and self._per_image_counts.max() > 1:
            makers["together"] = self._together
        return makers

    def charts(self) -> list[Chart]:
        return [make() for make in self.makers().values()]

    @property
    def per_class(self) -> list[dict[str, Any]]:
        """The classes that have labels."""
        labels, count = self._labels, len(self._review.classes)
        sizes = size_classes(labels.area)
        groups = {
            "labels": labels.label,
            "images": distinct(labels.image * count + labels.label) % max(count, 1),
            **{name: labels.label[sizes == size] for size, name in enumerate(SIZE_NAMES)},
        }
        table = {name: np.bincount(own, minlength=count).tolist() for name, own in groups.items()}
        return [
            {"class": name, **{key: column[label] for key, column in table.items()}}
            for label, name in enumerate(self._review.classes)
            if table["labels"][label]
        ]

    @property
    def per_split(self) -> list[dict[str, Any]]:
        """Empty for a dataset without splits."""
        rows = []
        for split, images in self._splits.items() if any(self._splits) else ():
            counts = np.bincount(self._labels.label[images[self._labels.image]]).tolist()
            classes = {self._review.classes[label]: n for label, n in enumerate(counts) if n}
            rows.append(
                {
                    "split": split,
                    "images": int(images.sum()),
                    "labels": sum(counts),
                    "classes": classes,
                }
            )
        return rows

    def _by_class(self) -> Bars:
        labels, classes = self._labels, self._review.classes
        counts = np.bincount(labels.label, minlength=len(classes)).astype(np.float64)
        order = descending_order(counts)[: np.count_nonzero(counts)]
        parts = [images[labels.image] for images in self._splits.values()]
        tones: Iterator[Tone] = cycle(("match", "orange", "violet", "green", "neutral"))
        return Bars(
            key="labels",
            title=tr("Labels per class"),
            explanation=tr("How many labels each class has, in each split."),
            x_caption="",
            y_caption="",
            unit="count",
            names=[classes[label] for label in order],
            series=[
                Series(
                    split or tr("Labels"),
                    np.bincount(labels.label, part, len(classes))[order].astype(float),
                    tone,
                )
                for split, part, tone in zip(self._splits, parts, tones, strict=False)
            ],
            stacked=True,
            objects=lambda series, bar: labels[parts[series] & (labels.label == order[bar])],
        )

    def _sizes(self) -> Bars:
        bins = np.searchsorted(_SIDES, np.sqrt(np.maximum(self._labels.area, 0)), "right") - 1
        texts = tr("Sizes"), tr("The square root of each label's area."), tr("Pixels")
        return self._bars(
            "label_sizes", *texts, [*map(str, _SIDES)], np.where(self._boxed, bins, -1)
        )

    def _aspects(self) -> Bars:
        width, height = self._objects.xywh[self._labels.id, 2:].T
        bins = np.searchsorted([*_RATIOS.values()], width / np.maximum(height, 1e-9), "right") - 1
        texts = (
            tr("Aspect ratios"),
            tr("Tall boxes are on the left, and wide ones on the right."),
            tr("Width to height"),
        )
        return self._bars("aspects", *texts, [*_RATIOS], np.where(self._boxed, bins, -1))

    def _per_image(self) -> Bars:
        bins = np.searchsorted(_COUNTS, self._per_image_counts, "right") - 1
        names = [*map(str, _COUNTS[: max(bins.max() + 1, 3)])]
        texts = (
            tr("Labels per image"),
            tr("How many images have each number of labels."),
            tr("Labels"),
        )
        return self._bars("per_image", *texts, names, bins, of_images=True)

    def _attribute(self, name: str, values: Sequence[object]) -> Bars:
        place = {value: at for at, value in enumerate([*values, None])}
        cells = self._objects.cells(ATTRIBUTES)[self._labels.id]
        bins = np.array([place[(own or {}).get(name)] for own in cells])
        names = [*map(spelled, values), tr("(not set)")][: bins.max() + 1]
        texts = tr("Attribute: {name}", name=name), tr("How many labels have each value."), ""
        return self._bars(f"attribute:{name}", *texts, names, bins)

    def _image_sizes(self) -> Bars:
        images = self._review.images
        keys = np.where(images.size_known, images.sizes @ np.array([1 << 32, 1]), -1)
        common = [
            key
            for key, _ in Counter(keys[self._images & (keys > 0)].tolist()).most_common(
                _MOST_CLASSES
            )
        ]
        bins = np.where(keys > 0, len(common), -1)
        for place, key in enumerate(common):
            bins[keys == key] = place
        names = [*(f"{key >> 32} × {key & 0xFFFFFFFF}" for key in common), tr("Other sizes")]
        texts = tr("Image sizes"), tr("How many images have each width and height."), ""
        return self._bars(
            "image_sizes",
            *texts,
            names[: bins[self._images].max(initial=-1) + 1],
            bins,
            of_images=True,
        )

    def _positions(self) -> Matrix:
        xywh = self._objects.xywh[self._labels.id]
        sizes = self._review.images.sizes[self._labels.image]
        x, y = (
            ((xywh[:, :2] + xywh[:, 2:] / 2) / sizes * _GRID).clip(0, _GRID - 1).astype(np.int64).T
        )
        cell = np.where(self._boxed, y * _GRID + x, _GRID**2)
        names = [f"{(step + 0.5) / _GRID:.0%}" for step in range(_GRID)]
        return _matrix(
            np.bincount(cell, minlength=_GRID**2)[: _GRID**2].reshape(_GRID, _GRID),
            names,
            key="positions",
            title=tr("Positions"),
            explanation=tr("Where on its image the middle of each label lies."),
            x_caption=tr("From the left"),
            y_caption=tr("From the top"),
            objects=lambda row, column: self._labels[cell == row * _GRID + column],
        )

    def _together(self) -> Matrix:
        labels, counts = self._labels, np.bincount(self._labels.label).astype(np.float64)
        shown = descending_order(counts)[: min(_MOST_CLASSES, np.count_nonzero(counts))]
        has = np.array(
            [
                np.bincount(labels.image[labels.label == n], minlength=len(self._images)) > 0
                for n in shown
            ]
        )
        return _matrix(
            (has.astype(np.float32) @ has.T.astype(np.float32)).astype(np.int64),
            [self._review.classes[label] for label in shown],
            key="together",
            title=tr("Classes that occur together"),
            explanation=tr("How many images have both classes, among the commonest."),
            x_caption="",
            y_caption="",
            objects=lambda a, b: labels[
                (has[a] & has[b])[labels.image] & np.isin(labels.label, shown[[a, b]])
            ],
        )

    def _bars(
        self,
        key: str,
        title: str,
        explanation: str,
        axis: str,
        names: list[str],
        bins: Ints,
        of_images: bool = False,
    ) -> Bars:
        """`bins` has the bar of each label or image, or -1. With an `axis` it is a histogram."""
        counted = bins[(bins >= 0) & (self._images if of_images else True)]
        unit = tr("Images") if of_images else tr("Labels")
        of_labels = bins[self._labels.image] if of_images else bins
        return Bars(
            key=key,
            title=title,
            explanation=explanation,
            x_caption=axis,
            y_caption=unit if axis else "",
            unit="count",
            names=names,
            series=[Series(unit, np.bincount(counted, minlength=len(names)).astype(np.float64))],
            upright=bool(axis),
            objects=lambda _, bar: self._labels[of_labels == bar],
        )

    @cached_property
    def _boxed(self) -> Bools:
        """The labels whose box says something."""
        has_place = not self._review.ground_truth.annotations.labels_images
        is_stuff = self._objects.has(Flag.STUFF, self._labels.id)
        return ~is_stuff & ~np.isnan(self._labels.area) & has_place

    @cached_property
    def _per_image_counts(self) -> Ints:
        return np.bincount(self._labels.image, minlength=len(self._images))

    @cached_property
    def _splits(self) -> dict[str | None, Bools]:
        """The images of each, largest first."""
        splits = self._review.images.cells(SPLIT)
        names = Counter(splits[self._images].tolist()).most_common()
        return {name: (splits == name) & self._images for name, _ in names}


def _matrix(counts: Ints, names: list[str], **texts: Any) -> Matrix:
    shades = np.sqrt(counts / max(counts.max(), 1))
    every = [(row, column) for row in range(len(names)) for column in range(len(names))]
    return Matrix(
        unit="count", rows=names, columns=names, counts=counts, shades=shades, right=every, **texts
    )
