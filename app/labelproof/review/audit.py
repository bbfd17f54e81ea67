"""Accepting or rejecting a delivery of labels, by checking a random sample of its images."""

import secrets
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from itertools import dropwhile, takewhile
from typing import Any, Literal, Protocol

import numpy as np

from labelproof.data.arrays import Floats, Ints
from labelproof.data.boxes import Box
from labelproof.data.objects import Flag, Objects
from labelproof.data.problems import InputError
from labelproof.data.words import tr, tr_count
from labelproof.metrics.acceptance import Delivery, Sample
from labelproof.review.flags import KINDS, Flags
from labelproof.review.history import About
from labelproof.review.mistakes import Mistake, annotators_of, mistakes_of
from labelproof.review.recheck import Recheck, left_to_do, recheck
from labelproof.review.saving import Saver
from labelproof.review.sets import ObjectSet
from labelproof.review.workspace import Workspace

PASS_MARK = 0.9
_SETTINGS = About(detail="audit")
_FEWEST_TO_ESTIMATE = 10
_GOLDEN_RATIO = (5**0.5 - 1) / 2


@dataclass(frozen=True)
class AuditTally:
    images: int
    objects: int
    """Those that were delivered, and those that were missing."""
    mistakes: int

    @property
    def accuracy(self) -> float | None:
        return 1 - self.mistakes / self.objects if self.objects else None

    def line(self, annotator: str) -> str:
        return tr_count(
            "{name}: {wrong:,} of {objects:,} labels wrong, on {count:,} image",
            "{name}: {wrong:,} of {objects:,} labels wrong, on {count:,} images",
            self.images,
            name=annotator,
            wrong=self.mistakes,
            objects=self.objects,
        )


@dataclass(frozen=True)
class Result:
    """Over the images of the sample that are marked as reviewed."""

    images: int
    objects: int
    accuracy: float | None
    interval: tuple[float, float]
    """At 95%. It holds however often it is looked at."""
    pass_mark: float
    decision: Literal["accept", "reject", "more"]
    more_images: int
    """About how many more would settle an open decision."""
    mistakes: list[Mistake]
    per_annotator: dict[str, AuditTally]
    images_left: int
    """Those of the sample that are not yet reviewed."""
    is_outdated: bool
    """Whether another program has changed the labels since the sample was drawn."""

    @property
    def by_kind(self) -> dict[str, int]:
        counts = Counter(mistake.kind for mistake in self.mistakes)
        return {kind: counts[kind] for kind in KINDS}

    @property
    def summary(self) -> str:
        if self.accuracy is None:
            return tr("No label of a sample has been reviewed yet.")
        return tr_count(
            "Accuracy {accuracy:.1%} ({low:.1%} to {high:.1%}) on {count:,} image, against a pass "
            "mark of {mark:.1%}.",
            "Accuracy {accuracy:.1%} ({low:.1%} to {high:.1%}) on {count:,} images, against a pass "
            "mark of {mark:.1%}.",
            self.images,
            accuracy=self.accuracy,
            low=self.interval[0],
            high=self.interval[1],
            mark=self.pass_mark,
        )

    @property
    def advice(self) -> str:
        if self.decision != "more":
            return tr("Accept") if self.decision == "accept" else tr("Reject")
        if self.is_outdated:
            return tr("The labels have changed, so draw a fresh sample")
        if not self.images and not self.images_left:
            return tr("Draw a sample first")
        if self.images < _FEWEST_TO_ESTIMATE and self.images_left:
            return tr("Too early to tell")
        if not self.more_images:
            return tr("There are no labels to judge by")
        return tr_count(
            "Check about {count:,} more image",
            "Check about {count:,} more images",
            self.more_images,
        )


