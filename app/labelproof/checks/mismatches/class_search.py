"""Predictions that lie on the right objects, under class numbers that mean something else."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache
from itertools import islice
from typing import Literal, NamedTuple

import msgspec
import numpy as np

from labelproof.checks.mismatches.box_fit import busiest_image
from labelproof.checks.mismatches.class_correlation import Correlation
from labelproof.checks.mismatches.class_votes import (
    NO_CLASS,
    Ballot,
    ClassSuggestion,
    NewNames,
    Order,
    Renumbering,
    Votes,
)
from labelproof.checks.mismatches.search import (
    Mismatch,
    ObjectSample,
    RepairData,
    RepairValues,
    Search,
    Sets,
)
from labelproof.data.arrays import Bools, Ints, stable_order
from labelproof.data.label_maps import Segment
from labelproof.data.objects import Flag, Objects
from labelproof.data.words import tr, tr_later
from labelproof.formats import Source
from labelproof.metrics.pairing import PREDICTIONS, TRUTH

Numbering = dict[int, str]
"""The name of the class that each number stands for."""

_LAST_COCO_THING = 90
_WIDE_SAMPLE = 20_000  # objects; rare classes need more than the usual sample
_SOUND_AGREEMENT = 0.75
_FEW = 0.05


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
    from labelproof.formats.maps.value_tables import standard_table

    return sorted(map(int, standard_table(table).names))


def _coco_things() -> list[int]:
    return [key for key in _ids("coco") if key <= _LAST_COCO_THING]


# Of several that fit equally well, the first is named.
_ORDERS: dict[str, tuple[str, Callable[[Known], Numbering]]] = {
    "own": ("", lambda known: known.own),
    "coco-91": (
        tr_later("COCO's 91 category ids"),
        lambda known: known.ids_for_indices(_coco_things()),
    ),
    "coco-80": (
        tr_later("COCO's 80 class indices"),
        lambda known: known.indices_for_ids(_coco_things()),
    ),
    "coco-panoptic-ids": (
        tr_later("COCO's panoptic category ids"),
        lambda known: known.ids_for_indices(_ids("coco")),
    ),
    "coco-133": (
        tr_later("COCO's 133 panoptic indices"),
        lambda known: known.indices_for_ids(_ids("coco")),
    ),
    "cityscapes-labels": (
        tr_later("Cityscapes label ids"),
        lambda known: known.ids_for_indices(_ids("cityscapes")),
    ),
    "cityscapes-train": (
        tr_later("Cityscapes train ids"),
        lambda known: known.indices_for_ids(_ids("cityscapes")),
    ),
    "truth-ids": (tr_later("the ground truth's own ids"), lambda known: known.truth),
    "among-truth-ids": (
        tr_later("positions among the ground truth's ids"),
        lambda known: dict(enumerate(known.truth[key] for key in sorted(known.truth))),
    ),
    "truth-list": (
        tr_later("positions in the ground truth's class list"),
        lambda known: dict(enumerate(known.listed)),
    ),
    "alphabetical": (
        tr_later("positions in alphabetical order"),
        lambda known: dict(enumerate(sorted(known.listed, key=str.casefold))),
    ),
    "capitals-first": (
        tr_later("positions in alphabetical order, capitals first"),
        lambda known: dict(enumerate(sorted(known.listed))),
    ),
}
_SHIFTS = {0: "", 1: tr_later("one too high"), -1: tr_later("one too low")}


def known_orders(known: Known, predicted: Numbering) -> Iterator[tuple[Order, NewNames]]:
    """What the numbers of the `predicted` classes may be, and what the classes then become."""
    for key, (_, numbering_from) in _ORDERS.items():
        numbering = numbering_from(known)
        for shift in _SHIFTS:
            yield (key, shift), {name: numbering.get(n - shift) for n, name in predicted.items()}


def order_name(order: Order) -> str:
    return ", ".join(tr(part) for part in (_ORDERS[order[0]][0], _SHIFTS[order[1]]) if part)


class ClassRepair(RepairData, frozen=True, tag="classes"):
    """Give objects other classes, all at once."""

    names: NewNames
    """The objects of a class that becomes None are deleted."""
    revived: dict[int, str] = msgspec.field(default_factory=dict)
    """The classes that ignored values of label maps become."""
    reason: Literal["order", "votes", "choice", "foreground", "threshold"] = "choice"
    order: Order = "own", 0
    foreground: int = 0
    """The value, or the lowest grey level, of a binary mask's foreground."""

    @property
    def name(self) -> str:
        if self.reason == "foreground":
            new = next(iter([*self.revived.values(), *self.names.values()]))
            return tr('Read {value} as class "{name}"', value=self.foreground, name=new)
        if self.reason == "threshold":
            return tr("Read the levels from {value} on as the foreground", value=self.foreground)
        if self.reason == "order":
            return tr("Read the class numbers as {order}", order=order_name(self.order))
        if self.reason == "votes":
            return tr("Give each class the name of the objects it lies on")
        return tr("Map the predicted classes")

    def apply(self, sets: Sets, objects: Objects) -> None:
        classes, source = sets.classes, sets.sides[self.side].source
        deleted = objects.has(Flag.DELETED)
        moves = [
            (rows, self.names[classes[label]])
            for label, rows in _rows_by_label(objects, ~deleted)
            if classes[label] in self.names
        ]
        for row in deleted.nonzero()[0] if self.revived else ():
            if isinstance(mask := objects.mask[row], Segment) and mask.values[0] in self.revived:
                moves.append((np.array([row]), self.revived[mask.values[0]]))
        for rows, name in moves:
            if name is None:
                objects.flags[rows] |= Flag.DELETED
                continue
            objects.label[rows] = label_of(name, classes)
            objects.flags[rows] &= 255 ^ (Flag.DELETED | Flag.STUFF)
            objects.flags[rows] |= Flag.STUFF * source.is_stuff(name)


