"""Work on a dataset as a whole: edits of many labels, tags, excluded images and subsets."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from os import PathLike, fsencode
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from labelproof import formats
from labelproof.data import boxes
from labelproof.data.arrays import Bools, Ints
from labelproof.data.columns import CORNERS, EXCLUDED
from labelproof.data.objects import Flag
from labelproof.data.problems import SaveError
from labelproof.data.progress import Progress, quietly
from labelproof.data.words import tr, tr_count
from labelproof.formats.parts import Part
from labelproof.review.editor import Editor
from labelproof.review.history import About, Edit, Mark
from labelproof.review.notes import ObjectKey
from labelproof.review.saving import Saver
from labelproof.review.sets import ReviewObject
from labelproof.review.workspace import Workspace

if TYPE_CHECKING:
    from labelproof.formats.exporting.conversion import Bringing, Conversion

_ROUNDING = 0.06  # pixels; a box that sticks out by less was only rounded in its file

ImageChoice = Iterable[str | int]
"""Names or numbers."""


class Plan(NamedTuple):
    """An edit that is yet to be made. It holds until the next one."""

    targets: list[ReviewObject]
    sentence: str
    """What it would do, with the count."""
    apply: Callable[[], object]
    """One undo step."""


class Curation:
    def __init__(self, workspace: Workspace, editor: Editor, saver: Saver) -> None:
        self._work, self._editor, self._saver = workspace, editor, saver
        self._tags: dict[About, bool] = workspace.notebook.tables["tags"]

    # Edits of many labels

    def labels_of(self, name: str) -> list[ReviewObject]:
        self._work.dataset.read_maps()
        if (label := self._work.dataset.find_class(name)) is None:
            raise ValueError(tr("There is no class called {name!r}.", name=name))
        return self._labels(self._work.ground_truth.annotations.existing_rows(label))

    def deleting(self, targets: list[ReviewObject]) -> Plan:
        sentence = tr_count("Delete {count:,} label", "Delete {count:,} labels", len(targets))
        return Plan(targets, sentence, partial(self._editor.delete, targets))

    def relabelling(self, targets: list[ReviewObject], name: str) -> Plan:
        targets = [target for target in targets if target.label != name]
        sentence = tr_count(
            "Change {count:,} label to {name}",
            "Change {count:,} labels to {name}",
            len(targets),
            name=name,
        )
        return Plan(targets, sentence, partial(self._editor.set_label, targets, name))

    def dropping_duplicates(self) -> Plan:
        """Of labels that nearly coincide and have one class, the first stays."""
        self._work.dataset.read_maps()
        twins, truth = self._work.comparison.duplicate_labels(), self._work.ground_truth
        targets = self._labels(
            twins.id[twins.label == truth.annotations.objects.label[twins.other]]
        )
        sentence = tr_count(
            "Delete {count:,} duplicate label", "Delete {count:,} duplicate labels", len(targets)
        )
        return Plan(targets, sentence, partial(self._editor.delete, targets))

    def clipping(self) -> Plan:
        """Rotated boxes stay as they are, since a cut one would be no rectangle."""
        annotations, images = self._work.ground_truth.annotations, self._work.images
        objects = annotations.objects[rows := annotations.existing_rows()]
        corners, sizes = boxes.corners(objects.xywh), images.sizes[objects.image]
        outside = ((corners[:, :2] < -_ROUNDING) | (corners[:, 2:] > sizes + _ROUNDING)).any(axis=1)
        is_framed = images.size_known[objects.image] | self._work.ground_truth.source.normalised
        targets = self._labels(rows[outside & is_framed & ~objects.have(CORNERS)])
        return Plan(
            targets,
            tr_count(
                "Clip {count:,} label to its image",
                "Clip {count:,} labels to their images",
                len(targets),
            ),
            partial(self._editor.clip, targets),
        )

    # Tags

    @property
    def tags(self) -> list[str]:
        return sorted({str(about.detail) for about in self._tags})

    def tag(self, what: Iterable[str | int | ReviewObject], tag: str, on: bool = True) -> None:
        """Give images or objects a tag, or take it away."""
        if not (tag := tag.strip()) or not tag.isprintable():
            raise ValueError(tr("A tag is one line of text."))
        keys = (
            About(objects=((each.owner.number, each.id),), detail=tag)
            if isinstance(each, ReviewObject)
            else About(image=self._work.dataset.image_index(each), detail=tag)
            for each in what
        )
        self._work.enter("tag", "tags", dict.fromkeys(keys, on or None))

    def tagged(self, tag: str) -> tuple[list[int], list[ObjectKey]]:
        """The images and the objects that have it."""
        found = [about for about in self._tags if about.detail == tag]
        images = [about.image for about in found if about.image is not None]
        return images, [key for about in found for key in about.objects]

    # Subsets

    @property
    def excluded(self) -> Bools:
        return self._work.images.excluded

    def exclude(self, images: ImageChoice, excluded: bool = True) -> None:
        """Leave images out of exports. Their files stay as they are."""
        was = self.excluded
        marks = [
            Mark("images", (EXCLUDED.name, image), (not excluded) or None, excluded or None)
            for image in self._numbers(images)
            if was[image] != excluded
        ]
        self._work.history.do(Edit("exclude" if excluded else "include", marks=marks))

    def subset(
        self, images: ImageChoice | None, format: str | None = None, progress: Progress = quietly
    ) -> "Conversion":
        """Some images (default: all) with all their labels, ready to be written."""
        self._work.dataset.read_maps(progress=progress)
        truth, kept = self._work.ground_truth, np.sort(self._included(images))
        objects = truth.annotations.objects.copy()
        objects.flags[~np.isin(objects.image, kept)] |= Flag.DELETED
        objects.image = kept.searchsorted(objects.image).clip(max=len(kept) - 1)
        source, format = Part(truth.source, kept), format or truth.richest_format
        return formats.draft(format, source, objects, self._work.classes, progress)

    def export(
        self,
        path: str | PathLike[str],
        images: ImageChoice | None = None,
        format: str | None = None,
        photos: "Bringing | None" = None,
        replace: bool = False,
        progress: Progress = quietly,
    ) -> list[str]:
        """Write a `subset` as a new dataset. Returns what that lost."""
        self._saver.refuse_to_overwrite(Path(path))
        subset = self.subset(images, format, progress)
        subset.write(Path(path), replace, progress, photos)
        return [*subset.losses]

    def export_list(self, path: str | PathLike[str], images: ImageChoice | None = None) -> None:
        """Write the names of some images, one a line and in the order given."""
        self._saver.refuse_to_overwrite(Path(path))
        names = (self._work.images.names[image] for image in self._included(images))
        formats.write_atomically(Path(path), b"".join(fsencode(name) + b"\n" for name in names))

    def _included(self, images: ImageChoice | None) -> Ints:
        chosen = np.array(
            self._numbers(range(len(self._work.images)) if images is None else images), np.int64
        )
        if not len(kept := chosen[~self.excluded[chosen]]):
            raise SaveError(tr("There is nothing to export: no image is chosen and not excluded."))
        return kept

    def _numbers(self, images: ImageChoice) -> Sequence[int]:
        return [*dict.fromkeys(map(self._work.dataset.image_index, images))]

    def _labels(self, rows: Ints) -> list[ReviewObject]:
        return [*map(partial(ReviewObject, self._work.ground_truth), rows.tolist())]
