"""One sentence, with its numbers, for what became of an object."""

from labelproof.data.objects import Flag
from labelproof.data.words import against, threshold, tr, tr_later
from labelproof.metrics.detection.outcomes import Outcomes
from labelproof.metrics.outcomes import BACKGROUND_IOU, NOBODY, Kind
from labelproof.metrics.pairing import TRUTH, Pairing

_OF_PREDICTION = {
    Kind.ABSENT: tr_later("Confidence {score} is under the threshold of {confidence}."),
    Kind.MATCH: tr_later("Matches {other} with {measure} {iou}."),
    Kind.IGNORED: tr_later("Not counted: it lies on {other}, which is {excuse} (overlap {iou})."),
    Kind.DUPLICATE: tr_later(
        "{measure} {iou} with {other}, which a higher-ranked prediction already matches."
    ),
    Kind.WRONG_CLASS: tr_later("Predicted {label}, but it lies on {other} with {measure} {iou}."),
    Kind.LOCALISATION: tr_later("{measure} {iou} with {other}; a match needs {needed}."),
    Kind.BOTH: tr_later(
        "Predicted {label}, but the closest object is {other}, with an {measure} of only {iou}."
    ),
    Kind.BACKGROUND: tr_later("No scored object overlaps it by more than {measure} {background}."),
}
_OF_TRUTH = {
    Kind.MATCH: tr_later(
        "Matched by prediction {other} with {measure} {iou}, at confidence {other_score}."
    ),
    Kind.IGNORED: tr_later("Not counted: it is {excuse}."),
    Kind.WRONG_CLASS: tr_later(
        "Taken for another class: prediction {other} has {measure} {iou} with it."
    ),
    Kind.LOCALISATION: tr_later("{measure} {iou} with prediction {other}; a match needs {needed}."),
    Kind.LOW_CONFIDENCE: tr_later(
        "Found with {measure} {iou}, but at confidence {other_score}; "
        "the threshold is {confidence}."
    ),
    Kind.NOT_FOUND: tr_later(
        "No prediction is left for it: the closest, {other} ({measure} {iou}), fits another object."
    ),
}
_EXCUSES = {
    Flag.CROWD: tr_later("a crowd"),
    Flag.IGNORED: tr_later("marked ignore"),
    Flag.DIFFICULT: tr_later("marked difficult"),
}
_NO_POINTS = tr_later("without labelled points")
_COPY = tr_later("a copy of another label")
_BROADER = tr_later("Not an error: {other} is also a {label}, and AP counts it as one.")
_UNCHECKED = tr_later("Not counted: this image was not searched for every {label}.")
_NOTHING_NEAR = tr_later("No {label} is predicted here at confidence {confidence} or more.")


def reason(pairing: Pairing, outcomes: Outcomes, side: int, row: int) -> str:
    own = pairing.sides[side].objects
    flags = own.flags.item(row)
    if flags & Flag.DELETED:
        return tr("Deleted.")
    if flags & Flag.STUFF:
        return tr("Stuff is not scored in this task.")
    kind, links = Kind(outcomes.sides[side].kind.item(row)), outcomes.sides[side].links
    others = pairing.sides[1 - side].objects
    other, iou = links.other.item(row), links.iou.item(row)

    if kind == Kind.LOCALISATION and iou >= outcomes.iou:
        kind = Kind.DUPLICATE  # exactly on the threshold, and the object was taken
    sentence = (_OF_TRUTH if side == TRUTH else _OF_PREDICTION)[kind]
    if kind == Kind.NOT_FOUND and iou < BACKGROUND_IOU:
        sentence = _NOTHING_NEAR
    if kind == Kind.IGNORED and side != TRUTH and other == NOBODY:
        sentence = _UNCHECKED
    facts = {
        "measure": pairing.measure,
        "label": pairing.classes[own.label.item(row)],
        "score": against(own.score.item(row), outcomes.confidence),
        "iou": against(iou, outcomes.iou),
        "needed": threshold(outcomes.iou),
        "confidence": threshold(outcomes.confidence),
        "background": threshold(BACKGROUND_IOU),
    }
    if other != NOBODY:
        facts["other"] = pairing.name_of(1 - side, other)
        facts["other_score"] = against(others.score.item(other), outcomes.confidence)
        flags = others.flags.item(other)
    if kind == Kind.IGNORED:
        if other != NOBODY and others.label[other] != own.label[row]:
            sentence = _BROADER
        lacking = _COPY if pairing.protocol.ignores_copies else _NO_POINTS
        flags &= pairing.protocol.ignored | pairing.protocol.groups
        facts["excuse"] = tr(
            next((text for flag, text in _EXCUSES.items() if flags & flag), lacking)
        )
    return tr(sentence, **facts)
