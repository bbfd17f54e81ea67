"""Photos, decoded in the background and kept for the next few steps."""

from concurrent.futures import Future, wait
from pathlib import Path

import numpy as np
from PySide6.QtCore import QObject, QRect, QRectF
from PySide6.QtGui import QImage, QPainter

from labelproof.data.masks import Size
from labelproof.data.problems import InputError
from labelproof.data.words import tr
from labelproof.formats import read_photo
from labelproof.gui.jobs import Background
from labelproof.gui.session import Session
from labelproof.gui.view import Exposure
from labelproof.report.crops import shown_size

Pyramid = list[QImage]
"""A photo, and then ever smaller halves of it."""

_UNNOTICED = 0.04  # seconds; waiting this long looks better than one frame without the photo
_SMALLEST = 512
_BAND = 2_000_000  # pixels
_BLOCKY_SCALE = 10  # from here on, single pixels are shown as squares


class Photos(Background):
    def __init__(self, session: Session, parent: QObject) -> None:
        super().__init__(parent)
        self._session, self._images = session, session.review.images
        self._loading: dict[int, Future[Pyramid]] = {}
        self._exposure = session.view.exposure
        self._earlier: dict[int, Pyramid] = {}
        """Under another exposure, and shown until the new one is ready."""
        session.view_changed.connect(self._follow_exposure)
        self.finished.connect(self._follow_exposure)

    def prepare(self, image: int, neighbours: list[int]) -> None:
        """Load an image's photo and then its neighbours', and forget all others."""
        wanted = [image, *neighbours]
        for unwanted in self._loading.keys() - wanted:
            self._loading.pop(unwanted).cancel()
        for index in wanted:
            if index not in self._loading and (path := self._images.photos[index]):
                size = shown_size(self._session.review, index)
                self._loading[index] = self.start(_decode, path, size, self._exposure)
            if index == image and index in self._loading and image not in self._earlier:
                wait([self._loading[index]], _UNNOTICED)

    def get(self, image: int) -> Pyramid | str:
        """The photo, or why there is none to show."""
        if image not in self._loading:
            return tr("No photo found. File > Open takes their folder.")
        if not self._loading[image].done():
            return self._earlier.get(image) or tr("Loading…")
        self._earlier = {}
        try:
            return self._loading[image].result()
        except InputError as error:
            return str(error)

    def _follow_exposure(self) -> None:
        """One at a time, so that a slider never leaves a queue behind."""
        image, exposure = self._session.image, self._session.view.exposure
        if exposure == self._exposure or not all(map(Future.done, self._loading.values())):
            return
        photo = self.get(image)
        self._earlier = {} if isinstance(photo, str) else {image: photo}
        self._exposure, self._loading = exposure, {}
        self.prepare(image, [])


def draw_photo(painter: QPainter, levels: Pyramid, target: QRectF) -> None:
    needed = target.width() * painter.device().devicePixelRatioF()
    photo = next((level for level in reversed(levels) if level.width() >= needed), levels[0])
    smooth = target.width() < _BLOCKY_SCALE * photo.width()
    painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, smooth)
    painter.drawImage(target, photo)


def _decode(path: Path, size: Size, exposure: Exposure) -> Pyramid:
    pixels = read_photo(path, size, levels=exposure.levels)
    if exposure._replace(levels=(0, 1)) != Exposure():
        shades = (np.linspace(0, 1, 256) ** (1 / exposure.gamma) - 0.5) * exposure.contrast + 0.5
        pixels = (255 * (shades + exposure.brightness).clip(0, 1)).round().astype(np.uint8)[pixels]
    height, width, _ = pixels.shape
    borrowed = QImage(pixels.data, width, height, 3 * width, QImage.Format.Format_RGB888)
    levels = [_reduced(borrowed, 1)]
    while levels[-1].width() > 2 * _SMALLEST:
        levels.append(_reduced(levels[-1], 2))
    return levels


def _reduced(photo: QImage, factor: int) -> QImage:
    """Band by band, since Qt keeps the interpreter lock, and so the window, while it works."""
    width, height = photo.width() // factor, max(photo.height() // factor, 1)
    reduced, step = QImage(width, height, QImage.Format.Format_RGB32), max(_BAND // width, 1)
    with QPainter(reduced) as painter:
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        for top in range(0, height, step):
            rows = min(step, height - top)
            band = QRect(0, top * factor, width * factor, rows * factor)
            painter.drawImage(QRect(0, top, width, rows), photo, band & photo.rect())
    return reduced
