"""One sentence, with its numbers, for what became of an object."""

from labelproof.data.objects import Flag
from labelproof.data.words import against, threshold
from labelproof.metrics.detection.outcomes import Outcomes
from labelproof.metrics.outcomes import BACKGROUND_IOU, NOBODY, Kind
from labelproof.metrics.pairing import TRUTH, Pairing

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
    Kind.MATCH: "Matched by prediction {other} with IoU {iou}, at confidence {other_score}.",
    Kind.IGNORED: "Not counted: it is {excuse}.",
    Kind.WRONG_CLASS: "Taken for another class: prediction {other} has IoU {iou} with it.",
    Kind.LOCALISATION: "IoU {iou} with prediction {other}; a match needs {needed}.",
    Kind.LOW_CONFIDENCE: (
        "Found with IoU {iou}, but at confidence {other_score}; the threshold is {confidence}."
    ),
    Kind.NOT_FOUND: (
        "No prediction is left for it: the closest, {other} (IoU {iou}), fits another object."
    ),
    Kind.DUPLICATE_LABEL: "Nearly coincides with {other} (IoU {iou}).",
}
_EXCUSES = {
    Flag.CROWD: "a crowd",
    Flag.IGNORED: "marked ignore",
    Flag.DIFFICULT: "marked difficult",
}
_UNCHECKED = "Not counted: this image was not searched for every {label}."
_NOTHING_NEAR = "No {label} is predicted here at confidence {confidence} or more."


def reason(
    pairing: Pairing, outcomes: Outcomes, side: int, row: int, as_duplicate: bool = False
) -> str:
    """Why an object has its outcome or, `as_duplicate`, why a label is listed as repeated."""
    own = pairing.sides[side].objects
    flags = own.flags.item(row)
    if flags & Flag.DELETED:
        return "Deleted."
    if flags & Flag.STUFF:
        return "Stuff is not scored in this task."
    kind = Kind.DUPLICATE_LABEL if as_duplicate else Kind(outcomes.sides[side].kind.item(row))
    links = outcomes.neighbours.twin if as_duplicate else outcomes.sides[side].links
    others = own if as_duplicate else pairing.sides[1 - side].objects
    other, iou = links.other.item(row), links.iou.item(row)

    if kind == Kind.LOCALISATION and iou >= outcomes.iou:
        kind = Kind.DUPLICATE  # exactly on the threshold, and the object was taken
    sentence = (_OF_TRUTH if side == TRUTH else _OF_PREDICTION)[kind]
    if kind == Kind.NOT_FOUND and iou < BACKGROUND_IOU:
        sentence = _NOTHING_NEAR
    if kind == Kind.IGNORED and side != TRUTH and other == NOBODY:
        sentence = _UNCHECKED
    facts = {
        "label": pairing.classes[own.label.item(row)],
        "score": against(own.score.item(row), outcomes.confidence),
        "iou": against(iou, outcomes.iou),
        "needed": threshold(outcomes.iou),
        "confidence": threshold(outcomes.confidence),
        "background": threshold(BACKGROUND_IOU),
    }
    if other != NOBODY:
        facts["other"] = f"{pairing.classes[others.label.item(other)]} #{other}"
        facts["other_score"] = against(others.score.item(other), outcomes.confidence)
        flags = others.flags.item(other)
    if kind == Kind.IGNORED:
        facts["excuse"] = next((text for flag, text in _EXCUSES.items() if flags & flag), "")
    return sentence.format_map(facts)
