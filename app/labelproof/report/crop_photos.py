"""The part of a photo that a crop shows. Memory stays bounded, however large the photos."""

import math
import threading
from functools import lru_cache
from pathlib import Path

from PIL import ExifTags, Image, ImageOps

from labelproof.data.masks import Size
from labelproof.data.problems import InputError
from labelproof.formats.photos import opened_picture, photo_size, read_photo
from labelproof.report import look
from labelproof.report.crop_drawing import Window

_SMALL = 1_500_000  # pixels; no photo is reduced to less than a quarter of this
_LARGEST = 32_000_000  # pixels kept of one photo
_one_at_a_time = threading.Lock()


def photo_in(path: Path | None, size: Size, window: Window, side_px: int) -> Image.Image:
    """As on the canvas, the photo is stretched to the `size` that the annotations give it."""
    picture = Image.new("RGB", (side_px, side_px), look.GROUND)
    scale, origin = side_px / window.side, window[:2] * 2
    frame = zip((0, 0, *size), origin, strict=True)
    target = [min(max(round((edge - start) * scale), 0), side_px) for edge, start in frame]
    left, top, right, bottom = target
    if path and left < right and top < bottom and (photo := _photo(path, size, scale)):
        x1, y1, x2, y2 = (
            min(max((start + edge / scale) / whole, 0), 1) * stored
            for edge, start, whole, stored in zip(
                target, origin, size * 2, photo.size * 2, strict=True
            )
        )
        shown = right - left, bottom - top
        picture.paste(photo.resize(shown, Image.Resampling.BICUBIC, (x1, y1, x2, y2)), (left, top))
    return picture


def _photo(path: Path, size: Size, scale: float) -> Image.Image | None:
    """Halved for as long as that loses nothing at this scale."""
    pixels, reduction = math.prod(size), 1
    while pixels > _LARGEST or (pixels > _SMALL and 2 * reduction * scale <= 1):
        pixels, reduction = pixels // 4, reduction * 2
    if math.prod(size) <= _SMALL:
        return _small_photos(path, size, reduction)
    with _one_at_a_time:
        return (_small_photos if pixels <= _SMALL else _large_photos)(path, size, reduction)


def _decoded(path: Path, size: Size, reduction: int) -> Image.Image | None:
    longest = max(max(size) // reduction, 1)
    try:
        with opened_picture(path) as photo:
            has_exif = "exif" in photo.info or photo.format == "TIFF"
            turned = has_exif and photo.getexif().get(ExifTags.Base.Orientation, 1) != 1
            plain = photo.mode in ("RGB", "L") and not photo.has_transparency_data
            if not plain or (turned and photo.format == "TIFF"):
                return _reduced(Image.fromarray(read_photo(path, size)), longest)
            as_stored = not turned or size == photo.size != photo_size(path)
            width, height = (max(side * longest // max(photo.size), 1) for side in photo.size)
            photo.draft(None, (width, height))  # a JPEG is then decoded at a fraction of its size
            if not as_stored:
                ImageOps.exif_transpose(photo, in_place=True)
            return _reduced(photo, longest)
    except InputError:
        return None


def _reduced(photo: Image.Image, longest: int) -> Image.Image:
    photo.load()
    factor = max(photo.size) // longest
    return photo.reduce(factor) if factor > 1 else photo


_small_photos = lru_cache(maxsize=24)(_decoded)
_large_photos = lru_cache(maxsize=2)(_decoded)
