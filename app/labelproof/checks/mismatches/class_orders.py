"""The known ways in which predictions may number their classes. One entry per cause."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import NamedTuple

Numbering = dict[int, str]
"""The name of the class that each number stands for."""
NewNames = dict[str, str | None]
"""What each predicted class becomes. None where the order has no class of its number."""
_LAST_COCO_THING = 90


class Known(NamedTuple):
    own: Numbering
    """How the predictions' numbers are read now."""
    truth: Numbering
    listed: list[str]
    """The classes of the ground truth, in the order of its file."""

    def ids_for_indices(self, ids: Iterable[int]) -> Numbering:
        """The predictions hold a standard's ids, and were read as positions among those."""
        return {key: self.own[index] for index, key in enumerate(ids) if index in self.own}

    def indices_for_ids(self, ids: Iterable[int]) -> Numbering:
        return {index: self.own[key] for index, key in enumerate(ids) if key in self.own}


@cache
def _ids(table: str) -> list[int]:
    from labelproof.formats.maps.table_files import standard_table

    return sorted(map(int, standard_table(table).names))


def _coco_things() -> list[int]:
    return [key for key in _ids("coco") if key <= _LAST_COCO_THING]


# Of several that fit equally well, the first is named.
_ORDERS: dict[str, Callable[[Known], Numbering]] = {
    "": lambda known: known.own,
    "COCO's 91 category ids": lambda known: known.ids_for_indices(_coco_things()),
    "COCO's 80 class indices": lambda known: known.indices_for_ids(_coco_things()),
    "COCO's panoptic category ids": lambda known: known.ids_for_indices(_ids("coco")),
    "COCO's 133 panoptic indices": lambda known: known.indices_for_ids(_ids("coco")),
    "Cityscapes label ids": lambda known: known.ids_for_indices(_ids("cityscapes")),
    "Cityscapes train ids": lambda known: known.indices_for_ids(_ids("cityscapes")),
    "the ground truth's own ids": lambda known: known.truth,
    "positions among the ground truth's ids": lambda known: dict(
        enumerate(known.truth[key] for key in sorted(known.truth))
    ),
    "positions in the ground truth's class list": lambda known: dict(enumerate(known.listed)),
    "positions in alphabetical order": lambda known: dict(
        enumerate(sorted(known.listed, key=str.casefold))
    ),
    "positions in alphabetical order, capitals first": lambda known: dict(
        enumerate(sorted(known.listed))
    ),
}
TOO_LOW = "one too low"
_SHIFTS = {0: "", 1: "one too high", -1: TOO_LOW}


def known_orders(known: Known, predicted: Numbering) -> Iterator[tuple[str, NewNames]]:
    """What the numbers of the `predicted` classes may be, and what the classes then become."""
    for order, numbering_from in _ORDERS.items():
        numbering = numbering_from(known)
        for shift, fault in _SHIFTS.items():
            new_names = {name: numbering.get(key - shift) for key, name in predicted.items()}
            yield ", ".join(filter(None, (order, fault))), new_names