def _rows_by_label(objects: Objects, among: Bools) -> Iterator[tuple[int, Ints]]:
    rows = among.nonzero()[0]
    rows = rows[stable_order(objects.label[rows])]
    labels, starts = np.unique(objects.label[rows], return_index=True)
    return zip(labels.tolist(), np.split(rows, starts[1:]), strict=False)


def label_of(name: str, classes: list[str]) -> int:
    """Adds the class if it is new."""
    if name not in classes:
        classes.append(name)
    return classes.index(name)


def class_map(names: Mapping[str, str | None]) -> RepairValues:
    """The user's own mapping of predicted classes. None leaves a class's predictions out."""
    return ClassRepair(PREDICTIONS, dict(names)).as_values()


def with_classes_renamed(values: RepairValues, present: Mapping[str, str]) -> RepairValues:
    """The same repair, for classes that have other names by now."""
    if "names" not in values:
        return values
    names = {present.get(old, old): present.get(new, new) for old, new in values["names"].items()}
    revived = {value: present.get(new, new) for value, new in values["revived"].items()}
    return values | {"names": names, "revived": revived}


def renumbered(winner: Renumbering, ballot: Ballot, evidence: str) -> tuple[ClassRepair, str]:
    """The repair that a ballot calls for, and the sentences that give its evidence."""
    classes, used = ballot.classes, ballot.in_use.nonzero()[0]
    names: NewNames = {
        classes[label]: None if target == NO_CLASS else classes[target]
        for label, target in enumerate(winner.target.tolist())
        if label != target
    }
    if winner.order:
        message = tr(
            "With the class numbers read as {order}, {evidence}.",
            order=order_name(winner.order),
            evidence=evidence,
        )
        return ClassRepair(PREDICTIONS, names, reason="order", order=winner.order), message
    shown = [tr("{old} as {new}", old=old, new=new) for old, new in islice(names.items(), 3)]
    examples = ", ".join(shown + ["…"] * (len(names) > len(shown)))
    message = tr(
        "With the classes reordered ({examples}), {evidence}.", examples=examples, evidence=evidence
    )
    if winner.unsettled:
        counts = {"open": winner.unsettled, "used": len(used)}
        message += " " + tr("The matches do not settle {open:,} of the {used:,} classes.", **counts)
    if ballot.is_guess:
        message += " " + tr("No file names the predicted classes. --pred-classes gives their list.")
    return ClassRepair(PREDICTIONS, names, reason="votes"), message


