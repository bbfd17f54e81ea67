"""The known ways in which predictions may number their classes. One entry per cause."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from labelproof.checks.mismatches.case import Case
from labelproof.data.arrays import Ints
from labelproof.formats import Source
from labelproof.metrics.pairing import PREDICTIONS, TRUTH

NO_CLASS = -1
COCO_IDS = sorted(set(range(1, 91)) - {12, 26, 29, 30, 45, 66, 68, 69, 71, 83})
_Numbering = dict[int, int]
"""The project's label for each class number."""


class _Known(NamedTuple):
    own: _Numbering
    """How the predictions' numbers are read now."""
    truth: _Numbering
    listed: list[int]
    """The labels of the ground truth, in the order of its file."""
    names: list[str]

    def renumbered(self, meaning: dict[int, int]) -> _Numbering:
        return {key: self.own[meant] for key, meant in meaning.items() if meant in self.own}


# Of several that fit equally well, the first is named.
_ORDERS: dict[str, Callable[[_Known], _Numbering]] = {
    "": lambda known: known.own,
    "COCO's 91 category ids": lambda known: known.renumbered(
        {key: index for index, key in enumerate(COCO_IDS)}
    ),
    "COCO's 80 class indices": lambda known: known.renumbered(dict(enumerate(COCO_IDS))),
    "the ground truth's own ids": lambda known: known.truth,
    "positions among the ground truth's ids": lambda known: dict(
        enumerate(known.truth[key] for key in sorted(known.truth))
    ),
    "positions in the ground truth's class list": lambda known: dict(enumerate(known.listed)),
    "positions in alphabetical order": lambda known: dict(
        enumerate(sorted(known.listed, key=lambda label: known.names[label].casefold()))
    ),
    "positions in alphabetical order, capitals first": lambda known: dict(
        enumerate(sorted(known.listed, key=known.names.__getitem__))
    ),
}
_SHIFTS = {0: "", 1: "one too high", -1: "one too low"}


def known_class_maps(case: Case) -> Iterator[tuple[str, Ints]]:
    """What the class numbers may be, and the label that each present label would then become."""
    label_of = {name: label for label, name in enumerate(case.classes)}
    source = case.sides[TRUTH].source
    truth, own = (_numbering(case.sides[s].source, label_of) for s in (TRUTH, PREDICTIONS))
    keys = source.class_names or source.class_keys
    by_key = {key: label_of[name] for name, key in source.binding.key_of.items()}
    listed = [by_key[key] for key in keys if key in by_key]
    truth = {key: label for key, label in truth.items() if key in keys}
    known = _Known(truth | own, truth, listed, case.classes)
    for order, numbering_from in _ORDERS.items():
        numbering = numbering_from(known)
        for shift, fault in _SHIFTS.items():
            target = np.arange(len(case.classes))
            for key, label in own.items():
                target[label] = numbering.get(key - shift, NO_CLASS)
            yield ", ".join(filter(None, (order, fault))), target


def _numbering(source: Source, label_of: dict[str, int]) -> _Numbering:
    keys = source.binding.key_of.items()
    return {key: label_of[name] for name, key in keys if isinstance(key, int)}
