"""Run by a freshly installed Labelproof's Python, in an empty folder."""

import json
import os
import subprocess
import sys
from pathlib import Path

import labelproof
from labelproof.cli import main

package, command = Path(labelproof.__file__).parent, Path(sys.executable).with_name("labelproof")
assert package.is_relative_to(sys.prefix), package
files = set(package.rglob("*"))

pair = "demo/ground_truth.json", "demo/predictions.json"
subprocess.run([command, "demo", "--write", "demo"], check=True)
assert json.loads(subprocess.check_output([command, "eval", *pair, "--json"]))["metrics"]["AP"] > 0
assert main(["report", *pair, "-o", "report.html", "--max-errors", "5"]) == 0
assert "PySide6" not in sys.modules


def open_demo() -> None:
    from PySide6.QtCore import QTimer
    from PySide6.QtWidgets import QApplication

    from labelproof.gui.canvas import scene

    def on_first_photo(*_: object) -> None:
        QTimer.singleShot(0, QApplication.closeAllWindows)

    assert scene.draw_photo  # or the window would never close
    scene.draw_photo = on_first_photo
    os.environ["QT_QPA_PLATFORM"] = "offscreen"
    assert main(["demo"]) == 0


open_demo()
assert set(package.rglob("*")) == files
