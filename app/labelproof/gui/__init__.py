"""The window. This is the only package that imports Qt."""

import gc
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from labelproof.data.problems import LabelproofError
from labelproof.data.words import tr

if TYPE_CHECKING:
    from labelproof.review import Review

_PACKAGES = (
    "sudo apt install libegl1 libgl1 libfontconfig1 libdbus-1-3 libxkbcommon-x11-0 "
    "libxcb-cursor0 libxcb-icccm4 libxcb-keysyms1 libxcb-shape0"
)


def run(paths: list[Path], options: dict[str, Any], demo: str | None = None) -> int:
    """Show the window until it is closed, in a process that is there for nothing else."""
    gc.disable()  # importing makes many objects and no garbage
    try:
        with _starting() as no_platform:
            from labelproof.gui import application
    finally:
        gc.freeze()
        gc.enable()
    application.run(paths, options, demo, no_platform)
    return 0


def show(review: "Review") -> None:
    """Show a review until the window is closed. Edits made there stay in it."""
    with _starting() as no_platform:
        from labelproof.gui import application
    application.show(review, no_platform)


@contextmanager
def _starting() -> Iterator[str]:
    """Says what is lacking if Qt cannot be imported. Yields what to say if it has no display."""
    display = tr("Run it on a desktop, through `ssh -X`, or under `xvfb-run` (package xvfb).")
    libraries = tr("On Debian or Ubuntu, install Qt's system libraries with:") + f"\n  {_PACKAGES}"
    has_display = any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")))
    qt = sys.modules.get("PySide6.QtCore")
    if sys.platform == "linux" and not (has_display or (qt and qt.QCoreApplication.instance())):
        raise LabelproofError(_cannot_start(tr("There is no display."), display))
    try:
        import_module("PySide6.QtGui")  # first, as QtWidgets crashes if this one cannot be loaded
        from labelproof.gui import language

        language.choose()
        yield _cannot_start(tr("Qt cannot use the display."), display, libraries)
    except ImportError as error:
        raise LabelproofError(_cannot_start(str(error), libraries)) from None


def _cannot_start(cause: str, *advice: str) -> str:
    headline = tr("The window cannot open. {cause}", cause=cause)
    without = tr("`labelproof eval`, `check` and `report` work without a window.")
    return "\n".join([headline, *advice, without])
