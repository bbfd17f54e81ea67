"""What a review file holds, as docs/review-file.md describes it. Names stand for numbers."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from labelproof.review.triage import Verdict

Box = tuple[float, float, float, float]


class Place(Struct):
    relative: str | None
    """To the review file's folder, with forward slashes."""
    absolute: str


class Held(Struct):
    """Which of a set's edits some files hold."""

    checksum: int
    edits: int = 0
    """The files hold this set's part of so many."""
    taken_back: bool = False
    """Whether they also hold edits that have since been undone."""


class Copy(Struct):
    place: Place
    format: str
    losses: list[str]
    held: Held


class SetState(Struct, omit_defaults=True):
    name: str
    """Of an annotator among several in a file. Empty otherwise."""
    held: Held
    saving: bool = False
    """Whether a save was begun and not seen to end."""
    copy: Copy | None = None
    """Where its saves go instead."""


class Options(Struct, omit_defaults=True):
    task: str
    iou: float
    conf: float
    protocol: str | None = None
    ignore: int | None = None
    max_dets: int | None = None
    gt_format: str | None = None
    pred_format: str | None = None
    people: bool | None = None
    by: str | None = None
    gold: bool | None = None


class Settings(Struct):
    sources: Annotated[list[Place], Meta(min_length=1)]
    places: dict[Literal["images", "gt_classes", "pred_classes"], Place]
    """The options of `labelproof.open` that are paths."""
    options: Options
    sets: list[SetState]
    pair: list[int]
    tuning: list[str]


class Rle(Struct):
    counts: str
    size: tuple[int, int]
    """Width and height."""


class State(Struct, omit_defaults=True):
    label: str
    xywh: Box
    area: float
    score: float
    flags: int
    rle: Rle | None = None
    polygons: list[list[float]] | None = None


class Anchor(Struct, omit_defaults=True):
    """How to know an object in the source files, where it has no id of ours."""

    among: int
    """The number of objects that the files have on its image."""
    place: int | None = None
    """Its position among them. None if the files do not have it."""
    label: str = ""
    xywh: Box = (0, 0, 0, 0)
    score: float = 1.0
    rest: int = 0
    """A checksum of its flags and its mask's pixels."""


class Tracked(Struct, omit_defaults=True):
    """An object that was edited, or that has a note."""

    image: str
    size: tuple[int, int]
    checksum: int
    """Of the file that holds its image's objects."""
    anchor: Anchor
    next_anchor: Anchor | None = None
    """What the save in progress makes of the anchor."""
    state: State | None = None
    """The object as it is now, if the files have it otherwise."""


class Change(Struct):
    set: int
    objects: list[tuple[int, State, State]]
    """Id, before and after."""


class Repair(Struct):
    method: Literal["mismatch", "class-map", "suppression"]
    argument: str | float | dict[str, str | None]
    codes: tuple[str, ...]
    pair: tuple[int, ...]
    set: int


class NoteMark(Struct, tag="note"):
    set: int
    id: int
    against: int
    seed: int
    verdict: Verdict | None
    comment: str


class ReviewedMark(Struct, tag="reviewed"):
    image: str
    reviewed: bool


class DecisionMark(Struct, tag="decision"):
    versions: tuple[tuple[int, int], ...]
    choice: tuple[int, int] | None


Mark = NoteMark | ReviewedMark | DecisionMark


class Edit(Struct, omit_defaults=True):
    name: str
    changes: list[Change] = []
    marks: list[Mark] = []
    copied_from: int | None = None
    repair: Repair | None = None


class Contents(Struct):
    settings: Settings
    objects: dict[tuple[int, int], Tracked]
    """By set and id."""
    edits: list[Edit]
