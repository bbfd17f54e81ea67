"""One quick look at every photo: whether it is whole, blank, dark or blurred, and its copies."""

import io
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from hashlib import blake2b
from pathlib import Path

import numpy as np
from PIL import Image

from labelproof.checks.photo_copies import SIDE, CopyPairs, near_copies
from labelproof.data import cache
from labelproof.data.arrays import Bools, Floats, Ints, joined
from labelproof.data.parallel import in_processes
from labelproof.data.problems import InputError
from labelproof.data.progress import Progress, quietly
from labelproof.data.words import tr
from labelproof.formats.photos import (
    TURNS,
    has_deep_colours,
    opened_picture,
    orientation_of,
    read_photo,
)

_GLANCE = np.dtype(
    [
        ("digest", "<i8"),
        ("pixels", "<i8"),  # 0 for a damaged file
        ("brightest", "<f4"),
        ("contrast", "<f4"),
        ("sharpness", "<f4"),
        ("thumbnail", "u1", (SIDE, SIDE)),
    ]
)
_VERSION = "glance", 3  # in the cache's keys: raise it whenever `_glance` changes
_JUDGED_AT = 128  # pixels along the longer side
_SECONDS_EACH = 0.002
_KEPT_AT_ONCE = 4096
# Grey levels of 255
_BLANK = 4  # from the darkest to the brightest part
_DARK = 40  # of the brightest hundredth
_BLURRED = 0.28  # the sharpest bends over the steepest slopes, which is over 0.5 in most photos


@dataclass(frozen=True, eq=False)
class Survey:
    """The arrays have one entry per path. One that is None has no fault."""

    damaged: Bools
    blank: Bools
    dark: Bools
    blurred: Bools
    pixels: Ints
    digests: Ints
    """Equal for equal files."""
    pairs: CopyPairs


def survey(paths: Sequence[Path | None], progress: Progress = quietly) -> Survey:
    """It reads nothing but the files, so it may run on any thread."""
    glances, present = (
        _glances(paths, progress),
        np.array([path is not None for path in paths], bool),
    )
    whole = glances["pixels"] > 0
    blank = whole & (glances["contrast"] <= _BLANK)
    dark = whole & ~blank & (glances["brightest"] < _DARK)
    blurred = whole & ~blank & ~dark & (glances["sharpness"] < _BLURRED)

    rows = np.flatnonzero(whole)
    _, firsts, same = np.unique(glances["digest"][rows], return_index=True, return_inverse=True)
    original = rows[firsts[same]]
    exact = CopyPairs.exact(original[original != rows], rows[original != rows])
    distinct = rows[(original == rows) & ~blank[rows]]
    near = near_copies(glances["thumbnail"], distinct, progress)
    pairs = CopyPairs(*joined([exact, near]))
    facts = glances["pixels"].copy(), glances["digest"].copy()
    return Survey(present & ~whole, blank, dark, blurred, *facts, pairs)


def _glances(paths: Sequence[Path | None], progress: Progress) -> np.ndarray:
    step, glances = tr("Reading photos"), np.zeros(len(paths), _GLANCE)
    due: list[tuple[int, Path, bytes | None]] = []
    for start in range(0, len(paths), _KEPT_AT_ONCE):
        progress(step, 0)
        some = [
            (at, path)
            for at, path in enumerate(paths[start : start + _KEPT_AT_ONCE], start)
            if path
        ]
        keys = [cache.file_key(path, _VERSION) for _, path in some]
        for (at, path), key, known in zip(some, keys, cache.recall(keys), strict=True):
            if known:
                glances[at] = np.frombuffer(known, _GLANCE)[0]
            else:
                due.append((at, path, key))
    fresh: dict[bytes | None, bytes] = {}
    results = in_processes(lambda entry: partial(_glance, entry[1]), due, len(due) * _SECONDS_EACH)
    try:
        for done, ((at, _, key), record) in enumerate(zip(due, results, strict=True), 1):
            if record:
                glances[at], fresh[key] = np.frombuffer(record, _GLANCE)[0], record
            if len(fresh) == _KEPT_AT_ONCE:
                cache.keep(fresh)
                fresh.clear()
            if done % 32 == 0:
                progress(step, done / len(due))
    finally:  # so that a cancelled survey resumes
        results.close()
        cache.keep(fresh)
    return glances


