"""Undo and redo. Both go to where the edit took place, so that nothing changes out of sight."""

from collections.abc import Callable

from labelproof.gui.session import Session
from labelproof.review import ReviewObject
from labelproof.review.history import Edit
from labelproof.review.triage import WHOLE

_SHOWN = 5000  # objects of one edit, among which those to select are looked for


def undo(session: Session) -> None:
    history = session.review.history
    if history.can_undo:
        _step(session, history.done[-1], history.undo, "Undoing", "Undid")


def redo(session: Session) -> None:
    history = session.review.history
    if history.undone:
        _step(session, history.undone[-1], history.redo, "Redoing", "Redid")


def _step(session: Session, edit: Edit, step: Callable[[], object], doing: str, did: str) -> None:
    size = len(edit.marks) + sum(len(change.rows) for change in edit.changes)
    if edit.repair:  # however little it changed, the whole set is searched for mismatches again
        size = len(session.review.pair[-1].annotations.objects)
    if session.edit_many(f"{doing}: {edit.name}", size, lambda _: step(), can_cancel=False):
        _go_to(session, edit)
        if edit.repair:
            session.note_rescored()
        session.stepped.emit(edit)
        session.said.emit(f"{did}: {edit.name}")


def _go_to(session: Session, edit: Edit) -> None:
    marks, changes = edit.marks[:_SHOWN], [c for c in edit.changes if not c.is_repair]
    subjects = [mark.key for mark in marks if mark.table == "notes"]
    changed = [(change.set, row) for change in changes for row in change.rows[:_SHOWN].tolist()]
    sets = session.review.sets
    touched = [ReviewObject(sets[number], row) for number, row, *_ in subjects or changed]
    reviewed = (mark.key for mark in marks if mark.table == "reviewed")
    image = touched[0].image_index if touched else next(reviewed, session.image)
    here = dict.fromkeys(t for t in touched if t.image_index == image and not t.deleted)
    seed = subjects[0].seed if subjects and subjects[0].seed != WHOLE else None
    session.look_at(image, [t for t in session.selection if t in here] or [*here], seed)
    if touched and seed is None:
        session.sight_requested.emit(touched[0].box)