def mismapped_classes(search: Search) -> Mismatch | None:
    sample = search.usual_sample
    has_several = _has_several_labels(search)
    if not has_several and _votes(search, sample).mean_agreement >= _SOUND_AGREEMENT:
        return None
    sample = search.sample(_WIDE_SAMPLE) if sample.partial else sample
    votes = _votes(search, sample)
    in_truth, in_use = (search.label_counts(side) > 0 for side in (TRUTH, PREDICTIONS))
    truth, own = (side.source for side in search.sides)
    has_numbers = not own.class_names and all(isinstance(key, int) for key in own.class_keys)
    is_guess = has_numbers and truth.numbers_classes_by == "name" and not truth.class_file
    ballot = Ballot(votes, search.classes, in_truth, in_use, is_guess)
    orders = _orders(search)
    if search.labels_images:  # columns that went round by one place look like a shift
        labelled = {search.classes[label] for label in in_truth.nonzero()[0]}
        orders = (each for each in orders if not _trades_a_class(each[1], labelled))
    if has_several:
        scores = _correlation(search, sample)
        winner = scores.winner(ballot.known(orders), in_use)
        image, are_right = scores.best.image, scores.are_right
    else:
        winner, image, are_right = ballot.winner(orders), votes.image, ballot.are_right
    if not winner:
        return None
    before, after = are_right(np.arange(len(in_use))), are_right(winner.target)
    # A class that the ground truth has no number for must not stay under one of its names.
    stays = (winner.target == NO_CLASS) & ~in_truth
    winner = winner._replace(target=np.where(stays, np.arange(len(stays)), winner.target))
    repair, message = renumbered(winner, ballot, sample.matches(after.sum(), before.sum()))
    if (winner.target[in_use] == NO_CLASS).any():
        message += " " + tr("Predictions of classes that the ground truth lacks are then removed.")
    example = busiest_image(image, after & ~before)
    found = Mismatch(("class-mapping",), message, PREDICTIONS, example)
    return found if winner.unsettled else found.repaired_by(repair, search.sets)


def suggested_classes(search: Search) -> list[ClassSuggestion]:
    evidence = _correlation if _has_several_labels(search) else _votes
    counts = search.label_counts(PREDICTIONS)
    return evidence(search, search.sample(_WIDE_SAMPLE)).suggestions(counts)


def _trades_a_class(names: NewNames, labelled: set[str]) -> bool:
    """Whether an order drops a predicted class, and leaves a labelled one unpredicted."""
    return None in names.values() and not labelled <= set(names.values())


def _has_several_labels(search: Search) -> bool:
    """Whether more than a few images have several classes."""
    counts = np.bincount(search.usual_sample.truth.image)
    return search.labels_images and bool((counts > 1).sum() > _FEW * (counts > 0).sum())


def _correlation(search: Search, sample: ObjectSample) -> Correlation:
    predictions = search.sides[PREDICTIONS].objects
    return Correlation(sample, predictions, search.present(PREDICTIONS).nonzero()[0])


def _votes(search: Search, sample: ObjectSample) -> Votes:
    return Votes.of_images(sample) if search.labels_images else Votes.of(sample)


def _orders(search: Search) -> Iterator[tuple[Order, NewNames]]:
    source, own = search.sides[TRUTH].source, _numbering(search.sides[PREDICTIONS].source)
    keys = dict.fromkeys([*source.class_names, *source.class_keys])
    name_of = {key: name for name, key in source.binding.key_of.items()}
    listed = [name_of[key] for key in keys if key in name_of]
    truth = {key: name for key, name in _numbering(source).items() if key in keys}
    return known_orders(Known(truth | own, truth, listed), own)


def _numbering(source: Source) -> Numbering:
    return {key: name for name, key in source.binding.key_of.items() if isinstance(key, int)}
