"""What is wrong with a delivery: the corrections and flags, against the labels as delivered."""

import re
from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from labelproof.data import boxes
from labelproof.data.arrays import Ints
from labelproof.data.objects import Flag, Objects
from labelproof.data.words import spelled, tr
from labelproof.formats import Source
from labelproof.metrics.similarity import Overlaps
from labelproof.metrics.versions import attribute_changes, changes_between
from labelproof.review.flags import KINDS, Flagged, Flags
from labelproof.review.rulings import Rulings
from labelproof.review.sets import ObjectSet, ReviewObject
from labelproof.review.workspace import Workspace

SAME_OBJECT_IOU = 0.5
_ANNOTATOR = re.compile(r"(rater|annotator|labell?er|worker)(_?(id|name))?|completed_by", re.I)


class Mistake(NamedTuple):
    image: int
    kind: str
    label: str
    """The class as corrected, or empty for a flag on a place."""
    box: boxes.Box | None
    """As a flag has it."""
    target: ReviewObject | None
    delivered: Objects | None
    """One row. None for what was missing, and for a flag on a place."""
    corrected: Objects | None
    """One row. None for what was deleted, and for what was only flagged."""
    is_flag: bool
    comment: str
    reviewer: str
    annotator: str
    delivered_id: int | None = None
    """It differs from the target's where a label was deleted and drawn again."""
    cited: str | None = None
    """What the delivered file calls the label, as far as that is known."""

    @property
    def caption(self) -> str:
        return tr(KINDS[self.kind])

    @property
    def new_attributes(self) -> dict[str, str]:
        """The right value of each attribute or switch that was corrected."""
        if self.delivered is None or self.corrected is None:
            return {}
        changes = attribute_changes(self.delivered, 0, self.corrected, 0)
        return {name: spelled(value) for name, _, value in changes}

    @property
    def right(self) -> str:
        """The class and attributes that the reviewer gave it in place of others."""
        was, now = self.delivered, self.corrected
        is_new = now is not None and (was is None or was.label.item() != now.label.item())
        values = (f"{name} = {value}" for name, value in self.new_attributes.items())
        return ", ".join([*[self.label] * is_new, *values])


def annotator_field(source: Source) -> str | None:
    """The field of images or objects that names several annotators, if there is one."""
    for fields in source.image_fields, source.object_fields:
        for name, values in fields().items():
            if _ANNOTATOR.fullmatch(name) and len({str(v) for v in values if v is not None}) > 1:
                return name
    return None


def field_to_split_by(source: Source) -> str | None:
    """The annotators' field, if some image was labelled by several of them."""
    if (field := annotator_field(source)) is None:
        return None
    if field in source.image_fields():
        return field if len({e.name or e.id for e in source.images}) < len(source.images) else None
    pairs = zip(source.as_written.image.tolist(), source.object_fields()[field], strict=True)
    images = [image for image, name in set(pairs) if name is not None]
    return field if len(set(images)) < len(images) else None


def annotators_of(owner: ObjectSet) -> list[str]:
    """For each image, who labelled it, or most of it. Empty where that is not known."""
    source = owner.source
    if (field := annotator_field(source)) is None:
        return [""] * len(owner.images)
    if field in source.image_fields():
        return ["" if name is None else str(name) for name in source.image_fields()[field]]
    said = np.array([name or "" for name in source.object_fields()[field]])
    names, numbers = np.unique(np.append(said, ""), return_inverse=True)
    pairs, counts = np.unique(
        source.as_written.image * len(names) + numbers[:-1], return_counts=True
    )
    images, numbers = np.divmod(pairs[counts.argsort(kind="stable")], len(names))
    by_image = np.zeros(len(owner.images), np.int64)
    by_image[images] = numbers
    return list(names[by_image].tolist())


def overlapping(first: Objects, second: Objects, least: float = SAME_OBJECT_IOU) -> dict[int, int]:
    """For some rows of `first`, the row of `second` that is the same object by its box."""
    a, b, shared, own, theirs = boxes.box_intersections(
        first.xywh, first.image, second.xywh, second.image
    )
    iou = shared / (own + theirs - shared)
    near = Overlaps(a, b, iou + 0.25 * (first.label[a] == second.label[b])).where(iou >= least)
    a, b, _ = near.where(near.one_to_one())
    return dict(zip(a.tolist(), b.tolist(), strict=True))


def touches(place: boxes.Box | None, box: boxes.Box) -> bool:
    """Whether a box is at a flag's spot or region, or on its image."""
    return place is None or (
        place[0] <= box[2] and box[0] <= place[2] and place[1] <= box[3] and box[1] <= place[3]
    )


def box_of(objects: Objects, row: int = 0) -> boxes.Box:
    x1, y1, x2, y2 = boxes.corners(objects.xywh[row]).tolist()
    return x1, y1, x2, y2


