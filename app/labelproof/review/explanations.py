"""What each figure means, for tooltips and reports."""

from labelproof.data.words import tr, tr_later
from labelproof.review.review import Review

_EXPLANATIONS = {
    "AP": tr_later("Average precision over {measure} 0.50 to 0.95, at every confidence."),
    "AP50": tr_later("Average precision when a match needs {measure} 0.50: are the objects found?"),
    "AP75": tr_later("Average precision when a match needs {measure} 0.75: are they placed well?"),
    "APs": tr_later("AP of small objects, up to 32 × 32 pixels in area."),
    "APm": tr_later("AP of medium objects, from 32 × 32 to 96 × 96 pixels in area."),
    "APl": tr_later("AP of large objects, from 96 × 96 pixels in area."),
    "APr": tr_later("AP of rare classes."),
    "APc": tr_later("AP of common classes."),
    "APf": tr_later("AP of frequent classes."),
    "mAP": tr_later("The mean over classes of their average precision."),
    "mAP50": tr_later("The mean average precision at {measure} 0.50, as Ultralytics works it out."),
    "mAP50-95": tr_later(
        "The mean average precision over {measure} 0.50 to 0.95, as in training logs."
    ),
    "AR": tr_later("Average recall over {measure} 0.50 to 0.95."),
    "AR50": tr_later("Average recall when a match needs {measure} 0.50."),
    "AR75": tr_later("Average recall when a match needs {measure} 0.75."),
    "AR1": tr_later("Average recall with the best prediction per image and class."),
    "AR10": tr_later("Average recall with the 10 best predictions per image and class."),
    "ARs": tr_later("Average recall of small objects."),
    "ARm": tr_later("Average recall of medium objects."),
    "ARl": tr_later("Average recall of large objects."),
    "accuracy": tr_later("The share of images whose class is predicted right."),
    "top5": tr_later("The share of images whose class is among the five best predictions."),
    "macro_f1": tr_later("The mean over classes of their F1, so that rare classes count as much."),
    "mIoU": tr_later("The mean over classes of their IoU, each over all pixels of the dataset."),
    "fwIoU": tr_later("Frequency-weighted IoU: each class counts by its share of the pixels."),
    "mean_dice": tr_later("The mean over classes of their Dice coefficient."),
    "pixel_accuracy": tr_later(
        "The share of labelled pixels predicted right. Large classes dominate it."
    ),
    "iou": tr_later("Right pixels over right, false and missed ones."),
    "dice": tr_later("Twice the right pixels, over labelled plus predicted ones."),
    "PQ": tr_later("Panoptic quality, which is SQ times RQ for each class."),
    "PQ_things": tr_later("Panoptic quality of things, the classes that can be counted."),
    "PQ_stuff": tr_later("Panoptic quality of stuff, such as sky and road."),
    "SQ": tr_later("Segmentation quality: the mean IoU of matched segments."),
    "SQ_things": tr_later("Segmentation quality of things."),
    "SQ_stuff": tr_later("Segmentation quality of stuff."),
    "RQ": tr_later("Recognition quality: the F1 score of matching segments."),
    "RQ_things": tr_later("Recognition quality of things."),
    "RQ_stuff": tr_later("Recognition quality of stuff."),
    "lost_to_RQ": tr_later("The PQ lost to false and missed segments: 1 − RQ."),
    "lost_to_SQ": tr_later("The PQ lost to loose boundaries of matches: RQ − PQ."),
    "tp": tr_later("True positives: predictions that match a label, at the chosen thresholds."),
    "fp": tr_later("False positives: predictions that match no label, at the chosen thresholds."),
    "fn": tr_later("Misses: labels that no prediction matches, at the chosen thresholds."),
    "precision": tr_later("The share of predictions that are right, at the chosen thresholds."),
    "recall": tr_later("The share of labels that are found, at the chosen thresholds."),
    "f1": tr_later("The harmonic mean of precision and recall."),
    "mean_iou": tr_later("How well matches overlap: their mean {measure}."),
}
_WITHIN_THE_LIMIT = tr_later("Average recall with all predictions within the detection limit.")


def explanation(name: str, review: Review) -> str:
    """A sentence, or nothing for a name that is no figure."""
    sentences = {**_EXPLANATIONS, **review.roles.explanations, **review.task_spec.explanations}
    is_limited = name.startswith("AR") and name[2:].isdigit()
    sentence = sentences.get(name, _WITHIN_THE_LIMIT if is_limited else "")
    return tr(sentence, measure=review.task_spec.measure) if sentence else ""
