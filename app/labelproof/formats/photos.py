"""Reading photos and their sizes. Pillow is imported late: scoring alone rarely needs it."""

import struct
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from labelproof.data.arrays import Bytes
from labelproof.data.masks import Size
from labelproof.data.problems import InputError
from labelproof.data.words import tr

if TYPE_CHECKING:
    from PIL.Image import Image

Levels = tuple[float, float]
"""Of a deep photo: the shares of its range that are shown as black and as white."""

_DEEP_MODES = "I", "F"
MAX_PIXELS = 500_000_000
_PIXELS_AT_ONCE = 4_000_000
_ORIENTATION_TAG = 0x0112
_FORMATS = ("JPEG", "PNG", "BMP", "TIFF", "WEBP", "GIF", "PPM", "AVIF", "JPEG2000", "MPO", "HEIF")
_RASTERS = ".tif", ".tiff"
_DAMAGE = OSError, ValueError, SyntaxError, EOFError, RuntimeError, struct.error
# By EXIF orientation: whether to swap the axes, then the steps down and across.
TURNS = {1: (0, 1, 1), 2: (0, 1, -1), 3: (0, -1, -1), 4: (0, -1, 1)}
TURNS |= {5: (1, 1, 1), 6: (1, 1, -1), 7: (1, -1, -1), 8: (1, -1, 1)}


def photo_size(path: Path) -> Size | None:
    """The upright size, from the header alone. None if the photo cannot be read."""
    return upright(*header) if (header := photo_header(path)) else None


def upright(width: int, height: int, orientation: int) -> Size:
    return (height, width) if TURNS[orientation][0] else (width, height)


def photo_header(path: Path) -> tuple[int, int, int] | None:
    """The size as Pillow gives it, and the EXIF orientation still to apply. None if unreadable."""
    try:
        with opened_picture(path) as photo:
            orientation = 1 if photo.format == "TIFF" else _orientation(photo)  # Pillow turns those
            return photo.width, photo.height, orientation
    except InputError:
        with suppress(InputError), _opened_raster(path) as page:
            return page.imagewidth, page.imagelength, 1
    return None


def is_deep(path: Path) -> bool:
    """Whether a photo is read with more than eight bits a sample. From the header alone."""
    try:
        with opened_picture(path) as photo:
            return photo.mode.startswith(_DEEP_MODES)
    except InputError:
        with suppress(InputError), _opened_raster(path) as page:
            return bool(page.bitspersample > 8)
    return False


def read_photo(
    path: Path, size: Size, longest: int | None = None, levels: Levels = (0.0, 1.0)
) -> Bytes:
    """RGB pixels, upright unless `size` shows that the annotations refer to the stored ones.

    With `longest`, they are reduced by a whole factor, to no fewer than so many along that side.
    """
    try:
        with opened_picture(path) as photo:
            swap, down, across = TURNS[_orientation(photo)]
            is_turned, (width, height) = photo.format == "TIFF", photo.size  # by Pillow, already
            pixels = _as_rgb(photo, longest, levels)
    except InputError:
        if path.suffix.lower() not in _RASTERS:
            raise
        return _read_raster(path, longest, levels)
    if is_turned:
        pixels = pixels[::down, ::across].swapaxes(0, swap)
        width, height = (height, width) if swap else (width, height)
    if not (swap and width != height and size == (width, height)):
        pixels = pixels.swapaxes(0, swap)[::down, ::across]
    return np.ascontiguousarray(pixels)


@contextmanager
def opened_picture(path: Path | IO[bytes]) -> Iterator["Image"]:
    from PIL import Image

    Image.MAX_IMAGE_PIXELS = None  # our own limit is higher, for aerial photos
    if isinstance(path, Path) and path.suffix.lower() in (".heic", ".heif"):
        from pi_heif import register_heif_opener

        register_heif_opener()
    try:
        with Image.open(path) as photo:
            if photo.format not in _FORMATS:
                raise InputError(tr("{path} is not a photo in a supported format.", path=path))
            _refuse_huge(path, photo.width * photo.height)
            yield photo
    except _DAMAGE as error:
        raise _damaged(path, error) from error


def _refuse_huge(path: object, pixels: int) -> None:
    if pixels > MAX_PIXELS:
        message = tr(
            "{path} has more than the limit of {most:,} pixels.", path=path, most=MAX_PIXELS
        )
        raise InputError(message)


def _damaged(path: object, cause: object) -> InputError:
    return InputError(tr("Cannot read the photo {path}: {cause}", path=path, cause=cause))


def _orientation(photo: "Image") -> int:
    has_exif = photo.info.get("exif") or photo.format == "TIFF"  # asking a PNG would decode it
    orientation = photo.getexif().get(_ORIENTATION_TAG, 1) if has_exif else 1
    return int(orientation) if orientation in TURNS else 1


def _as_rgb(photo: "Image", longest: int | None, levels: Levels) -> Bytes:
    from PIL import Image

    if longest:  # a JPEG is then decoded at a fraction of its size
        width, height = (max(side * longest // max(photo.size), 1) for side in photo.size)
        photo.draft(None, (width, height))
    if photo.mode.startswith(_DEEP_MODES):
        photo = Image.fromarray(_stretched(np.asarray(photo), levels))
    elif photo.has_transparency_data:
        photo = Image.alpha_composite(Image.new("RGBA", photo.size, "white"), photo.convert("RGBA"))
    if longest and (factor := max(photo.size) // longest) > 1:
        photo = (photo if photo.mode in ("RGB", "L") else photo.convert("RGB")).reduce(factor)
    pixels = np.empty((photo.height, photo.width, 3), np.uint8)
    step = max(_PIXELS_AT_ONCE // photo.width, 1)
    for top in range(0, photo.height, step):  # copying a huge photo whole would stall the window
        band = photo.crop((0, top, photo.width, min(top + step, photo.height)))
        pixels[top : top + step] = np.asarray(band.convert("RGB"))
    return pixels


def _stretched(samples: NDArray[Any], levels: Levels) -> Bytes:
    """Deep samples rarely use their whole range."""
    if samples.dtype == np.uint8:
        return samples
    values = np.nan_to_num(samples.astype(np.float32), posinf=0, neginf=0)
    values -= min(values.min(), 0)
    black, white = levels
    shares = (values / (values.max() or 1) - black) / max(white - black, 1e-6)
    return np.asarray(np.rint(255 * shares.clip(0, 1)), np.uint8)


@contextmanager
def _opened_raster(path: Path) -> Iterator[Any]:
    """The first page of a TIFF that Pillow cannot read: of floats, or of many bands."""
    if path.suffix.lower() not in _RASTERS:
        raise InputError(tr("{path} is not a photo in a supported format.", path=path))
    import tifffile

    try:
        with tifffile.TiffFile(path) as file:
            _refuse_huge(path, file.pages.first.size // 3)
            yield file.pages.first
    except (*_DAMAGE, LookupError, ImportError, TypeError, zlib.error) as error:
        raise _damaged(path, error) from error


def _read_raster(path: Path, longest: int | None, levels: Levels) -> Bytes:
    """The first three bands as red, green and blue, or else the first as grey."""
    with _opened_raster(path) as page:
        samples = page.asarray()
        bands = np.moveaxis(samples, page.axes.index("S"), -1) if "S" in page.axes else samples
    bands = np.atleast_3d(bands)
    step = max(max(bands.shape[:2]) // longest, 1) if longest else 1
    shown = bands[::step, ::step][..., [0, 1, 2] if bands.shape[2] >= 3 else [0, 0, 0]]
    return np.ascontiguousarray(_stretched(shown, levels))
