"""What the figures and the two sides are called in the window."""

from labelproof.data.words import tr, tr_later
from labelproof.review import Review
from labelproof.review.explanations import explanation
from labelproof.review.summaries import caption

_BETWEEN_PEOPLE = {
    "tp": ("=", tr_later("Labels that both sets have.")),
    "fp": ("+", tr_later("Extra: labels of the dashed set only.")),
    "fn": ("−", tr_later("Missing: labels of the solid set only.")),
}
_SHORT = {"precision": tr_later("Prec."), "recall": tr_later("Rec."), "mean_iou": "{measure}"}


def figure_title(name: str, review: Review) -> str:
    if name == "mean_iou":
        return tr("Mean {measure}", measure=review.task_spec.measure)
    return caption(name)


def heading(name: str, review: Review) -> tuple[str, str]:
    """The title of a figure's column, and its explanation."""
    if review.roles.are_peers and name in _BETWEEN_PEOPLE:
        sign, meaning = _BETWEEN_PEOPLE[name]
        return sign, tr(meaning)
    title = tr(_SHORT[name], measure=review.task_spec.measure) if name in _SHORT else caption(name)
    return title, explanation(name, review)


def side_titles(review: Review) -> tuple[str, str]:
    return (
        (tr("Solid"), tr("Dashed")) if review.roles.are_peers else (tr("Labelled"), tr("Predicted"))
    )
