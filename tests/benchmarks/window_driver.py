"""Opens the window without a screen, and times from an input event to its last repaint."""

import os
import time

import numpy as np
from PIL import Image
from PySide6.QtCore import QEventLoop, QPoint, QPointF, QSettings, Qt, QTimer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from labelproof.gui.jobs import favour_the_window
from labelproof.gui.recent import Request
from labelproof.gui.window import MainWindow
from tests.benchmarks.generate import HEIGHT, WIDTH
from tests.benchmarks.timing import percentile_95, seconds

LEFT, PLAIN = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier


def empty_window(folder):
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    os.environ["LABELPROOF_REVIEWS"] = str(folder / "reviews")
    _ = QApplication.instance() or QApplication([])
    QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, str(folder))
    main = MainWindow()
    main.resize(1920, 1080)
    main.show()
    favour_the_window()
    return main


def open_window(folder, paths, **options):
    main = empty_window(folder)
    main.opening.open(Request.of(list(paths), options))
    wait(0.1)
    return main


def close_window(main):
    main.opening.discard_review()
    main.close()
    main.deleteLater()
    QTest.qWait(10)


def step_time(main, act, panels=True, steps=100):
    """The 95th percentile of `act(n)` with its repaints, and with or without the panels'."""

    def step(n):
        act(n)
        if panels:
            main.session.refresh_now()
        QApplication.processEvents()

    times = []
    for n in range(steps):
        times.append(seconds(step, n))
        main.session.refresh_now()
        QApplication.processEvents()
    return percentile_95(times)


def place_of(main, x, y):
    canvas = main.page.canvas
    return canvas.panes[0].mapTo(main, canvas.viewport.transform.map(QPointF(x, y)).toPoint())


def add_photos(folder, count):
    noise = np.random.default_rng(0).integers(0, 255, (HEIGHT // 8, WIDTH // 8, 3), np.uint8)
    Image.fromarray(noise).resize((WIDTH, HEIGHT)).save(folder / "000001.jpg")
    for number in range(2, count + 1):
        os.link(folder / "000001.jpg", folder / f"{number:06}.jpg")


def drag_time(main, start, button=LEFT, panels=False):
    handle = main.windowHandle()
    QTest.mousePress(handle, button, PLAIN, start)
    taken = step_time(
        main, lambda n: QTest.mouseMove(handle, start + QPoint(9 + 3 * n, n), 0), panels
    )
    QTest.mouseRelease(handle, button, PLAIN, start)
    return taken


def longest_stall(work):
    """The longest that the window's thread goes without a heartbeat, during `work` and after."""
    beats = [time.perf_counter()]
    heart = QTimer(interval=1, timeout=lambda: beats.append(time.perf_counter()))
    heart.start()
    work()
    wait(0.4)
    heart.stop()
    return float(np.diff(beats).max())


def wait(duration):
    """Unlike `QTest.qWait`, this lets worker threads run."""
    loop = QEventLoop()
    QTimer.singleShot(round(1000 * duration), loop.quit)
    loop.exec()
