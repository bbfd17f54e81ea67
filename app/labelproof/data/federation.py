"""What a federated dataset such as LVIS says about the classes that each image was checked for."""

from typing import NamedTuple

from labelproof.data.arrays import Ints


class Federation(NamedTuple):
    """Pairs are rows of image and label, in the project's terms."""

    negative: Ints
    """The class is known to be absent from the image."""
    not_exhaustive: Ints
    """Only some objects of the class are labelled on the image."""
    frequency: dict[int, str]
    """By label: "r" (rare), "c" (common) or "f" (frequent)."""
