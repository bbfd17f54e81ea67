"""After any edits, the live figures are those of a fresh open of the saved files."""

import numpy as np
import pytest
from PIL import Image

import labelproof
from labelproof.metrics.detection import neighbours
from tests.benchmarks.generate import generate
from tests.random_edits import assert_same, edit_at_random
from tests.reviews import CLASSES, random_pair


@pytest.mark.parametrize("seed", range(60))
def test_live_figures_equal_a_fresh_open_of_the_saved_files(tmp_path, monkeypatch, seed):
    if seed % 2:
        monkeypatch.setattr(neighbours, "_LIGHT", 0)  # as on a dense image
    rng = np.random.default_rng(seed)
    paths = random_pair(tmp_path, seed, masks=seed % 3 == 0)
    originals = [path.read_bytes() for path in paths]
    protocol = "voc" if seed % 5 == 0 else "coco"
    review = labelproof.open(*paths, protocol=protocol)
    review.predictions.locked = False
    tasks = review.tasks
    for _ in range(3):
        for _ in range(12):
            edit_at_random(review, rng)
            if rng.random() < 0.7:
                assert (
                    review.metrics.keys() == review.opening_figures.keys() - review.overall.keys()
                )
        review.save()
        for task in tasks:
            review.set_task(task)
            options = {"task": task, "protocol": protocol, "iou": review.iou, "conf": review.conf}
            assert_same(review, labelproof.open(*paths, **options))

    while review.undo():
        pass
    review.save()
    assert [path.read_bytes() for path in paths] == originals


@pytest.mark.parametrize("protocol", ["coco", "voc"])
def test_small_steps_of_the_iou_threshold_give_what_a_fresh_open_gives(tmp_path, protocol):
    rng, paths = np.random.default_rng(0), generate(tmp_path, seed=0, images=30, per_image=20)
    review = labelproof.open(*paths, protocol=protocol, conf=0)
    review.predictions.locked = False
    for iou in 0.5, 0.51, 0.49, 0.45, 0.11, 0.1, 0.09, 0.92, 1, 0.85:
        review.iou = iou
        if rng.random() < 0.5:
            review.delete(review.ground_truth.objects(int(rng.integers(30)))[0])
            review.save()
        assert_same(review, labelproof.open(*paths, protocol=protocol, conf=0, iou=iou))


def write_yolo(folder, review, owner):
    folder.mkdir()
    (folder / "classes.txt").write_text("\n".join(CLASSES))
    for image, name in enumerate(review.images.names):
        width, height = review.images.size(image)
        Image.new("RGB", (width, height)).save(folder / name)
        rows = []
        for o in owner.objects(name):
            x1, y1, x2, y2 = np.divide(o.box, [width, height] * 2)
            box = (x1 + x2) / 2, (y1 + y2) / 2, x2 - x1, y2 - y1
            rows.append(f"{CLASSES.index(o.label)} " + " ".join(f"{v:.6f}" for v in box))
        (folder / name).with_suffix(".txt").write_text("\n".join(rows))


def write_voc(folder, review, owner):
    folder.mkdir()
    for image, name in enumerate(review.images.names):
        size = "<size><width>{}</width><height>{}</height></size>".format(
            *review.images.size(image)
        )
        corners = "<xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax><ymax>{}</ymax>"
        objects = "".join(
            f"<object><name>{o.label}</name><bndbox>{corners.format(*o.box)}</bndbox></object>"
            for o in owner.objects(name)
        )
        text = f"<annotation><filename>{name}</filename>{size}{objects}</annotation>"
        (folder / name).with_suffix(".xml").write_text(text)


@pytest.mark.parametrize("write", [write_yolo, write_voc])
@pytest.mark.parametrize("seed", range(100, 108))
def test_the_same_holds_for_labels_in_other_formats(tmp_path, seed, write):
    rng = np.random.default_rng(seed)
    source = labelproof.open(*random_pair(tmp_path, seed))
    source.add_box(0, "cat", (1, 2, 30, 40))
    write(tmp_path / "labels", source, source.ground_truth)
    paths = tmp_path / "labels", source.save_as(tmp_path / "named.json", source.predictions)
    review = labelproof.open(*paths)
    review.predictions.locked = False
    for _ in range(30):
        edit_at_random(review, rng, crowds=False)
        assert review.metrics
    review.save()
    assert_same(review, labelproof.open(*paths, iou=review.iou, conf=review.conf))
