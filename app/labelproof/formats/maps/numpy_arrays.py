"""Labels and class scores as arrays, and NumPy's .npy and .npz files. Pickles are never loaded."""

import io
import math
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tokenize import TokenError
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from labelproof.data.arrays import Ints
from labelproof.data.masks import Size
from labelproof.data.run_maps import RunMap
from labelproof.data.words import tr, tr_later
from labelproof.formats.changes import Key
from labelproof.formats.format import UnclearLayout
from labelproof.formats.maps.repainting import Repainted
from labelproof.formats.maps.scans import (
    MAX_SCORES,
    MAX_VALUE,
    CannotHold,
    HoldsFractions,
    Unreadable,
    check_size,
)

SUFFIXES = (".npy", ".npz")
_USUAL_NAMES = "labels label mask seg segmentation sem_seg pred prediction logits scores probs"
_ZIP = b"PK"
_DAMAGE = (
    *(OSError, ValueError, EOFError, SyntaxError, TypeError, TokenError, RuntimeError),
    *(zipfile.BadZipFile, zlib.error),
)


_AXIS_OF_FORMAT = {"scores-first": 0, "scores-last": 2}


class ArrayReading(NamedTuple):
    """How a set's arrays become values. It may be sent to another process."""

    format: str
    keys: list[Key]
    """The classes that scores may be of."""
    size: Size | None
    """Scores are resized to it, if it is known."""
    probabilities: bool = False
    """Whether two axes hold the probability of the foreground."""

    def of_file(self, data: bytes) -> RunMap:
        return self.of_array(decode(data))

    def of_array(self, array: NDArray[Any]) -> RunMap:
        if array.ndim == 2 and not self.probabilities:
            return RunMap.of(whole_numbers(array))
        if array.ndim == 2:
            if not are_probabilities(array):
                raise HoldsFractions(tr("A map of probabilities has numbers outside 0 to 1"))
            return self._best([np.full_like(array, 0.5, np.float32), array])
        try:
            planes = np.moveaxis(array, class_axis(self.format, array.shape, self.keys), 0)
        except UnclearLayout as doubt:
            raise Unreadable(tr("The class axis of an array of scores is in doubt")) from doubt
        runs = self._best(planes)
        return runs.with_values(_channel_values(len(planes), self.keys)[runs.values])

    def _best(self, planes: ArrayLike) -> RunMap:
        scores = np.asarray(planes)
        return RunMap.of(_best_channels(scores, self.size or (scores.shape[2], scores.shape[1])))


def are_probabilities(array: NDArray[Any]) -> bool:
    return bool(array.min() >= 0 and array.max() <= 1)


def has_fractions(array: NDArray[Any]) -> bool:
    return array.dtype.kind == "f" and not (array == np.rint(array)).all()


def whole_numbers(array: NDArray[Any]) -> NDArray[Any]:
    if has_fractions(array) and np.isfinite(array).all():
        raise HoldsFractions(tr("A map has fractions, where labels are whole numbers"))
    if array.itemsize > 1 and not max(float(array.max()), -float(array.min())) <= MAX_VALUE:
        raise Unreadable(
            tr("A map has NaN, or a value beyond the limit of {most:,}", most=MAX_VALUE)
        )
    return array


def map_shape(shape: tuple[int, ...], dtype: np.dtype[Any]) -> tuple[int, ...]:
    """Without a batch or a channel axis of length 1: two axes for labels, three for scores."""
    if dtype.kind not in "biuf":
        raise Unreadable(tr("An array holds objects or text, which are never loaded"))
    while len(shape) > 2 and 1 in (shape[0], shape[-1]):
        shape = shape[1:] if shape[0] == 1 else shape[:-1]
    if len(shape) == 2:
        check_size(*shape)
    elif len(shape) != 3:
        raise Unreadable(
            tr("An array has neither two axes, for labels, nor three, for class scores")
        )
    elif not 0 < math.prod(shape) <= MAX_SCORES:
        raise Unreadable(
            tr("An array is empty, or has more than the limit of {most:,} scores", most=MAX_SCORES)
        )
    return shape


def class_axis(format: str, shape: tuple[int, ...], keys: list[Key]) -> int:
    """The first or the last axis, as the format says, or whichever is as long as the class list."""
    if format in _AXIS_OF_FORMAT:
        return _AXIS_OF_FORMAT[format]
    fitting = [axis for axis in (0, 2) if shape[axis] in _channel_counts(keys)]
    if len(fitting) != 1:
        sizes = " x ".join(map(str, shape))
        reason = tr(
            tr_later("its class scores are {sizes}, and both ends are as long as the class list")
            if fitting
            else tr_later(
                "its class scores are {sizes}, and neither end is as long as the class list"
            ),
            sizes=sizes,
        )
        raise UnclearLayout(reason, list(_AXIS_OF_FORMAT))
    return fitting[0]


