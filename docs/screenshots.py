"""Takes the manual's pictures of the demo: `uv run python docs/screenshots.py`."""

import os
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image
from PySide6.QtCore import QEventLoop, QSettings, QTimer
from PySide6.QtWidgets import QApplication

from labelproof import Kind
from labelproof.demo import demo_request
from labelproof.gui.recent import Request
from labelproof.gui.window import MainWindow

FOLDER = Path(__file__).with_name("images")


def wait(seconds: float) -> None:
    loop = QEventLoop()
    QTimer.singleShot(round(1000 * seconds), loop.quit)
    loop.exec()


def shoot(window: MainWindow, name: str, *commands: str) -> None:
    for command in commands:
        window.commands[command].trigger()
    wait(3)
    window.statusBar().clearMessage()
    window.grab().save(path := str(FOLDER / f"{name}.png"))
    with Image.open(path) as picture:
        picture.convert("RGB").save(path, optimize=True)


def show(window: MainWindow, demo: str, image: str) -> None:
    window.opening.discard_review()
    window.opening.open_demo(demo)
    window.session.show_image(window.session.review.workspace.dataset.image_index(image))


def main() -> None:
    FOLDER.mkdir(exist_ok=True)
    window = MainWindow()
    window.resize(1500, 880)
    window.show()
    shoot(window, "start")
    show(window, "boxes", "harbour_08")
    labels = window.session.review.ground_truth.objects(window.session.image)
    window.session.select([label for label in labels if label.kind > Kind.IGNORED][:1])
    shoot(window, "review")
    shoot(window, "gallery", "show_gallery", "show_analysis")
    show(window, "panoptic", "street_08")
    shoot(window, "panoptic")
    show(window, "annotators", "street_08")
    window.session.choose(window.session.review.sets[-1])
    shoot(window, "annotators", "show_team", "all_sets")
    for demo in "keypoints", "rotated", "classes":
        window.opening.discard_review()
        window.opening.open_demo(demo)
        shoot(window, demo, "next_error", "fit", *["show_gallery"] * (demo == "classes"))
    window.opening.discard_review()
    window.opening.open_demo("delivery")
    review = window.session.review
    *done, name = review.audit.draw(seed=1)[:12]
    for each in done:
        review.triage.mark_reviewed(each)
    for each in done[3], done[7], name:
        review.flags.add(review.ground_truth.objects(each)[0], "shape", "too loose")
    window.session.show_image(review.audit.to_review[0])
    window.session.note_change()
    shoot(window, "audit", "show_audit")
    window.opening.discard_review()
    with TemporaryDirectory() as folder:
        paths, options = demo_request("boxes", Path(folder))
        os.environ["LABELPROOF_REVIEWS"] = folder
        window.opening.open(Request.of(paths[:1], options))
        shoot(window, "dataset", "browse", "show_analysis")
        window.opening.discard_review()


if __name__ == "__main__":
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    with TemporaryDirectory() as settings:
        QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, settings)
        application = QApplication([])
        main()
