"""The list of likely label errors, and why each is suspected."""

import math
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from labelproof.data.arrays import Bytes, Floats, Ints, descending_order
from labelproof.data.words import tr, tr_later
from labelproof.metrics.outcomes import NOBODY
from labelproof.metrics.pairing import Pairing
from labelproof.metrics.versus.errors import SetErrors


class Suspicion(IntEnum):
    MISSING_LABEL = 0
    WRONG_CLASS = 1
    BAD_BOX = 2
    SPURIOUS_LABEL = 3

    @property
    def key(self) -> str:
        """The name in JSON."""
        return self.name.lower()

    @property
    def caption(self) -> str:
        return (
            tr("Missing label"),
            tr("Wrong class"),
            tr("Badly placed box"),
            tr("Spurious label"),
        )[self]

    @property
    def correction(self) -> str:
        return (
            tr("Add the label"),
            tr("Change the class"),
            tr("Refit the label"),
            tr("Delete the label"),
        )[self]


@dataclass(frozen=True, eq=False)
class SuspectList(SetErrors):
    """A row is a label, with the suggested prediction as `other`; for a missing label, it is the
    prediction. `score` is the prediction's confidence, and `kind` the error that the row looks
    like from the model's side. `set` is the model that suspects it most.
    """

    suspicion: Bytes
    strength: Floats
    """From 0 to 1."""
    votes: Ints
    """How many models suspect it."""
    usual: Floats
    """On objects like this one, the model's usual IoU for a badly placed box, and otherwise how
    often it is right. NaN where there is too little data to tell."""
    xywh: Floats

    @staticmethod
    def joined(*parts: "SuspectList") -> "SuspectList":
        columns = zip(*(part.columns for part in parts), strict=True)
        return SuspectList(*map(np.concatenate, columns))

    def strongest_first(self) -> "SuspectList":
        by_key = self[np.argsort(self.keys, kind="stable")]
        return by_key[descending_order(by_key.strength)]


# What the model says, and the rate that makes it credible.
_SENTENCES = {
    Suspicion.MISSING_LABEL: (
        tr_later("{model} finds {label} where none is labelled."),
        tr_later("About {share} of such predictions are real."),
    ),
    Suspicion.WRONG_CLASS: (
        tr_later("{model} says {said} where {label} is labelled ({measure} {iou:.2f})."),
        tr_later("It names about {share} of such objects correctly."),
    ),
    Suspicion.BAD_BOX: (
        tr_later("{model} finds this {label} with {measure} {iou:.2f}."),
        tr_later("It usually reaches {usual:.2f}."),
    ),
    Suspicion.SPURIOUS_LABEL: (
        tr_later("{model} has no prediction for this {label}."),
        tr_later("It finds about {share} of such objects."),
    ),
}


def reason(found: SuspectList, index: int, pairing: Pairing, model: str, models: int) -> str:
    """`pairing` and `model` are those of the row's set; `models` is how many were heard."""
    score, usual, other = found.score.item(index), found.usual.item(index), found.other.item(index)
    claim, rate = _SENTENCES[Suspicion(found.suspicion.item(index))]
    said = "" if other == NOBODY else pairing.classes[pairing.predictions.objects.label[other]]
    sentences = [
        tr(
            claim,
            model=model if models > 1 else tr("The model"),
            label=pairing.classes[found.label[index]],
            said=said,
            measure=pairing.measure,
            iou=found.iou[index],
        )
    ]
    if not math.isnan(score):
        sentences.append(tr("Its confidence is {score:.2f}.", score=score))
    if not math.isnan(usual):
        sentences.append(tr(rate, usual=usual, share=f"{min(usual, 0.99):.0%}"))
    if models > 1:
        votes = found.votes[index]
        sentences.append(tr("Suspected by {votes} of {models} models.", votes=votes, models=models))
    return " ".join(sentences)
