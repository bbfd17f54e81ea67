"""The window at the size of COCO val2017: from an input event to the last repaint it causes."""

import os

import numpy as np
from PIL import Image
from PySide6.QtCore import QPoint, QPointF, QSettings, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from labelproof.gui.recent import Request
from labelproof.gui.window import MainWindow
from tests.benchmarks.generate import HEIGHT, WIDTH, generate
from tests.benchmarks.timing import Result, percentile_95, seconds

LEFT, PLAIN = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier


def open_window(folder, paths, **options):
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    _ = QApplication.instance() or QApplication([])
    QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, str(folder))
    main = MainWindow()
    main.resize(1920, 1080)
    main.show()
    main.opening.open(Request.of(list(paths), options))
    QTest.qWait(100)
    return main


def close_window(main):
    main.opening.discard_review()
    main.close()


def step_time(main, act, panels=True, steps=40):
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


def window(folder, seed):
    paths = generate(folder, seed)
    noise = np.random.default_rng(seed).integers(0, 255, (HEIGHT // 8, WIDTH // 8, 3), np.uint8)
    Image.fromarray(noise).resize((WIDTH, HEIGHT)).save(folder / "000001.jpg")
    for number in range(2, 5001):
        os.link(folder / "000001.jpg", folder / f"{number:06}.jpg")
    main = open_window(folder, paths)
    page, handle = main.page, main.windowHandle()

    yield Result(
        "Window: next image", step_time(main, lambda _: main.commands["next_image"].trigger())
    )
    left, top, right, bottom = main.session.review.ground_truth.objects(main.session.image)[0].box
    start = place_of(main, (left + right) / 2, (top + bottom) / 2)
    QTest.mousePress(handle, LEFT, PLAIN, start)
    for work, panels in ("drag step, canvas", False), ("drag step, canvas and all panels", True):
        taken = step_time(
            main, lambda n: QTest.mouseMove(handle, start + QPoint(9 + 3 * n, n), 0), panels
        )
        yield Result(f"Window: {work}", taken)
    QTest.mouseRelease(handle, LEFT, PLAIN, start)

    for name, slider in (
        ("IoU", page.headline.iou.slider),
        ("confidence", page.headline.confidence.slider),
    ):
        yield Result(
            f"Window: {name} slider step", step_time(main, lambda n, s=slider: s.setValue(45 - n))
        )
    page.headline.confidence.slider.setValue(0)
    main.session.refresh_now()
    table = page.errors.table
    taken = step_time(main, lambda n: table.horizontalHeader().sectionClicked.emit(n % 6))
    yield Result(f"Window: sort {len(table.order) // 1000}k false positives", taken)
    close_window(main)
