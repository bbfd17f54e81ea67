"""One sentence, with its numbers, for what became of an object."""

import math

from labelproof.data.objects import Flag
from labelproof.metrics.comparison import Comparison
from labelproof.metrics.kinds import NOBODY, Kind
from labelproof.metrics.outcomes import BACKGROUND_IOU
from labelproof.metrics.pairing import TRUTH

_OF_PREDICTION = {
    Kind.ABSENT: "Confidence {score} is under the threshold of {confidence}.",
    Kind.MATCH: "Matches {other} with IoU {iou}.",
    Kind.IGNORED: "Not counted: it lies on {other}, which is {excuse} (overlap {iou}).",
    Kind.DUPLICATE: "IoU {iou} with {other}, which a higher-ranked prediction already matches.",
    Kind.WRONG_CLASS: "Predicted {label}, but it lies on {other} with IoU {iou}.",
    Kind.LOCALISATION: "IoU {iou} with {other}; a match needs {needed}.",
    Kind.BOTH: "Predicted {label}, but the closest object is {other}, with an IoU of only {iou}.",
    Kind.BACKGROUND: "No scored object overlaps it by more than IoU {background}.",
}
_OF_TRUTH = {
    Kind.ABSENT: "Deleted.",
    Kind.MATCH: "Matched by prediction {other} with IoU {iou}, at confidence {other_score}.",
    Kind.IGNORED: "Not counted: it is {excuse}.",
    Kind.WRONG_CLASS: "Taken for another class: prediction {other} has IoU {iou} with it.",
    Kind.LOCALISATION: "IoU {iou} with prediction {other}; a match needs {needed}.",
    Kind.LOW_CONFIDENCE: (
        "Found with IoU {iou}, but at confidence {other_score}; the threshold is {confidence}."
    ),
    Kind.NOT_FOUND: "The closest prediction, {other}, has IoU {iou} but fits another object.",
    Kind.DUPLICATE_LABEL: "Nearly coincides with {other} (IoU {iou}).",
}
_EXCUSES = {
    Flag.CROWD: "a crowd",
    Flag.IGNORED: "marked ignore",
    Flag.DIFFICULT: "marked difficult",
}
_NOTHING_NEAR = "No {label} is predicted here at confidence {confidence} or more."


def reason(comparison: Comparison, side: int, row: int, as_duplicate: bool = False) -> str:
    """Why an object has its outcome or, `as_duplicate`, why a label is listed as repeated."""
    outcomes, pairing = comparison.outcomes, comparison.pairing
    own = pairing.sides[side].objects
    if own.flags[row] & Flag.DELETED:
        return _OF_TRUTH[Kind.ABSENT]
    kind = Kind.DUPLICATE_LABEL if as_duplicate else Kind(outcomes.sides[side].kind[row])
    links = outcomes.neighbours.twin if as_duplicate else outcomes.sides[side].links
    others = own if as_duplicate else pairing.sides[1 - side].objects
    other, iou = int(links.other[row]), float(links.iou[row])

    if kind == Kind.LOCALISATION and iou >= comparison.iou:
        kind = Kind.DUPLICATE  # exactly on the threshold, and the object was taken
    sentence = (_OF_TRUTH if side == TRUTH else _OF_PREDICTION)[kind]
    if kind == Kind.NOT_FOUND and iou < BACKGROUND_IOU:
        sentence = _NOTHING_NEAR
    facts = {
        "label": pairing.classes[own.label[row]],
        "score": _against(own.score[row], comparison.confidence),
        "iou": _against(iou, comparison.iou),
        "needed": _threshold(comparison.iou),
        "confidence": _threshold(comparison.confidence),
        "background": _threshold(BACKGROUND_IOU),
    }
    flags = own.flags[row]
    if other != NOBODY:
        facts["other"] = f"{pairing.classes[others.label[other]]} #{other}"
        facts["other_score"] = _against(others.score[other], comparison.confidence)
        flags = others.flags[other]
    excuse = next((text for flag, text in _EXCUSES.items() if flags & flag), "")
    return sentence.format(**facts, excuse=excuse)


def _threshold(value: float) -> str:
    return f"{value:.2f}" if round(value, 2) == value else f"{value:g}"


def _against(value: float, threshold: float) -> str:
    """Two decimals, or more where two would hide that the value falls short of the threshold."""
    if value < threshold <= round(value, 2):
        return f"{math.floor(value * 1000) / 1000:.3f}"
    return f"{value:.2f}"
