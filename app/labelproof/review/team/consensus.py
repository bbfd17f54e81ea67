"""Merging the annotators' sets into a new one, and the objects that a person has to settle."""

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from labelproof import formats
from labelproof.data.arrays import Bools, Ints, run_starts
from labelproof.data.objects import Objects
from labelproof.data.problems import InputError
from labelproof.data.progress import Progress, quietly
from labelproof.data.words import counted
from labelproof.formats.people.stand_in import stand_in
from labelproof.metrics.people.ratings import NOTHING, Ratings
from labelproof.metrics.people.units import voted_map
from labelproof.review.sets import ObjectSet, ReviewObject
from labelproof.review.team import merging
from labelproof.review.triage import LEFT_OUT, ObjectKey

if TYPE_CHECKING:
    from labelproof.review.team.team import Team


class Version(NamedTuple):
    number: int
    """The annotator's, from 1, so that a number means the same person in every dispute."""
    set: ObjectSet
    id: int

    @property
    def object(self) -> ReviewObject:
        return ReviewObject(self.set, self.id)

    @property
    def key(self) -> ObjectKey:
        return self.set.number, self.id


class Dispute(NamedTuple):
    """An object for which no one class has a quorum."""

    key: tuple[ObjectKey, ...]
    """The same for as long as the dispute is between the same objects."""
    image: int
    versions: list[Version]
    reason: str


