"""Joining the classes of all sides by name, and naming those of a side that has only numbers."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from itertools import islice
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from labelproof.data import boxes
from labelproof.data.arrays import Ints
from labelproof.data.words import loose_name, tr, tr_later
from labelproof.formats.names import made_unique
from labelproof.formats.source import Key, Source, canonical

_COCO_IDS = sorted(set(range(1, 91)) - {12, 26, 29, 30, 45, 66, 68, 69, 71, 83})
_UNLISTED_IDS = tr_later(
    "Class ids are missing from the class list: {ids}. Each is scored as a class of its own, "
    "where pycocotools would drop its objects."
)
_UNLISTED_POSITIONS = tr_later(
    "Class numbers are missing from the class list: {ids}. Each counts as a class of its own, "
    "where Ultralytics would drop the images that have one. Rename them to list them."
)
_HEAD_START = 5  # overlaps that may speak against a known numbering, as a model can be wrong
_MOST_COMPARED = 50_000  # boxes of a side, the surest first
_MOST_BATCHES = 20
_Overlapping = Callable[[], Counter[tuple[Key, Key]]]


class Classes(Struct):
    names: list[str]
    label_of: list[Ints]
    """Per side: the position in `names` of each of its `class_keys`."""
    key_of: list[dict[str, Key]]
    """Per side: what its files call each class that they can name."""


class _Numbering(NamedTuple):
    """One way in which a set's numbers may stand for the classes of another."""

    names: dict[Key, str]
    is_known: bool = False
    """Whether the files show that the tool which wrote them numbers so."""


def join_classes(
    sources: Sequence[Source],
    image_of: Sequence[Ints] = (),
    sizes: Ints | None = None,
    renamed: Mapping[str, str] = {},
) -> Classes:
    """Given each side's images and their sizes, overlaps settle how a side numbers its classes.

    `renamed` has the classes that a save has renamed in one side, and perhaps not in the others.
    """
    with_classes = [source for source in sources if not source.classless] or sources
    lender = next((source for source in with_classes if source.class_names), with_classes[0])

    def overlaps_with_lender(side: int) -> Counter[tuple[Key, Key]]:
        pair = [sources.index(lender), side] if image_of and sources[side] is not lender else []
        return _overlapping_keys([(sources[at], image_of[at]) for at in pair], sizes)

    for side, source in enumerate(sources):
        if source.model_classes:
            source.class_names = _model_names(source, lender, partial(overlaps_with_lender, side))
    labels: dict[str, int] = {}
    joined = Classes([], [np.empty(0, np.int64)] * len(sources), [{}] * len(sources))
    numbered_alike, used = [], set[str]()
    for side, source in sorted(enumerate(sources), key=lambda each: each[1].classless):
        if source not in with_classes:
            names = _as_the_only_class(source, used)
        elif source.class_names or source is lender:
            names = _own_names(source)
        else:
            names = _borrowed_names(source, lender, partial(overlaps_with_lender, side))
            if lender.class_names and names == _own_names(lender):
                numbered_alike.append(side)
        names |= _unlisted(source, names)
        names = {
            key: renamed[name] if name not in labels and renamed.get(name) in labels else name
            for key, name in names.items()
        }
        names = _respelled(source, names, list(labels))
        for name in names.values():
            labels.setdefault(name, len(labels))
        joined.label_of[side] = np.array([labels[names[k]] for k in source.class_keys], np.int64)
        used.update(names[key] for key in source.class_keys if source in with_classes)
        joined.key_of[side] = {name: key for key, name in names.items()}
    # A number that one side uses without a name must not be given to a new class of the lender.
    lent = joined.key_of[sources.index(lender)]
    for side in numbered_alike:
        lent |= {name: key for name, key in joined.key_of[side].items() if name not in lent}
    joined.names = list(labels)
    return joined


def _own_names(source: Source) -> dict[Key, str]:
    keys = list(source.class_names)
    return dict(zip(keys, made_unique(list(source.class_names.values()), keys), strict=True))


def _as_the_only_class(source: Source, used: set[str]) -> dict[Key, str]:
    """For a set whose files give no classes. The other sets have those that are `used`."""
    names = _own_names(source)
    if len(used) > 1 and used.isdisjoint(names.values()):
        message = tr(
            "This set has no classes, and the other set has {count:,}. Add a class to each of "
            "its objects.",
            count=len(used),
        )
        source.faults.add("class-mapping", "error", message, (str(source.path), ""), blocking=True)
    return dict.fromkeys(names, min(used)) if len(used) == 1 else names


def _model_names(source: Source, lender: Source, overlapping: _Overlapping) -> dict[Key, str]:
    """The model's own list, by the ids of its results and still in its order."""
    listed = source.model_classes
    usual, *others = _ids_for_positions(source, lender, listed)
    numberings = [usual._replace(is_known=not _are_coco_classes(listed)), *others]
    return _likeliest(numberings, source, _own_names(lender), overlapping).names


