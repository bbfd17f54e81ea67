"""A full canvas, beside a plain scene with one item per shape."""

import json
import time
from functools import partial

import numpy as np
from PIL import Image
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from labelproof.metrics.pairing import TRUTH
from tests.benchmarks.generate import HEIGHT, WIDTH
from tests.benchmarks.plain_scene import PlainScene
from tests.benchmarks.timing import Result, percentile_95, seconds, whole_process
from tests.benchmarks.window_driver import (
    LEFT,
    PLAIN,
    add_photos,
    close_window,
    drag_time,
    longest_stall,
    open_window,
    place_of,
    step_time,
    wait,
)
from tests.map_reviews import write_semantic

SIZE = 4000, 3000
MIDDLE = Qt.MouseButton.MiddleButton

FIRST_PICTURE = """
import os, sys, labelproof.gui.application
from labelproof.gui.canvas import scene
scene.draw_photo = lambda *_: os._exit(0)
from labelproof.cli import main
main(sys.argv[1:])
"""


def canvas(folder, seed):
    rng = np.random.default_rng(seed)
    noise = Image.fromarray(rng.integers(0, 255, (60, 80, 3), np.uint8))
    noise.resize(SIZE).save(folder / "1.jpg")
    yield from _crowded("8,000 boxes", folder, _write(folder, rng, 3000, 5000, 0, 60))
    yield from _crowded("1,000 polygons", folder, _write(folder, rng, 500, 500, 40, 160))

    paths = _write(folder, rng, 1, 1, 6000, 2500)
    main = open_window(folder, paths)
    main.session.select(chosen := main.session.review.ground_truth.objects(0))
    corner = place_of(main, *chosen[0].polygons[0][0])
    for work, then in ("", None), (", scored", main.page.canvas.panes[0].invalidate):
        taken = _drag_time(main, corner, LEFT, then, main.session.refresh_now)
        yield Result(f"Window: drag a corner of a 6,000-vertex polygon{work}", taken)
    close_window(main)

    paths = _write(folder, rng, 20, 20, 0, 300)
    yield whole_process("Window: start to first picture", (FIRST_PICTURE, *paths))

    noise.resize(huge := (12000, 8400)).save(folder / "1.jpg")
    start = time.perf_counter()
    main = open_window(folder, _write(folder, rng, 20, 20, 0, 300, huge))

    def until_shown():
        while isinstance(main.page.canvas.photos.get(0), str):
            wait(0.01)
        shown.append(time.perf_counter() - start)

    shown = []
    stall = longest_stall(until_shown)
    yield Result("Window: show a 100-megapixel photo", shown[0])
    yield Result("Window: longest stall meanwhile", stall)
    viewport = main.page.canvas.viewport
    taken = _frame_time(main, lambda _: viewport.zoom(1.04), viewport.rest)
    yield Result("Window: zoom step on it, drawn sharp", taken)
    close_window(main)


def _write(folder, rng, labels, predictions, vertices, side, size=SIZE):
    """One image, on which the first predictions lie near the labels."""
    corners = rng.random((max(labels, predictions), 2)) * np.subtract(size, side)
    extents = side * rng.uniform(0.5, 1, corners.shape)
    angles = np.linspace(0, 2 * np.pi, vertices, endpoint=False)
    circle = (1 + np.column_stack([np.cos(angles), np.sin(angles)])) / 2

    def record(number, shift):
        corner, extent = corners[number] + shift, extents[number]
        fields = {"image_id": 1, "category_id": number % 5, "bbox": [*corner, *extent]}
        ring = (corner + circle * extent).round(2).ravel().tolist()
        return fields | ({"segmentation": [ring]} if vertices else {})

    dataset = {
        "images": [{"id": 1, "file_name": "1.jpg", "width": size[0], "height": size[1]}],
        "categories": [{"id": number, "name": f"class {number}"} for number in range(5)],
        "annotations": [record(number, 0) | {"id": number + 1} for number in range(labels)],
    }
    results = [record(n, rng.uniform(0, side / 6, 2)) | {"score": 0.9} for n in range(predictions)]
    paths = [folder / f"{name}-{labels}-{size[0]}.json" for name in ("gt", "pred")]
    for path, content in zip(paths, (dataset, results), strict=True):
        path.write_text(json.dumps(content))
    return paths


