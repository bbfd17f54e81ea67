"""Label maps in image files of any kind. All but PNG go through Pillow."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from labelproof.data.masks import Size
from labelproof.data.problems import InputError
from labelproof.data.words import tr
from labelproof.formats.maps import png
from labelproof.formats.maps.numpy_arrays import whole_numbers
from labelproof.formats.maps.png import COLOUR_BITS, Picture, palette_bytes, palette_from
from labelproof.formats.maps.scans import CannotHold, Unreadable, check_size
from labelproof.formats.photos import opened_picture

if TYPE_CHECKING:
    from PIL.Image import Image


_BITS = {"1": 1, "L": 8, "P": 8, "LA": 8, "I;16": 16, "I;16B": 16, "I": 32, "F": 32}
_BITS |= {"RGB": COLOUR_BITS, "RGBA": COLOUR_BITS}
_BITS_PER_SAMPLE = 258
_FIRST_DESCRIPTIVE_TAG = 32768  # from here on, tags such as GeoTIFF's say nothing of the storage


def size_of(path: Path) -> Size:
    """From the header alone."""
    with path.open("rb", buffering=0) as file:
        head = file.read(png.HEADER_BYTES)
    if head.startswith(png.SIGNATURE):
        return png.Header.of(head)[:2]
    with _opened(path) as image:
        return image.size


def decode(data: bytes) -> Picture:
    if data.startswith(png.SIGNATURE):
        return png.decode(data)
    with _opened(io.BytesIO(data)) as image:
        if image.mode not in _BITS:
            raise Unreadable(
                tr("A map is a picture of the mode {mode}, which holds no labels", mode=image.mode)
            )
        depth, pixels = _depth(image, data), np.atleast_3d(np.asarray(image))
        if image.mode == "1":
            pixels = pixels.astype(np.uint8)
        elif image.mode in ("I", "F"):
            pixels = whole_numbers(pixels).astype(np.int32)
        elif image.mode == "L" and image.format == "TIFF" and depth < 8:  # Pillow spreads these
            pixels = pixels // (255 // (2**depth - 1))
        return Picture(pixels, _BITS[image.mode], palette_from(bytes(image.getpalette() or [])))


def encode_like(original: bytes, picture: Picture) -> bytes:
    """The file with other pixels, and otherwise as it was."""
    if original.startswith(png.SIGNATURE):
        return png.encode_like(original, picture)
    with _opened(io.BytesIO(original)) as image:
        kind, depth = image.format, _depth(image, original)
        if kind not in ("BMP", "TIFF") or getattr(image, "is_animated", False):
            raise _not_rewritable(kind)
        data = _written(image, picture)
    with _opened(io.BytesIO(data)) as image:
        if _depth(image, data) != depth or not np.array_equal(decode(data).pixels, picture.pixels):
            raise _not_rewritable(kind)
    return data


def _written(like: "Image", picture: Picture) -> bytes:
    from PIL import Image

    pixels = picture.pixels.astype(np.float32) if like.mode == "F" else picture.pixels
    held_as = "1;8" if like.mode == "1" else like.mode
    image = Image.frombytes(like.mode, like.size, pixels.tobytes(), "raw", held_as)
    if like.mode == "P":
        image.putpalette(palette_bytes(picture))
    options: dict[str, Any] = {"dpi": like.info["dpi"]} if "dpi" in like.info else {}
    if tags := getattr(like, "tag_v2", None):
        for tag in [tag for tag in tags if tag < _FIRST_DESCRIPTIVE_TAG]:
            del tags[tag]
        options |= {"tiffinfo": tags, "compression": like.info["compression"]}
    file = io.BytesIO()
    try:
        image.save(file, like.format, **options)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise _not_rewritable(like.format) from error
    return file.getvalue()


def _not_rewritable(kind: str | None) -> CannotHold:
    return CannotHold(tr("This kind of {kind} file cannot be rewritten without damage", kind=kind))


def _depth(image: "Image", data: bytes) -> int:
    if image.format == "BMP":
        return int.from_bytes(data[28:30], "little")
    return int(getattr(image, "tag_v2", {}).get(_BITS_PER_SAMPLE, [1])[0])


@contextmanager
def _opened(file: Path | io.BytesIO) -> Iterator["Image"]:
    try:
        with opened_picture(file) as image:
            check_size(*image.size)
            yield image
    except (InputError, TypeError) as error:
        raise Unreadable(tr("A map is damaged, or is not a picture, or is too large")) from error