def _channel_values(count: int, keys: list[Key]) -> Ints:
    """With one channel per class they are in the classes' order; else a channel is its value."""
    values = sorted(key for key in keys if isinstance(key, int))
    return np.array(values if len(values) == count else range(count), np.int64)


def _best_channels(scores: NDArray[Any], size: Size) -> NDArray[np.int32]:
    """The argmax over the first axis, after bilinear resizing between pixel centres."""
    if np.isnan(scores).any():
        raise Unreadable(tr("Class scores include NaN"))
    width, height = size
    precision = np.result_type(scores.dtype, np.float32)
    largest = np.finfo(precision).max / 4  # so that blending infinities gives no NaN
    best, channels = np.full((height, width), -np.inf, precision), np.zeros(size[::-1], np.int32)
    for channel, plane in enumerate(scores):
        plane = plane.astype(precision).clip(-largest, largest)
        plane = _resized(_resized(plane.T, width).T, height)
        channels[plane > best] = channel
        np.maximum(best, plane, out=best)
    return channels


def _resized(plane: NDArray[Any], length: int) -> NDArray[Any]:
    """Along the first axis."""
    if length == len(plane):
        return plane
    centres = ((np.arange(length) + 0.5) * len(plane) / length - 0.5).clip(0, len(plane) - 1)
    before = centres.astype(np.int64)
    share = (centres - before).astype(plane.dtype)[:, None]
    return np.asarray(plane[before] * (1 - share) + plane[np.ceil(centres).astype(int)] * share)


def _channel_counts(keys: list[Key]) -> set[int]:
    """One per class, or one per value up to the highest."""
    return {len(keys), max((key + 1 for key in keys if isinstance(key, int)), default=0)}


def shape_of(path: Path) -> tuple[int, ...]:
    """From the header alone: two axes for labels, three for class scores."""
    with path.open("rb") as file, _opened(file) as member:
        return _checked_shape(member)


def decode(data: bytes) -> NDArray[Any]:
    """With two axes or three."""
    with _opened(io.BytesIO(data)) as member:
        shape = _checked_shape(member)
        return _read(member).reshape(shape)


def repainted(original: bytes, change: Repainted) -> bytes:
    """The file with changed labels. Its type, shape and other arrays stay."""
    with _opened(io.BytesIO(original)) as member:
        shape, array = _checked_shape(member), _read(member)
        own_name = getattr(member, "name", "")
    if len(shape) == 3:
        raise CannotHold(tr("Class scores cannot hold edited labels"))
    where, values = change.pixels(
        *_range_of(array.dtype), tr("an array of {type}", type=array.dtype.name)
    )
    array.reshape(shape)[where] = values  # a view, as only axes of length 1 differ
    content = io.BytesIO()
    np.save(content, array, allow_pickle=False)
    if not original.startswith(_ZIP):
        return content.getvalue()
    file = io.BytesIO()
    try:
        with zipfile.ZipFile(io.BytesIO(original)) as old, zipfile.ZipFile(file, "w") as new:
            for entry in old.infolist():
                is_map = entry.filename == own_name
                new.writestr(entry, content.getvalue() if is_map else old.read(entry))
    except _DAMAGE as error:
        raise CannotHold(tr("Another array in a map's archive is damaged")) from error
    return file.getvalue()


def _range_of(dtype: np.dtype[Any]) -> tuple[int, int]:
    if dtype.kind == "f":
        exact = 2 ** (np.finfo(dtype).nmant + 1)
        return -exact, exact
    return (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)


@contextmanager
def _opened(file: IO[bytes]) -> Iterator[IO[bytes]]:
    """The file itself, or the member of an archive that holds the map."""
    try:
        if file.read(len(_ZIP)) != _ZIP:
            yield file
        else:
            with zipfile.ZipFile(file) as archive, archive.open(_map_in(archive)) as member:
                yield member
    except _DAMAGE as error:
        raise Unreadable(tr("A map is damaged, or is not a NumPy array")) from error


def _map_in(archive: zipfile.ZipFile) -> str:
    names = [name for name in archive.namelist() if name.endswith(".npy")]
    if len(names) > 1:
        usual = [f"{name}.npy" for name in _USUAL_NAMES.split() if f"{name}.npy" in names]
        names = usual[:1] or [name for name in names if _axes_in(archive, name) > 1]
    if len(names) != 1:
        raise Unreadable(
            tr('An archive has no array, or several and none called "labels" or "scores"')
        )
    return names[0]


def _axes_in(archive: zipfile.ZipFile, name: str) -> int:
    with archive.open(name) as member:
        return len(_header(member)[0])


def _header(member: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    member.seek(0)
    if np.lib.format.read_magic(member) == (1, 0):
        return np.lib.format.read_array_header_1_0(member)
    return np.lib.format.read_array_header_2_0(member)


def _read(member: IO[bytes]) -> NDArray[Any]:
    member.seek(0)
    return np.lib.format.read_array(member, allow_pickle=False)


def _checked_shape(member: IO[bytes]) -> tuple[int, ...]:
    shape, _, dtype = _header(member)
    return map_shape(shape, dtype)
