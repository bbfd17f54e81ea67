"""A full canvas, beside a plain scene with one item per shape."""

import json
import time

import numpy as np
from PIL import Image
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QPixmap, QPolygonF
from PySide6.QtWidgets import QApplication, QGraphicsScene, QGraphicsView

from labelproof.gui.pens import pen, translucent
from labelproof.report import look
from tests.benchmarks.timing import Result, percentile_95, seconds, whole_process
from tests.benchmarks.window_driver import (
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

FIRST_PICTURE = """
import os, sys, labelproof.gui.application
from labelproof.gui.canvas import pane
pane.draw_photo = lambda *_: os._exit(0)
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
    yield Result("Window: drag a corner of a 6,000-vertex polygon", drag_time(main, corner))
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
    yield Result(
        "Window: zoom step on it", step_time(main, lambda _: main.page.canvas.viewport.zoom(1.04))
    )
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
    main = open_window(folder, paths)
    wait(0.5)
    pane, viewport = main.page.canvas.panes[0], main.page.canvas.viewport
    modes = QGraphicsView.ViewportUpdateMode
    plain = {
        "a plain scene": _plain_scene(pane, folder / "1.jpg", modes.MinimalViewportUpdate),
        "the same, repainting all": _plain_scene(pane, folder / "1.jpg", modes.FullViewportUpdate),
    }
    left, top, right, bottom = main.session.review.ground_truth.objects(0)[0].box
    start = place_of(main, (left + right) / 2, (top + bottom) / 2)
    ours = {
        "drag": drag_time(main, start),
        "pan": drag_time(main, start, Qt.MouseButton.MiddleButton),
        "zoom": step_time(main, lambda n: viewport.zoom(1.05 if n % 8 < 4 else 1 / 1.05), False),
    }
    close_window(main)
    for work, taken in ours.items():
        peers = {peer: times[work] for peer, times in plain.items()}
        yield Result(f"Window: {work} step, {name} in view", taken, peers)


def _plain_scene(pane, photo, updates):
    """The same shapes in the same pens, each an item of its own."""
    scene, shapes = QGraphicsScene(), pane.shapes
    scene.addPixmap(QPixmap(str(photo)))
    for index, colour in enumerate(shapes.colour.tolist()):
        line = pen(colour, 1, dashed=bool(shapes.side[index]))
        if rings := shapes[index].polygons:
            outline = QPolygonF([QPointF(*point) for point in rings[0]])
            item = scene.addPolygon(outline, line, translucent(colour, look.MASK_FILL))
        else:
            item = scene.addRect(QRectF(*shapes.objects.xywh[index]), line)
    view = QGraphicsView(scene)
    view.setViewportUpdateMode(updates)
    view.resize(pane.size())
    view.show()
    view.fitInView(scene.sceneRect(), Qt.AspectRatioMode.KeepAspectRatio)
    view.setSceneRect(scene.sceneRect().adjusted(-SIZE[0], -SIZE[1], *SIZE))
    bar, zooms = view.horizontalScrollBar(), [1.05] * 4 + [1 / 1.05] * 4
    acts = {
        "drag": lambda n: item.moveBy(12, 4),
        "pan": lambda n: bar.setValue(bar.value() - 3),
        "zoom": lambda n: view.scale(zooms[n % 8], zooms[n % 8]),
    }

    def step(act, n):
        act(n)
        QApplication.processEvents()
        QApplication.processEvents()  # a scene asks for its repaint in the first pass

    step(acts["zoom"], 0)
    times = {
        name: percentile_95([seconds(step, act, n) for n in range(100)])
        for name, act in acts.items()
    }
    view.close()
    return times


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
    while main.session.review.scanner.pending:
        wait(0.05)
    main.commands["brush_tool"].trigger()
    main.session.changed.connect(main.page.headline.refresh)
    taken = drag_time(main, place_of(main, 600, 400))
    assert main.session.review.modified
    close_window(main)
    yield Result("Window: brush step on 2048×1024, with mIoU and repaint", taken)