class Consensus:
    """It reads the sets, and never changes them."""

    def __init__(self, team: "Team") -> None:
        self._team, self._review = team, team.review
        self._quorum: int | None = None
        self._disputes: tuple[Ratings | None, int | None, dict[int, Dispute]] = None, None, {}

    @property
    def quorum(self) -> int | None:
        """The votes that an object needs. None: a majority of those who were given its image."""
        return self._quorum

    @quorum.setter
    def quorum(self, votes: int | None) -> None:
        most = len(self._team.annotators)
        if votes is not None and not 1 <= votes <= most:
            raise InputError(f"The quorum must be from 1 to {most}, the number of annotators.")
        self._quorum = votes

    @property
    def disputes(self) -> list[Dispute]:
        """By image, decided ones included. Semantic maps have none: each pixel is voted on."""
        return list(self._disputed_units().values())

    @property
    def undecided(self) -> list[Dispute]:
        return [dispute for dispute in self.disputes if not self.is_decided(dispute)]

    def decide(self, dispute: Dispute, version: Version | None) -> None:
        """Take one version as it is or, with None, leave the object out. This can be undone."""
        if version is not None and version not in dispute.versions:
            raise ValueError("The version does not belong to this dispute.")
        self._review.triage.decide(dispute.key, LEFT_OUT if version is None else version.key)

    def reopen(self, dispute: Dispute) -> None:
        self._review.triage.decide(dispute.key, None)

    def is_decided(self, dispute: Dispute) -> bool:
        return dispute.key in self._review.triage.decisions

    def chosen(self, dispute: Dispute) -> Version | None:
        decision = self._review.triage.decisions.get(dispute.key)
        return next((version for version in dispute.versions if version.key == decision), None)

    def objects(self, progress: Progress = quietly) -> Objects:
        """The merged set. An undecided object is in it if a quorum drew it, in whatever class."""
        if len(self._team.annotators) < 2:
            raise InputError("A consensus needs at least two annotators.")
        review, given = self._review, self._team.annotators_per_image
        parts = [Objects.of_boxes([], [], [])]
        if review.task == "semantic":
            review.read_maps()
            people, needed = self._team.people, self._needed(given)
            for image in given.nonzero()[0].tolist():
                progress("Merging", image / len(given))
                voted = voted_map(people, review.images, image, int(needed[image]))
                parts.append(merging.segments(voted, image))
            return Objects.joined(*parts)
        ratings, disputes = self._team.ratings, self._disputed_units()
        order, drawn = ratings.image.argsort(kind="stable"), self._drawn_by_quorum(ratings)
        for units in np.split(order, run_starts(ratings.image[order]).nonzero()[0])[1:]:
            progress("Merging", (image := int(ratings.image[units[0]])) / len(given))
            size, found = review.images.size(image), parts[:1]
            for unit in units.tolist():
                versions = self._versions(ratings, unit) if drawn[unit] else []
                if unit in disputes and self.is_decided(disputes[unit]):
                    versions = [v for v in [self.chosen(disputes[unit])] if v is not None]
                if versions:
                    rows = (v.set.annotations.objects[np.array([v.id])] for v in versions)
                    own = Objects.joined(*rows)
                    found.append(merging.merged(own, review.classes, size, review.task != "boxes"))
            objects = Objects.joined(*found)
            objects = objects[np.lexsort(objects.xywh.T[::-1])]
            parts.append(merging.without_overlaps(objects, size) if self._is_map else objects)
        return Objects.joined(*parts)

    @property
    def richest_format(self) -> str:
        if self._review.task == "semantic":
            return "maps"
        return "coco-panoptic" if self._is_map else "coco"

    @property
    def left_open(self) -> str | None:
        """A sentence on what becomes of the disputes that nobody has settled."""
        disputes = self._disputed_units()
        units = [unit for unit, dispute in disputes.items() if not self.is_decided(dispute)]
        if not units:
            return None
        dropped = np.count_nonzero(~self._drawn_by_quorum(self._team.ratings)[units])
        return (
            f"{counted(len(units), 'dispute')} still open. {counted(int(dropped), 'object')} "
            "that no quorum drew would be left out."
        )

    def losses(self, format: str | None = None) -> list[str]:
        """What writing in a format would lose."""
        source, objects = self._portable(self.objects())
        return formats.draft(
            format or self.richest_format, source, objects, self._review.classes
        ).losses

    def write(
        self,
        path: str | PathLike[str],
        format: str | None = None,
        replace: bool = False,
        progress: Progress = quietly,
    ) -> int:
        """As a new set, on the images of all annotators. Returns the number of its objects."""
        self._review.refuse_to_overwrite(target := Path(path))
        source, objects = self._portable(self.objects(progress))
        format = format or self.richest_format
        draft = formats.draft(format, source, objects, self._review.classes, progress)
        draft.write(target, replace, progress)
        return len(objects)

    @property
    def _is_map(self) -> bool:
        of_maps = all(owner.annotations.is_map for owner in self._team.annotators)
        return of_maps and self._review.task != "boxes"

    def _portable(self, objects: Objects) -> tuple[formats.Source, Objects]:
        kept = self._team.annotators_per_image.nonzero()[0]
        objects.image = kept.searchsorted(objects.image)
        # Objects may overlap unless all sets are maps, and then a map is no model for them.
        model = min(self._team.annotators, key=lambda owner: owner.annotations.is_map)
        return stand_in(model.source, kept), objects

    def _needed(self, asked: Ints) -> Ints:
        return asked // 2 + 1 if self._quorum is None else np.minimum(asked, self._quorum)

    def _drawn_by_quorum(self, ratings: Ratings) -> Bools:
        return np.asarray((ratings.ids >= 0).sum(axis=1) >= self._needed(ratings.asked))

    def _versions(self, ratings: Ratings, unit: int) -> list[Version]:
        ids = enumerate(zip(self._team.annotators, ratings.ids[unit].tolist(), strict=True), 1)
        return [Version(number, owner, row) for number, (owner, row) in ids if row >= 0]

    def _disputed_units(self) -> dict[int, Dispute]:
        if self._review.task == "semantic":
            return {}
        ratings = self._team.ratings
        if self._disputes[0] is not ratings or self._disputes[1] != self._quorum:
            votes, asked = ratings.votes() * (ratings.labels != NOTHING), ratings.asked
            most = votes.max(axis=1)
            tied = (votes == most[:, None]).sum(axis=1) > most
            units = (tied | (most < self._needed(asked))).nonzero()[0].tolist()
            found = [(unit, self._dispute(ratings, unit, int(asked[unit]))) for unit in units]
            found.sort(key=lambda entry: (entry[1].image, entry[1].key))
            self._disputes = ratings, self._quorum, dict(found)
        return self._disputes[2]

    def _dispute(self, ratings: Ratings, unit: int, asked: int) -> Dispute:
        image, versions = int(ratings.image[unit]), self._versions(ratings, unit)
        key = tuple(sorted(version.key for version in versions))
        said = ", ".join(f"{version.set.name} has {version.object.label}" for version in versions)
        others = "the other has" if asked - len(versions) == 1 else "the others have"
        rest = f"; {others} nothing that matches" if asked > len(versions) else ""
        return Dispute(key, image, versions, f"{said}{rest}.")
