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
    report_title: str
    captions: Mapping[str, str]
    """By key, the figures and types of error that have another name than usual."""


MODEL = Roles(
    "score",
    has_confidence=True,
    are_peers=False,
    sides=(tr_later("Ground truth"), tr_later("Predictions")),
    report_title=tr_later("Evaluation report"),
    captions={},
)
PEOPLE = Roles(
    "assignment",
    has_confidence=False,
    are_peers=True,
    sides=(tr_later("Reference"), tr_later("Checked labels")),
    report_title=tr_later("Annotation report"),
    captions={
        "tp": tr_later("Matched"),
        "fp": tr_later("Extra or misnamed"),
        "fn": tr_later("Missing or misnamed"),
        "false_positive": tr_later("Extra"),
        "miss": tr_later("Missing"),
    },
)
