"""The images of a review, shared by all of its sets."""

from dataclasses import dataclass, field
from pathlib import Path

from labelproof.data.arrays import Bools, Ints
from labelproof.data.columns import EXCLUDED, Cells, Columns, OpenColumn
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
    extra: Columns = field(default_factory=Columns)

    def __len__(self) -> int:
        return len(self.names)

    def __getitem__(self, rows: Ints) -> "Images":
        names, photos = [self.names[row] for row in rows], [self.photos[row] for row in rows]
        columns = self.sizes[rows], self.size_known[rows], self.in_pixels[rows]
        return Images(names, photos, *columns, self.extra.take(rows))

    @property
    def excluded(self) -> Bools:
        """Those that the user has left out of exports and audits."""
        return EXCLUDED.is_set(self.cells(EXCLUDED))

    def cells(self, column: OpenColumn) -> Cells:
        """An open column, to read."""
        return self.extra.cells(column, len(self))

    def size(self, image: int) -> Size:
        width, height = self.sizes[image].tolist()
        return width, height
