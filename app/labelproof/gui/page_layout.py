"""Where the parts of a review's page go, and how much room each gets."""

from PySide6.QtCore import QByteArray, Qt
from PySide6.QtWidgets import QSizePolicy, QSplitter, QStackedWidget, QWidget

from labelproof.gui.recent import settings

_ACROSS, _DOWN = Qt.Orientation.Horizontal, Qt.Orientation.Vertical
_WIDE_SHARES = 57, 39  # per cent of the width, beside and for a wide side panel


class PageLayout(QSplitter):
    """Each part is a stack, which is empty at first and shows what is put into it."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(_ACROSS, parent)
        # From the outside in, since Qt styles a widget anew whenever an ancestor gets a parent.
        main, self.side = QSplitter(_DOWN, self), QStackedWidget(self)
        top, self.bottom = QSplitter(_ACROSS, main), QStackedWidget(main)
        self.left, self.centre = QStackedWidget(top), QStackedWidget(top)
        self.details = QSplitter(_DOWN, self.side)
        self.objects, self.breakdown = QStackedWidget(self.details), QStackedWidget(self.details)
        self.side.addWidget(self.details)
        self.side.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self._splitters = {"top": top, "main": main, "details": self.details, "body": self}
        self._narrow: QByteArray | None = None
        """While the side panel is wide, the state to go back to."""
        for splitter in self._splitters.values():
            splitter.setHandleWidth(1)
            splitter.setChildrenCollapsible(False)
            splitter.setStretchFactor(int(splitter is top), 1)
            splitter.splitterMoved.connect(self._remember)
        self.reset()
        for name, splitter in self._splitters.items():
            if isinstance(state := settings().value(f"layout/{name}"), QByteArray):
                splitter.restoreState(state)

    def reset(self) -> None:
        """A size of 1 stands for the rest."""
        digit, size = self.fontMetrics().horizontalAdvance("0"), self.window().size()
        right, height = (58 if size.width() > 200 * digit else 50) * digit, size.height()
        all_sizes = [31 * digit, 1], [1, height * 2 // 7], [1, height * 3 // 10], [1, right]
        for splitter, sizes in zip(self._splitters.values(), all_sizes, strict=True):
            rest = max(sum(splitter.sizes()) * self.isVisible() - max(sizes), 1)
            splitter.setSizes([rest if part == 1 else part for part in sizes])

    def widen_side(self, wide: bool) -> None:
        self.setStretchFactor(1, wide)
        if wide and self._narrow is None:
            self._narrow = self.saveState()
            self.setSizes([self.window().width() * share // 100 for share in _WIDE_SHARES])
        elif not wide and self._narrow is not None:
            self.restoreState(self._narrow)
            self._narrow = None

    def _remember(self) -> None:
        if self._narrow is None:
            for name, splitter in self._splitters.items():
                settings().setValue(f"layout/{name}", splitter.saveState())
