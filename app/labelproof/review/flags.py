"""Flags: something is wrong with a label, a spot, a region or an image, and is left to be fixed."""

import os
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from labelproof.data.boxes import Box
from labelproof.data.words import tr, tr_later
from labelproof.review.history import About
from labelproof.review.reshaping import checked_box
from labelproof.review.sets import ReviewObject
from labelproof.review.workspace import Workspace

KINDS = {
    "missing": tr_later("Missing label"),
    "extra": tr_later("Extra label"),
    "wrong_class": tr_later("Wrong class"),
    "shape": tr_later("Poor shape"),
    "attribute": tr_later("Wrong attribute"),
    "other": tr_later("Other"),
}
"""Of flags, and of an audit's mistakes."""


class Flagged(NamedTuple):
    """One flag, as it is now."""

    key: About
    image: int
    kind: str
    comment: str
    reviewer: str
    target: ReviewObject | None
    box: Box | None
    """Of its label or its region. A spot has no width or height, and a whole image has None."""

    @property
    def caption(self) -> str:
        return tr(KINDS[self.kind])


class Flags:
    """Each change is an undo step, and is kept in the review file."""

    def __init__(self, workspace: Workspace) -> None:
        self._work = workspace
        self._table: dict[About, dict[str, Any]] = workspace.notebook.tables["flags"]

    def __len__(self) -> int:
        return len(self._table)

    def __iter__(self) -> Iterator[Flagged]:
        """By image, and then in the order in which they were raised."""
        return iter(sorted(map(self._flagged, self._table), key=lambda flag: flag.image))

    def on(self, image: str | int) -> list[Flagged]:
        number = self._work.dataset.image_index(image)
        return [self._flagged(key) for key in self._table if key.image == number]

    def add(
        self,
        what: ReviewObject | str | int,
        kind: str = "other",
        comment: str = "",
        at: Sequence[float] | None = None,
    ) -> Flagged:
        """Flag a label or an image. On an image, `at` is a spot (x, y) or a region's corners."""
        entry = _described(kind, comment) | {"reviewer": self._work.history.reviewer}
        identity = os.urandom(8).hex()  # so that the flags of several reviewers never collide
        if isinstance(what, ReviewObject):
            key = About(((what.owner.number, what.id),), what.image_index, detail=identity)
        else:
            key = About(image=self._work.dataset.image_index(what), detail=identity)
            entry |= {} if at is None else {"box": _place(at)}
        self._work.enter("flag", "flags", {key: entry})
        return self._flagged(key)

    def amend(self, flag: Flagged, kind: str | None = None, comment: str | None = None) -> None:
        old = self._table[flag.key]
        new = _described(kind or old["kind"], old["comment"] if comment is None else comment)
        self._work.enter("flag", "flags", {flag.key: old | new})

    def remove(self, flags: Flagged | Iterable[Flagged]) -> None:
        chosen = [flags] if isinstance(flags, Flagged) else flags
        self._work.enter("unflag", "flags", dict.fromkeys(flag.key for flag in chosen))

    def _flagged(self, key: About) -> Flagged:
        entry, target = self._table[key], None
        for number, row in key.objects:
            target = ReviewObject(self._work.sets[number], row)
        box = target.box if target else entry.get("box") and tuple(entry["box"])
        said = entry["kind"], entry["comment"], entry["reviewer"]
        return Flagged(key, key.image or 0, *said, target, box)


def _described(kind: str, comment: str) -> dict[str, Any]:
    if kind not in KINDS:
        message = tr(
            "A flag's kind is one of {kinds}, not {kind!r}.", kinds=", ".join(KINDS), kind=kind
        )
        raise ValueError(message)
    return {"kind": kind, "comment": comment.strip().encode(errors="replace").decode()}


def _place(at: Sequence[float]) -> list[float]:
    corners = [float(value) for value in at]
    checked_box([*corners, corners[0] + 1, corners[1] + 1] if len(corners) == 2 else corners)
    return corners * (4 // len(corners))
