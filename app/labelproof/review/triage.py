"""Verdicts and comments on errors, and the images that are done. Each entry is an undo step."""

from collections.abc import Iterable
from enum import StrEnum
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from labelproof.data.arrays import Ints
from labelproof.metrics.errors import Errors, error_key
from labelproof.metrics.maps.semantic import Regions
from labelproof.metrics.pairing import TRUTH
from labelproof.review.corrections import correct
from labelproof.review.history import Edit, Mark
from labelproof.review.sets import ReviewObject

if TYPE_CHECKING:
    from labelproof.review.review import Review

ObjectKey = tuple[int, int]
"""A set's number and an object's id."""

WHOLE = -1
LEFT_OUT: ObjectKey = -1, -1
"""The decision that no version of a disputed object is right."""


class Verdict(StrEnum):
    MODEL_WRONG = "model_wrong"
    LABEL_WRONG = "label_wrong"
    UNSURE = "unsure"

    @property
    def caption(self) -> str:
        return self.replace("_", " is ").capitalize()


class Note(NamedTuple):
    verdict: Verdict | None = None
    comment: str = ""


class Subject(NamedTuple):
    """What a note is about: an object, as compared with one other set."""

    set: int
    id: int
    against: int
    seed: int = WHOLE
    """For a wrong region, one of its pixels. The object is then the labelled segment."""


class Triage:
    def __init__(self, review: "Review") -> None:
        self._review = review
        self.notes: dict[Subject, Note] = {}
        self.reviewed: dict[int, bool] = {}
        """Its keys are the images that are marked as reviewed."""
        self.decisions: dict[tuple[ObjectKey, ...], ObjectKey] = {}
        """For the versions of each disputed object of a consensus, the one that was chosen."""

    def judge(self, errors: Errors, verdict: Verdict | None) -> None:
        """Give errors a verdict, or none. A wrong label also gets its obvious correction."""
        review, verdict = self._review, verdict and Verdict(verdict)
        with review.history.step(verdict.caption if verdict else "Clear the verdict"):
            self.record(self.subjects(errors), verdict)
            if verdict == Verdict.LABEL_WRONG:
                correct(review, errors)

    def record(self, subjects: Iterable[Subject], verdict: Verdict | None) -> None:
        """As `judge`, without any correction."""
        self._amend("Verdict", subjects, verdict=verdict)

    def comment(self, subjects: Iterable[Subject], text: str) -> None:
        self._amend("Comment", subjects, comment=text.strip().encode(errors="replace").decode())

    def mark_reviewed(self, image: str | int, reviewed: bool = True) -> None:
        index = self._review.image_index(image)
        self._enter("Mark as reviewed", "reviewed", {index: bool(reviewed) or None})

    def decide(self, versions: tuple[ObjectKey, ...], choice: ObjectKey | None) -> None:
        self._enter("Settle a dispute", "decisions", {versions: choice})

    def subject(self, target: ReviewObject) -> Subject:
        return Subject(
            target.owner.number, target.id, (target.owner.opposite or target.owner).number
        )

    def subjects(self, errors: Errors) -> list[Subject]:
        pair = self._review.pair
        if not isinstance(errors, Regions):
            objects = zip(errors.side.tolist(), errors.id.tolist(), strict=True)
            return [self.subject(ReviewObject(pair[side], row)) for side, row in objects]
        segments = np.where(errors.side == TRUTH, errors.id, errors.other).tolist()
        regions = zip(segments, errors.seed.tolist(), strict=True)
        return [Subject(pair[0].number, row, pair[-1].number, seed) for row, seed in regions]

    def notes_for(self, errors: Errors) -> list[Note | None]:
        notes, places = self._look_up(errors)
        return [notes[place] for place in places.tolist()]

    def verdicts_for(self, errors: Errors) -> Ints:
        """For each error, 1 and up in the order of `Verdict`, or 0 without one."""
        notes, places = self._look_up(errors)
        order = [None, *Verdict]
        return np.array([order.index(note and note.verdict) for note in notes])[places]

    def counts(self) -> dict[Verdict, int]:
        """The verdicts on the sets now compared, those on errors since mended included."""
        verdicts = [self.notes[subject].verdict for subject in self._present()]
        return {verdict: verdicts.count(verdict) for verdict in Verdict}

    def apply(self, mark: Mark) -> None:
        table: dict[Any, Any] = getattr(self, mark.table)
        if mark.after is None:
            table.pop(mark.key, None)
        else:
            table[mark.key] = mark.after

    def _present(self) -> list[Subject]:
        numbers = {owner.number for owner in self._review.pair}
        return [subject for subject in self.notes if {subject.set, subject.against} == numbers]

    def _look_up(self, errors: Errors) -> tuple[list[Note | None], Ints]:
        """Some notes with None at the end, and the place among them of each error's."""
        truth, regions = self._review.ground_truth, isinstance(errors, Regions)
        by_key = {
            int(truth.annotations.objects.image[s.id]) << 32 | s.seed
            if regions
            else error_key(int(s.set != truth.number), s.id): self.notes[s]
            for s in self._present()
            if (s.seed != WHOLE) == regions
        }
        keys = np.array(sorted(by_key), np.int64)
        wanted = error_key(errors.side, errors.id)
        if isinstance(errors, Regions):
            wanted = errors.image << 32 | errors.seed
        places, noted = np.full(len(errors), len(keys)), np.isin(wanted, keys)
        places[noted] = keys.searchsorted(wanted[noted])
        return [*(by_key[key] for key in keys.tolist()), None], places

    def _amend(self, name: str, subjects: Iterable[Subject], **parts: Any) -> None:
        notes = {subject: self.notes.get(subject, Note())._replace(**parts) for subject in subjects}
        self._enter(name, "notes", {s: note if any(note) else None for s, note in notes.items()})

    def _enter(self, name: str, table: str, entries: dict[Any, Any]) -> None:
        old = getattr(self, table)
        marks = [Mark(table, key, old.get(key), value) for key, value in entries.items()]
        self._review.history.do(Edit(name, marks=[m for m in marks if m.before != m.after]))
