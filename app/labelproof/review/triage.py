"""Verdicts and comments on errors, and the images that are done. Each entry is an undo step."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from labelproof.data.arrays import Bytes, Ints
from labelproof.data.progress import Progress, quietly
from labelproof.metrics.outcomes import Errors
from labelproof.metrics.pairing import TRUTH
from labelproof.review.corrections import Corrections
from labelproof.review.editor import Editor
from labelproof.review.history import Edit, Mark
from labelproof.review.notes import VERDICTS, WHOLE, Note, ObjectKey, Subject, Verdict
from labelproof.review.sets import ReviewObject
from labelproof.review.workspace import Workspace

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
        with self._workspace.history.step(verdict or "clear_verdict"):
            self.record(self.subjects(errors), verdict)
            if verdict == Verdict.LABEL_WRONG:
                self.corrections.make(errors, progress)

    def record(self, subjects: Iterable[Subject], verdict: Verdict | None) -> None:
        """As `judge`, without any correction."""
        self._amend("verdict", subjects, verdict=verdict)

    def comment(self, subjects: Iterable[Subject], text: str) -> None:
        self._amend("comment", subjects, comment=text.strip().encode(errors="replace").decode())

    def mark_reviewed(self, image: str | int, reviewed: bool = True) -> None:
        index = self._workspace.dataset.image_index(image)
        self._enter("reviewed", "reviewed", {index: bool(reviewed) or None})

    def decide(self, versions: tuple[ObjectKey, ...], choice: ObjectKey | None) -> None:
        self._enter("settle", "decisions", {versions: choice})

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
        self._enter(name, "notes", {subject: after[note] for subject, note in before.items()})

    def _enter(self, name: str, table: str, entries: dict[Any, Any]) -> None:
        old = self._notebook.tables[table]
        marks = [Mark(table, key, old.get(key), value) for key, value in entries.items()]
        self._workspace.history.do(Edit(name, marks=[m for m in marks if m.before != m.after]))
