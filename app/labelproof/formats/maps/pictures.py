"""Label maps in image files: their samples exactly as stored, and the file with other samples."""

import io
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from labelproof.data.masks import Size
from labelproof.data.run_maps import RunMap
from labelproof.formats.maps.limits import Unreadable, check_size

if TYPE_CHECKING:
    from PIL.Image import Image


class Picture(NamedTuple):
    samples: NDArray[Any]
    """By row and column, and by channel if there are several."""
    palette: list[int]
    """Packed colours. Empty unless the samples are indices."""

    @property
    def is_colour(self) -> bool:
        return self.samples.ndim == 3 and self.samples.shape[2] >= 3

    def runs(self) -> RunMap:
        """Of indices, grey levels or packed colours. Alpha plays no part."""
        if self.is_colour:
            return RunMap.of(self.samples[..., :3] @ np.array([1, 256, 65536], np.uint32))
        return RunMap.of(self.samples if self.samples.ndim == 2 else self.samples[..., 0])


def size_of(path: Path) -> Size:
    with _opened(path) as image:
        return image.size


def decode(data: bytes) -> Picture:
    from labelproof.formats.maps.tables import packed

    with _opened(io.BytesIO(data)) as image:
        flat = image.getpalette() or []
        return Picture(np.asarray(image), list(map(packed, flat[::3], flat[1::3], flat[2::3])))


@contextmanager
def _opened(file: Path | io.BytesIO) -> Iterator["Image"]:
    from PIL import Image

    try:
        with Image.open(file) as image:
            check_size(*image.size)
            yield image
    except (OSError, ValueError, SyntaxError, EOFError, struct.error) as error:
        raise Unreadable("A map is damaged, or is not an image") from error
