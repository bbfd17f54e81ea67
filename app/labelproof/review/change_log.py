"""What was done to the sets, in order. It comes from the list that undo walks."""

from collections import defaultdict
from typing import NamedTuple

from labelproof.data.objects import Flag
from labelproof.data.words import tr
from labelproof.review.history import Change, Edit
from labelproof.review.workspace import Workspace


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


def change_log(workspace: Workspace) -> list[LogEntry]:
    return [
        entry
        for edit in workspace.history.done
        for change in edit.changes
        for entry in _entries(workspace, edit, change)
    ]


def _entries(workspace: Workspace, edit: Edit, change: Change) -> list[LogEntry]:
    """One for each image that the change touched."""
    name = workspace.dataset.names[change.set]
    if change.is_repair:
        return [LogEntry(edit.name, name, "", "", [], None)]
    origin = None if edit.copied_from is None else workspace.dataset.names[edit.copied_from]
    notes = (workspace.notebook.notes.get(mark.key) for mark in edit.marks if mark.table == "notes")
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
                action = tr("{verdict}: change class", verdict=edit.name)
            elif any(came[n] for n in here):
                action = tr("{verdict}: add", verdict=edit.name)
            elif all(went[n] for n in here):
                action = tr("{verdict}: delete", verdict=edit.name)
            else:
                action = tr("{verdict}: refit", verdict=edit.name)
        labels = ", ".join(dict.fromkeys(workspace.classes[new[n]] for n in here))
        where = name, workspace.images.names[image], labels
        entries.append(LogEntry(action, *where, [rows[n] for n in here], origin, comment))
    return entries
