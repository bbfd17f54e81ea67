"""The images of a review, shared by all of its sets."""

from dataclasses import dataclass
from pathlib import Path

from labelproof.data.arrays import Bools, Ints
from labelproof.data.masks import Size


@dataclass(frozen=True, eq=False)
class Images:
    """Parallel columns, in the order that breaks ties in score: by COCO id, or else by name."""

    names: list[str]
    """Unique, with forward slashes."""
    photos: list[Path | None]
    sizes: Ints
    """Width and height. Always positive: a stand-in where `size_known` is false."""
    size_known: Bools
    in_pixels: Bools
    """False where all sides are normalised and no size is known, so object sizes mean nothing."""

    def __len__(self) -> int:
        return len(self.names)

    def size(self, image: int) -> Size:
        width, height = self.sizes[image].tolist()
        return width, height
