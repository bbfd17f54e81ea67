"""What was done to the sets, in order. It comes from the list that undo walks."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from labelproof.data.objects import Flag
from labelproof.review.history import Change, Edit

if TYPE_CHECKING:
    from labelproof.review.review import Review


class LogEntry(NamedTuple):
    action: str
    set: str
    image: str
    """Empty for a repair, as is `label`."""
    label: str
    objects: list[int]
    copied_from: str | None
    """The set that a shape or class was taken from. Such an edit flatters that set."""
    comment: str = ""
    """On the error that it corrected, which no list of errors has any more."""


def change_log(review: "Review") -> list[LogEntry]:
    return [
        entry
        for edit in review.history.done
        for change in edit.changes
        for entry in _entries(review, edit, change)
    ]


def _entries(review: "Review", edit: Edit, change: Change) -> list[LogEntry]:
    """One for each image that the change touched."""
    name = review.set_names[change.set]
    if change.is_repair:
        return [LogEntry(edit.name, name, "", "", [], None)]
    origin = None if edit.copied_from is None else review.set_names[edit.copied_from]
    notes = (review.triage.notes.get(mark.key) for mark in edit.marks if mark.table == "notes")
    comment = "; ".join(dict.fromkeys(note.comment for note in notes if note and note.comment))
    entries = []
    for image in np.unique(change.after.image).tolist():
        here = (change.after.image == image).nonzero()[0]
        old, new = change.before[here], change.after[here]
        came, went = old.has(Flag.DELETED), new.has(Flag.DELETED)
        labels = [review.classes[n] for n in dict.fromkeys(new.label.tolist())]
        action = edit.name
        if edit.marks:  # the step is named after its verdict, which does not say what it did
            did = "add" if came.any() else "delete" if went.all() else "refit"
            action += f": {'change class' if (old.label != new.label).any() else did}"
        place = name, review.images.names[image], ", ".join(labels)
        entries.append(LogEntry(action, *place, change.rows[here].tolist(), origin, comment))
    return entries
