"""Merging the annotators' sets into a new one, and the objects that a person has to settle."""

from itertools import pairwise
from os import PathLike
from pathlib import Path

import numpy as np

from labelproof import formats
from labelproof.data.arrays import Ints, distinct, run_starts
from labelproof.data.objects import Flag, Objects
from labelproof.data.problems import InputError
from labelproof.data.progress import Progress, quietly
from labelproof.data.words import tr, tr_count
from labelproof.formats.exporting.conversion import Conversion
from labelproof.formats.parts import Part
from labelproof.metrics.people.ratings import NOTHING, Ratings
from labelproof.metrics.people.units import voted_map
from labelproof.review.notes import LEFT_OUT
from labelproof.review.rulings import Raters
from labelproof.review.saving import Saver
from labelproof.review.team import merging
from labelproof.review.team.disputes import Dispute, Version, find_disputes, versions_in
from labelproof.review.triage import Triage
from labelproof.review.workspace import Workspace


class Consensus:
    """It reads the sets, and never changes them."""

    def __init__(self, workspace: Workspace, raters: Raters, triage: Triage, saver: Saver) -> None:
        self._work, self._raters, self._triage, self._saver = workspace, raters, triage, saver
        self.with_open_disputes = False
        """Whether the images that still have an open dispute are written too."""
        self._quorum: int | None = None
        self._disputes: tuple[Ratings | None, int | None, list[Dispute]] = None, None, []

    @property
    def quorum(self) -> int | None:
        """The votes that an object needs. None: a majority of those who were given its image."""
        return self._quorum

    @quorum.setter
    def quorum(self, votes: int | None) -> None:
        most = len(self._raters.annotators)
        if votes is not None and not 1 <= votes <= most:
            raise InputError(
                tr("The quorum must be from 1 to {most}, the number of annotators.", most=most)
            )
        self._quorum = votes

    @property
    def disputes(self) -> list[Dispute]:
        """By image, decided ones included. Semantic maps have none: each pixel is voted on."""
        if self._work.scoring.task.counts_pixels:
            return []
        ratings = self._raters.ratings
        if self._disputes[0] is not ratings or self._disputes[1] != self._quorum:
            found = find_disputes(ratings, self._raters.annotators, self._needed(ratings.asked))
            self._disputes = ratings, self._quorum, found
        return [*self._disputes[2]]

    @property
    def undecided(self) -> list[Dispute]:
        return [dispute for dispute in self.disputes if not self.is_decided(dispute)]

    def decide(self, dispute: Dispute, version: Version | None) -> None:
        """Take one version as it is or, with None, leave the object out. This can be undone."""
        if version is not None and version not in dispute.versions:
            raise ValueError(tr("The version does not belong to this dispute."))
        self._settle(dispute, [] if version is None else [version])

    def keep_apart(self, dispute: Dispute) -> None:
        """Decide that its parts are separate objects, and take the first version of each."""
        self._settle(dispute, [part.versions[0] for part in dispute.parts])

    def is_decided(self, dispute: Dispute) -> bool:
        return all(part.key in self._triage.decisions for part in dispute.parts)

    def taken(self, dispute: Dispute) -> list[Version]:
        decisions = {self._triage.decisions.get(part.key) for part in dispute.parts}
        return [version for version in dispute.versions if version.key in decisions]

    def chosen(self, dispute: Dispute) -> Version | None:
        """The version that was taken or, of several, the first."""
        return next(iter(self.taken(dispute)), None)

    def objects(self, progress: Progress = quietly) -> Objects:
        """The merged set. An undecided object is in it if a quorum drew it, in whatever class."""
        return self._merged(progress)[0]

    @property
    def richest_format(self) -> str:
        if self._work.scoring.task.counts_pixels:
            return "maps"
        return "coco-panoptic" if self._is_map else "coco"

    @property
    def unsettled_images(self) -> Ints:
        return distinct(np.array([dispute.image for dispute in self.undecided], np.int64))

    @property
    def images(self) -> Ints:
        """Those that are written."""
        given = self._raters.per_image.nonzero()[0]
        return given if self.with_open_disputes else np.setdiff1d(given, self.unsettled_images)

    @property
    def left_open(self) -> str | None:
        """What becomes of the disputes that nobody has settled."""
        if not (disputes := self.undecided):
            return None
        count = tr_count(
            "{count:,} dispute is still open.", "{count:,} disputes are still open.", len(disputes)
        )
        if not self.with_open_disputes:
            outcome = tr_count(
                "That leaves out {count:,} image of {all:,}.",
                "That leaves out {count:,} images of {all:,}.",
                len(self.unsettled_images),
                all=np.count_nonzero(self._raters.per_image),
            )
            return f"{count} {outcome}"
        kept = (self._members() >= 0).sum(axis=1)
        outcome = tr_count(
            "{count:,} object that no quorum drew is left out.",
            "{count:,} objects that no quorum drew are left out.",
            sum(not any(kept[part.unit] for part in each.parts) for each in disputes),
        )
        return f"{count} {outcome}"

    def losses(self, format: str | None = None, progress: Progress = quietly) -> list[str]:
        """What writing in a format would lose."""
        return self._draft(format, progress)[1]

    def write(
        self,
        path: str | PathLike[str],
        format: str | None = None,
        replace: bool = False,
        progress: Progress = quietly,
    ) -> int:
        """As a new set, of the images that are settled. Returns the number of its objects."""
        return self.export(Path(path), format, replace, progress)[0]

    def export(
        self, path: Path, format: str | None, replace: bool = False, progress: Progress = quietly
    ) -> tuple[int, list[str]]:
        """`write` and `losses` together, which merges only once."""
        self._saver.refuse_to_overwrite(path)
        draft, losses = self._draft(format, progress)
        draft.write(path, replace, progress)
        return len(draft.ids), losses

    def _settle(self, dispute: Dispute, taken: list[Version]) -> None:
        with self._work.history.step("settle"):
            for part in dispute.parts:
                choice = next((each.key for each in part.versions if each in taken), LEFT_OUT)
                self._triage.decide(part.key, choice)

    def _needed(self, asked: Ints) -> Ints:
        return asked // 2 + 1 if self._quorum is None else np.minimum(asked, self._quorum)

    def _members(self) -> Ints:
        """By unit and annotator, the versions that go into the merged set."""
        ratings, decisions = self._raters.ratings, self._triage.decisions
        drawn = (ratings.ids >= 0).sum(axis=1) >= self._needed(ratings.asked)
        ids = np.where(drawn[:, None], ratings.ids, NOTHING)
        numbers = [owner.number for owner in self._raters.annotators]
        ruled = [[row for key in decisions for n, row in key if n == number] for number in numbers]
        for unit in np.flatnonzero(np.any([*map(np.isin, ratings.ids.T, ruled)], axis=0)).tolist():
            keys = [*zip(numbers, ratings.ids[unit].tolist(), strict=True)]
            if choice := decisions.get(tuple(key for key in keys if key[1] >= 0)):
                ids[unit] = [key[1] if key == choice else NOTHING for key in keys]
        return ids

    def _merged(self, progress: Progress) -> tuple[Objects, Ints]:
        """The objects and, by object and annotator, the versions that each is made of."""
        work, annotators = self._work, self._raters.annotators
        if len(annotators) < 2:
            raise InputError(tr("A consensus needs at least two annotators."))
        if self._work.scoring.task.counts_pixels:
            objects = self._voted_maps(progress)
            return objects, np.full((len(objects), len(annotators)), NOTHING)
        ids = self._members()
        ids = ids[(ids >= 0).any(axis=1)]
        versions, unit = versions_in(ids, annotators)
        objects = merging.merged(versions, unit, work.classes)
        if self._work.scoring.task.compares_pixels:
            merging.merge_masks(objects, versions, unit, work.images, progress)
        order = np.lexsort((*objects.xywh.T[::-1], objects.image))
        objects, ids = objects[order], ids[order]
        if self._is_map:
            for start, stop in pairwise([*run_starts(objects.image).nonzero()[0], len(objects)]):
                size = work.images.size(objects.image[start])
                merging.remove_overlaps(objects.view(slice(start, stop)), size)
        kept = (~objects.has(Flag.DELETED)).nonzero()[0]
        return objects[kept], ids[kept]

    def _voted_maps(self, progress: Progress) -> Objects:
        self._work.dataset.read_maps()
        people, given = self._raters.people, self._raters.per_image
        parts, needed = [Objects.of_boxes([], [], [])], self._needed(given)
        for image in given.nonzero()[0].tolist():
            progress(tr("Merging"), image / len(given))
            voted = voted_map(people, self._work.images, image, int(needed[image]))
            parts.append(merging.segments(voted, image))
        return Objects.joined(*parts)

    @property
    def _is_map(self) -> bool:
        of_maps = all(owner.annotations.is_map for owner in self._raters.annotators)
        return of_maps and self._work.scoring.task.compares_pixels

    def _draft(self, format: str | None, progress: Progress) -> tuple[Conversion, list[str]]:
        """Ready to be written, and what that would lose."""
        (objects, ids), annotators = self._merged(progress), self._raters.annotators
        if not len(kept := self.images):
            raise InputError(
                tr(
                    "Every image has an open dispute, so there is nothing to write. Settle some, "
                    "or write the open ones too (--with-open-disputes)."
                )
            )
        rows = np.isin(objects.image, kept).nonzero()[0]
        objects, ids = objects[rows], ids[rows]
        ties = merging.vote_on_attributes(objects, [a.annotations.objects for a in annotators], ids)
        objects.image = kept.searchsorted(objects.image)
        # Objects may overlap unless all sets are maps, and then a map is no model for them.
        model = min(annotators, key=lambda owner: owner.annotations.is_map)
        source = Part.without_records(model.source, kept)
        format = format or self.richest_format
        draft = formats.draft(format, source, objects, self._work.classes, progress)
        tied = [
            tr_count(
                'The votes on "{name}" are tied, so it is left unset ({count:,} object).',
                'The votes on "{name}" are tied, so it is left unset ({count:,} objects).',
                count,
                name=name,
            )
            for name, count in ties.items()
        ]
        return draft, [*draft.losses, *tied]
