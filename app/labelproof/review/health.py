"""The health of a dataset: what stands out in its labels, and its photos' faults and copies."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from labelproof import formats
from labelproof.checks.dataset_checks import remarks
from labelproof.data.arrays import Bools, Ints
from labelproof.data.columns import SPLIT
from labelproof.data.images import Images
from labelproof.data.problems import SEVERITIES, Finding, Severity
from labelproof.data.progress import Progress, quietly
from labelproof.data.words import tr_count
from labelproof.metrics.comparison import Figures
from labelproof.review.copy_labels import CopyLabels
from labelproof.review.curation import Curation
from labelproof.review.saving import Saver
from labelproof.review.workspace import Workspace

if TYPE_CHECKING:
    from labelproof.checks.photo_survey import Survey

_SEVERITIES: dict[str, Severity] = {
    "damaged-photo": "error",
    "leaked-photo": "error",
    "copied-photo": "warning",
    "copies-disagree": "warning",
    "blank-photo": "warning",
    "dark-photo": "note",
    "blurred-photo": "note",
}


@dataclass(frozen=True, eq=False)
class CheckedPhotos:
    """The review's images come first, and then those of the splits that it did not open."""

    names: list[str]
    paths: list[Path | None]
    splits: list[str | None]
    survey: "Survey"
    labels: CopyLabels

    @cached_property
    def copies(self) -> list[list[int]]:
        """Each group begins with the one to keep: the largest, and of equals the plainest name."""
        groups, pixels = self.survey.pairs.groups(), self.survey.pixels
        return [sorted(group, key=lambda n: (-pixels[n], len(self.names[n]))) for group in groups]

    @cached_property
    def across_splits(self) -> list[list[int]]:
        return [group for group in self.copies if len({self.splits[n] for n in group} - {None}) > 1]


