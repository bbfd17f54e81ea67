"""What can be wrong with users' files: findings that are reported, and errors that stop work."""

from dataclasses import dataclass
from typing import Literal

Severity = Literal["note", "warning", "error"]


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
    """The set that `object_id` belongs to: 0 for the ground truth."""
    object_id: int | None = None


class LabelproofError(Exception):
    """A failure whose message is complete and meant for the user."""


class InputError(LabelproofError):
    """The input cannot be read, or cannot be scored. The message names the file and the place."""


class AmbiguousFormat(InputError):
    """The input has several valid readings. `choices` maps their format names to descriptions."""

    def __init__(self, message: str, side: int, choices: dict[str, str]) -> None:
        super().__init__(message)
        self.side = side
        self.choices = choices


class SaveError(LabelproofError):
    """Saving failed. The edits are still open."""


class LossySave(SaveError):
    """The format cannot hold some edits, so nothing was written."""
