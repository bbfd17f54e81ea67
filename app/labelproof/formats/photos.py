"""Reading photos and their sizes. Pillow is imported late: scoring alone rarely needs it."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TYPE_CHECKING

import numpy as np

from labelproof.data.arrays import Bytes
from labelproof.data.masks import Size
from labelproof.data.problems import InputError

if TYPE_CHECKING:
    from PIL.Image import Image

MAX_PIXELS = 500_000_000
_PIXELS_AT_ONCE = 4_000_000
_ORIENTATION_TAG = 0x0112
_FORMATS = ("JPEG", "PNG", "BMP", "TIFF", "WEBP", "GIF", "PPM", "AVIF", "JPEG2000")
# By EXIF orientation: whether to swap the axes, then the steps down and across.
_TURNS = {1: (0, 1, 1), 2: (0, 1, -1), 3: (0, -1, -1), 4: (0, -1, 1)}
_TURNS |= {5: (1, 1, 1), 6: (1, 1, -1), 7: (1, -1, -1), 8: (1, -1, 1)}


def photo_size(path: Path) -> Size | None:
    """The upright size, from the header alone. None if the photo cannot be read."""
    if not (header := photo_header(path)):
        return None
    width, height, orientation = header
    return (height, width) if _TURNS[orientation][0] else (width, height)


def photo_header(path: Path) -> tuple[int, int, int] | None:
    """The size as Pillow gives it, and the EXIF orientation still to apply. None if unreadable."""
    try:
        with opened_picture(path) as photo:
            orientation = 1 if photo.format == "TIFF" else _orientation(photo)  # Pillow turns those
            return photo.width, photo.height, orientation
    except InputError:
        return None


def read_photo(path: Path, size: Size) -> Bytes:
    """RGB pixels, upright unless `size` shows that the annotations refer to the stored ones."""
    with opened_picture(path) as photo:
        swap, down, across = _TURNS[_orientation(photo)]
        pixels = _as_rgb(photo)
        if photo.format == "TIFF":  # Pillow has turned it already
            pixels = pixels[::down, ::across].swapaxes(0, swap)
    height, width = pixels.shape[:2]
    if not (swap and width != height and size == (width, height)):
        pixels = pixels.swapaxes(0, swap)[::down, ::across]
    return np.ascontiguousarray(pixels)


@contextmanager
def opened_picture(path: Path | IO[bytes]) -> Iterator["Image"]:
    from PIL import Image

    Image.MAX_IMAGE_PIXELS = None  # our own limit is higher, for aerial photos
    try:
        with Image.open(path) as photo:
            if photo.format not in (*_FORMATS, "MPO"):
                raise InputError(f"{path} is not a photo in a supported format.")
            if photo.width * photo.height > MAX_PIXELS:
                raise InputError(f"{path} has more than the limit of {MAX_PIXELS:,} pixels.")
            yield photo
    except (OSError, ValueError, SyntaxError, EOFError, struct.error) as error:
        raise InputError(f"Cannot read the photo {path}: {error}") from error


def _orientation(photo: "Image") -> int:
    has_exif = "exif" in photo.info or photo.format == "TIFF"  # asking a PNG would decode it
    orientation = photo.getexif().get(_ORIENTATION_TAG, 1) if has_exif else 1
    return int(orientation) if orientation in _TURNS else 1


def _as_rgb(photo: "Image") -> Bytes:
    from PIL import Image

    if photo.mode.startswith(("I", "F")):  # deep grey rarely uses its whole range
        grey = np.nan_to_num(np.asarray(photo, np.float32), posinf=0, neginf=0)
        grey = grey - min(grey.min(), 0)
        photo = Image.fromarray(np.rint(grey * (255 / (grey.max() or 1))).astype(np.uint8))
    elif photo.has_transparency_data:
        photo = Image.alpha_composite(Image.new("RGBA", photo.size, "white"), photo.convert("RGBA"))
    pixels = np.empty((photo.height, photo.width, 3), np.uint8)
    step = max(_PIXELS_AT_ONCE // photo.width, 1)
    for top in range(0, photo.height, step):  # copying a huge photo whole would stall the window
        band = photo.crop((0, top, photo.width, min(top + step, photo.height)))
        pixels[top : top + step] = np.asarray(band.convert("RGB"))
    return pixels
