"""What the labels look like: their embeddings, and what those say about them."""

from collections.abc import Callable
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import NDArray

from labelproof.data.arrays import Floats, Ints
from labelproof.data.objects import Flag, Objects
from labelproof.data.problems import InputError
from labelproof.data.progress import Progress, quietly
from labelproof.data.words import tr
from labelproof.formats.embeddings import VisionModel, embedded, read_vectors
from labelproof.metrics.suspects.looks import Looks, Sight
from labelproof.review.sets import ObjectSet
from labelproof.review.workspace import Workspace

_FEWEST_LABELS = 3


class Appearance:
    def __init__(self, workspace: Workspace) -> None:
        self._work = workspace
        self._sights: dict[int, Sight] = {}
        """By the number of the set."""

    @property
    def sight(self) -> Sight | None:
        """Of the ground truth."""
        return (
            self._sights.get(self._work.ground_truth.number)
            if self._sights and self.applies
            else None
        )

    def take(self, sight: Sight) -> None:
        self._sights[sight.number] = sight

    @property
    def is_ready(self) -> bool:
        return self.sight is not None

    @property
    def applies(self) -> bool:
        """Semantic maps have no objects to look at."""
        return (
            self._work.ground_truth.annotations.has_instances
            and not self._work.scoring.task.counts_pixels
        )

    def look(
        self,
        model: str | PathLike[str] | None = None,
        download: bool = False,
        progress: Progress = quietly,
    ) -> None:
        """Embed the labels with a model of the Hugging Face hub, or one in a folder.

        The network is used only with `download`, and only for a model that is not here yet.
        """
        self._work.dataset.read_maps(progress=progress)
        self.take(self.looking(VisionModel(model, download))(progress))

    def looking(self, model: VisionModel) -> Callable[[Progress], Sight]:
        """The work of `look`, on the labels as they are now. It may run while they are edited."""
        truth, images = self._work.ground_truth, self._work.images
        rows = self._judged_rows()
        if not any(images.photos):
            raise InputError(tr("Looking at the pixels needs the photos. Give their folder."))
        labels, is_whole = truth.annotations.objects[rows], truth.source.labels_images

        def work(progress: Progress) -> Sight:
            vectors = embedded(
                model, images, labels.image, None if is_whole else labels.xywh, progress
            )
            return _sight(truth.number, rows, labels, vectors, progress)

        return work

    def load(self, embeddings: object, progress: Progress = quietly) -> None:
        """Take the user's own: an array or a file, with a row for each label as first read."""
        self._work.dataset.read_maps(progress=progress)
        truth, (vectors, ids) = self._work.ground_truth, read_vectors(embeddings)
        rows = self._judged_rows()
        places = self._places(truth, rows, len(vectors), ids)
        rows, vectors = rows[places >= 0], vectors[places[places >= 0]]
        self.take(_sight(truth.number, rows, truth.annotations.objects[rows], vectors, progress))

    def oddness(self) -> Floats:
        """By row of the ground truth: how unlike its class a label is. NaN if it is unseen."""
        return self._by_row(lambda looks, at, label: looks.oddness(at, label))

    def likeness(self, row: int) -> Floats:
        """By row of the ground truth: how much a label looks like one, from -1 to 1."""
        own = self._seen(np.array([row]))[1]
        if not len(own):
            raise InputError(tr("That label has not been looked at. Look at the pixels again."))
        return self._by_row(lambda looks, at, _: looks.likeness(own.item())[at])

    def _by_row(self, measure: Callable[[Looks, Ints, Ints], Floats]) -> Floats:
        labels = self._work.ground_truth.annotations
        found, (rows, at) = np.full(len(labels.objects), np.nan), self._seen(labels.existing_rows())
        if self.sight:
            found[rows] = measure(self.sight.looks, at, labels.objects.label[rows])
        return found

    def _seen(self, rows: Ints) -> tuple[Ints, Ints]:
        objects = self._work.ground_truth.annotations.objects
        return self.sight.seen(objects, rows) if self.sight else (rows[:0], rows[:0])

    def _places(self, truth: ObjectSet, rows: Ints, count: int, ids: list[str] | None) -> Ints:
        """Where each label's embedding is among so many, or -1."""
        source, objects = truth.source, truth.annotations.objects
        first_read = len(source.records) or len(objects)  # a segment has no record
        if ids is not None:
            place = {own: at for at, own in enumerate(ids)}
            names = (self._work.images.names[image] for image in objects.image[rows].tolist())
            pairs = zip(names, map(truth.annotations.cite, rows.tolist()), strict=True)
            is_whole, has_ids = source.labels_images, bool(source.annotation_ids)
            keys = ((f"{n}#{i}", n if is_whole else i if has_ids else "") for n, i in pairs)
            return np.array(
                [place.get(full, place.get(short, -1)) for full, short in keys], np.int64
            )
        if count == first_read:
            return np.where(rows < count, rows, -1)
        if count == len(source.annotation_ids):  # with the records that were left out
            return np.append(source.records, -1).take(rows, mode="clip")
        if source.labels_images and count == len(self._work.images):
            return objects.image[rows]
        message = tr(
            "There are {count:,} embeddings and {labels:,} labels. Give one for each label, in the "
            'order of the files, or a .npz file with "embeddings" and their "ids".',
            count=count,
            labels=first_read,
        )
        raise InputError(message)

    def _judged_rows(self) -> Ints:
        """A crowd, or all of a class's pixels, is no one thing to look at."""
        if not self.applies:
            raise InputError(tr("The semantic task has no objects to look at."))
        labels = self._work.ground_truth.annotations
        rows = labels.existing_rows()
        return rows[~labels.objects.has(Flag.CROWD | Flag.STUFF | Flag.IGNORED, rows)]


def _sight(
    number: int, rows: Ints, labels: Objects, vectors: NDArray[Any], progress: Progress
) -> Sight:
    seen = np.flatnonzero(np.isfinite(vectors).all(axis=1))
    if len(seen) < _FEWEST_LABELS:
        raise InputError(tr("Too few labels have a photo or an embedding to be compared."))
    vectors = vectors if len(seen) == len(vectors) else vectors[seen]
    looks = Looks(vectors, labels.label[seen], labels.image[seen], progress)
    return Sight(number, rows[seen], labels.xywh[seen], looks)