def _borrowed_names(source: Source, lender: Source, overlapping: _Overlapping) -> dict[Key, str]:
    """Names for a side that has only numbers, from the first side that has names."""
    own = _own_names(lender)
    chosen = _likeliest(_numberings(source, lender, own), source, own, overlapping)
    is_as_given = all(own.get(key, str(key)) == name for key, name in chosen.names.items())
    if not lender.class_names and is_as_given:
        return {}
    has_words = any(isinstance(key, str) for key in chosen.names)
    if source.class_keys and not is_as_given and not has_words:
        _report_numbering(source, lender, chosen)
    return chosen.names


def _likeliest(
    known: list[_Numbering], source: Source, own: dict[Key, str], overlapping: _Overlapping
) -> _Numbering:
    """Of those that explain every number, the one that fits a side with its `own` names."""
    used = source.class_keys
    fitting = [each for each in known if all(key in each.names for key in used)] or known[:1]
    distinct = {tuple(map(each.names.get, used)): each for each in reversed(fitting)}
    chosen, *others = [each for each in fitting if any(each is one for one in distinct.values())]
    if others:
        pairs = overlapping().items()

        def agreeing(numbering: _Numbering) -> int:
            return sum(n for (a, b), n in pairs if own.get(a, str(a)) == numbering.names.get(b))

        rival = max(others, key=agreeing)
        ours, theirs = agreeing(chosen), agreeing(rival)
        if theirs > 2 * ours + _HEAD_START * chosen.is_known:
            chosen = rival
        elif 2 * theirs >= ours + 1 and not chosen.is_known:
            _report_doubt(source, chosen, rival)
    return chosen


def _numberings(source: Source, lender: Source, names: dict[Key, str]) -> list[_Numbering]:
    """Those that tools are known to use, the likeliest first."""
    ours, theirs = source.numbers_classes_by, lender.numbers_classes_by
    by_ultralytics = ours == "id" and source.names_files_as_ultralytics
    if theirs == "name":
        if set(map(str, source.class_keys)) & set(names):
            return [_Numbering({canonical(key): name for key, name in names.items()})]
        return [_Numbering(dict(enumerate(names.values(), start=ours == "id")))]
    if theirs == "position" and ours == "id":
        return _ids_for_positions(source, lender, names)
    if theirs == "position" or not names or (ours == "id" and not by_ultralytics):
        return [_Numbering(names)]
    keys = sorted(names, key=lambda key: (isinstance(key, str), key))
    listed = [names[key] for key in keys]
    real = listed[1:] if _starts_with_placeholder(lender) else listed
    if ours != "id":
        return [_Numbering(dict(enumerate(each)), True) for each in (real, listed)]
    from_one = _Numbering(dict(enumerate(real, start=1)), keys[0] == 0)
    return [from_one, _Numbering(names)] if from_one.is_known else [_Numbering(names), from_one]


def _ids_for_positions(source: Source, lender: Source, names: dict[Key, str]) -> list[_Numbering]:
    """Results of a model that was trained on YOLO labels.

    Ultralytics adds 1, as torchvision does to leave 0 to the background. YOLOv5 and older
    versions add nothing. On COCO itself, all give the ids of its 80 classes.
    """
    if not names:  # the labels' numbers are their names, and there may be more of them
        own = [key for key in source.class_keys if isinstance(key, int)]
        listed = [key for key in lender.class_keys if isinstance(key, int)]
        as_given = _Numbering({key: str(key) for key in sorted({*listed, *own})})
        shifted: dict[Key, str] = {
            key + 1: str(key) for key in sorted({*listed, *(k - 1 for k in own if k > 0)})
        }
    else:
        as_given = _Numbering(names)
        shifted = {key + 1: name for key, name in names.items() if isinstance(key, int)}
    by_ultralytics = source.names_files_as_ultralytics
    found = [as_given, _Numbering(shifted, by_ultralytics)][:: -1 if by_ultralytics else 1]
    if _are_coco_classes(names):
        in_coco = _Numbering(dict(zip(_COCO_IDS, names.values(), strict=True)))
        found = [in_coco, *(each._replace(is_known=False) for each in found)]
    return found


def _are_coco_classes(names: dict[Key, str]) -> bool:
    return len(names) == len(_COCO_IDS) and names.get(0) == "person"


def _starts_with_placeholder(source: Source) -> bool:
    """Roboflow's class 0 is the parent of all others, and LabelMe's is the background."""
    if 0 not in source.class_names or 0 in source.class_keys or len(source.class_names) < 2:
        return False
    name = source.class_names[0]
    parents = {str(source.fields_of_class(k).get("supercategory")) for k in source.class_names if k}
    return parents == {name} or name.strip("_").lower() == "background"


