"""What files declare about their labels: attributes, skeletons, and the classes checked for."""

from typing import Literal, NamedTuple

from labelproof.data.arrays import Ints

AttributeValue = str | bool | int | float


class Attribute(NamedTuple):
    """One that a file declares, or that its objects have."""

    name: str
    kind: Literal["text", "number", "switch", "choice"] = "text"
    choices: tuple[AttributeValue, ...] = ()
    """A choice takes only these. For other kinds they are the values in use, as suggestions."""
    default: AttributeValue | None = None
    """What a new object gets."""


class Skeleton(NamedTuple):
    """The keypoints of a class."""

    names: tuple[str, ...]
    limbs: tuple[tuple[int, int], ...] = ()
    """Pairs of positions in `names`."""
    sigmas: tuple[float, ...] = ()
    """Empty unless the file gives them."""
    mirrored: tuple[int, ...] = ()
    """For each point, the one on the other side of the body. Empty unless the file gives them."""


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
