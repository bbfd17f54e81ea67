"""Crops, rendered in the background. Only those in view are waited for."""

from collections import OrderedDict
from collections.abc import Sequence
from concurrent.futures import Future

from PySide6.QtCore import QObject
from PySide6.QtGui import QImage

from labelproof.data.problems import InputError
from labelproof.gui.jobs import Background
from labelproof.report.crops import Crop, render_crop

_KEPT = 300
_AT_ONCE = 2  # more would only queue up behind the user's scrolling


class Pictures(Background):
    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._ready: OrderedDict[tuple[Crop, int], QImage] = OrderedDict()
        self._rendering: dict[tuple[Crop, int], Future[QImage]] = {}

    @property
    def busy(self) -> bool:
        return bool(self._rendering)

    def get(self, crops: Sequence[Crop], side: int) -> list[QImage | None]:
        """Those that are ready. `finished` says when to ask again for the others."""
        for key in [key for key, future in self._rendering.items() if future.done()]:
            self._ready[key] = self._rendering.pop(key).result()
        pictures = []
        for key in ((crop, side) for crop in crops):
            pictures.append(picture := self._ready.get(key))
            if picture is not None:
                self._ready.move_to_end(key)
            elif len(self._rendering) < _AT_ONCE and key not in self._rendering:
                self._rendering[key] = self.start(_render, *key)
        while len(self._ready) > max(_KEPT, len(crops)):
            self._ready.popitem(last=False)
        return pictures


def _render(crop: Crop, side: int) -> QImage:
    try:
        pixels = render_crop(crop, side).tobytes()
    except InputError:  # a label map was changed by another program
        return QImage()
    borrowed = QImage(pixels, side, side, 3 * side, QImage.Format.Format_RGB888)
    return borrowed.convertToFormat(QImage.Format.Format_RGB32)
