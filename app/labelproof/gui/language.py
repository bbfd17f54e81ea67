"""The window's language: as asked for, as chosen in its menu, or else the system's."""

from PySide6.QtCore import QLibraryInfo, QLocale, QTranslator
from PySide6.QtWidgets import QApplication

from labelproof.data import words
from labelproof.gui.recent import settings

_KEY = "language"
_FONTS = {"zh_CN": ["Microsoft YaHei UI", "PingFang SC", "Noto Sans CJK SC"]}
"""Qt's own fallback may be bold, have Japanese forms, and stand lower than the Latin beside it."""


def choose() -> None:
    """Before the window's modules are imported."""
    wanted = [chosen() or "", *QLocale.system().uiLanguages()]
    words.set_language(words.language_among(wanted) or words.ENGLISH, asked_for=False)


def translate_qt(application: QApplication) -> None:
    """The buttons and dialogs that Qt brings, and a font that suits the language."""
    folder = QLibraryInfo.path(QLibraryInfo.LibraryPath.TranslationsPath)
    translator = QTranslator(application)
    if words.language() != words.ENGLISH and translator.load(f"qtbase_{words.language()}", folder):
        application.installTranslator(translator)
    if families := _FONTS.get(words.language()):
        font = application.font()
        font.setFamilies([*families, *font.families()])
        application.setFont(font)


def chosen() -> str | None:
    """None follows the system."""
    return str(settings().value(_KEY, "")) or None


def remember(code: str | None) -> None:
    settings().setValue(_KEY, code or "")


def name_of(code: str) -> str:
    """In that language."""
    return "English" if code == words.ENGLISH else QLocale(code).nativeLanguageName()
