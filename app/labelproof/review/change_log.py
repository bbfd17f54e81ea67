"""What was done to the sets, in order. It comes from the list that undo walks."""

from collections import defaultdict
from typing import TYPE_CHECKING, NamedTuple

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
    by_image = defaultdict(list)
    for place, image in enumerate(change.after.image.tolist()):
        by_image[image].append(place)
    rows, old, new = (c.tolist() for c in (change.rows, change.before.label, change.after.label))
    came, went = (state.has(Flag.DELETED).tolist() for state in (change.before, change.after))
    entries = []
    for image, here in sorted(by_image.items()):
        action = edit.name
        if edit.marks:  # the step is named after its verdict, which does not say what it did
            if any(old[n] != new[n] for n in here):
                action += ": change class"
            elif any(came[n] for n in here):
                action += ": add"
            else:
                action += ": delete" if all(went[n] for n in here) else ": refit"
        labels = ", ".join(dict.fromkeys(review.classes[new[n]] for n in here))
        where = name, review.images.names[image], labels
        entries.append(LogEntry(action, *where, [rows[n] for n in here], origin, comment))
    return entries
