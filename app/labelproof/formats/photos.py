"""Reading photos and their sizes. Pillow is imported late: scoring alone rarely needs it."""

import re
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
_DEEP_COLOURS = re.compile("RGB[AX]?;16[BLN]")
_SAMPLES = 100_000  # that tell the range of a deep photo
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
            orientation = (
                1 if photo.format == "TIFF" else orientation_of(photo)
            )  # Pillow turns those
            return photo.width, photo.height, orientation
    except InputError:
        with suppress(InputError), _opened_raster(path) as page:
            return page.imagewidth, page.imagelength, 1
    return None


def is_deep(path: Path) -> bool:
    """Whether a photo is read with more than eight bits a sample. From the header alone."""
    try:
        with opened_picture(path) as photo:
            return photo.mode.startswith(_DEEP_MODES) or has_deep_colours(photo)
    except InputError:
        with suppress(InputError), _opened_raster(path) as page:
            return bool(page.bitspersample > 8)
    return False


def has_deep_colours(photo: "Image") -> bool:
    """Of their 16 bits, Pillow gives only the upper byte. Ask before it has decoded them."""
    return any(_DEEP_COLOURS.fullmatch(_raw_mode(tile.args)) for tile in getattr(photo, "tile", ()))


def _raw_mode(args: Any) -> str:
    return str(args[0] if isinstance(args, tuple) and args else args)


def _deep_colours(path: Path, photo: "Image") -> NDArray[np.uint16]:
    """Read in the other byte order, the file gives its lower bytes."""

    def swapped(args: Any) -> Any:
        mode = _raw_mode(args)[:-1] + ("L" if _raw_mode(args).endswith("B") else "B")
        return (mode, *args[1:]) if isinstance(args, tuple) else mode

    again: Any
    with opened_picture(path) as again:
        again.tile = [tile._replace(args=swapped(tile.args)) for tile in again.tile]
        return np.asarray(np.asarray(photo, np.uint16) << 8 | np.asarray(again))[..., :3]


def read_photo(
    path: Path, size: Size, longest: int | None = None, levels: Levels = (0.0, 1.0)
) -> Bytes:
    """RGB pixels, upright unless `size` shows that the annotations refer to the stored ones.

    With `longest`, they are reduced by a whole factor, to no fewer than so many along that side.
    """
    try:
        with opened_picture(path) as photo:
            swap, down, across = TURNS[orientation_of(photo)]
            is_turned, (width, height) = photo.format == "TIFF", photo.size  # by Pillow, already
            pixels = _as_rgb(path, photo, longest, levels)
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


def orientation_of(photo: "Image") -> int:
    has_exif = photo.info.get("exif") or photo.format == "TIFF"  # asking a PNG would decode it
    orientation = photo.getexif().get(_ORIENTATION_TAG, 1) if has_exif else 1
    return int(orientation) if orientation in TURNS else 1


def _as_rgb(path: Path, photo: "Image", longest: int | None, levels: Levels) -> Bytes:
    from PIL import Image

    if longest:  # a JPEG is then decoded at a fraction of its size
        width, height = (max(side * longest // max(photo.size), 1) for side in photo.size)
        photo.draft(None, (width, height))
    if photo.mode.startswith(_DEEP_MODES):
        photo = Image.fromarray(_stretched(np.asarray(photo), levels))
    elif has_deep_colours(photo):
        photo = Image.fromarray(_stretched(_deep_colours(path, photo), levels))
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
    (low, high), (black, white) = _range_of(values), levels
    shares = ((values.clip(low, high) - low) / (high - low or 1) - black) / max(white - black, 1e-6)
    return np.asarray(np.rint(255 * shares.clip(0, 1)), np.uint8)


def _range_of(values: NDArray[np.float32]) -> tuple[float, float]:
    """From zero to the highest, unless those lie far from most values.

    They do in thermal photos, and with hot pixels or a value that stands for no data.
    """
    lowest, highest = float(values.min()), float(values.max())
    some = values.ravel()[:: values.size // _SAMPLES * 3 + 1]  # of every band
    some = some[(lowest < some) & (some < highest)]
    low, high = np.quantile(some, (0.001, 0.999)).tolist() if len(some) else (0, 0)
    reach = 3 * (high - low) or np.inf
    start = next(each for each in (min(lowest, 0), lowest, low) if each >= low - reach)
    return start, highest if highest <= high + reach else high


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
