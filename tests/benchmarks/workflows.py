"""Reading folders, saving, resuming, and the commands other than `eval`."""

import os

import msgspec
import numpy as np

import labelproof
from labelproof.review import ReviewObject
from tests.benchmarks.detection import random_edit
from tests.benchmarks.generate import generate
from tests.benchmarks.plain_folders import READERS, WRITERS
from tests.benchmarks.timing import Result, command, longest_hold, race, seconds, whole_process


def folders(folder, seed):
    truth, _ = generate(folder, seed, images=20_000, per_image=0)
    for name, format in ("YOLO", "yolo"), ("VOC", "voc"):
        ours = command("convert", truth, folder / format, "--to", format)
        peers = {
            peer: (WRITERS[format], truth, folder / f"{format}-{flush}", flush)
            for peer, flush in (("a plain script", False), ("the same, flushing each file", True))
        }
        yield whole_process(f"`labelproof convert` to 20,000 {name} files", ours, peers, runs=1)
        ours = command("check", folder / format, "--json")
        peers = {"a plain script that only reads": (READERS[format], folder / format)}
        yield whole_process(f"`labelproof check` on 20,000 {name} files", ours, peers)


def saving(folder, seed):
    paths, rng = generate(folder, seed), np.random.default_rng(seed)
    held = longest_hold(lambda: labelproof.open(*paths).comparison.prepare())
    yield Result("Longest hold on other threads while opening 500k boxes", held)

    kept = {"review_file": folder / "work.labelproof"}
    review = labelproof.open(*paths, **kept)
    while len(review.history.done) < 1000:
        random_edit(review, review.ground_truth, rng, scored=False)()
    review.journal.close()
    times = race(
        {
            "Labelproof": lambda: lambda: labelproof.open(*paths, **kept).journal.close(),
            "opening without it": lambda: lambda: labelproof.open(*paths),
        },
        runs=3,
    )
    yield Result("Reopen a review file with 1,000 edits", times.pop("Labelproof"), times)

    review = labelproof.open(*paths)
    model = review.predictions
    model.locked = False
    for which in "first", "next":
        review.move(ReviewObject(model, int(rng.integers(len(model)))), 4, 3)
        taken = seconds(review.save)
        plain = seconds(_write_and_flush, folder / f"{which}.json", paths[1].read_bytes())
        peers = {"only writing and flushing the file's bytes": plain}
        yield Result(f"Save one edit among 500k boxes, {which} save", taken, peers)
    review.add_box(0, review.classes[0], (9, 9, 90, 90), to=model)
    yield Result("Longest hold on other threads while saving them", longest_hold(review.save))
    for work, write in {
        "converting them": lambda: review.save_as(folder / "copy.json", model, "coco"),
        "writing a CSV report": lambda: labelproof.write_report(review, folder / "report.csv"),
    }.items():
        yield Result(f"Longest hold on other threads while {work}", longest_hold(write))


def _write_and_flush(path, data):
    with path.open("wb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())


def commands(folder, seed):
    truth, results = generate(folder, seed)
    rng = np.random.default_rng(seed)
    rival = _jittered(results, folder / "rival.json", rng)
    annotators = [_jittered(truth, folder / f"{name}.json", rng) for name in ("ana", "ben")]
    for work, words in {
        "`labelproof compare`, 2 × 500k boxes, 1,000 resamples": ("compare", truth, results, rival),
        "`labelproof suspects`, 500k boxes": ("suspects", truth, results),
        "`labelproof agree`, 3 × 37k boxes": ("agree", truth, *annotators),
    }.items():
        yield whole_process(work, command(*words, "--json"), runs=1)


def _jittered(source, target, rng):
    """The same file with its boxes a little off, and one in twenty missing."""
    content = msgspec.json.decode(source.read_bytes())
    records = content if isinstance(content, list) else content["annotations"]
    boxes = np.array([record["bbox"] for record in records])
    boxes += rng.normal(0, 0.03, boxes.shape) * np.tile(boxes[:, 2:], 2)
    moved = zip(records, boxes.round(2).tolist(), rng.random(len(records)) > 0.05, strict=True)
    records[:] = [record | {"bbox": box} for record, box, kept in moved if kept]
    target.write_bytes(msgspec.json.encode(content))
    return target
