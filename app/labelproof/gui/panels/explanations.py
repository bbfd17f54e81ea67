"""What each figure means, for tooltips."""

from labelproof.data.words import tr, tr_later
from labelproof.review import Review
from labelproof.review.summaries import caption

_COUNTED = "at the thresholds set by the sliders"
_PIXELS = " In the semantic task, pixels."

_EXPLANATIONS = {
    "AP": "Average precision over {measure} 0.50 to 0.95. The sliders do not affect it.",
    "AP50": "Average precision when a match needs {measure} 0.50: are the objects found?",
    "AP75": "Average precision when a match needs {measure} 0.75: are they placed well?",
    "APs": "AP of small objects, up to 32 × 32 pixels in area.",
    "APm": "AP of medium objects, from 32 × 32 to 96 × 96 pixels in area.",
    "APl": "AP of large objects, from 96 × 96 pixels in area.",
    "mAP50": "The mean average precision at {measure} 0.50, as Ultralytics works it out.",
    "mAP50-95": "The same over {measure} 0.50 to 0.95, which training logs quote.",
    "accuracy": "The share of images whose class is predicted right.",
    "top5": "The share of images whose class is among the five best predictions.",
    "macro_f1": "The mean over classes of their F1, so that rare classes count as much.",
    "AR": "Average recall over {measure} 0.50 to 0.95.",
    "AR50": "Average recall when a match needs {measure} 0.50.",
    "AR75": "Average recall when a match needs {measure} 0.75.",
    "AR1": "Average recall with the best prediction per image and class.",
    "AR10": "Average recall with the 10 best predictions per image and class.",
    "AR100": "Average recall with all predictions within the limit, 100 unless changed.",
    "AR300": "Average recall with all predictions within the limit, 300 unless changed.",
    "APr": "AP of rare classes.",
    "APc": "AP of common classes.",
    "APf": "AP of frequent classes.",
    "ARs": "Average recall of small objects.",
    "ARm": "Average recall of medium objects.",
    "ARl": "Average recall of large objects.",
    "mAP": "The mean over classes of their average precision.",
    "mIoU": "The mean over classes of their IoU, each counted over all pixels of the dataset.",
    "fwIoU": "Frequency-weighted IoU: each class counts by its share of the labelled pixels.",
    "mean_dice": "The mean over classes of their Dice coefficient.",
    "pixel_accuracy": "The share of labelled pixels predicted right. Large classes dominate it.",
    "iou": "Right pixels over right, false and missed ones.",
    "dice": "Twice the right pixels, over labelled plus predicted ones.",
    **{
        name + suffix: text + scope
        for name, text in {
            "PQ": "Panoptic quality, which is SQ times RQ for each class",
            "SQ": "Segmentation quality: the mean IoU of matched segments",
            "RQ": "Recognition quality: the F1 score of matching segments",
        }.items()
        for suffix, scope in {"": ".", "_things": ", of things.", "_stuff": ", of stuff."}.items()
    },
    "lost_to_RQ": "The PQ lost to false and missed segments: 1 − RQ.",
    "lost_to_SQ": "The PQ lost to loose boundaries of matches: RQ − PQ.",
    "tp": f"True positives: predictions that match a label {_COUNTED}.{_PIXELS}",
    "fp": f"False positives: predictions that match no label {_COUNTED}.{_PIXELS}",
    "fn": f"Misses: labels that no prediction matches {_COUNTED}.{_PIXELS}",
    "precision": f"The share of predictions that are right, {_COUNTED}.",
    "recall": f"The share of labels that are found, {_COUNTED}.",
    "f1": "The harmonic mean of precision and recall.",
    "mean_iou": "How well matches overlap: the mean {measure} of the true positives.",
}

_BETWEEN_PEOPLE = {
    "tp": ("=", tr_later("Labels that both sets have.")),
    "fp": ("+", tr_later("Extra: labels of the dashed set only.")),
    "fn": ("−", tr_later("Missing: labels of the solid set only.")),
}
_SHORT = {"precision": tr_later("Prec."), "recall": tr_later("Rec."), "mean_iou": "{measure}"}


def explanation(name: str, review: Review) -> str:
    return (
        tr(_EXPLANATIONS[name], measure=review.task_spec.measure) if name in _EXPLANATIONS else ""
    )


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
