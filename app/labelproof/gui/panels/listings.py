"""The lists that the error panels offer. A new one is one more entry in `listings_of`."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from textwrap import shorten

import numpy as np

from labelproof.data.arrays import Bytes, Ints
from labelproof.data.progress import Progress
from labelproof.gui.view import MAP_TASKS
from labelproof.metrics.comparison import Comparison
from labelproof.metrics.maps.semantic import Regions
from labelproof.metrics.outcomes import NOBODY, Errors, Kind
from labelproof.metrics.pairing import PREDICTIONS, TRUTH
from labelproof.metrics.people.comparison import PeopleComparison
from labelproof.metrics.suspects.listing import SuspectList, Suspicion
from labelproof.metrics.versus.errors import SetErrors
from labelproof.review import ObjectSet, Review, ReviewObject
from labelproof.review.corrections import correction_for
from labelproof.review.triage import Note, Verdict


@dataclass(eq=False)
class Listing:
    review: Review
    name: str
    title: str
    read: Callable[[Comparison, int | None], Errors]
    """The errors of one image, or of all."""
    kinds: Sequence[Kind] = ()
    sort: str | None = None
    """The column to sort by at first. None keeps the list's own order."""
    hidden: set[str] = field(default_factory=set)
    prepare: Callable[[Progress], object] | None = None
    """The slow part of a costly list, which is worked out only while it is shown."""

    def errors(self, image: int | None) -> Errors:
        return self.read(self.review.comparison, image)

    @property
    def kind_captions(self) -> dict[int, str]:
        return {kind.value: kind.caption for kind in self.kinds}

    def kinds_of(self, errors: Errors) -> Bytes:
        return errors.kind

    def caption(self, errors: Errors, index: int) -> str:
        return Kind(errors.kind[index]).caption

    def classes(self, errors: Errors, index: int) -> str:
        """Its class or, if two are confused, the labelled and then the predicted one."""
        names, side = [self.review.classes[errors.label[index]]], errors.side.item(index)
        if errors.kind[index] == Kind.WRONG_CLASS and errors.other[index] != NOBODY:
            owner = self.model_of(errors, index) if side == TRUTH else self.review.ground_truth
            names.insert(1 - side, ReviewObject(owner, errors.other.item(index)).label)
        return " → ".join(names)

    def reason(self, errors: Errors, index: int) -> str:
        return self.review.comparison.reason_for(errors, index)

    def correction(self, errors: Errors, index: int) -> str:
        """What the verdict that the label is wrong would do."""
        with self.review.choosing(self.model_of(errors, index)):
            return correction_for(self.review, errors, index).caption

    def judge(self, errors: Errors, verdict: Verdict | None, progress: Progress) -> None:
        with self.review.history.step(verdict.caption if verdict else "Clear the verdict"):
            for rows in self.by_model(errors):
                self.review.triage.judge(errors[rows], verdict, progress)

    def verdicts(self, errors: Errors) -> Bytes:
        return self._from_triage(errors, self.review.triage.verdicts_for)

    def comments(self, errors: Errors) -> Bytes:
        return self._from_triage(errors, self.review.triage.comments_for)

    def note(self, errors: Errors, index: int) -> Note:
        with self.review.choosing(self.model_of(errors, index)):
            return self.review.triage.note_on(errors, index)

    def models_of(self, errors: Errors) -> Ints | None:
        """The number of the set that each row is about, in a list that mixes several."""
        return errors.set if isinstance(errors, SuspectList | SetErrors) else None

    def model_of(self, errors: Errors, index: int) -> ObjectSet:
        models = self.models_of(errors)
        return self.review.pair[-1] if models is None else self.review.sets[models.item(index)]

    def by_model(self, errors: Errors) -> Iterator[Ints]:
        """The rows about each set, which is the chosen one meanwhile."""
        if (models := self.models_of(errors)) is None:
            yield np.arange(len(errors))
            return
        for number in np.unique(models).tolist():
            with self.review.choosing(self.review.sets[number]):
                yield (models == number).nonzero()[0]

    def _from_triage(self, errors: Errors, read: Callable[[Errors], Bytes]) -> Bytes:
        if self.models_of(errors) is None:
            return read(errors)
        column = np.zeros(len(errors), np.uint8)
        for rows in self.by_model(errors):
            column[rows] = read(errors)[rows]
        return column


