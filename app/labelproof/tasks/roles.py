"""What two compared sets are to each other: labels and a model's output, or two people's labels."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from labelproof.data.words import tr_later

Matcher = Literal["score", "assignment"]


@dataclass(frozen=True, eq=False)
class Roles:
    matcher: Matcher
    has_confidence: bool
    """Whether the second side says how sure it is of each object."""
    are_peers: bool
    """Whether any set may be the reference. Peers go by their own names, not by `sides`."""
    sides: tuple[str, str]
    side_lists: tuple[str, str]
    """The titles of the lists of each side's objects."""
    side_columns: tuple[str, str]
    """The titles of the columns with each side's class."""
    letters: str
    """One per side, to put before an object's id."""
    letters_explained: str
    reasons_explained: str
    error_lists: tuple[str, str]
    """The titles of the lists of what only the first side has, and only the second."""
    report_title: str
    captions: Mapping[str, str]
    """By key, the figures and types of error that have another name than usual."""
    signs: Mapping[str, str]
    """By figure, a column's heading in place of its caption."""
    explanations: Mapping[str, str]
    """By figure, those that differ from the usual ones."""


MODEL = Roles(
    "score",
    has_confidence=True,
    are_peers=False,
    sides=(tr_later("Ground truth"), tr_later("Predictions")),
    side_lists=(tr_later("Labels"), tr_later("Predictions")),
    side_columns=(tr_later("Labelled"), tr_later("Predicted")),
    letters="LP",
    letters_explained=tr_later(
        "Objects go by the ids of their files: L#12 is a label, and P#12 a prediction."
    ),
    reasons_explained=tr_later(
        "A number such as #12 is a label's, unless the sentence calls it a prediction."
    ),
    error_lists=(tr_later("Misses"), tr_later("False positives")),
    report_title=tr_later("Evaluation report"),
    captions={},
    signs={},
    explanations={},
)
_BY_LINES = tr_later("Solid"), tr_later("Dashed")
PEOPLE = Roles(
    "assignment",
    has_confidence=False,
    are_peers=True,
    sides=(tr_later("Reference"), tr_later("Checked labels")),
    side_lists=_BY_LINES,
    side_columns=_BY_LINES,
    letters="SD",
    letters_explained=tr_later(
        "Objects go by the ids of their files: S#12 is solid, and D#12 is dashed."
    ),
    reasons_explained="",
    error_lists=(tr_later("Missing"), tr_later("Extra")),
    report_title=tr_later("Annotation report"),
    captions={
        "tp": tr_later("Matched"),
        "fp": tr_later("Extra or misnamed"),
        "fn": tr_later("Missing or misnamed"),
        "false_positive": tr_later("Extra"),
        "miss": tr_later("Missing"),
    },
    signs={"tp": "=", "fp": "+", "fn": "−"},
    explanations={
        "tp": tr_later("Labels that both sets have."),
        "fp": tr_later("Labels that only the checked set has, or that it gives another class."),
        "fn": tr_later("Labels that only the reference has, or that it gives another class."),
        "precision": tr_later("The share of the checked labels that the reference has too."),
        "recall": tr_later("The share of the reference's labels that the checked set has too."),
        "pixel_accuracy": tr_later(
            "The share of labelled pixels that both sets give the same class."
        ),
        "dice": tr_later(
            "Twice the pixels that both sets give a class, over the sum of each one's."
        ),
        "accuracy": tr_later("The share of images that both sets give the same class."),
    },
)
