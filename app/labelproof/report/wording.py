"""What an HTML report calls things. Annotators make no predictions, and regions are no objects."""

from dataclasses import dataclass, replace

from labelproof.metrics.outcomes import Kind
from labelproof.report.rows import ErrorType
from labelproof.review import Review
from labelproof.review.summaries import caption
from labelproof.review.triage import Verdict

STATUSES = {"new": "New", "still_open": "Still open", "fixed": "Fixed"}
TASKS = {
    "boxes": "Boxes",
    "masks": "Instance masks",
    "semantic": "Semantic segmentation",
    "panoptic": "Panoptic segmentation",
}


@dataclass(frozen=True)
class Wording:
    title: str
    truth: str
    other: str
    types: dict[ErrorType, str]
    verdicts: dict[str, str]
    figures: dict[str, str]
    """Where they differ from `summaries.caption`."""

    def figure(self, name: str) -> str:
        text = self.figures.get(name) or caption(name).replace("_", " ")
        return text.capitalize() if text.islower() else text


_MODEL = Wording(
    "Evaluation report",
    "Ground truth",
    "Predictions",
    {
        "false_positive": "False positive",
        "miss": "Miss",
        "duplicate_label": "Duplicate label",
        "loose_fit": Kind.LOOSE_FIT.caption,
        "attributes": Kind.ATTRIBUTES.caption,
    },
    {verdict.value: verdict.caption for verdict in Verdict},
    {},
)
_PEOPLE = Wording(
    "Annotation report",
    "Reference",
    "Checked labels",
    _MODEL.types | {"false_positive": "Extra", "miss": "Missing"},
    _MODEL.verdicts
    | {Verdict.MODEL_WRONG: "Annotator is wrong", Verdict.LABEL_WRONG: "Reference is wrong"},
    {"tp": "Matched", "fp": "Extra or misnamed", "fn": "Missing or misnamed"},
)


def wording_for(review: Review) -> Wording:
    if review.predictions is None:
        return replace(_MODEL, title="Label report")
    words = _PEOPLE if review.people else _MODEL
    if review.task != "semantic":
        return words
    pixels = {"tp": "Right px", "fp": "False px", "fn": "Missed px"}
    return replace(words, types=words.types | {"miss": "Wrong region"}, figures=pixels)
