"""Photos, decoded in the background and kept for the next few steps."""

from concurrent.futures import Future, wait
from pathlib import Path

from PySide6.QtCore import QObject, Qt
from PySide6.QtGui import QImage

from labelproof.data.images import Images
from labelproof.data.masks import Size
from labelproof.data.problems import InputError
from labelproof.formats import read_photo
from labelproof.gui.jobs import Background

Pyramid = list[QImage]
"""A photo, and then ever smaller halves of it."""

_UNNOTICED = 0.04  # seconds; waiting this long looks better than one frame without the photo
_SMALLEST = 512


class Photos(Background):
    def __init__(self, images: Images, parent: QObject) -> None:
        super().__init__(parent)
        self._images = images
        self._loading: dict[int, Future[Pyramid]] = {}

    def prepare(self, image: int, neighbours: list[int]) -> None:
        """Load an image's photo and then its neighbours', and forget all others."""
        wanted = [image, *neighbours]
        for unwanted in self._loading.keys() - wanted:
            self._loading.pop(unwanted).cancel()
        for index in wanted:
            if index not in self._loading and (path := self._images.photos[index]):
                self._loading[index] = self.start(_decode, path, self._images.size(index))
            if index == image and index in self._loading:
                wait([self._loading[index]], _UNNOTICED)

    def get(self, image: int) -> Pyramid | str:
        """The photo, or why there is none to show."""
        if image not in self._loading:
            return "No photo found. File > Open takes their folder."
        try:
            return self._loading[image].result() if self._loading[image].done() else "Loading…"
        except InputError as error:
            return str(error)


def _decode(path: Path, size: Size) -> Pyramid:
    pixels = read_photo(path, size)
    height, width, _ = pixels.shape
    borrowed = QImage(pixels.data, width, height, 3 * width, QImage.Format.Format_RGB888)
    levels = [borrowed.convertToFormat(QImage.Format.Format_RGB32)]
    while levels[-1].width() > 2 * _SMALLEST:
        smooth = Qt.TransformationMode.SmoothTransformation
        levels.append(levels[-1].scaledToWidth(levels[-1].width() // 2, smooth))
    return levels
