"""What files declare about their labels: attributes, skeletons, and the classes checked for."""

import re
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from labelproof.data.arrays import Ints
from labelproof.data.words import tr

AttributeValue = str | bool | int | float

_SIDE = re.compile(r"(?i:left|right|(?<![a-z])[lr](?![a-z]))|^[LR](?=[A-Z][a-z])")


class Attribute(NamedTuple):
    """One that a file declares, or that its objects have."""

    name: str
    kind: Literal["text", "number", "switch", "choice"] = "text"
    choices: tuple[AttributeValue, ...] = ()
    """A choice takes only these. For other kinds they are the values in use, as suggestions."""
    default: AttributeValue | None = None
    """What a new object gets."""

    def checked(self, value: AttributeValue) -> AttributeValue:
        """`value` as the file spells it, if the file allows it."""
        if self.kind == "number" and isinstance(value, str | bool):
            raise ValueError(tr("{name} is a number, not {value!r}.", name=self.name, value=value))
        if self.kind == "switch" and value not in (True, False):
            raise ValueError(
                tr("{name} is true or false, not {value!r}.", name=self.name, value=value)
            )
        if self.kind != "choice":
            return value
        spelled = {str(choice).casefold(): choice for choice in self.choices}
        if value not in self.choices and str(value).casefold() not in spelled:
            choices = ", ".join(map(str, self.choices))
            raise ValueError(
                tr(
                    "{name} is one of {choices}, not {value!r}.",
                    name=self.name,
                    choices=choices,
                    value=value,
                )
            )
        return value if value in self.choices else spelled[str(value).casefold()]


SHARE_OF_BOX = 0.53
"""The area that scales the errors of a pose, where none is stated."""


class Skeleton(NamedTuple):
    """The keypoints of a class."""

    names: tuple[str, ...]
    limbs: tuple[tuple[int, int], ...] = ()
    """Pairs of positions in `names`."""
    sigmas: tuple[float, ...] = ()
    """Empty unless the file gives them."""
    mirrored: tuple[int, ...] = ()
    """For each point, the one on the other side of the body. Empty unless the file gives them."""

    def sides(self) -> list[str]:
        """By its name, "l" for each left point, "r" for each right one, and "" for the rest."""
        return [_side_word(name)[:1] for name in self.names]

    def mirror(self) -> list[int]:
        """`mirrored`, or else as the names tell. A point in the middle is its own mirror."""
        parts = [_SIDE.sub("", name).casefold() for name in self.names]
        place = {key: at for at, key in enumerate(zip(parts, self.sides(), strict=True))}
        others = zip(parts, ({"l": "r", "r": "l"}.get(side) for side in self.sides()), strict=True)
        return [*self.mirrored] or [
            place.get((p, s or "?"), at) for at, (p, s) in enumerate(others)
        ]


def _side_word(name: str) -> str:
    return found[0].lower() if (found := _SIDE.search(name)) else ""


class Federation(NamedTuple):
    """The classes that each image was checked for, as LVIS has them.

    Pairs are rows of image and label, in the project's terms.
    """

    negative: Ints
    """The class is known to be absent from the image."""
    not_exhaustive: Ints
    """Only some objects of the class are labelled on the image."""
    frequency: dict[int, str]
    """By label: "r" (rare), "c" (common) or "f" (frequent)."""
    ancestors: Mapping[int, Sequence[int]] = {}
    """By label, the classes that its objects belong to as well."""
