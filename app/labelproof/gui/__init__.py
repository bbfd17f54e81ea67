"""The window. This is the only package that imports Qt."""

import gc
import os
import sys
from pathlib import Path
from typing import Any

from labelproof.data.problems import LabelproofError

_WITHOUT_WINDOW = "`labelproof eval`, `check` and `report` work without a window."
_LIBRARIES = (
    "On Debian or Ubuntu, install Qt's system libraries with:\n"
    "  sudo apt install libegl1 libgl1 libfontconfig1 libdbus-1-3 libxkbcommon-x11-0 "
    "libxcb-cursor0 libxcb-icccm4 libxcb-keysyms1 libxcb-shape0"
)
_DISPLAY = "Run it on a desktop, through `ssh -X`, or under `xvfb-run` (package xvfb)."


def run(paths: list[Path], options: dict[str, Any], demo: str | None = None) -> int:
    """Show the window until it is closed."""
    if sys.platform == "linux" and not any(
        os.environ.get(name) for name in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    ):
        raise LabelproofError(_cannot_start("there is no display", _DISPLAY))
    gc.disable()  # importing makes many objects and no garbage
    try:
        from labelproof.gui import application
    except ImportError as error:
        raise LabelproofError(_cannot_start(str(error), _LIBRARIES)) from None
    finally:
        gc.freeze()
        gc.enable()
    no_platform = _cannot_start("Qt cannot use the display", f"{_DISPLAY}\n{_LIBRARIES}")
    return application.run(paths, options, demo, no_platform)


def _cannot_start(cause: str, advice: str) -> str:
    return f"The window cannot open: {cause}.\n{advice}\n{_WITHOUT_WINDOW}"