def _glance(path: Path) -> bytes | None:
    """None if the photo cannot be read, which may be for the moment only."""
    try:
        data = path.read_bytes()
        decoded = _decoded(path, data)
    except (OSError, InputError):
        return None
    if not decoded:
        return None
    grey, pixels = decoded
    levels = np.cumsum(grey.histogram())
    darkest, brightest = grey.getextrema()
    facts = (
        int.from_bytes(blake2b(data, digest_size=8).digest(), signed=True),
        pixels,
        levels.searchsorted(0.99 * levels[-1]),
        np.subtract(brightest, darkest),
        _sharpness(np.asarray(grey, np.float64)),
        np.asarray(grey.resize((SIDE, SIDE), Image.Resampling.BILINEAR)),
    )
    return np.array(facts, _GLANCE).tobytes()


def _decoded(path: Path, data: bytes) -> tuple[Image.Image, int] | None:
    """Small and grey, and how many pixels it has. A JPEG is decoded to its end, but in small."""
    with suppress(InputError), opened_picture(io.BytesIO(data)) as photo:
        size = photo.size
        if photo.mode in ("RGB", "L", "CMYK") and not has_deep_colours(photo):
            width, height = (max(side * _JUDGED_AT // max(size), 1) for side in size)
            _, box = photo.draft("L", (width, height)) or (None, None)
            grey = photo.convert("L")
            if box and photo.mode == "L" and _ends_early(grey, data):
                return None
            small = np.asarray(_reduced(grey, box))
            swap, down, across = TURNS[orientation_of(photo)]  # a TIFF is upright by now
            return Image.fromarray(small.swapaxes(0, swap)[::down, ::across]), size[0] * size[1]
    grey = Image.fromarray(read_photo(path, (0, 0))).convert("L")  # such as HEIC, or many bands
    return _reduced(grey), grey.width * grey.height


def _ends_early(grey: Image.Image, jpeg: bytes) -> bool:
    """Pillow fills in mid-grey after an early end marker, where kornia-rs refuses the file.

    It refuses harmless oddities too, so it is asked only if the last pixels are that grey.
    """
    last = grey.crop((max(grey.width - 16, 0), grey.height - 1, *grey.size))
    if last.getextrema() != (128, 128):
        return False
    from kornia_rs.io import ImageDecoder

    try:
        ImageDecoder().decode_gray8(jpeg)
    except Exception:  # it raises nothing more specific
        return True
    return False


def _reduced(
    grey: Image.Image, box: tuple[float, float, float, float] | None = None
) -> Image.Image:
    scale = min(_JUDGED_AT / max(grey.size), 1)
    width, height = (max(round(side * scale), 1) for side in grey.size)
    return grey.resize((width, height), Image.Resampling.BILINEAR, box, reducing_gap=3)


def _sharpness(grey: Floats) -> float:
    """A sharp edge bends as much as it rises. Blur spreads the bend more than the rise."""
    if min(grey.shape) < _JUDGED_AT // 4:
        return 1
    bends, slopes = [], []
    for lines in grey, grey.T:
        bends.append(_peak(lines[2:] + lines[:-2] - 2 * lines[1:-1]))
        slopes.append(_peak(lines[4:] - lines[:-4]))
    return max(bends) / max(*slopes, 1)


def _peak(values: Floats) -> float:
    """The mean of the largest few, whatever their sign."""
    count = values.size // 400 + 1
    return float(np.partition(np.abs(values).ravel(), -count)[-count:].mean())
