"""Verdicts and comments on errors, and the images that are done. Each entry is an undo step."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from enum import StrEnum
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from labelproof.data.arrays import Bytes, Ints
from labelproof.data.progress import Progress, quietly
from labelproof.metrics.maps.semantic import Regions
from labelproof.metrics.outcomes import Errors, error_key, region_key
from labelproof.metrics.pairing import PREDICTIONS, TRUTH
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


VERDICTS = None, *Verdict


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
        self._index: defaultdict[tuple[int, int, bool], dict[int, Note]] = defaultdict(dict)
        """The notes by `subject_keys`, for each pair of sets, of its objects and of its regions."""
        self._on_region: defaultdict[object, dict[Subject, Note]] = defaultdict(dict)
        """A pixel can have several notes, if painting has given it to another segment."""

    def judge(self, errors: Errors, verdict: Verdict | None, progress: Progress = quietly) -> None:
        """Give errors a verdict, or none. A wrong label also gets its obvious correction."""
        review, verdict = self._review, verdict and Verdict(verdict)
        with review.history.step(verdict.caption if verdict else "Clear the verdict"):
            self.record(self.subjects(errors), verdict)
            if verdict == Verdict.LABEL_WRONG:
                correct(review, errors, progress)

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
        notes, rows, places = self._look_up(errors)
        found: list[Note | None] = [None] * len(errors)
        for row, place in zip(rows.tolist(), places.tolist(), strict=True):
            found[row] = notes[place]
        return found

    def note_on(self, errors: Errors, index: int) -> Note:
        by_key = self._by_key(isinstance(errors, Regions))
        return by_key.get(errors.subject_keys.item(index), Note())

    def verdicts_for(self, errors: Errors) -> Bytes:
        """For each error, the place of its verdict in `VERDICTS`."""
        return self._column(errors, lambda note: VERDICTS.index(note.verdict))

    def comments_for(self, errors: Errors) -> Bytes:
        """For each error, 1 if it has a comment."""
        return self._column(errors, lambda note: bool(note.comment))

    def counts(self) -> dict[Verdict, int]:
        """The verdicts on the sets now compared, those on errors since mended included."""
        verdicts = [note.verdict for note in self._by_key(regions=False).values()]
        numbers = {owner.number for owner in self._review.pair}
        for subjects in self._on_region.values():
            verdicts += [n.verdict for s, n in subjects.items() if {s.set, s.against} == numbers]
        return {verdict: verdicts.count(verdict) for verdict in Verdict}

    def apply(self, mark: Mark) -> None:
        _put(getattr(self, mark.table), mark.key, mark.after)
        if mark.table == "notes":
            self._index_note(mark.key, mark.after)

    def _index_note(self, subject: Subject, note: Note | None) -> None:
        """Either of a subject's two sets may be taken as the truth."""
        own, row, against, seed = subject
        if seed == WHOLE:
            _put(self._index[own, against, False], error_key(TRUTH, row), note)
            if own != against:
                _put(self._index[against, own, False], error_key(PREDICTIONS, row), note)
            return
        key = region_key(self._review.sets[own].annotations.objects.image.item(row), seed)
        _put(subjects := self._on_region[frozenset((own, against)), key], subject, note)
        latest = next(reversed(subjects.values()), None)
        for pair in (own, against), (against, own):
            _put(self._index[*pair, True], key, latest)

    def _by_key(self, regions: bool) -> dict[int, Note]:
        pair = self._review.pair
        return self._index[pair[0].number, pair[-1].number, regions]

    def _look_up(self, errors: Errors) -> tuple[list[Note], Ints, Ints]:
        """Some notes, the rows of the errors that have one, and the place of each row's."""
        by_key = self._by_key(isinstance(errors, Regions))
        keys, wanted = np.fromiter(by_key, np.int64, len(by_key)), errors.subject_keys
        rows, order = np.isin(wanted, keys).nonzero()[0], keys.argsort()
        return [*by_key.values()], rows, order[keys[order].searchsorted(wanted[rows])]

    def _column(self, errors: Errors, value: Callable[[Note], int]) -> Bytes:
        notes, rows, places = self._look_up(errors)
        column = np.zeros(len(errors), np.uint8)
        column[rows] = np.fromiter(map(value, notes), np.uint8)[places]
        return column

    def _amend(self, name: str, subjects: Iterable[Subject], **parts: Any) -> None:
        before = {subject: self.notes.get(subject) for subject in subjects}
        amended = {note: (note or Note())._replace(**parts) for note in set(before.values())}
        after = {note: new if any(new) else None for note, new in amended.items()}
        self._enter(name, "notes", {subject: after[note] for subject, note in before.items()})

    def _enter(self, name: str, table: str, entries: dict[Any, Any]) -> None:
        old = getattr(self, table)
        marks = [Mark(table, key, old.get(key), value) for key, value in entries.items()]
        self._review.history.do(Edit(name, marks=[m for m in marks if m.before != m.after]))


def _put(table: dict[Any, Any], key: object, value: object) -> None:
    if value is None:
        table.pop(key, None)
    else:
        table[key] = value