class Health:
    def __init__(self, workspace: Workspace, curation: Curation, saver: Saver) -> None:
        self._work, self._curation, self._saver = workspace, curation, saver
        self.photos: CheckedPhotos | None = None
        """Set by `check_photos`, or to what `read_photos` gave."""
        self._found: tuple[object, list[Finding]] = None, []

    def read_photos(self, progress: Progress = quietly) -> CheckedPhotos:
        """This changes nothing, so it may run on another thread while the review is edited."""
        from labelproof.checks.photo_survey import survey

        own = self._work.images
        names, paths, splits = [*own.names], [*own.photos], [*own.cells(SPLIT)]
        taken, are_nested = set(names), bool(self._work.sets[0].source.listed_in)
        seen = set(paths) if are_nested else set()  # `trainval` repeats `train` and `val`
        for split, images in self._other_splits(progress):
            for name, path in zip(images.names, images.photos, strict=True):
                if path not in seen:
                    names.append(f"{split}/{name}" if name in taken else name)
                    paths.append(path)
                    splits.append(split)
            taken.update(images.names)
            seen.update(images.photos if are_nested else ())
        found = survey(paths, progress)
        return CheckedPhotos(names, paths, splits, found, CopyLabels(self._work, found.pairs))

    def check_photos(self, progress: Progress = quietly) -> CheckedPhotos:
        self.photos = self.read_photos(progress)
        return self.photos

    @property
    def findings(self) -> list[Finding]:
        """Gravest first. Photos have none before they are read, or once they are excluded."""
        work, truth = self._work, self._work.ground_truth
        state = truth, [*work.history.done], self.photos, len(work.dataset.scanner.pending)
        if self._found[0] != state:
            found = (
                []
                if state[-1]
                else remarks(truth.annotations, work.images, work.classes, str(truth.source.path))
            )
            found += self._of_photos(self.photos) if self.photos else ()
            self._found = state, sorted(found, key=lambda each: SEVERITIES.index(each.severity))
        return self._found[1]

    @property
    def extras(self) -> list[int]:
        """All but one of each group of copies that are not excluded.

        The one that stays has labels if any has, and is for training if it can be.
        """
        if not (photos := self.photos):
            return []
        extras, count, truth = [], len(self._work.images), self._work.ground_truth.annotations
        labelled = {*np.bincount(truth.objects.image[truth.existing_rows()]).nonzero()[0].tolist()}
        labelled.update(self._work.dataset.scanner.pending)
        for group in self._included(photos.copies):
            group.sort(key=lambda n: (n < count, n not in labelled, not _trains(photos.splits[n])))
            extras += [image for image in group[1:] if image < count]
        return sorted(extras)

    def exclude_extras(self) -> None:
        self._curation.exclude(self.extras)

    @property
    def leaked(self) -> Ints:
        """The review's images that are not for training, and have a copy in another split."""
        groups, splits = (
            (self.photos.across_splits, self.photos.splits) if self.photos else ([], [])
        )
        own = (n for group in groups for n in group if n < len(self._work.images))
        return np.array(sorted(n for n in own if not _trains(splits[n])), np.int64)

    def figures_without(self, images: Ints | Bools) -> Figures:
        """The headline figures, as if those images were not in the dataset."""
        work, groups = self._work, np.zeros(len(self._work.images), np.int64)
        work.dataset.read_maps()
        groups[images] = 1
        analysis = work.scoring.task.analyse(work.scoring.roles, work.comparison)
        return analysis.figures_by_group(groups, 2)[0]

    def _other_splits(self, progress: Progress) -> Iterator[tuple[str, Images]]:
        """Shorter names come first, and so `train` before `trainval`."""
        source, photos = self._work.sets[0].source, self._saver.origin.options.get("images")
        others = set(self._work.dataset.project.splits) - set(self._work.images.cells(SPLIT))
        place = source.opened_folder  # of an archive, where it was unpacked
        given = formats.Input(place, source.format, source.class_file, encoding=source.encoding)
        own = self._work.images
        known = [{*compress(own.photos, own.cells(SPLIT) == s)} for s in set(own.cells(SPLIT))]
        for split in sorted(others, key=lambda name: (len(name), name)) if place.exists() else ():
            images = formats.load([given], photos, progress, split=split).images
            if {*images.photos} not in known:  # one folder may be given under two names
                known.append({*images.photos})
                yield split, images

    def _included(self, groups: list[list[int]]) -> list[list[int]]:
        excluded = set(np.flatnonzero(self._curation.excluded).tolist())
        kept = ([image for image in group if image not in excluded] for group in groups)
        return [group for group in kept if len(group) > 1]

    def _of_photos(self, photos: CheckedPhotos) -> Iterator[Finding]:
        survey, included = photos.survey, ~self._work.images.excluded
        leaks = (
            g
            for g in self._included(photos.across_splits)
            if len({photos.splits[n] for n in g}) > 1
        )
        faulty = {
            "damaged-photo": np.flatnonzero(survey.damaged).tolist(),
            "leaked-photo": [image for group in leaks for image in group],
            "copied-photo": [image for group in self._included(photos.copies) for image in group],
            "copies-disagree": photos.labels.disagreeing(included).tolist(),
            "blank-photo": np.flatnonzero(survey.blank).tolist(),
            "dark-photo": np.flatnonzero(survey.dark).tolist(),
            "blurred-photo": np.flatnonzero(survey.blurred).tolist(),
        }
        open_images = {*included.nonzero()[0].tolist()}
        for code, severity in _SEVERITIES.items():
            if own := sorted({*faulty[code]} & open_images):
                place = str(self._work.ground_truth.source.path), photos.names[own[0]]
                message = _sentence(code, len(own))
                yield Finding(code, severity, message, *place, len(own), images=np.array(own))


def _sentence(code: str, count: int) -> str:
    return {
        "damaged-photo": tr_count(
            "A photo is damaged or cut short.", "{count:,} photos are damaged or cut short.", count
        ),
        "leaked-photo": tr_count(
            "A photo has a copy in another split, which flatters scores.",
            "{count:,} photos have a copy in another split, which flatters scores.",
            count,
        ),
        "copied-photo": tr_count("A photo has a copy.", "{count:,} photos have a copy.", count),
        "copies-disagree": tr_count(
            "A photo has other labels than its copy.",
            "{count:,} photos have other labels than their copies.",
            count,
        ),
        "blank-photo": tr_count("A photo is blank.", "{count:,} photos are blank.", count),
        "dark-photo": tr_count("A photo is very dark.", "{count:,} photos are very dark.", count),
        "blurred-photo": tr_count("A photo is blurred.", "{count:,} photos are blurred.", count),
    }[code]


def _trains(split: str | None) -> bool:
    return "train" in (split or "").lower()
