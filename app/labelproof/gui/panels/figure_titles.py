"""What the figures are called in the window."""

from labelproof.data.words import tr, tr_later
from labelproof.review import Review
from labelproof.review.explanations import explanation
from labelproof.review.summaries import caption

_SHORT = {"precision": tr_later("Prec."), "recall": tr_later("Rec."), "mean_iou": "{measure}"}


def figure_title(name: str, review: Review) -> str:
    return caption(name, review.task_spec.measure)


def heading(name: str, review: Review) -> tuple[str, str]:
    """The title of a figure's column, and its explanation."""
    title = tr(_SHORT[name], measure=review.task_spec.measure) if name in _SHORT else caption(name)
    return review.roles.signs.get(name, title), explanation(name, review)