class SuspectListing(Listing):
    @property
    def kind_captions(self) -> dict[int, str]:
        return {suspicion.value: suspicion.caption for suspicion in Suspicion}

    def kinds_of(self, errors: Errors) -> Bytes:
        return _suspects(errors).suspicion

    def caption(self, errors: Errors, index: int) -> str:
        return Suspicion(self.kinds_of(errors)[index]).caption

    def reason(self, errors: Errors, index: int) -> str:
        return self.review.suspects.reason(_suspects(errors), index)

    def correction(self, errors: Errors, index: int) -> str:
        return Suspicion(self.kinds_of(errors)[index]).correction

    def judge(self, errors: Errors, verdict: Verdict | None, progress: Progress) -> None:
        triage, suspects = self.review.triage, self.review.suspects
        with self.review.history.step(verdict.caption if verdict else "Clear the verdict"):
            for rows in self.by_model(errors):
                triage.record(triage.subjects(errors[rows]), verdict)
            for index in range(len(errors)) if verdict == Verdict.LABEL_WRONG else ():
                progress("Correcting labels", index / len(errors))
                if errors.keys[index] in suspects.ranked().keys:  # or an earlier one mended it
                    suspects.correct(_suspects(errors), index)


def listings_of(review: Review) -> list[Listing]:
    comparison, people = review.comparison, review.people
    by_size = review.task in MAP_TASKS
    repeats = Kind.DUPLICATE, Kind.DUPLICATE_LABEL
    listings = []
    if review.predictions is not None:
        listings += [
            Listing(
                review,
                "false_positives",
                "Extra" if people else "False positives",
                lambda c, image: c.false_positives(image),
                comparison.false_positive_kinds,
                "Pixels" if by_size else "Image" if people else "Conf.",
            ),
            Listing(
                review,
                "misses",
                "Missing" if people else "Misses",
                lambda c, image: c.misses(image),
                comparison.miss_kinds,
                "Pixels" if by_size else "Image",
                {"Conf."},
            ),
        ]
    if review.predictions is not None and isinstance(comparison, PeopleComparison):
        listings += [
            Listing(review, "loose", "Loose fit", _loose_fits, [Kind.LOOSE_FIT]),
            Listing(review, "attributes", "Attributes", _other_attributes, [Kind.ATTRIBUTES]),
        ]
    if not by_size:
        listings.append(
            Listing(
                review, "duplicates", "Duplicates", lambda c, i: c.duplicates(i), repeats, "Conf."
            )
        )
    if not review.suspects.obstacle:
        listings.append(
            SuspectListing(
                review,
                "suspects",
                "Suspects",
                lambda _, image: on_image(review.suspects.ranked(), image),
                sort="Strength",
                hidden={"Conf.", "IoU"},
                prepare=review.suspects.ranked,
            )
        )
    return listings


def picked_listing(review: Review, picked: Errors, title: str) -> Listing:
    """Objects that were chosen elsewhere, in a plot say, as they are from now on."""

    def read(comparison: Comparison, image: int | None) -> Errors:
        if isinstance(picked, Regions):
            now = comparison.all_errors()
            return on_image(now[np.isin(now.keys, picked.keys)], image)
        parts = []
        for side in (TRUTH, PREDICTIONS)[: len(review.pair)]:
            rows = picked.id[picked.side == side]
            existing = review.pair[side].annotations.existing_rows()
            parts.append(comparison.listed(side, rows[np.isin(rows, existing)]))
        return on_image(sum(parts[1:], parts[0]), image)

    title = shorten(title.rpartition(": ")[2], 32, placeholder="…")
    return Listing(review, "picked", title, read, [*map(Kind, np.unique(picked.kind).tolist())])


def on_image(errors: Errors, image: int | None) -> Errors:
    return errors if image is None else errors[errors.image == image]


def _suspects(errors: Errors) -> SuspectList:
    assert isinstance(errors, SuspectList)
    return errors


def _loose_fits(comparison: Comparison, image: int | None) -> Errors:
    assert isinstance(comparison, PeopleComparison)
    return comparison.loose_fits(image)


def _other_attributes(comparison: Comparison, image: int | None) -> Errors:
    assert isinstance(comparison, PeopleComparison)
    return comparison.attribute_differences(image)
