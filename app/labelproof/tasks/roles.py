"""What two compared sets are to each other: labels and a model's output, or two people's labels."""

from collections.abc import Mapping, Sequence
from typing import ClassVar, Literal

from labelproof.data.words import tr, tr_count, tr_later

Matcher = Literal["score", "assignment"]
Words = Mapping[str, str]

_AT_PIXEL: dict[tuple[bool, ...], str] = {
    (True,): tr_later("Labelled {labelled}"),
    (False,): tr_later("Ignored"),
    (True, True): tr_later("Labelled {labelled}, predicted {predicted}"),
    (True, False): tr_later("Labelled {labelled}, nothing predicted"),
    (False, True): tr_later("Ignored, predicted {predicted}"),
    (False, False): tr_later("Ignored, nothing predicted"),
}
"""By which sets have a segment there."""


class Roles:
    """Labels and a model's output. Pairs of words have one for each side."""

    matcher: Matcher = "score"
    has_confidence = True
    are_peers = False
    """Whether any set may be the reference."""
    sides = tr_later("Ground truth"), tr_later("Predictions")
    side_lists = tr_later("Labels"), tr_later("Predictions")
    """The titles of the lists of each side's objects."""
    side_columns = tr_later("Labelled"), tr_later("Predicted")
    """The titles of the columns with each side's class."""
    error_lists = tr_later("Misses"), tr_later("False positives")
    letters = "LP"
    """To put before an object's id."""
    letters_explained = tr_later(
        "Objects go by the ids of their files: L#12 is a label, and P#12 a prediction."
    )
    reasons_explained = tr_later(
        "A number such as #12 is a label's, unless the sentence calls it a prediction."
    )
    verdicts = tr_later("Label wrong"), tr_later("Model wrong")
    """For buttons. Here and in `captions`, `{name}` is the set that a verdict blames."""
    verdict_step = ""
    """The code of the undo step of every verdict, if they have none of their own."""
    report_title = tr_later("Evaluation report")
    summary = ""
    """A report's first sentence, if it is the same for all tasks."""
    headline: tuple[str, ...] = ()
    resampler = ""
    """Likewise the figure that it gives an interval, and what resamples that."""
    captions: ClassVar[Words] = {}
    """By key, the figures, types of error and verdicts that have another name than usual."""
    signs: ClassVar[Words] = {}
    """By figure, a column's heading in place of its caption."""
    explanations: ClassVar[Words] = {}
    commands: ClassVar[Mapping[str, tuple[str, str]]] = {}
    """By name, those of the window that have another text, in the menu and on the button."""
    hidden_commands: tuple[str, ...] = ()

    def set_title(self, side: int, name: str) -> str:
        return tr(self.sides[side])

    def object_title(self, side: int, name: str, is_error: bool) -> str:
        if is_error:
            return tr("False positive") if side else tr("Missed")
        return tr("Prediction") if side else tr("Label")

    def object_count(self, side: int, name: str, count: int) -> str:
        if side:
            return tr_count("{count:,} prediction", "{count:,} predictions", count)
        return tr_count("{count:,} label", "{count:,} labels", count)

    def at_pixel(self, names: Sequence[str], classes: Sequence[str | None]) -> str:
        """The class that each set gives a pixel."""
        return tr(_AT_PIXEL[tuple(map(bool, classes))], labelled=classes[0], predicted=classes[-1])


class Peers(Roles):
    """People's sets are neither truth nor prediction, and go by their names."""

    matcher = "assignment"
    has_confidence, are_peers = False, True
    sides = tr_later("Reference"), tr_later("Checked labels")
    side_lists = side_columns = tr_later("Solid"), tr_later("Dashed")
    error_lists = tr_later("Missing"), tr_later("Extra")
    letters = "SD"
    letters_explained = tr_later(
        "Objects go by the ids of their files: S#12 is solid, and D#12 is dashed."
    )
    reasons_explained = ""
    verdicts = (tr_later("{name} wrong"),) * 2
    verdict_step = "verdict"
    report_title = tr_later("Annotation report")
    summary = tr_later(
        "{other} agrees with {recall:.0%} of what {truth} labelled, and {truth} with "
        "{precision:.0%} of what {other} labelled."
    )
    headline, resampler = ("f1",), "versus.resampling:AgreementResampler"
    captions: ClassVar[Words] = {
        "tp": tr_later("Matched"),
        "fp": tr_later("Extra or misnamed"),
        "fn": tr_later("Missing or misnamed"),
        "false_positive": tr_later("Extra"),
        "miss": tr_later("Missing"),
        **dict.fromkeys(("label_wrong", "model_wrong"), tr_later("{name} is wrong")),
    }
    signs: ClassVar[Words] = {"tp": "=", "fp": "+", "fn": "−"}
    explanations: ClassVar[Words] = {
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
    }
    commands: ClassVar[Mapping[str, tuple[str, str]]] = {
        "show_truth": (tr_later("The &Solid Set"), side_lists[0]),
        "show_predictions": (tr_later("The &Dashed Set"), side_lists[1]),
        "adopt": (tr_later("Copy into the &Solid Set"), tr_later("Copy")),
        **dict.fromkeys(("label_wrong", "model_wrong"), (verdicts[0], "")),
    }
    hidden_commands = "map_classes", "show_models"

    def set_title(self, side: int, name: str) -> str:
        return name

    def object_title(self, side: int, name: str, is_error: bool) -> str:
        return name

    def object_count(self, side: int, name: str, count: int) -> str:
        return tr("{count:,} by {name}", count=count, name=name)

    def at_pixel(self, names: Sequence[str], classes: Sequence[str | None]) -> str:
        said = zip(names, classes, strict=False)
        return ", ".join(f"{name}: {label or tr('nothing')}" for name, label in said)


MODEL, PEOPLE = Roles(), Peers()
