"""Verdicts and comments on errors, and the images that are done. Each entry is an undo step."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from labelproof.data.arrays import Bytes, Ints
from labelproof.data.progress import Progress, quietly
from labelproof.data.words import tr
from labelproof.metrics.outcomes import NOBODY, Errors, Kind
from labelproof.metrics.pairing import TRUTH
from labelproof.review.editor import Editor
from labelproof.review.notes import VERDICTS, WHOLE, Note, ObjectKey, Subject, Verdict
from labelproof.review.sets import ReviewObject
from labelproof.review.workspace import Workspace

_MISFITS = Kind.LOCALISATION, Kind.BOTH, Kind.POOR_BOUNDARY, Kind.LOOSE_FIT
_MISCUT = Kind.MERGED, Kind.SPLIT


class Correction(NamedTuple):
    caption: str
    apply: Callable[[], object]
    subject: object
    """What it changes or copies. Two errors may call for the same correction."""


class Corrections:
    def __init__(self, workspace: Workspace, editor: Editor) -> None:
        self._workspace, self._editor = workspace, editor

    def make(self, errors: Errors, progress: Progress) -> None:
        """All corrections are chosen before the first is made, and each object gets only one."""
        chosen: dict[object, Correction] = {}
        for index in range(len(errors)):
            progress(tr("Choosing corrections"), index / len(errors))
            found = self.of(errors, index)
            chosen.setdefault(found.subject, found)
        for done, each in enumerate(chosen.values()):
            progress(tr("Correcting labels"), done / len(chosen))
            if not (isinstance(each.subject, ReviewObject) and each.subject.deleted):
                each.apply()

    def of(self, errors: Errors, index: int) -> Correction:
        side, kind, other_id = (c.item(index) for c in (errors.side, errors.kind, errors.other))
        own = ReviewObject(self._workspace.pair[side], errors.id.item(index))
        if kind == Kind.DUPLICATE_LABEL:
            return Correction(tr("Delete the label"), lambda: self._editor.delete(own), own)
        other = (
            None if other_id == NOBODY else ReviewObject(self._workspace.pair[1 - side], other_id)
        )
        label, prediction = (own, other) if side == TRUTH else (other, own)
        if (seed := errors.seed_of(index)) is not None:
            assert label is not None, "a wrong region lies in a labelled segment"
            return self._repainting(label, prediction, seed)
        if label and prediction and kind == Kind.ATTRIBUTES:
            caption = tr("Take the attributes of {name}", name=prediction.owner.name)
            return Correction(caption, lambda: self._take_attributes(label, prediction), own)
        if label and prediction and kind == Kind.WRONG_CLASS:
            caption = tr("Change the label to {name}", name=prediction.label)
            return Correction(caption, lambda: self._editor.relabel_as(label, prediction), label)
        # A label that another prediction matches is in the right place, so this is a second object.
        if label and prediction and kind in _MISFITS and label.match in (None, prediction):
            return Correction(
                tr("Fit the label to it"), lambda: self._refit(label, prediction), label
            )
        if kind in (Kind.MATCH, Kind.IGNORED, Kind.ABSENT):
            return Correction(tr("There is no obvious correction"), lambda: None, own)
        if prediction and (side != TRUTH or kind in _MISCUT):
            return Correction(
                tr("Add it as a label"), lambda: self._editor.adopt(prediction), prediction
            )
        return Correction(
            tr("Delete the label"), lambda: self._concede(self._editor.delete, own), own
        )

    def _concede(self, remove: Callable[..., None], *what: object) -> None:
        """Removing what a model missed copies its opinion as much as adopting a prediction does."""
        with self._workspace.history.step("", copied_from=self._workspace.pair[-1].number):
            remove(*what)

    def _take_attributes(self, label: ReviewObject, other: ReviewObject) -> None:
        theirs = other.attributes
        with self._workspace.history.step("", copied_from=other.owner.number):
            for name in label.attributes.keys() & theirs.keys():
                self._editor.set_attribute(label, name, theirs[name])
            if label.crowd != other.crowd:
                self._editor.set_crowd(label, other.crowd)

    def _refit(self, label: ReviewObject, prediction: ReviewObject) -> None:
        self._editor.refit(label, prediction)
        self._editor.relabel_as(label, prediction)

    def _repainting(
        self, label: ReviewObject, prediction: ReviewObject | None, seed: int
    ) -> Correction:
        image = label.image_index
        found = self._workspace.comparison.region_at(
            image, *divmod(seed, label.owner.images.size(image)[1])
        )
        if found is None:
            return Correction(tr("It is no longer wrong"), lambda: None, None)
        pixels = found.pixels
        if prediction is None:
            return Correction(
                tr("Ignore these pixels"),
                lambda: self._concede(self._editor.erase, label, pixels),
                pixels,
            )
        caption = tr("Paint it as {name}", name=prediction.label)
        return Correction(caption, lambda: self._editor.adopt(prediction, pixels), pixels)


__all__ = ["VERDICTS", "WHOLE", "Note", "ObjectKey", "Subject", "Triage", "Verdict"]


class Triage:
    def __init__(self, workspace: Workspace, editor: Editor) -> None:
        self._workspace, self._notebook = workspace, workspace.notebook
        self.notes, self.reviewed = self._notebook.notes, self._notebook.reviewed
        self.decisions = self._notebook.decisions
        self.corrections = Corrections(workspace, editor)

    def judge(self, errors: Errors, verdict: Verdict | None, progress: Progress = quietly) -> None:
        """Give errors a verdict, or none. A wrong label also gets its obvious correction."""
        verdict = verdict and Verdict(verdict)
        with self._workspace.history.step(self.step_of(verdict)):
            self.record(self.subjects(errors), verdict)
            if verdict == Verdict.LABEL_WRONG:
                self.corrections.make(errors, progress)
            if len(self._workspace.annotators) > 1:
                self._settle(errors, verdict)

    def _settle(self, errors: Errors, verdict: Verdict | None) -> None:
        """Between people, a verdict also settles the dispute that the error is part of."""
        from labelproof.review.rulings import Rulings

        pair = self._workspace.pair
        winner = pair[1 - verdict.side] if verdict and verdict != Verdict.UNSURE else None
        Rulings(self._workspace).settle(errors, winner)

    def step_of(self, verdict: Verdict | None) -> str:
        """The code of a verdict's undo step."""
        return (
            (self._workspace.scoring.roles.verdict_step or verdict) if verdict else "clear_verdict"
        )

    def record(self, subjects: Iterable[Subject], verdict: Verdict | None) -> None:
        """As `judge`, without any correction."""
        self._amend("verdict", subjects, verdict=verdict)

    def comment(self, subjects: Iterable[Subject], text: str) -> None:
        self._amend("comment", subjects, comment=text.strip().encode(errors="replace").decode())

    def mark_reviewed(self, image: str | int, reviewed: bool = True) -> None:
        index = self._workspace.dataset.image_index(image)
        self._workspace.enter("reviewed", "reviewed", {index: bool(reviewed) or None})

    def decide(self, versions: tuple[ObjectKey, ...], choice: ObjectKey | None) -> None:
        self._workspace.enter("settle", "decisions", {versions: choice})

    def subject(self, target: ReviewObject) -> Subject:
        return Subject(
            target.owner.number, target.id, (target.owner.opposite or target.owner).number
        )

    def subjects(self, errors: Errors) -> list[Subject]:
        pair = self._workspace.pair
        if errors.seeds is None:
            objects = zip(errors.side.tolist(), errors.id.tolist(), strict=True)
            return [self.subject(ReviewObject(pair[side], row)) for side, row in objects]
        segments = np.where(errors.side == TRUTH, errors.id, errors.other).tolist()
        regions = zip(segments, errors.seeds.tolist(), strict=True)
        return [Subject(pair[0].number, row, pair[-1].number, seed) for row, seed in regions]

    def notes_for(self, errors: Errors) -> list[Note | None]:
        notes, rows, places = self._look_up(errors)
        found: list[Note | None] = [None] * len(errors)
        for row, place in zip(rows.tolist(), places.tolist(), strict=True):
            found[row] = notes[place]
        return found

    def note_on(self, errors: Errors, index: int) -> Note:
        by_key = self._by_key(errors.are_regions)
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
        numbers = {owner.number for owner in self._workspace.pair}
        for subjects in self._notebook.on_region.values():
            verdicts += [n.verdict for s, n in subjects.items() if {s.set, s.against} == numbers]
        return {verdict: verdicts.count(verdict) for verdict in Verdict}

    def _by_key(self, regions: bool) -> dict[int, Note]:
        pair = self._workspace.pair
        return self._notebook.index[pair[0].number, pair[-1].number, regions]

    def _look_up(self, errors: Errors) -> tuple[list[Note], Ints, Ints]:
        """Some notes, the rows of the errors that have one, and the place of each row's."""
        by_key = self._by_key(errors.are_regions)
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
        self._workspace.enter(
            name, "notes", {subject: after[note] for subject, note in before.items()}
        )
