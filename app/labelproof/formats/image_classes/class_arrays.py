"""Arrays with a row per image, in a .npy file or in memory: labels, marks per class, or scores."""

import io
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from labelproof.data.problems import InputError
from labelproof.data.progress import Progress
from labelproof.data.words import tr
from labelproof.formats import files
from labelproof.formats.capacity import Capacity
from labelproof.formats.changes import Changes
from labelproof.formats.faults import Place
from labelproof.formats.format import Format, Input, Recognised
from labelproof.formats.image_classes.class_source import ClassSource

Array = NDArray[Any]
_DAMAGE = OSError, ValueError, EOFError, SyntaxError, TypeError
_SAMPLED = 100
_TALL = 2.5  # rows per column, which no photo has


class ArraySource(ClassSource):
    """A negative label stands for none."""

    def __init__(self, given: Input, listing: list[str], progress: Progress) -> None:
        super().__init__("class-array", given.path, given, progress)
        self.capacity = Capacity(tr("An array"), scores=False)
        self.writable = given.data is None

    def read(self) -> None:
        array = self._array = self._loaded()
        if array.ndim == 2 and array.shape[1] == 1:
            array = array[:, 0]
        is_text = array.dtype.kind == "U" and array.ndim == 1
        if not is_text and (
            array.ndim not in (1, 2) or array.dtype.kind not in "biuf" or not array.size
        ):
            raise InputError(
                tr(
                    "{path} has the shape {shape} and the type {type}. The classes of images are a "
                    "label for each, or a row with a number per class.",
                    path=self.path,
                    shape=array.shape,
                    type=array.dtype,
                )
            )
        self.images = self.images_in_order(len(array))
        if is_text:
            self._row_of = np.flatnonzero(array != "")
            self.take_labels(self._row_of, array[self._row_of].tolist())
        elif array.ndim == 2 and np.isin(array, (0, 1)).all():
            self._row_of, columns = array.nonzero()
            self.take_labels(self._row_of, columns)
        elif array.dtype.kind == "f" and (array.ndim == 2 or (np.nan_to_num(array) % 1).any()):
            precision = np.result_type(array.dtype, np.float32)
            self.take_scores(array.reshape(len(array), -1).astype(precision), None)
            self._row_of = self.as_written.image
        elif array.ndim == 1:
            self._row_of = np.flatnonzero(array >= 0)
            self.take_labels(self._row_of, array[self._row_of].astype(np.int64))
        else:
            raise InputError(
                tr(
                    "{path} has rows of whole numbers other than 0 and 1. Give a label for each "
                    "image, a 0 or 1 for each class, or scores.",
                    path=self.path,
                )
            )

    def _loaded(self) -> Array:
        if self.given.data is not None:
            array = np.asarray(self.given.data)
            return array.astype(str) if array.dtype.kind in "OS" else array
        data = self.files.read(self.path, files.MAX_FILE_BYTES)
        try:
            return np.lib.format.read_array(io.BytesIO(data), allow_pickle=False)
        except (*_DAMAGE, MemoryError) as error:
            message = tr(
                "{path} is damaged, or is not a NumPy array of numbers or text.", path=self.path
            )
            raise InputError(message) from error

    def place(self, record: int) -> Place:
        return str(self.path), tr("row {row}", row=self.row_in_file(record))

    def row_in_file(self, record: int) -> int:
        """From 0, as NumPy counts."""
        return int(self._row_of[record])

    def _losses(self, changes: Changes) -> list[str]:
        losses, array = super()._losses(changes), self._array
        if losses:
            return losses
        keys, _ = self.keys_for(changes)
        counts = {len(labels) for _, labels in self.labels_after(changes)}
        if self._has_marks():
            return self.repeated_classes(changes)
        if max(counts, default=0) > 1 or (0 in counts and array.dtype.kind in "bu"):
            losses.append(tr("This array gives each image exactly one label."))
        numbers = [key for row in changes.written if isinstance(key := keys[row.name], int)]
        if array.dtype.kind != "U" and (np.array(numbers).astype(array.dtype) != numbers).any():
            losses.append(tr("An array of {type} cannot hold so many classes.", type=array.dtype))
        return losses

    def _has_marks(self) -> bool:
        return self._array.ndim == 2 and self._array.shape[1] > 1

    def render(self, changes: Changes) -> dict[Path, bytes]:
        (keys, lists), array = self.keys_for(changes), self._array.copy()
        after = {
            own: [keys[label.row.name] for label in labels]
            for own, labels in self.labels_after(changes)
        }
        if self._has_marks():
            widest = max((int(key) + 1 for own in after.values() for key in own), default=0)
            array = np.pad(array, [(0, 0), (0, max(widest - array.shape[1], 0))])
            for own, held in after.items():
                array[own] = np.isin(np.arange(array.shape[1]), held)
        else:
            none = "" if array.dtype.kind == "U" else -1
            values = np.array([held[0] if held else none for held in after.values()] or [none])
            if array.dtype.kind == "U":
                array = array.astype(np.result_type(array, values := values.astype(str)))
            array.reshape(-1)[[*after]] = values[: len(after)]
        np.save(content := io.BytesIO(), array, allow_pickle=False)
        return {self.path: content.getvalue()} | lists


def _recognise(path: Path, listing: list[str]) -> Recognised | None:
    """Two axes may be a label map too, unless each row adds up to 1, or it is very tall."""
    if path.suffix.lower() != ".npy" or not path.is_file():
        return None
    try:
        array = np.load(path, mmap_mode="r", allow_pickle=False)
        start = np.array(array[:_SAMPLED])
    except (*_DAMAGE, LookupError):
        return None
    if start.ndim == 1 or start.shape[1:] == (1,):
        is_scores = start.dtype.kind == "f" and (np.nan_to_num(start) % 1).any()
    elif (
        start.ndim != 2 or start.dtype.kind not in "biuf" or not ((start >= 0) & (start <= 1)).all()
    ):
        return None
    elif len(array) > _TALL * array.shape[1] or np.allclose(start.sum(axis=1), 1, atol=0.01):
        is_scores = not np.isin(start, (0, 1)).all()
    else:
        return None
    return Recognised(tr("Array of image classes"), "predictions" if is_scores else "ground_truth")


ARRAY = Format("an array of the classes of images", ArraySource, _recognise)
