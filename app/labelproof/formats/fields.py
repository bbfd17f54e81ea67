"""What files say about objects, images and classes beyond what is scored."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import TypeVar

from labelproof.data.declarations import Attribute, AttributeValue

_MOST_SUGGESTIONS = 50
Fields = Mapping[str, object]
_Value = TypeVar("_Value")
_BOOKKEEPING = (
    r"(?i)(.*[_ ])?(id|uuid|by|at|time|timestamp|date|annotator|rater|labell?er|author|user|worker)"
    r"(_name)?|source|z_order|keyframe|created|updated|shape_type|description|comment"
)


def describes(field: str) -> bool:
    """Whether a field is about the object, and not about who recorded it, when or how."""
    return not re.fullmatch(_BOOKKEEPING, field)


def attributes_in_use(objects: Iterable[Mapping[str, AttributeValue]]) -> list[Attribute]:
    """From the attributes of some objects. A switch that all of them have starts as off."""
    used, total = defaultdict[str, Counter[AttributeValue]](Counter), 0
    for attributes in objects:
        total += 1
        for name, value in attributes.items():
            if isinstance(value, AttributeValue):
                used[name][value] += 1
    found = []
    for name, counts in used.items():
        common = [value for value, _ in counts.most_common(_MOST_SUGGESTIONS)]
        if all(isinstance(value, bool) for value in counts):
            found.append(Attribute(name, "switch", (), False if counts.total() == total else None))
        elif any(isinstance(value, str) for value in counts):
            found.append(Attribute(name, "text", tuple(sorted(common, key=str))))
        else:
            found.append(Attribute(name, "number", tuple(sorted(common))))
    return found


def scalars(fields: Fields) -> dict[str, str]:
    """As text. The members of "attributes" count as fields themselves."""
    nested = fields.get("attributes")
    return {
        name: value if isinstance(value, str) else json.dumps(value)
        for name, value in {**fields, **(nested if isinstance(nested, dict) else {})}.items()
        if isinstance(value, str | int | float)
    }


def as_columns(
    rows: Iterable[tuple[int, Mapping[str, _Value]]], length: int
) -> dict[str, list[_Value | None]]:
    columns: dict[str, list[_Value | None]] = defaultdict(lambda: [None] * length)
    for row, fields in rows:
        for name, value in fields.items():
            if value is not None and value != "":
                columns[name][row] = value
    return dict(columns)
