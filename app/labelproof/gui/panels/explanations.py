"""What each figure means, for tooltips."""

from labelproof.review.summaries import caption

_COUNTED = "at the thresholds set by the sliders"
_PIXELS = " In the semantic task, pixels."

EXPLANATIONS = {
    "AP": "Average precision over IoU 0.50 to 0.95. The sliders do not affect it.",
    "AP50": "Average precision when a match needs IoU 0.50: are the objects found?",
    "AP75": "Average precision when a match needs IoU 0.75: are they placed well?",
    "APs": "AP of small objects, up to 32 × 32 pixels in area.",
    "APm": "AP of medium objects, from 32 × 32 to 96 × 96 pixels in area.",
    "APl": "AP of large objects, from 96 × 96 pixels in area.",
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
    "mAP": "Pascal VOC's mean average precision, at the IoU set by the slider.",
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
    "mean_iou": "How well matches overlap: the mean IoU of the true positives.",
}

_BETWEEN_PEOPLE = {
    "tp": ("=", "Labels that both sets have."),
    "fp": ("+", "Extra: labels of the dashed set only."),
    "fn": ("−", "Missing: labels of the solid set only."),
}
_SHORT = {"precision": "Prec.", "recall": "Rec.", "mean_iou": "IoU"}


def heading(name: str, people: bool) -> tuple[str, str]:
    """The title of a figure's column, and its explanation."""
    if people and name in _BETWEEN_PEOPLE:
        return _BETWEEN_PEOPLE[name]
    return _SHORT.get(name) or caption(name), EXPLANATIONS[name]
