"""The window at the size of COCO val2017."""

import mmap
import os
import shutil
from pathlib import Path

import numpy as np

from labelproof import write_report
from labelproof.gui.recent import Request
from tests.benchmarks.generate import generate
from tests.benchmarks.maps import copy_real, write_panoptic, write_semantic
from tests.benchmarks.timing import Result
from tests.benchmarks.window_driver import (
    add_photos,
    close_window,
    drag_time,
    empty_window,
    longest_stall,
    open_window,
    place_of,
    step_time,
    wait,
)


def window(folder, seed):
    paths = generate(folder, seed)
    add_photos(folder, 5000)
    main = open_window(folder, paths)
    page, session = main.page, main.session

    def pressing(name):
        return step_time(main, lambda _: main.commands[name].trigger())

    def dragging(panels):
        left, top, right, bottom = session.review.ground_truth.objects(session.image)[0].box
        session.select([])
        return drag_time(
            main, place_of(main, (left + right) / 2, (top + bottom) / 2), panels=panels
        )

    yield Result("Window: next image", pressing("next_image"))
    yield Result("Window: drag step, canvas", dragging(False))
    yield Result("Window: drag step, canvas and all panels", dragging(True))
    main.commands["show_analysis"].trigger()
    wait(1)
    yield Result("Window: the same with Analysis open", dragging(True))
    main.commands["show_objects"].trigger()
    main.commands["next_error"].trigger()
    yield Result("Window: verdict, stored, and on to the next error", pressing("label_wrong"))

    for name, threshold in ("IoU", page.headline.iou), ("confidence", page.headline.confidence):
        taken = step_time(main, lambda n, s=threshold.slider: s.setValue(45 - n % 40))
        yield Result(f"Window: {name} slider step", taken)
    page.headline.iou.slider.setValue(50)
    page.headline.confidence.slider.setValue(0)
    session.refresh_now()
    table = page.errors.table
    rows = f"{len(table.order) // 1000}k false positives"
    taken = step_time(main, lambda n: table.horizontalHeader().sectionClicked.emit(1 + n % 6))
    yield Result(f"Window: sort {rows}", taken)
    table.sort_by(3, descending=True)
    taken = pressing("label_wrong")
    yield Result(f"Window: verdict among {rows}", taken)
    yield Result(f"Window: filter {rows}", step_time(main, lambda n: session.narrow(label=n % 40)))
    session.narrow(label=None)
    main.commands["show_gallery"].trigger()
    bar = page.gallery.verticalScrollBar()
    for how, stride in ("a wheel step", 90), ("a jump", bar.maximum() // 101):
        taken = step_time(main, lambda n, stride=stride: bar.setValue((n + 1) * stride))
        yield Result(f"Window: gallery of {rows}, {how}", taken)
    close_window(main)


def stalls(folder, seed):
    paths = generate(folder, seed)
    add_photos(folder, 5000)
    main = empty_window(folder)

    def opening(*paths):
        main.opening.open(Request.of(list(paths), {}))
        while main.session.review.workspace.dataset.scanner.pending:
            wait(0.1)

    def save():
        main.session.edit(lambda review: review.delete(review.ground_truth.objects(0)))
        main.commands["save"].trigger()

    def export(name):
        main.exporting.job(
            "", lambda step: write_report(main.session.review, folder / name, progress=step)
        )

    def press(*names):
        for name in names:
            main.commands[name].trigger()
            wait(0.5)

    def every_chart():
        view = main.page.side_panels["analysis"]
        for key in view.cards:
            view.show_chart(key)
            wait(0.3)

    def changes():
        main.page.headline.iou.slider.setValue(51)  # the reports have left the figures at 0.50
        main.page.errors.tabs.setCurrentIndex(
            main.page.errors._panels.index(main.page.errors.changes)
        )
        wait(1)
        main.page.errors.tabs.setCurrentIndex(0)

    def slide(*positions):
        for position in positions:
            main.page.headline.confidence.slider.setValue(position)
            wait(0.5)

    def suppress():
        main.repairing.suppress(0.5)
        press("undo")

    def reopen_judged():
        press("redo", "close")
        opening(*paths)
        assert len(main.session.review.triage.notes) > 50_000

    second = shutil.copy(paths[1], folder / "second.json")
    masks = generate(folder / "masks", seed, per_image=20, masks=True)
    (folder / "maps").mkdir()
    maps = write_panoptic(folder / "maps", seed)
    large_maps = write_semantic(folder / "maps", seed)
    discard = main.opening.discard_review
    cases = {
        "opening": lambda: opening(*paths),
        "saving": save,
        "exporting HTML": lambda: export("report.html"),
        "exporting CSV": lambda: export("report.csv"),
        "ranking suspects": lambda: main.page.errors.show_list("suspects"),
        "filling the gallery": lambda: press("show_gallery", "show_image"),
        "opening Analysis": lambda: press("show_analysis"),
        "drawing every chart": every_chart,
        "scoring the original labels": changes,
        "changing the theme": lambda: press("show_objects", "light", "light"),
        "listing all 465k false positives": lambda: slide(0, 25),
        "repairing, and undoing that": suppress,
        "judging 55k errors at once, and undoing that": lambda: press(
            "show_gallery", "select_all", "model_wrong", "undo"
        ),
        "closing and reopening, with those verdicts": reopen_judged,
        "adding a second model": lambda: (opening(*paths, Path(second)), press("show_models")),
        "choosing it": lambda: main.session.choose(main.session.review.sets[2]),
        "opening 100k masks": lambda: opening(*masks),
        "switching them to boxes": lambda: main.opening.switch_task("boxes"),
        "opening 1,000 panoptic maps": lambda: opening(*maps),
        "switching them to masks": lambda: main.opening.switch_task("masks"),
        "switching them to semantic": lambda: main.opening.switch_task("semantic"),
        "opening 200 semantic maps of 2048×1024": lambda: opening(*large_maps),
        "stepping to their wrong regions": lambda: press(*["next_error"] * 5),
        "judging those": lambda: press(*["label_wrong"] * 5),
    }
    if data := os.environ.get("LABELPROOF_TEST_DATA"):
        real = copy_real(folder / "real", data, copies=50)
        cases["scoring 5,000 real panoptic maps"] = lambda: (discard(), wait(1), opening(*real))
        cases["closing them"] = discard
    for name, work in cases.items():
        yield Result(f"Window: longest stall while {name}", longest_stall(work))
    close_window(main)


def endurance(folder, seed):
    """An hour at a step a second, after a quarter of an hour that fills the caches."""
    paths = generate(folder, seed, images=1000)
    add_photos(folder, 1000)
    main, rng = open_window(folder, paths), np.random.default_rng(seed)
    names = "next_image next_error next_error label_wrong unsure undo show_gallery show_image"

    def step(_):
        main.commands[rng.choice(names.split())].trigger()
        wait(0)

    for when, steps in ("at the start of", 900), ("at the end of", 3600):
        taken = step_time(main, step, steps=steps)
        pages = int(Path("/proc/self/statm").read_text().split()[1])
        memory = {"Labelproof": pages * mmap.PAGESIZE / 2**20}
        yield Result(f"Window: a step {when} an hour's work", taken, {}, memory)
    close_window(main)
