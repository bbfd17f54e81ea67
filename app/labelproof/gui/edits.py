"""What the commands of the Edit menu do to the selection."""

from PySide6.QtCore import QPoint

from labelproof.gui.session import Session
from labelproof.metrics.pairing import TRUTH
from labelproof.review import Review, ReviewObject
from labelproof.review.history import Edit
from labelproof.review.triage import WHOLE


def toggle_lock(session: Session) -> None:
    for owner in session.review.sets[1:]:
        owner.locked = not owner.locked
        session.said.emit(f"{owner.name} is {'locked' if owner.locked else 'unlocked'}.")
    session.note_change()


def adoptable(session: Session) -> list[ReviewObject]:
    if session.region:
        return [session.region.prediction] if session.region.prediction else []
    return session.selection if all(o.owner.side != TRUTH for o in session.selection) else []


def adopt(session: Session) -> None:
    within = session.region.pixels if session.region else None
    session.edit(lambda review: session.select(review.adopt(adoptable(session), within)))


def ask_class(session: Session, at: QPoint | None = None) -> None:
    """Let the user name the selection. Declining also takes back a box just drawn."""
    targets, region = session.selection, session.region

    def relabel(review: Review, name: str) -> None:
        if region:
            session.select([review.add_mask(session.image, name, region.pixels, targets[0].owner)])
        else:
            review.set_label(targets, name)

    def answer(name: str | None) -> None:
        session.end_gesture(keep=name is not None and session.edit(lambda r: relabel(r, name)))

    session.class_requested.emit(targets[0].label, at, answer)


def merge(session: Session) -> None:
    said = f"Merged {len(session.selection)} objects as {session.selection[0].label}."
    if session.edit(lambda review: review.merge(session.selection)):
        session.said.emit(said)


def delete(session: Session) -> None:
    if region := session.region:
        session.edit(lambda review: review.erase(session.selection[0], region.pixels))
    else:
        session.edit(lambda review: review.delete(session.selection))


def all_crowd(session: Session) -> bool:
    return bool(session.selection) and all(target.crowd for target in session.selection)


def toggle_crowd(session: Session) -> None:
    session.edit(lambda review: review.set_crowd(session.selection, not all_crowd(session)))


def toggle_reviewed(session: Session) -> None:
    done = session.image in session.review.triage.reviewed
    session.edit(lambda review: review.triage.mark_reviewed(session.image, not done))


def undo(session: Session) -> None:
    _show_edit(session, "Undid", session.review.history.undo())


def redo(session: Session) -> None:
    _show_edit(session, "Redid", session.review.history.redo())


def _show_edit(session: Session, verb: str, edit: Edit | None) -> None:
    """Go to where an edit took place, so that nothing changes out of sight."""
    if edit is None:
        return
    sets, session.region = session.review.sets, None
    subjects = [mark.key for mark in edit.marks if mark.table == "notes"]
    changed = [(c.set, row) for c in edit.changes if not c.is_repair for row in c.rows.tolist()]
    touched = [ReviewObject(sets[number], row) for number, row, *_ in subjects or changed]
    images = [mark.key for mark in edit.marks if mark.table == "reviewed"]
    for image in [*(target.image_index for target in touched[:1]), *images][:1]:
        session.show_image(image)
    here = [t for t in touched if t.image_index == session.image and not t.deleted]
    session.select([t for t in session.selection if t in here] or here)
    if subjects and subjects[0].seed != WHOLE:
        session.mark_region(*divmod(subjects[0].seed, session.review.images.size(session.image)[1]))
    session.note_rescored() if edit.repair else session.note_change()
    session.stepped.emit(edit)
    session.said.emit(f"{verb}: {edit.name}")