def _crowded(name, folder, paths):
    """The canvas and its peer get the same mouse events, at the same place on the image."""
    main = open_window(folder, paths)
    wait(0.5)
    pane, viewport = main.page.canvas.panes[0], main.page.canvas.viewport
    corners = pane.shapes.outlines.bounds[pane.shapes.side == TRUTH]
    middles = (corners[:, :2] + corners[:, 2:]) / 2
    grip = middles[np.hypot(*(middles - np.divide(SIZE, 2)).T).argmin()]

    plain = PlainScene(pane, viewport.scale, folder / "1.jpg")
    start = plain.mapFromScene(*grip)
    peer = {"zoom": _zoom_time(plain, start), "drag": _drag_time(plain, start)}
    plain.take_hand()
    peer["pan"] = _drag_time(plain, start)
    plain.close()

    def row(work, taken, beside=None):
        peers = {"a plain scene": peer[beside]} if beside else {}
        return Result(f"Window: {name} in view, {work}", taken, peers)

    def until_sharp():
        while viewport.motion:
            QApplication.processEvents()

    start, panels = place_of(main, *grip), main.session.refresh_now
    yield row("zoom step", _zoom_time(main, start), "zoom")
    yield row("zoom step, drawn sharp", _zoom_time(main, start, viewport.rest), "zoom")
    yield row("from the last zoom step to sharp", _zoom_time(main, start, until_sharp, steps=24))
    yield row("pan step", _drag_time(main, start, MIDDLE), "pan")
    viewport.fit()
    yield row("drag step", _drag_time(main, start, between=panels), "drag")
    assert main.session.selection
    yield row("drag step, scored", _drag_time(main, start, LEFT, pane.invalidate, panels), "drag")
    yield row("drag step, scored, with all panels", _drag_time(main, start, LEFT, panels))
    close_window(main)


def _frame_time(window, act, then=None, between=None, steps=96):
    """The 95th percentile of `act(n)` and `then()` with their repaints. `between` is not timed."""

    def step(n):
        act(n)
        if then:
            then()
        _repaint()

    def on_screen():
        return window.screen().grabWindow(window.winId()).toImage()

    times = []
    for n in range(steps):
        before = on_screen() if n % 32 == 4 else None
        times.append(seconds(step, n))
        assert before is None or on_screen() != before, "The step drew nothing."
        if between:
            between()
            _repaint()
    return percentile_95(times)


def _repaint():
    QApplication.processEvents()
    QApplication.processEvents()  # a scene or a table asks for its repaint in the first pass


def _drag_time(window, start, button=LEFT, then=None, between=None):
    """Out and back again, three pixels across and one down at a time."""
    handle = window.windowHandle()

    def move(n):
        QTest.mouseMove(handle, start + QPoint(3, 1) * (48 - abs(47 - n)), 0)

    QTest.mousePress(handle, button, PLAIN, start)
    taken = _frame_time(window, move, then, between)
    QTest.mouseRelease(handle, button, PLAIN, start)
    return taken


def _zoom_time(window, at, then=None, steps=96):
    """Quarters of a notch, four in and four out, so that most shapes stay in view."""
    handle = window.windowHandle()

    def turn(n):
        QTest.wheelEvent(handle, QPointF(at), QPoint(0, 30 if n % 8 < 4 else -30))

    return _frame_time(window, turn, then, steps=steps)


def brush(folder, seed):
    rng = np.random.default_rng(seed)
    blurred = (Image.fromarray(rng.random((12, 24)).astype(np.float32)) for _ in range(2))
    base, error = (
        np.asarray(each.resize((2048, 1024), Image.Resampling.BICUBIC)) for each in blurred
    )
    maps = ((values * 4).clip(0, 3) for values in (base, base + (error - 0.5) / 8))
    paths = [
        write_semantic(folder / name, [each] * 20) for name, each in zip("ab", maps, strict=True)
    ]
    main = open_window(folder, paths)
    while main.session.review.workspace.dataset.scanner.pending:
        wait(0.05)
    main.commands["brush_tool"].trigger()
    main.session.changed.connect(main.page.headline.refresh)
    taken = drag_time(main, place_of(main, 600, 400))
    assert main.session.review.modified
    close_window(main)
    yield Result("Window: brush step on 2048×1024, with mIoU and repaint", taken)


def gallery(folder, seed):
    """A million labels and no model."""
    rng, images = np.random.default_rng(seed), 20_000
    add_photos(folder, images)
    boxes = np.hstack([rng.uniform(0, 350, (10**6, 2)), rng.uniform(8, 120, (10**6, 2))]).round(1)
    dataset = {
        "images": [
            {"id": n, "file_name": f"{n + 1:06}.jpg", "width": WIDTH, "height": HEIGHT}
            for n in range(images)
        ],
        "categories": [{"id": n, "name": f"class {n}"} for n in range(80)],
        "annotations": [
            {"id": n + 1, "image_id": n // 50, "category_id": n % 80, "bbox": box}
            for n, box in enumerate(boxes.tolist())
        ],
    }
    (path := folder / "labels.json").write_text(json.dumps(dataset))
    del dataset
    main = open_window(folder, [path])
    for tiles, name in ("objects", "a million labels"), ("images", "20,000 images"):
        main.session.set_view(gallery=True, tiles=tiles)
        bar = main.page.gallery.verticalScrollBar()
        for how, stride in ("a wheel step", 90), ("a jump", bar.maximum() // 101):
            taken = step_time(main, lambda n, b=bar, s=stride: b.setValue((n + 1) * s))
            yield Result(f"Window: gallery of {name}, {how}", taken)
        keys = partial(QTest.keyClick, main.page.gallery, Qt.Key.Key_Right)
        yield Result(
            f"Window: gallery of {name}, next tile", step_time(main, lambda _, k=keys: k())
        )
    close_window(main)
