"""What the commands of the Edit menu do to the selection."""

from PySide6.QtCore import QPoint

from labelproof.gui.session import Session
from labelproof.metrics.pairing import TRUTH
from labelproof.review import Review, ReviewObject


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