class Audit:
    def __init__(self, workspace: Workspace, saver: Saver) -> None:
        self._work, self._saver, self._tables = workspace, saver, workspace.notebook.tables
        self.sets = workspace.delivery
        self.earlier: Recheck | None = None
        """If these labels were opened as a second delivery: what became of the first's mistakes."""

    # The sample

    @property
    def sample(self) -> list[int]:
        """Its images, in the order of drawing."""
        places = self._tables["sample"]
        return [about.image for about in sorted(places, key=lambda key: (places[key], key.image))]

    @property
    def seed(self) -> int | None:
        return self._settings.get("seed")

    @property
    def pass_mark(self) -> float:
        """The accuracy that the delivery must be shown to reach."""
        return float(self._settings.get("pass_mark", PASS_MARK))

    @pass_mark.setter
    def pass_mark(self, mark: float) -> None:
        self._set("pass_mark", pass_mark=_checked(mark))

    def suggested_size(self, pass_mark: float | None = None) -> int:
        """Enough to accept a delivery that has a quarter of the mistakes which the mark allows."""
        mark = self.pass_mark if pass_mark is None else _checked(pass_mark)
        return Sample(np.zeros(0), np.zeros(0), self._delivery()).images_to_decide(mark)

    def draw(
        self, count: int | None = None, seed: int | None = None, pass_mark: float | None = None
    ) -> list[str]:
        """Draw a fresh sample, in place of any other and its shares. Returns its images' names."""
        mark = self.pass_mark if pass_mark is None else _checked(pass_mark)
        seed = secrets.randbelow(10**6) if seed is None else int(seed)
        drawn = self._drawn(seed, self.suggested_size(mark) if count is None else count, [])
        with self._work.history.step("draw_sample"):
            if self._is_outdated:  # what was reviewed then is not what is there now
                self._work.enter("", "reviewed", dict.fromkeys(self._work.notebook.reviewed))
            self._set("", seed=seed, pass_mark=mark, **self._state)
            self._work.enter("", "assigned", dict.fromkeys(self._tables["assigned"]))
            places = {About(image=image): place for place, image in enumerate(drawn)}
            self._work.enter("", "sample", dict.fromkeys(self._tables["sample"]) | places)
        return [self._work.images.names[image] for image in drawn]

    def draw_more(self, count: int | None = None) -> list[str]:
        """Add to the sample: by default, what the decision is likely to need. Returns the names."""
        if self.seed is None or self._is_outdated:
            return self.draw(count)
        sample = self.sample
        if count is None:
            result = self.result()
            count = max(result.images + result.more_images - len(sample), 1)
        drawn = self._drawn(self.seed, count, sample)
        places = {About(image=image): at for at, image in enumerate(drawn, len(sample))}
        self._work.enter("draw_sample", "sample", places)
        return [self._work.images.names[image] for image in drawn]

    @property
    def own_images(self) -> list[int]:
        """The present reviewer's share and what was drawn since, or else the sample."""
        name, assigned = self._work.history.reviewer.casefold(), self._tables["assigned"]
        share = [about.image for about, own in assigned.items() if own.casefold() == name]
        if not share:
            return self.sample
        since = takewhile(lambda image: About(image=image) not in assigned, self.sample[::-1])
        return share + [*since][::-1]

    @property
    def to_review(self) -> list[int]:
        return [image for image in self.own_images if image not in self._work.notebook.reviewed]

    def _drawn(self, seed: int, count: int, earlier: list[int]) -> list[int]:
        """Every image has the same chance, and any number of them is spread evenly.

        The images are lined up by annotator, by their rarest class and by their number of labels.
        Steps of the golden ratio then visit all parts of that line in turn.
        """
        if count < 1:
            raise ValueError(tr("A sample has at least one image, not {count}.", count=count))
        self._work.dataset.read_maps()
        rng, images = np.random.default_rng(seed), self._drawable()
        objects = Objects.joined(*map(self.delivered, self.sets))
        objects = objects[np.flatnonzero(~objects.has(Flag.DELETED))]
        rarity = np.bincount(objects.label, minlength=1).argsort(kind="stable").argsort()
        rarest = np.full(len(self._work.images), len(rarity))
        np.minimum.at(rarest, objects.image, rarity[objects.label])
        sizes = np.bincount(objects.image, minlength=len(rarest))
        who = np.unique(
            [*map(str, zip(*self._annotators.values(), strict=True))], return_inverse=True
        )[1]
        keys = rng.random(len(images)), *(key[images] for key in (sizes.clip(1), rarest, who))
        turns = (np.arange(len(images)) * _GOLDEN_RATIO + rng.random()) % 1
        order: Ints = images[np.lexsort(keys)][turns.argsort()]
        return list(order[~np.isin(order, earlier)][:count].tolist())

    def _eligible(self) -> Ints:
        images = self._work.images
        given = [
            np.ones(len(images), bool) if s.read.given is None else s.read.given for s in self.sets
        ]
        return np.flatnonzero(np.any(given, 0) & ~images.excluded)

    def _drawable(self) -> Ints:
        if not len(images := self._eligible()):
            raise InputError(tr("There is nothing to audit: all images are excluded."))
        return images

    # The findings

    def delivered(self, owner: ObjectSet) -> Objects:
        """A set's objects before any edit. Those that were added since count as deleted."""
        return self._work.history.as_opened(owner.number, owner.annotations.objects)

    def rework(self) -> list[Mistake]:
        """All corrections and flags, by image, whether or not that is in the sample."""
        return mistakes_of(self._work, self._annotators)

    def result(self) -> Result:
        reviewed, mark = self._work.notebook.reviewed, self.pass_mark
        eligible, sample_images = self._eligible(), np.array(self.sample, np.int64)
        counted = sample_images[np.isin(sample_images, eligible) & (not self._is_outdated)]
        checked = [image for image in counted.tolist() if image in reviewed]
        self._work.dataset.read_maps()
        rework, place = self.rework(), {image: at for at, image in enumerate(checked)}
        mistakes = [mistake for mistake in rework if mistake.image in place]
        wrong, total = np.zeros(len(checked)), (sizes := self._sizes(rework))[checked]
        for mistake in mistakes:
            wrong[place[mistake.image]] += 1
            total[place[mistake.image]] += mistake.kind == "missing" and not mistake.delivered
        sample = Sample(wrong, np.maximum(total, wrong), Delivery.of(sizes[eligible]))
        passes, fails = sample.is_above(mark), sample.is_below(mark)
        return Result(
            len(checked),
            int(sample.total.sum()),
            sample.accuracy,
            sample.interval,
            mark,
            "accept" if passes else "reject" if fails else "more",
            0 if passes or fails else sample.images_to_decide(mark),
            mistakes,
            self._per_annotator(checked, mistakes),
            len(counted) - len(checked),
            self._is_outdated,
        )

    def recheck(self, second: "HasWorkspace") -> Recheck:
        """What a review of the second delivery shows to have become of each mistake."""
        if len(self.sets) > 1:
            raise InputError(tr("Open the first delivery as one set, to compare a second with it."))
        self._work.dataset.read_maps()
        names, delivered = self._saver.journal.first_names(), self.delivered(self.sets[0])
        return recheck(self._work, names, delivered, self.rework(), second.workspace)

    def follow(self, earlier: Recheck) -> None:
        """Take these labels as the second delivery that was compared, and flag what is left."""
        self.earlier, flags = earlier, Flags(self._work)
        raised = {(flag.image, flag.kind, flag.comment, flag.box) for flag in flags}
        with self._work.history.step("flag"):
            for (mistake, fate), now in zip(
                earlier.mistakes, earlier.labels_in_second, strict=True
            ):
                if fate == "fixed" or (image := earlier.in_second.item(mistake.image)) < 0:
                    continue
                kind, comment = left_to_do(mistake, fate, is_gone=now is None)
                box = now[1] if now else mistake.box
                labels = (own for owner in self.sets for own in owner.objects(image))
                if (image, kind, comment, box) not in raised:
                    what = next((own for own in labels if (own.label, own.box) == now), image)
                    flags.add(what, kind, comment, _spot_or_region(box))

    def _per_annotator(self, checked: list[int], mistakes: list[Mistake]) -> dict[str, AuditTally]:
        images, objects = Counter[str](), Counter[str]()
        for owner, names in self._annotators.items():
            own = [at for at in checked if owner.read.given is None or owner.read.given[at]]
            images.update(names[at] for at in own)
            objects.update(
                names[at]
                for at in owner.annotations.objects.image[
                    owner.annotations.rows(sorted(own))
                ].tolist()
            )
        for mistake in mistakes:  # those that are not among the present objects
            target = mistake.target
            objects[mistake.annotator] += target.deleted if target else mistake.kind == "missing"
        wrong = Counter(mistake.annotator for mistake in mistakes)
        return {
            n: AuditTally(images[n], max(objects[n], wrong[n]), wrong[n])
            for n in sorted(images)
            if n
        }

    def _sizes(self, rework: list[Mistake]) -> Floats:
        """How many objects each image was delivered with."""
        sizes = np.zeros(len(self._work.images))
        for annotations in (owner.annotations for owner in self.sets):
            sizes += np.bincount(
                annotations.objects.image[annotations.existing_rows()], minlength=len(sizes)
            )
        for mistake in (mistake for mistake in rework if not mistake.is_flag):
            sizes[mistake.image] += bool(mistake.delivered) - bool(mistake.corrected)
        return sizes

    def _delivery(self) -> Delivery:
        self._work.dataset.read_maps()
        return Delivery.of(self._sizes(self.rework())[self._drawable()])

    @cached_property
    def _annotators(self) -> dict[ObjectSet, list[str]]:
        if len(self.sets) == 1:
            return {self.sets[0]: annotators_of(self.sets[0])}
        count = len(self._work.images)
        given = (np.ones(count, bool) if s.read.given is None else s.read.given for s in self.sets)
        return {
            s: [s.name * has for has in own.tolist()]
            for s, own in zip(self.sets, given, strict=True)
        }

    @property
    def _settings(self) -> dict[str, Any]:
        return dict(self._tables["settings"].get(_SETTINGS, {}))

    def _set(self, step: str, **settings: object) -> None:
        self._work.enter(step, "settings", {_SETTINGS: self._settings | settings})

    @property
    def _state(self) -> dict[str, object]:
        """What a sample is drawn from.

        A set more would add labels that nobody has checked, and a repair hides earlier corrections.
        """
        latest_first = (self._work.history.changes(owner.number)[::-1] for owner in self.sets)
        hidden = (c for own in latest_first for c in dropwhile(lambda c: not c.is_repair, own))
        return {
            "delivery": self._saver.journal.foreign_changes,
            "sets": len(self.sets),
            "edits_before_repairs": sum(not change.is_repair for change in hidden),
        }

    @property
    def _is_outdated(self) -> bool:
        return any(self._settings.get(name, now) != now for name, now in self._state.items())


class HasWorkspace(Protocol):
    workspace: Workspace


def _spot_or_region(box: Box | None) -> tuple[float, ...] | None:
    return box and (box if box[0] < box[2] and box[1] < box[3] else box[:2])


def _checked(mark: float) -> float:
    if not 0 < mark < 1:
        raise ValueError(tr("A pass mark lies between 0 and 1, unlike {mark}.", mark=mark))
    return float(mark)
