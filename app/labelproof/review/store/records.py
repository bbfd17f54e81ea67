"""What a review file holds, as docs/review-file.md describes it.

Sets, objects and classes have the numbers that they had in the run that wrote the file.
"""

from collections.abc import Iterator
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct
from msgspec.structs import replace

from labelproof.review.store.places import Place

Box = tuple[float, float, float, float]
Id = tuple[int, int]
"""A set's number and an object's id."""
Cells = dict[str, Any]
"""The open columns that are not blank, by name."""


class Held(Struct, omit_defaults=True):
    """Which of a set's edits some files hold."""

    checksum: int
    edits: int = 0
    """The files hold this set's part of so many."""
    taken_back: bool = False
    """Whether they also hold edits that have since been undone."""
    names: dict[int, str] = {}
    """The new names of classes that they hold."""


class StoredCopy(Struct):
    place: Place
    format: str
    losses: list[str]
    """The codes of those that were accepted."""
    held: Held


class SetState(Struct, omit_defaults=True):
    place: Place
    held: Held
    name: str = ""
    """Of an annotator among several in a file."""
    objects_are: Literal["shapes", "segments", "images"] | None = None
    """The same files can be read as shapes, painted into label maps, or read for their tags."""
    keys: dict[int, int | str] = {}
    """The id or index that its files have for each class."""
    first_checksum: int | None = None
    """Of its files before any edit, while only the edits that are here have changed them."""
    saving: bool = False
    """Whether a save was begun and not seen to end."""
    copy: StoredCopy | None = None
    """Where Save As wrote it."""


class StoredOptions(Struct, omit_defaults=True):
    iou: float
    conf: float
    task: str | None = None
    protocol: str | None = None
    ignore: tuple[int, ...] | None = None
    max_dets: int | None = None
    gt_format: str | None = None
    pred_format: str | None = None
    people: bool | None = None
    by: str | None = None
    gold: bool | None = None
    split: tuple[str, ...] | None = None
    encoding: str | None = None
    sigmas: tuple[float, ...] | None = None


class StoredSettings(Struct, omit_defaults=True):
    sources: Annotated[list[Place], Meta(min_length=1)]
    places: dict[Literal["images", "gt_classes", "pred_classes", "hierarchy"], Place]
    """The options of `labelproof.open` that are paths."""
    options: StoredOptions
    sets: Annotated[list[SetState], Meta(min_length=1)]
    pair: list[int]
    classes: list[str]
    """Their names before any edit."""
    images: int | None = None
    """How many were open."""
    tuning: list[float] = []
    class_conf: dict[int, float] = {}
    """The confidence thresholds that single classes have."""
    extra: dict[str, Any] = {}
    from_version_1: bool = False
    """Whether the records still lack what only the sources can tell."""


class StoredRle(Struct):
    counts: str
    size: tuple[int, int]
    """Width and height."""


class State(Struct, omit_defaults=True):
    label: int
    xywh: Box
    area: float
    score: float
    flags: int
    rle: StoredRle | None = None
    polygons: list[list[float]] | None = None
    extra: Cells = {}


class Anchor(Struct, omit_defaults=True):
    """How to know an object in the source files, where it has no id of ours."""

    among: int
    """The number of objects that the files have on its image."""
    place: int | None = None
    """Its position among them. None if the files do not have it."""
    label: int = -1
    xywh: Box = (0, 0, 0, 0)
    score: float = 1.0
    rest: int = 0
    """A checksum of its flags and its mask's pixels."""
    extra: Cells = {}


class Original(Struct):
    """An object as the files had it before any save."""

    record: str
    state: State
    name: str
    """That its class had then."""


class Tracked(Struct, omit_defaults=True):
    """An object that was edited, or that a mark is about."""

    image: str
    size: tuple[int, int]
    checksum: int
    """Of the file that holds its image's objects."""
    anchor: Anchor
    next_anchor: Anchor | None = None
    """What the save in progress makes of the anchor."""
    state: State | None = None
    """The object as it is now, if the files have it otherwise."""
    original: Original | None = None
    split: str = ""
    """Of its image."""


class StoredChange(Struct):
    set: int
    objects: list[tuple[int, State, State]]
    """Id, before and after."""


class StoredRepair(Struct):
    method: str
    argument: Any
    codes: tuple[str, ...]
    pair: tuple[int, ...]
    set: int


class StoredMark(Struct, omit_defaults=True):
    """An entry of a named table. The fields before `before` say what it is about."""

    table: str
    objects: tuple[Id, ...] = ()
    against: int | None = None
    image: str | None = None
    split: str = ""
    label: int | None = None
    detail: str | int = ""
    before: Any = None
    after: Any = None


class StoredEdit(Struct, omit_defaults=True):
    code: str
    changes: list[StoredChange] = []
    marks: list[StoredMark] = []
    repair: StoredRepair | None = None
    copied_from: int | None = None
    copied_from_checksum: int | None = None
    """In place of `copied_from`, if that set was not open."""
    reviewer: str = ""


class Work(Struct):
    """All that was done on some sets."""

    settings: StoredSettings
    objects: dict[int, dict[int, Tracked]]
    """By set and id."""
    edits: list[StoredEdit]

    def states(self, number: int) -> Iterator[tuple[int, State]]:
        """Every state of a set's objects, with its id. Those of the edits come first, in order."""
        for change in (c for edit in self.edits for c in edit.changes if c.set == number):
            for id_, before, after in change.objects:
                yield from ((id_, before), (id_, after))
        for id_, tracked in self.objects.get(number, {}).items():
            kept = tracked.state, tracked.original and tracked.original.state
            yield from ((id_, state) for state in kept if state)

    def with_edits(self, edits: dict[int, StoredEdit], objects: set[Id]) -> "Work":
        """A part of it: what is left of the edits at some positions, and some of the objects.

        Objects that only marks are about come along, but their states do not.
        """

        def counted(held: Held) -> Held:
            return replace(held, edits=sum(position < held.edits for position in edits))

        sets = [replace(each, held=counted(each.held), copy=None) for each in self.settings.sets]
        tracked: dict[int, dict[int, Tracked]] = {}
        marked = {key for edit in edits.values() for mark in edit.marks for key in mark.objects}
        for number, id_ in objects | marked:
            each = self.objects[number][id_]
            if (number, id_) not in objects:
                each = replace(each, state=None, original=None)
            tracked.setdefault(number, {})[id_] = each
        return Work(replace(self.settings, sets=sets), tracked, [*edits.values()])
