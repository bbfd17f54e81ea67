"""Labels and class scores in NumPy's .npy and .npz files. Pickles are never loaded."""

import io
import math
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tokenize import TokenError
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from labelproof.formats.maps.limits import (
    MAX_SCORES,
    MAX_VALUE,
    CannotHold,
    Unreadable,
    check_size,
)
from labelproof.formats.maps.repainting import Repainted

SUFFIXES = (".npy", ".npz")
_USUAL_NAMES = "labels label mask seg segmentation sem_seg pred prediction logits scores probs"
_ZIP = b"PK"
_DAMAGE = (
    *(OSError, ValueError, EOFError, SyntaxError, TypeError, TokenError, RuntimeError),
    *(zipfile.BadZipFile, zlib.error),
)


def shape_of(path: Path) -> tuple[int, ...]:
    """From the header alone: two axes for labels, three for class scores."""
    with path.open("rb") as file, _opened(file) as member:
        return _checked_shape(member)


def decode(data: bytes) -> NDArray[Any]:
    """With two axes or three."""
    with _opened(io.BytesIO(data)) as member:
        shape = _checked_shape(member)
        return _read(member).reshape(shape)


def whole_numbers(array: NDArray[Any]) -> NDArray[Any]:
    if array.dtype.kind == "f" and not (array == np.rint(array)).all():
        raise Unreadable("A map has fractions, where labels are whole numbers")
    if array.itemsize > 1 and max(float(array.max()), -float(array.min())) > MAX_VALUE:
        raise Unreadable(f"A map has a value beyond the limit of {MAX_VALUE:,}")
    return array


def repainted(original: bytes, change: Repainted) -> bytes:
    """The file with changed labels. Its type, shape and other arrays stay."""
    with _opened(io.BytesIO(original)) as member:
        shape, array = _checked_shape(member), _read(member)
        own_name = getattr(member, "name", "")
    if len(shape) == 3:
        raise CannotHold("Class scores cannot hold edited labels")
    where, values = change.pixels(*_range_of(array.dtype), f"an array of {array.dtype.name}")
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
        raise CannotHold("Another array in a map's archive is damaged") from error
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
        raise Unreadable("A map is damaged, or is not a NumPy array") from error


def _map_in(archive: zipfile.ZipFile) -> str:
    names = [name for name in archive.namelist() if name.endswith(".npy")]
    if len(names) > 1:
        usual = [f"{name}.npy" for name in _USUAL_NAMES.split() if f"{name}.npy" in names]
        names = usual[:1] or [name for name in names if _axes_in(archive, name) > 1]
    if len(names) != 1:
        raise Unreadable('An archive has no array, or several and none called "labels" or "scores"')
    return names[0]


def _axes_in(archive: zipfile.ZipFile, name: str) -> int:
    with archive.open(name) as member:
        return len(_header(member)[0])


def _header(member: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    member.seek(0)
    if np.lib.format.read_magic(member) == (1, 0):
        return np.lib.format.read_array_header_1_0(member)
    return np.lib.format.read_array_header_2_0(member)


def _checked_shape(member: IO[bytes]) -> tuple[int, ...]:
    """Without a batch or a channel axis of length 1."""
    shape, _, dtype = _header(member)
    if dtype.kind not in "biuf":
        raise Unreadable("An array holds objects or text, which are never loaded")
    while len(shape) > 2 and 1 in (shape[0], shape[-1]):
        shape = shape[1:] if shape[0] == 1 else shape[:-1]
    if len(shape) == 2:
        check_size(*shape)
    elif len(shape) != 3:
        raise Unreadable("An array has neither two axes, for labels, nor three, for class scores")
    elif not 0 < math.prod(shape) <= MAX_SCORES:
        raise Unreadable(f"An array is empty, or has more than the limit of {MAX_SCORES:,} scores")
    return shape


def _read(member: IO[bytes]) -> NDArray[Any]:
    member.seek(0)
    return np.lib.format.read_array(member, allow_pickle=False)
