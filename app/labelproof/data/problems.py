"""What can be wrong with users' files: findings that are reported, and errors that stop work."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from labelproof.data.arrays import Ints

Severity = Literal["note", "warning", "error"]
SEVERITIES: tuple[Severity, ...] = "error", "warning", "note"


@dataclass(frozen=True)
class Finding:
    """One kind of fault in one set, with the place of its first occurrence."""

    code: str
    severity: Severity
    message: str
    file: str
    where: str = ""
    count: int = 1
    blocking: bool = False
    """Whether it would make a score meaningless."""
    side: int | None = None
    """The set that `objects` belong to: 0 for the ground truth."""
    objects: Ints = field(default_factory=lambda: np.empty(0, np.int64), compare=False, repr=False)
    """The ids of the objects concerned, ascending."""
    repair: str | None = None
    """What a repair would do, where there is one."""
    images: Ints = field(default_factory=lambda: np.empty(0, np.int64), compare=False, repr=False)
    """For a finding about whole images, their numbers."""

    @property
    def place(self) -> str:
        return f"{self.file}, {self.where}" if self.where else self.file


class LabelproofError(Exception):
    """A failure whose message is complete and meant for the user."""


class InputError(LabelproofError):
    """The input cannot be read, or cannot be scored. The message names the file and the place."""


class AmbiguousInput(InputError):
    """The input has several valid readings, and nothing in it settles which is meant."""

    def __init__(self, message: str, answers: dict[str, dict[str, object]]) -> None:
        super().__init__(message)
        self.answers = answers
        """For each reading, in words, the options of `labelproof.open` that choose it."""


class AmbiguousFormat(AmbiguousInput):
    """The readings are formats. `choices` maps their names to descriptions."""

    def __init__(self, message: str, side: int, choices: dict[str, str]) -> None:
        option = "pred_format" if side else "gt_format"
        super().__init__(message, {text: {option: name} for name, text in choices.items()})
        self.side = side
        self.choices = choices


class MeaninglessScore(InputError):
    """The sets disagree in a way that would make any score meaningless."""

    def __init__(self, message: str, findings: list[Finding]) -> None:
        super().__init__(message)
        self.findings = findings


class SaveError(LabelproofError):
    """Saving failed. The edits are still open."""


class LossySave(SaveError):
    """The format cannot hold some edits, so nothing was written."""

    def __init__(self, message: str, losses: list[str]) -> None:
        super().__init__(message)
        self.losses = losses


class UnsavedRepair(SaveError):
    """Saving would also write a repair that was not asked to be written, so nothing was."""


class ReviewInUse(SaveError):
    """Another window or program writes to the same review file."""


class LockedError(LabelproofError):
    """An edit was aimed at a set that is locked."""
