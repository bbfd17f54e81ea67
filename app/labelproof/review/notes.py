"""What the reviewer has said: verdicts and comments, reviewed images, and settled disputes."""

from collections import defaultdict
from collections.abc import Sequence
from enum import StrEnum
from typing import Any, NamedTuple

from labelproof.data.objects import Annotations
from labelproof.data.words import tr, tr_later
from labelproof.metrics.outcomes import error_key, region_key
from labelproof.metrics.pairing import PREDICTIONS, TRUTH

ObjectKey = tuple[int, int]
"""A set's number and an object's id."""
WHOLE = -1
LEFT_OUT: ObjectKey = -1, -1
"""The decision that no version of a disputed object is right."""


class Verdict(StrEnum):
    MODEL_WRONG = "model_wrong"
    LABEL_WRONG = "label_wrong"
    UNSURE = "unsure"

    @property
    def caption(self) -> str:
        return tr(_CAPTIONS[self])

    @property
    def side(self) -> int:
        """The one that it blames, unless it is unsure."""
        return TRUTH if self == Verdict.LABEL_WRONG else PREDICTIONS


_CAPTIONS = {
    Verdict.MODEL_WRONG: tr_later("Model is wrong"),
    Verdict.LABEL_WRONG: tr_later("Label is wrong"),
    Verdict.UNSURE: tr_later("Unsure"),
}
VERDICTS = None, *Verdict


class Note(NamedTuple):
    verdict: Verdict | None = None
    comment: str = ""


class Subject(NamedTuple):
    """What a note is about: an object, as compared with one other set."""

    set: int
    id: int
    against: int
    seed: int = WHOLE
    """For a wrong region, one of its pixels. The object is then the labelled segment."""


class Notebook:
    """Only the history writes to it."""

    def __init__(self, sets: Sequence[Annotations]) -> None:
        self._sets = sets
        self.tables: defaultdict[str, dict[Any, Any]] = defaultdict(dict)
        """By name. Those that follow have keys of their own, and any other has `About`."""
        self.notes: dict[Subject, Note] = self.tables["notes"]
        self.reviewed: dict[int, bool] = self.tables["reviewed"]
        """Its keys are the images that are marked as reviewed."""
        self.decisions: dict[tuple[ObjectKey, ...], ObjectKey] = self.tables["decisions"]
        """For the versions of each disputed object of a consensus, the one that was chosen."""
        self.index: defaultdict[tuple[int, int, bool], dict[int, Note]] = defaultdict(dict)
        """The notes by `subject_keys`, for each pair of sets, of its objects and of its regions."""
        self.on_region: defaultdict[object, dict[Subject, Note]] = defaultdict(dict)
        """A pixel can have several notes, if painting has given it to another segment."""

    def enter(self, table: str, key: Any, value: Any) -> None:
        """None removes the entry."""
        _put(self.tables[table], key, value)
        if table == "notes":
            self._index_note(key, value)

    def _index_note(self, subject: Subject, note: Note | None) -> None:
        """Either of a subject's two sets may be taken as the truth."""
        own, row, against, seed = subject
        if seed == WHOLE:
            _put(self.index[own, against, False], error_key(TRUTH, row), note)
            if own != against:
                _put(self.index[against, own, False], error_key(PREDICTIONS, row), note)
            return
        key = region_key(self._sets[own].objects.image.item(row), seed)
        _put(subjects := self.on_region[frozenset((own, against)), key], subject, note)
        latest = next(reversed(subjects.values()), None)
        for pair in (own, against), (against, own):
            _put(self.index[*pair, True], key, latest)


def _put(table: dict[Any, Any], key: object, value: object) -> None:
    if value is None:
        table.pop(key, None)
    else:
        table[key] = value