class Mistakes:
    """Of one set. An object counts once, however often it was edited and flagged."""

    def __init__(self, workspace: Workspace, owner: ObjectSet, annotators: list[str]) -> None:
        self._work, self._owner, self._annotators = workspace, owner, annotators
        self._reviewers: dict[int, str] = {}
        for edit in workspace.history.done:
            for change in (c for c in edit.changes if c.set == owner.number and not c.is_repair):
                self._reviewers |= dict.fromkeys(change.rows.tolist(), edit.reviewer)
        notes = workspace.notebook.notes.items()
        self._comments = {
            about.id: note.comment for about, note in notes if about.set == owner.number
        }

    def found(self, flags: list[Flagged]) -> list[Mistake]:
        """A flag on something that was corrected too only lends its comment."""
        found = {mistake.target: mistake for mistake in self._corrections()}
        on_places = []
        added = [mistake for mistake in found.values() if mistake.kind == "missing"]
        for flag in flags:
            if (target := flag.target) is None and flag.kind == "missing":
                near = (
                    m for m in added if m.image == flag.image and m.box and touches(flag.box, m.box)
                )
                if mended := next(near, None):
                    added.remove(mended)
                    target = mended.target
            if target is None:
                on_places.append(self._flagged(flag))
            elif target in found:
                comment = "\n".join(
                    dict.fromkeys(filter(None, (found[target].comment, flag.comment)))
                )
                found[target] = found[target]._replace(comment=comment)
            elif not target.deleted:
                found[target] = self._flagged(flag)
        return [*self._with_citations([*found.values()]), *on_places]

    def _with_citations(self, mistakes: list[Mistake]) -> Iterator[Mistake]:
        """A label that an earlier run's save took out has lost its id, and has shifted the rows."""
        annotations, read = self._owner.annotations, len(self._owner.source.records)
        is_shifted = any((each.delivered_id or 0) >= read for each in mistakes)
        for each in mistakes:
            row = each.delivered_id
            if row is None or row >= read or (is_shifted and not annotations.has_ids):
                yield each
            else:
                yield each._replace(cited=annotations.cite(row))

    def _flagged(self, flag: Flagged) -> Mistake:
        target, annotator = flag.target, self._annotators[flag.image]
        rows = np.array([target.id] if target else [], np.int64)
        delivered = self._owner.annotations.objects[rows] if target else None
        what = flag.image, flag.kind, target.label if target else "", flag.box, target
        said = flag.comment, flag.reviewer, annotator
        return Mistake(*what, delivered, None, True, *said, target.id if target else None)

    def _corrections(self) -> Iterator[Mistake]:
        rows, old = self._edited()
        new = self._owner.annotations.objects[rows]
        was, is_ = ~old.has(Flag.DELETED), ~new.has(Flag.DELETED)
        gone, came = np.flatnonzero(was & ~is_), np.flatnonzero(is_ & ~was)
        redrawn = {gone[a]: came[b] for a, b in overlapping(old[gone], new[came]).items()}
        for at in np.setdiff1d(gone, [*redrawn]).tolist():
            yield self._correction("extra", rows.item(at), rows.item(at), old[np.array([at])], None)
        for at in np.setdiff1d(came, [*redrawn.values()]).tolist():
            yield self._correction("missing", rows.item(at), None, None, new[np.array([at])])
        stayed = np.flatnonzero(was & is_)
        a, b = (np.array([*stayed, *ends], np.int64) for ends in (redrawn, redrawn.values()))
        counts = Rulings(self._work).counts
        changed = changes_between(old[a], new[b], self._work.images).tolist()
        for first, last, (reshaped, relabelled, described) in zip(a, b, changed, strict=True):
            names = (name for name, *_ in attribute_changes(old, first, new, last))
            if relabelled or reshaped or (described and any(map(counts, names))):
                kind = "wrong_class" if relabelled else "shape" if reshaped else "attribute"
                states = old[np.array([first])], new[np.array([last])]
                yield self._correction(kind, rows.item(last), rows.item(first), *states)

    def _edited(self) -> tuple[Ints, Objects]:
        """The rows that edits have touched since the last repair, as they were before those."""
        latest_first = reversed(self._work.history.changes(self._owner.number))
        changes = [*takewhile(lambda change: not change.is_repair, latest_first)][::-1]
        touched = np.concatenate([np.empty(0, np.int64), *(change.rows for change in changes)])
        rows, first = np.unique(touched, return_index=True)
        none = Objects.of_boxes([], [], [])
        return rows, Objects.joined(none, *(change.before for change in changes))[first]

    def _correction(
        self, kind: str, row: int, first_row: int | None, old: Objects | None, new: Objects | None
    ) -> Mistake:
        shown = new or old
        assert shown is not None
        image, label = shown.image.item(0), self._work.classes[shown.label.item(0)]
        what = image, kind, label, box_of(shown), ReviewObject(self._owner, row)
        said = self._comments.get(row, ""), self._reviewers[row], self._annotators[image]
        return Mistake(*what, old, new, False, *said, first_row)


def mistakes_of(workspace: Workspace, annotators: dict[ObjectSet, list[str]]) -> list[Mistake]:
    """Of some sets, by image. A flag on a place goes to the first that was given its image."""
    flags: dict[ObjectSet, list[Flagged]] = {owner: [] for owner in annotators}
    for flag in Flags(workspace):
        given = (s for s in annotators if s.read.given is None or s.read.given[flag.image])
        owner = flag.target.owner if flag.target else next(given, None)
        if owner in flags:
            flags[owner].append(flag)
    found = (Mistakes(workspace, s, annotators[s]).found(own) for s, own in flags.items())
    return sorted((mistake for own in found for mistake in own), key=lambda each: each.image)
