"""What stands out in one set of labels as a whole, with no model to compare it with."""

import re
from collections.abc import Iterator
from itertools import combinations

import numpy as np

from labelproof.data.arrays import Bools
from labelproof.data.columns import CORNERS, SPLIT
from labelproof.data.images import Images
from labelproof.data.objects import Annotations, Flag
from labelproof.data.problems import Finding, Severity
from labelproof.data.words import first_few, loose_name, tr, tr_count

_TINY = 4  # pixels along the shorter side
_EXTREME = 20  # the longer side over the shorter one
_RARE, _RARER = 10, 50  # labels; times fewer than the commonest class has
_SHORTEST_MISSPELT = 5  # letters; "cat" and "car" are different words


def remarks(labels: Annotations, images: Images, classes: list[str], file: str) -> list[Finding]:
    objects, rows = labels.objects, labels.existing_rows()
    image, label = objects.image[rows], objects.label[rows]
    counts = np.bincount(label, minlength=len(classes))

    def finding(code: str, severity: Severity, message: str, which: Bools) -> Finding:
        first = images.names[image[which.argmax()]]
        return Finding(
            code, severity, message, file, first, int(which.sum()), side=0, objects=rows[which]
        )

    def of_splits() -> Iterator[Finding]:
        splits = images.cells(SPLIT)[image]
        for split in names if len(names := sorted(set(splits) - {None})) > 1 else ():
            own = np.bincount(label[splits == split], minlength=len(counts))
            absent = (counts > 0) & (own == 0)
            if absent.any():
                message = tr(
                    'The split "{split}" has no label of {names}.',
                    split=split,
                    names=_named(classes, absent),
                )
                yield finding("class-missing-from-split", "warning", message, absent[label])

    def of_classes() -> Iterator[Finding]:
        for a, b in similar_names(classes, counts > 0):
            message = tr(
                '"{a}" (labels: {a_count:,}) and "{b}" (labels: {b_count:,}) may be one class.',
                a=classes[a],
                b=classes[b],
                a_count=counts[a],
                b_count=counts[b],
            )
            yield finding(
                "similar-classes", "warning", message, label == min(a, b, key=counts.item)
            )
        if (rare := (counts > 0) & (counts < min(_RARE, counts.max(initial=0) / _RARER))).any():
            message = tr(
                "These classes have very few labels: {names}.", names=_named(classes, rare)
            )
            yield finding("rare-class", "note", message, rare[label])

    def of_boxes() -> Iterator[Finding]:
        sides = objects.xywh[:, 2], objects.xywh[:, 3]
        shorter, longer = np.minimum(*sides)[rows], np.maximum(*sides)[rows]
        boxed = (shorter > 0) & ~objects.has(Flag.STUFF, rows) & images.in_pixels[image]
        if (tiny := boxed & (shorter < _TINY)).any():
            message = tr(
                "The box is under {size} pixels wide or high, which models rarely learn.",
                size=_TINY,
            )
            yield finding("tiny-box", "warning", message, tiny)
        upright = ~objects.have(CORNERS)[rows]
        if (thin := boxed & ~tiny & upright & (longer > _EXTREME * shorter)).any():
            message = tr("The box is over {ratio} times as long as it is wide.", ratio=_EXTREME)
            yield finding("extreme-box", "note", message, thin)

    def of_images() -> Iterator[Finding]:
        if len(bare := np.flatnonzero(np.bincount(image, minlength=len(images)) == 0)):
            message, first = (
                tr_count(
                    "{count:,} image has no label.", "{count:,} images have no label.", len(bare)
                ),
                images.names[bare[0]],
            )
            yield Finding("unlabelled-image", "note", message, file, first, len(bare), images=bare)

    return [
        *(of_splits() if SPLIT in images.extra else ()),
        *of_classes(),
        *(() if labels.labels_images else of_boxes()),
        *of_images(),
    ]


def similar_names(classes: list[str], used: Bools) -> list[tuple[int, int]]:
    """Those that differ in case, spacing, a plural, one letter more, or two letters swapped.

    Names that differ in a number or in a word of one letter, as "grade a" and "grade b", do not.
    """
    by_key: dict[tuple[str, str], list[int]] = {}
    for label in np.flatnonzero(used).tolist():
        name = loose_name(classes[label])
        keys = {("same", name), ("same", re.sub(r"(?<=[a-z]{3})(?<!s)s$", "", name))}
        for at in range(1, len(name) - 1) if len(name) <= 40 else ():
            if name[at : at + 2].isalpha() and name.isascii():
                swapped = name[:at] + name[at + 1] + name[at] + name[at + 2 :]
                keys.add(("swapped", " ".join(sorted([name, swapped]))))
                if len(name) > _SHORTEST_MISSPELT:
                    keys.add(("shortened", name[:at] + name[at + 1 :]))
        for key in keys:
            by_key.setdefault(key, []).append(label)
    pairs = {
        pair
        for (how, _), alike in by_key.items()
        if how != "shortened"
        for pair in combinations(alike[:9], 2)
    }
    for (how, name), longer in by_key.items():
        if how == "shortened":
            pairs |= {
                (min(a, b), max(a, b))
                for a in longer
                for b in by_key.get(("same", name), [])
                if a != b
            }
    return sorted(pairs)


def _named(classes: list[str], chosen: Bools) -> str:
    return first_few([f'"{classes[label]}"' for label in np.flatnonzero(chosen).tolist()])