def _overlapping_keys(
    sides: list[tuple[Source, Ints]], sizes: Ints | None
) -> Counter[tuple[Key, Key]]:
    """How often the boxes of a class of one side lie on those of a class of the other."""
    if not sides or sizes is None:
        return Counter()
    placed = []
    for source, image_of in sides:
        objects = source.as_written
        rows = np.flatnonzero(image_of[objects.image] >= 0)
        rows = rows[np.argsort(-objects.score[rows], kind="stable")[:_MOST_COMPARED]]
        images = image_of[objects.image[rows]]
        scale = np.tile(sizes[images], 2) if source.normalised else 1
        placed.append((objects.xywh[rows] * scale, images, objects.label[rows]))
    (xywh, images, labels), (xywh2, images2, labels2) = placed
    keys, keys2 = (source.class_keys for source, _ in sides)
    found = Counter[tuple[int, int]]()
    for pairs in islice(boxes.in_batches(xywh, images, xywh2, images2), _MOST_BATCHES):
        close = 3 * pairs.shared >= pairs.first_area + pairs.second_area  # an IoU of a half
        ours, theirs = labels[pairs.first[close]], labels2[pairs.second[close]]
        found.update(zip(ours.tolist(), theirs.tolist(), strict=True))
    return Counter({(keys[a], keys2[b]): count for (a, b), count in found.items()})


def _examples(numbering: _Numbering, keys: Iterable[Key]) -> str:
    return ", ".join(f"{key} = {numbering.names[key]}" for key in islice(keys, 3))


def _report_numbering(source: Source, lender: Source, numbering: _Numbering) -> None:
    message = tr(
        "This set has no class names, so those of {other} were taken in order: {examples}. If "
        "that is wrong, give a class list (--gt-classes or --pred-classes).",
        other=lender.path.name,
        examples=_examples(numbering, numbering.names),
    )
    is_guess = lender.numbers_classes_by == "name"
    source.faults.add(
        "unknown-class", "warning" if is_guess else "note", message, (str(source.path), "")
    )


def _report_doubt(source: Source, first: _Numbering, second: _Numbering) -> None:
    keys = [key for key in source.class_keys if first.names[key] != second.names[key]]
    message = tr(
        "The class numbers of this set fit the other set in two ways: {first}, or {second}. Give "
        "a YAML file that maps the numbers to names (--pred-classes).",
        first=_examples(first, keys),
        second=_examples(second, keys),
    )
    source.faults.add("class-mapping", "error", message, (str(source.path), ""), blocking=True)


def _unlisted(source: Source, names: dict[Key, str]) -> dict[Key, str]:
    """Stand-in names for the keys that no list explains."""
    taken = set(names.values())
    missing = [key for key in source.class_keys if key not in names]
    missing.sort(key=lambda key: (isinstance(key, str), key))
    # A result may give the class's name in place of its id.
    unknown = {key for key in missing if not (isinstance(key, str) and key in taken)}
    if names and unknown:
        labels = [label for label, key in enumerate(source.class_keys) if key in unknown]
        rows = np.flatnonzero(np.isin(source.as_written.label, labels))
        shown = ", ".join([str(key) for key in missing if key in unknown][:10])
        message = tr(
            _UNLISTED_IDS if source.numbers_classes_by == "id" else _UNLISTED_POSITIONS, ids=shown
        )
        if len(rows):
            record = int(source.records[rows[0]])
            place = source.place(record)
            source.faults.add(
                "unknown-class", "warning", message, place, len(rows), source.records[rows].tolist()
            )
    return {
        key: f"{key} (unlisted)" if key in unknown and str(key) in taken else str(key)
        for key in missing
    }


def _respelled(source: Source, names: dict[Key, str], known: list[str]) -> dict[Key, str]:
    """`names`, spelled as an earlier side spells them where only case or spacing differs."""
    spellings: dict[str, list[str]] = {}
    for name in known:
        spellings.setdefault(loose_name(name), []).append(name)
    renamed = {}
    for name in names.values():
        fitting = spellings.get(loose_name(name), [])
        if len(fitting) == 1 and fitting != [name]:
            renamed[name] = fitting[0]
    if renamed:
        pairs = islice(renamed.items(), 5)
        shown = ", ".join(tr('"{ours}" as "{theirs}"', ours=a, theirs=b) for a, b in pairs)
        message = tr(
            "Class names that differ only in case or spacing were joined: {names}.", names=shown
        )
        source.faults.add("unknown-class", "note", message, (str(source.path), ""), len(renamed))
    return {key: renamed.get(name, name) for key, name in names.items()}
