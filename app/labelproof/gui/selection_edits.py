"""What the commands of the Edit menu do to the selection."""

from collections.abc import Callable

import numpy as np
from PySide6.QtWidgets import QWidget

from labelproof.data.columns import EXCLUDED
from labelproof.data.objects import Flag
from labelproof.data.words import tr, tr_count, tr_later
from labelproof.gui.class_picker import RenameDialog
from labelproof.gui.session import Session
from labelproof.review import Review, ReviewObject
from labelproof.review.history import Edit
from labelproof.review.notes import WHOLE


def toggle_lock(session: Session) -> None:
    for owner in session.review.sets[1:]:
        owner.locked = not owner.locked
        said = tr_later("{name} is locked.") if owner.locked else tr_later("{name} is unlocked.")
        session.said.emit(tr(said, name=owner.name))
    session.note_change()


def can_adopt(session: Session) -> bool:
    """A wrong region is adopted from its prediction, whichever side is selected."""
    return session.has_regions or session.review.ground_truth not in session.selected_sets


def can_be_crowds(session: Session) -> bool:
    labels_only = session.selected_sets.keys() == {session.review.ground_truth}
    return labels_only and not session.selection_has(Flag.STUFF).any()


def adopt(session: Session) -> None:
    def adopt_all(review: Review) -> None:
        if session.has_regions:
            regions = [(r.prediction, r.pixels) for r in session.regions() if r.prediction]
            adopted.extend(new for each, pixels in regions for new in review.adopt(each, pixels))
        else:
            adopted.extend(review.adopt(session.selection))

    adopted: list[ReviewObject] = []
    if session.edit_selection("adopt", adopt_all):
        session.select(adopted)


def merge(session: Session) -> None:
    count, name = len(session.selection), session.selection[0].label
    if session.edit_selection("merge", lambda review: review.merge(session.selection)):
        session.said.emit(tr("Merged {count:,} objects as {name}.", count=count, name=name))


def rename_class(session: Session, parent: QWidget) -> None:
    review = session.review
    truth = review.ground_truth.annotations
    counts = np.bincount(truth.objects.label[truth.existing_rows()], minlength=len(review.classes))
    by_name = {name: counts.item(label) for label, name in review.offered_classes().items()}
    dialog = RenameDialog(parent, by_name, session.class_in_hand)
    accepted = dialog.exec()
    dialog.deleteLater()
    if accepted:
        old, new = dialog.old.currentText(), dialog.new.text().strip()
        size = len(review.ground_truth) if dialog.merges else 0
        if session.edit_many(tr("Merging"), size, lambda _: review.rename_class(old, new), False):
            session.last_class = new if session.last_class == old else session.last_class
            session.note_rescored()
            session.said.emit(tr("{old} is now {new}.", old=old, new=new))


def delete(session: Session) -> None:
    def delete_all(review: Review) -> None:
        if session.has_regions:
            for region in session.regions():
                review.erase(region.segment, region.pixels)
        else:
            review.delete(session.selection)

    if session.selected_images:
        toggle_excluded(session, only_on=True)
        return
    count = session.selection_size
    if session.edit_selection("delete", delete_all) and count > 1:
        session.said.emit(tr("Deleted all {count:,}. Undo brings them back.", count=count))


def all_crowd(session: Session) -> bool:
    return bool(session.selection) and bool(session.selection_has(Flag.CROWD).all())


def toggle_crowd(session: Session) -> None:
    crowd = not all_crowd(session)
    session.edit_selection("crowd", lambda r: r.set_crowd(session.selection, crowd))


def toggle_reviewed(session: Session) -> None:
    images, triage = session.images_in_hand, session.review.triage
    done = all(image in triage.reviewed for image in images)

    def mark(_: object) -> None:
        with session.review.history.step("reviewed"):
            for image in images:
                triage.mark_reviewed(image, not done)

    session.edit_many(tr("Marking"), len(images), mark, can_cancel=False)


def is_excluded(session: Session) -> bool:
    return bool(session.review.images.extra.value(EXCLUDED, session.image))


def toggle_excluded(session: Session, only_on: bool = False) -> None:
    images, curation = session.images_in_hand, session.review.curation
    exclude = only_on or not curation.excluded[images].all()
    if session.edit(lambda _: curation.exclude(images, exclude)):
        count = len(images)
        session.said.emit(
            tr_count(
                "Exports leave out {count:,} more image. No file is deleted.",
                "Exports leave out {count:,} more images. No file is deleted.",
                count,
            )
            if exclude
            else tr_count(
                "{count:,} image is included again.", "{count:,} images are included again.", count
            )
        )


_SHOWN = 5000  # objects of one edit, among which those to select are looked for


def undo(session: Session) -> None:
    history = session.review.history
    if history.can_undo:
        _step(session, history.done[-1], history.undo, tr_later("Undid: {edit}"))


def redo(session: Session) -> None:
    history = session.review.history
    if history.undone:
        _step(session, history.undone[-1], history.redo, tr_later("Redid: {edit}"))


def _step(session: Session, edit: Edit, step: Callable[[], object], did: str) -> None:
    size = len(edit.marks) + sum(len(change.rows) for change in edit.changes)
    if edit.repair:  # however little it changed, the whole set is searched for mismatches again
        size = len(session.review.pair[-1].annotations.objects)
    if session.edit_many(edit.name, size, lambda _: step(), can_cancel=False):
        _go_to(session, edit)
        if edit.repair:
            session.note_rescored()
        session.stepped.emit(edit)
        session.said.emit(tr(did, edit=edit.name))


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
