"""Light and dark colours."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from string import Template

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QPalette
from PySide6.QtWidgets import QApplication

from labelproof.data.resources import resource


@dataclass(frozen=True)
class Theme:
    backdrop: str
    panel: str
    raised: str
    line: str
    text: str
    muted: str
    faint: str
    accent: str
    selection: str
    good: str
    bad: str
    warning: str


DARK = Theme(
    backdrop="#0f1116",
    panel="#191c24",
    raised="#252a35",
    line="#2e3441",
    text="#e7eaf0",
    muted="#9aa3b5",
    faint="#5d6678",
    accent="#5b7cfa",
    selection="#2b3763",
    good="#4fd1a5",
    bad="#ff7aa5",
    warning="#ffc933",
)
LIGHT = Theme(
    backdrop="#e4e7ed",
    panel="#ffffff",
    raised="#f0f2f6",
    line="#d8dce4",
    text="#1b2030",
    muted="#5c6678",
    faint="#a5adbb",
    accent="#3f5fe0",
    selection="#dde5ff",
    good="#0b8059",
    bad="#cc1f62",
    warning="#9a6700",
)

_current = DARK


def theme() -> Theme:
    return _current


def system_is_light() -> bool:
    return QApplication.styleHints().colorScheme() == Qt.ColorScheme.Light


@contextmanager
def restyling() -> Iterator[None]:
    """Qt walks all widgets for a new style, so no garbage collection may delete one meanwhile."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@restyling()
def apply_theme(light: bool) -> None:
    global _current
    _current = colours = LIGHT if light else DARK
    palette, role = QPalette(QColor(colours.raised), QColor(colours.panel)), QPalette.ColorRole
    for roles, colour in (
        ((role.Base, role.ToolTipBase), colours.panel),
        ((role.Text, role.WindowText, role.ButtonText, role.HighlightedText), colours.text),
        ((role.Highlight,), colours.selection),
        ((role.Accent, role.Link), colours.accent),
        ((role.PlaceholderText,), colours.muted),
    ):
        for each in roles:
            palette.setColor(each, QColor(colour))
    application = QApplication.instance()
    assert isinstance(application, QApplication)
    sheet = Template(resource("style.qss").read_text(encoding="utf-8")).substitute(
        asdict(colours), resources=resource("").as_posix()
    )
    if sheet != application.styleSheet():
        # Replacing one sheet with another takes four times as long, and Qt then visits widgets
        # that it has cached, which crashes if one of them is gone.
        application.setStyleSheet("")
        if application.style().name() != "fusion":
            application.setStyle("Fusion")
        application.setPalette(palette)
        application.setStyleSheet(sheet)
