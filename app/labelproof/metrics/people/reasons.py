"""One sentence, naming both people, for what became of an object."""

from labelproof.data.objects import Flag
from labelproof.data.words import against, threshold
from labelproof.metrics.outcomes import NOBODY, TIGHT_IOU, Kind
from labelproof.metrics.pairing import TRUTH, Pairing
from labelproof.metrics.people.outcomes import Outcomes


def not_given(pairing: Pairing, side: int, row: int) -> str | None:
    if pairing.compares(pairing.sides[side].objects.image[[row]])[0]:
        return None
    names = " and ".join(author.name for author in pairing.authors)
    return f"Not compared: {names} were not both given this image."


def reason(pairing: Pairing, outcomes: Outcomes, needed: float, side: int, row: int) -> str:
    own, theirs = pairing.sides[side].objects, pairing.sides[1 - side].objects
    kind, links = Kind(outcomes.sides[side].kind[row]), outcomes.sides[side].links
    if kind == Kind.ABSENT:
        return (
            "Deleted." if own.flags[row] & Flag.DELETED else "Stuff is not compared in this task."
        )
    if excuse := not_given(pairing, side, row):
        return excuse
    authors = [author.name for author in pairing.authors] + ["the other set"]
    we, they, label = authors[side], authors[1 - side], pairing.classes[own.label[row]]
    other, iou = int(links.other[row]), float(links.iou[row])
    if kind == Kind.IGNORED and (other == NOBODY or not theirs.flags[other] & Flag.CROWD):
        return f"Not counted: it is set aside as a crowd or the like, and {they} has no match."
    alone = f"Only {we} has this {label}"
    if other == NOBODY:
        return f"{alone}; {they} has nothing here."
    name = f"{pairing.classes[theirs.label[other]]} #{other}"
    if kind == Kind.IGNORED:
        return f"Not counted: it lies on {name}, which {they} marks as a crowd."
    if kind == Kind.WRONG_CLASS:
        return f"Labelled {label} by {we}, but {name} by {they} (IoU {iou:.2f})."
    if kind != Kind.MATCH:
        why = f"a match needs {threshold(needed)}" if iou < needed else "it fits another object"
        return f"{alone}. The closest of {they}, {name}, has IoU {against(iou, needed)}; {why}."

    sentence = f"Matches {name} of {they} with IoU {against(iou, TIGHT_IOU)}"
    sentence += f", a loose fit (under {threshold(TIGHT_IOU)})." if iou < TIGHT_IOU else "."
    ids = (row, other) if side == TRUTH else (other, row)
    return sentence + "".join(
        f' "{attribute}" is {first} for {authors[0]} and {second} for {authors[1]}.'
        for attribute, first, second in outcomes.attributes.differences(*ids)
    )
