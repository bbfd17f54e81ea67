"""Joining the classes of all sides by name."""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from labelproof.data.arrays import Ints
from labelproof.data.words import loose_name
from labelproof.formats.names import made_unique
from labelproof.formats.source import Key, Source, canonical


class Classes(Struct):
    names: list[str]
    label_of: list[Ints]
    """Per side: the position in `names` of each of its `class_keys`."""
    key_of: list[dict[str, Key]]
    """Per side: what its files call each class that they can name."""


def join_classes(sources: Sequence[Source]) -> Classes:
    lender = next((source for source in sources if source.class_names), None)
    labels: dict[str, int] = {}
    joined = Classes([], [], [])
    for source in sources:
        names = _own_names(source) if source.class_names else _borrowed_names(source, lender)
        names |= _unlisted(source, names)
        names = _respelled(source, names, list(labels))
        for name in names.values():
            labels.setdefault(name, len(labels))
        joined.label_of.append(np.array([labels[names[k]] for k in source.class_keys], np.int64))
        joined.key_of.append({name: key for key, name in names.items()})
    # A number that one side uses without a name must not be given to a new class of the lender.
    for source, key_of in zip(sources, joined.key_of, strict=True):
        if lender and not source.class_names and _numbered_alike(source, lender):
            lent = joined.key_of[sources.index(lender)]
            lent |= {name: key for name, key in key_of.items() if name not in lent}
    joined.names = list(labels)
    return joined


def _own_names(source: Source) -> dict[Key, str]:
    keys = list(source.class_names)
    return dict(zip(keys, made_unique(list(source.class_names.values()), keys), strict=True))


def _numbered_alike(source: Source, lender: Source) -> bool:
    return lender.numbers_classes_by in (source.numbers_classes_by, "position")


def _borrowed_names(source: Source, lender: Source | None) -> dict[Key, str]:
    """Names for a side that has only numbers, from the first side that has names."""
    if lender is None:
        return {}
    names = _own_names(lender)
    if lender.numbers_classes_by == source.numbers_classes_by:
        return names
    if lender.numbers_classes_by == "name" and set(map(str, source.class_keys)) & set(names):
        return {canonical(name): name for name in names.values()}
    if lender.numbers_classes_by == "id":
        keys = sorted(names, key=lambda key: (isinstance(key, str), key))
        names = dict(enumerate(names[key] for key in keys))
    elif lender.numbers_classes_by == "name":
        names = dict(enumerate(names.values(), start=source.numbers_classes_by == "id"))
    if source.class_keys:
        first = ", ".join(f"{key} = {name}" for key, name in list(names.items())[:3])
        source.faults.add(
            "unknown-class",
            "warning" if lender.numbers_classes_by == "name" else "note",
            f"This set has no class names, so those of {lender.path.name} were taken in order: "
            f"{first}. If that is wrong, give a class list (--gt-classes or --pred-classes).",
            (str(source.path), ""),
        )
    return names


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
        message = f"Class ids are missing from the class list: {shown}. Each is scored as a class "
        message += "of its own, where pycocotools would drop its objects."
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
        shown = ", ".join(f'"{ours}" as "{theirs}"' for ours, theirs in list(renamed.items())[:5])
        message = f"Class names that differ only in case or spacing were joined: {shown}."
        source.faults.add("unknown-class", "note", message, (str(source.path), ""), len(renamed))
    return {key: renamed.get(name, name) for key, name in names.items()}
