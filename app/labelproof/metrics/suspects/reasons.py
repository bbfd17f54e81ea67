"""One sentence, with its numbers, for why a label is suspected."""

import math

from labelproof.metrics.outcomes import NOBODY
from labelproof.metrics.pairing import Pairing
from labelproof.metrics.suspects.listing import SuspectList, Suspicion

# What the model says, and the rate that makes it credible.
_CLAUSES = {
    Suspicion.MISSING_LABEL: (
        "{Model} finds {label}{sure} where none is labelled",
        ", and about {share} of such predictions are real",
    ),
    Suspicion.WRONG_CLASS: (
        "Labelled {label}, but {model} says {said}{sure} (IoU {iou:.2f})",
        ", and names about {share} of such objects correctly",
    ),
    Suspicion.BAD_BOX: (
        "{Model} finds this {label}{sure} with IoU {iou:.2f}",
        ", where it usually reaches {usual:.2f}",
    ),
    Suspicion.SPURIOUS_LABEL: (
        "{Model} has no prediction for this {label}",
        ", though it finds about {share} of such objects",
    ),
}


def reason(found: SuspectList, index: int, pairing: Pairing, model: str, models: int) -> str:
    """`pairing` and `model` are those of the row's set; `models` is how many were heard."""
    score, usual, other = found.score.item(index), found.usual.item(index), found.other.item(index)
    claim, rate = _CLAUSES[Suspicion(found.suspicion.item(index))]
    sentence = (claim if math.isnan(usual) else claim + rate).format(
        Model=model if models > 1 else "The model",
        model=model if models > 1 else "the model",
        label=pairing.classes[found.label[index]],
        said="" if other == NOBODY else pairing.classes[pairing.predictions.objects.label[other]],
        sure="" if math.isnan(score) else f" at confidence {score:.2f}",
        iou=found.iou[index],
        usual=usual,
        share=f"{min(usual, 0.99):.0%}",
    )
    support = f"; suspected by {found.votes[index]} of {models} models" if models > 1 else ""
    return f"{sentence}{support}."
