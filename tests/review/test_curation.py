"""One set of labels and no model: statistics, health, edits of many labels, subsets, versions."""

import io
import json
import os
import shutil

import numpy as np
import pytest
from PIL import Image, ImageEnhance, ImageFilter, ImageOps

import labelproof
from labelproof.checks import photo_survey
from labelproof.checks.dataset_checks import similar_names
from labelproof.cli import main
from labelproof.data import cache
from labelproof.report.statistics import Statistics
from labelproof.review.selection import Query, handles
from tests.reviews import write_pair


def scene(seed, size=(320, 240)):
    """Blotches at several scales, as a photo has them."""
    rng = np.random.default_rng(seed)
    layers = (Image.fromarray(rng.integers(0, 256, (n, n), np.uint8)) for n in (4, 9, 24, 150))
    pixels = np.mean([layer.resize(size, Image.Resampling.BICUBIC) for layer in layers], axis=0)
    return Image.fromarray(pixels.astype(np.uint8)).convert("RGB")


def cells(seed):
    """Microscope fields look alike: the same light, with other cells."""
    y, x = np.indices((240, 320))
    pixels = 220 - np.hypot(x - 160, y - 120) / 2
    for left, top in np.random.default_rng(seed).uniform(0, (320, 240), (25, 2)):
        pixels[np.hypot(x - left, y - top) < 9] -= 35
    return Image.fromarray(pixels.clip(0).astype(np.uint8))


def yolo(folder, photos, rows=lambda name: "0 0.3 0.4 0.2 0.2\n"):
    for name, photo in photos.items():
        for kind in "images", "labels":
            (folder / kind / name).parent.mkdir(parents=True, exist_ok=True)
        photo.save(folder / "images" / f"{name}.jpg", quality=85)
        (folder / "labels" / f"{name}.txt").write_text(rows(name))
    (folder / "data.yaml").write_text("train: images/train\nval: images/val\nnames: [cat, dog]\n")
    return folder / "data.yaml"


def run(capsys, *words):
    status = main([*map(str, words), "--json"])
    return status, json.loads(capsys.readouterr().out)


def stems(names):
    return sorted(name.rpartition("/")[2].removesuffix(".jpg") for name in names)


COPIES = {
    "same": lambda photo: photo,
    "small": lambda photo: photo.resize((150, 150)),
    "bright": lambda photo: ImageEnhance.Brightness(photo).enhance(1.3),
    "mirrored": ImageOps.mirror,
    "turned": lambda photo: photo.rotate(90, expand=True),
    "cropped": lambda photo: photo.crop((14, 4, 312, 230)),
    "cropped all round": lambda photo: photo.crop((30, 22, 290, 218)),
    "cropped at a corner": lambda photo: photo.crop((30, 22, 320, 240)),
    "tilted": lambda photo: photo.rotate(4, Image.Resampling.BILINEAR),
}


@pytest.mark.parametrize("change", COPIES)
def test_a_copy_is_found_and_look_alikes_are_not(tmp_path, change):
    photos = [*map(scene, range(6)), COPIES[change](scene(2)), *map(cells, range(12))]
    photos.append(scene(3, (340, 240)).crop((0, 0, 320, 240)))  # and after the camera has moved:
    photos[3] = scene(3, (340, 240)).crop((20, 0, 340, 240))
    paths = [tmp_path / f"{number}.jpg" for number in range(len(photos))]
    for photo, path in zip(photos, paths, strict=True):
        photo.save(path)
    assert photo_survey.survey(paths).pairs.groups() == [[2, 6]]


@pytest.mark.parametrize("colour", ["black", "white"])
def test_faint_photos_in_the_same_frame_are_no_copies(tmp_path, colour):
    paths = [tmp_path / f"{number}.jpg" for number in range(7)]
    for number, path in enumerate(paths):
        faint = ImageEnhance.Contrast(scene(number % 6)).enhance(0.2)
        ImageOps.pad(faint, (320, 320), color=colour).save(path, quality=90 - number)
    assert photo_survey.survey(paths).pairs.groups() == [[0, 6]]


@pytest.fixture
def dataset(tmp_path):
    photos = {f"train/{number}": scene(number) for number in range(4)}
    photos |= {"val/leak": ImageOps.mirror(scene(0)), "val/own": scene(9), "train/1b": scene(1)}
    photos |= {"train/blank": Image.new("RGB", (320, 240), "grey"), "train/cut": scene(5)}
    photos["train/dark"] = ImageEnhance.Brightness(scene(6)).enhance(0.15)
    photos["train/soft"] = scene(7).filter(ImageFilter.GaussianBlur(5))
    rows = {"val/leak": "0 0.7 0.4 0.2 0.2\n", "train/1b": "1 0.3 0.4 0.2 0.2\n"}
    path = yolo(tmp_path / "set", photos, lambda name: rows.get(name, "0 0.3 0.4 0.2 0.2\n"))
    cut = path.parent / "images/train/cut.jpg"
    cut.write_bytes(cut.read_bytes()[:3000])
    return path


def test_inspect_finds_each_fault(dataset, tmp_path, capsys):
    status, result = run(capsys, "inspect", dataset, "-o", tmp_path / "page.html")
    found = {row["code"]: stems(row["images"]) for row in result["findings"]}
    assert status == 1
    assert sorted(map(stems, result["copies"])) == [["0", "leak"], ["1", "1b"]]
    faults = [stems(result[key]) for key in ("damaged", "blank", "dark", "blurred", "leaked")]
    assert faults == [["cut"], ["blank"], ["dark"], ["soft"], ["leak"]]
    assert found["copies-disagree"] == ["1", "1b"]  # the mirrored copy has the mirrored box
    assert "class-missing-from-split" in found
    assert [(row["split"], row["labels"]) for row in result["per_split"]] == [
        ("train", 9),
        ("val", 2),
    ]
    assert "Copies in different splits" in (tmp_path / "page.html").read_text("utf-8")
    assert main(["inspect", str(dataset)]) == 1
    assert "Copies: " in capsys.readouterr().out


def test_figures_leave_out_images_that_leaked_from_a_split_that_is_not_scored(dataset, tmp_path):
    (predictions := tmp_path / "predicted").mkdir()
    (predictions / "leak.txt").write_text("0 0.7 0.4 0.2 0.2 0.9\n")
    (predictions / "own.txt").write_text("0 0.8 0.8 0.1 0.1 0.8\n")
    review = labelproof.open(dataset, predictions, pred_format="yolo", as_is=True)
    review.health.check_photos()
    assert review.metrics["AP"] == pytest.approx(51 / 101)
    assert review.health.figures_without(review.health.leaked)["AP"] == 0


def test_extras_are_excluded_in_one_step_that_is_resumed_and_kept_out_of_exports(dataset, tmp_path):
    review = labelproof.open(dataset, review_file=tmp_path / "work.labelproof")
    review.health.check_photos()
    review.health.exclude_extras()
    review.curation.tag(["2", review.ground_truth.objects("3")[0]], "hard")
    assert "copied-photo" not in [finding.code for finding in review.health.findings]
    review.journal.close()
    review = labelproof.open(tmp_path / "work.labelproof")
    names = np.array(review.images.names)
    assert stems(names[Query(excluded=True).chosen_images(review)]) == ["1b", "leak"]
    tagged = Query(tag="hard").chosen_images(review)
    assert stems(names[tagged]) == ["2", "3"]
    review.curation.export(tmp_path / "clean", format="yolo", photos="copy")
    review.curation.export_list(tmp_path / "hard.txt", tagged)
    assert len(labelproof.open(tmp_path / "clean").ground_truth) == 9
    assert stems((tmp_path / "hard.txt").read_text().split()) == ["2", "3"]


def test_the_copy_that_stays_has_the_labels(tmp_path):
    photos = {"train/large": scene(1, (640, 480)), "val/small": scene(1, (640, 480)).reduce(2)}
    path = yolo(tmp_path, photos, lambda name: "0 0.3 0.4 0.2 0.2\n" * (name == "val/small"))
    review = labelproof.open(path, split="all")
    review.health.check_photos()
    assert stems(review.images.names[n] for n in review.health.extras) == ["large"]


def test_a_folder_that_two_splits_name_has_no_copies(tmp_path, capsys):
    path = yolo(tmp_path, {"val/a": scene(1), "val/b": scene(2)})
    path.write_text("train: images/val\nval: images/val\nnames: [cat]\n")
    status, result = run(capsys, "inspect", path)
    assert (status, result["copies"]) == (0, [])


@pytest.mark.parametrize("suffix", [".jpg", ".tif"])
def test_a_copy_that_exif_turns_upright_has_the_same_labels(tmp_path, suffix):
    path = yolo(tmp_path, {"val/a": scene(1), "val/b": scene(1)})
    (exif := Image.Exif())[0x0112] = 6
    (tmp_path / "images/val/b.jpg").unlink()
    scene(1).rotate(90, expand=True).save(tmp_path / f"images/val/b{suffix}", exif=exif)
    review = labelproof.open(path)
    assert len(review.health.check_photos().copies) == 1
    assert "copies-disagree" not in [finding.code for finding in review.health.findings]


def test_whether_copies_disagree_follows_edits(dataset):
    review = labelproof.open(dataset, split="all")
    review.health.check_photos()

    def disagreeing():
        found = [own for own in review.health.findings if own.code == "copies-disagree"]
        return stems(review.images.names[n] for own in found for n in own.images)

    assert disagreeing() == ["1", "1b"]
    review.set_label(review.ground_truth.objects("1b"), "cat")
    assert disagreeing() == []
    review.delete(review.ground_truth.objects("leak"))
    assert disagreeing() == ["0", "leak"]
    review.undo()
    review.undo()
    assert disagreeing() == ["1", "1b"]


def test_faults_of_splits_that_are_not_open_are_not_listed(dataset, capsys):
    _, result = run(capsys, "inspect", dataset, "--split", "val")
    assert (result["damaged"], result["blank"], stems(result["leaked"])) == ([], [], ["leak"])


def test_a_jpeg_that_was_cut_short_is_damaged_despite_its_end_marker(tmp_path):
    def jpeg(photo):
        photo.save(data := io.BytesIO(), "JPEG")
        return data.getvalue()

    (padded := Image.new("RGB", (400, 400), (128, 128, 128))).paste(scene(2))
    whole, end = jpeg(scene(1)), b"\xff\xd9"
    files = whole[: len(whole) // 2] + end, whole[:-2] + bytes(30) + end, jpeg(padded)
    paths = [tmp_path / f"{number}.jpg" for number in range(3)]
    for path, data in zip(paths, files, strict=True):
        path.write_bytes(data)
    assert photo_survey.survey(paths).damaged.tolist() == [True, False, False]


def test_a_box_that_was_only_rounded_is_not_clipped(tmp_path):
    rows = "0 0.50122 0.5 0.997561 0.5\n1 0.95 0.5 0.3 0.3\n"
    review = labelproof.open(yolo(tmp_path, {"val/a": scene(1)}, lambda _: rows))
    assert [target.label for target in review.curation.clipping().targets] == ["dog"]


def test_the_cache_spares_reading_and_is_never_stale(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "_SETTLED", 0)
    paths = [tmp_path / "a.bmp", tmp_path / "b.bmp"]
    for number, path in enumerate(paths):
        scene(number).save(path)
    photo_survey.survey(paths)
    with monkeypatch.context() as patch:
        patch.setattr(photo_survey, "_decoded", None)
        assert not photo_survey.survey(paths).damaged.any()
    before = paths[1].stat()
    shutil.copyfile(*paths)  # the same size and, next, the same time of change
    os.utime(paths[1], ns=(before.st_atime_ns, before.st_mtime_ns))
    assert photo_survey.survey(paths).pairs.groups() == [[0, 1]]


def test_the_cache_keeps_to_its_limit(monkeypatch):
    monkeypatch.setattr(cache, "MAX_BYTES", 100_000)
    keys = [bytes([number]) for number in range(200)]
    cache.keep(dict.fromkeys(keys, bytes(2000)))
    kept = cache.recall(keys)
    assert (kept[0], kept[-1]) == (None, bytes(2000))
    assert sum(map(bool, kept)) <= 50


def test_names_that_may_be_one_class():
    names = [
        "Car",
        "cars",
        "cat",
        "dog",
        "dgo",
        "bicycle",
        "bicyle",
        "grade a",
        "grade b",
        "12",
        "21",
    ]
    assert similar_names(names, np.ones(len(names), bool)) == [(0, 1), (3, 4), (5, 6)]


def test_every_bar_leads_to_as_many_labels_as_it_shows(tmp_path):
    rng = np.random.default_rng(0)
    labels = [
        (
            name,
            rng.integers(1, 100, 4).tolist(),
            {"image_id": n % 4 + 1, "attributes": {"old": n % 3 == 0}},
        )
        for n, name in enumerate(["cat", "dog", "cat", "bird"] * 9)
    ]
    charts = Statistics(labelproof.open(write_pair(tmp_path, labels, [], 5)[0])).charts()
    by_key = {chart.key: chart for chart in charts}
    for key in "labels", "label_sizes", "aspects", "attribute:old":
        (values,) = (series.values.tolist() for series in by_key[key].series)
        assert [len(by_key[key].objects(0, bar)) for bar in range(len(values))] == values
        assert sum(values) == 36
    assert by_key["positions"].counts.sum() == 36
    assert by_key["together"].counts.tolist() == [[2, 0, 0], [0, 1, 0], [0, 0, 1]]
    assert by_key["per_image"].series[0].values[[0, -1]].tolist() == [1, 4]
    assert by_key["image_sizes"].names == ["240 × 200"]


def test_edits_of_many_labels_are_counted_first_and_undone_in_one_step(tmp_path):
    triangle = {"segmentation": [[220, 10, 260, 10, 220, 50]]}
    labels = [
        ("cat", [-5, 10, 20, 20]),
        ("cat", [220, 10, 40, 40], triangle),
        ("cat", [300, 0, 9, 9]),
    ]
    labels += [("dog", [50, 50, 20, 20])] * 2 + [("bird", [50, 50, 20, 19])]
    path = write_pair(tmp_path, labels, [])[0]
    review = labelproof.open(path, as_is=True, task="boxes")
    curation = review.curation
    cats = handles(review, Query(label=0).objects(review))
    for plan, sentence, left in [
        (curation.dropping_duplicates(), "Delete 1 duplicate label", 5),
        (curation.deleting(curation.labels_of("dog")), "Delete 2 labels", 4),
        (curation.relabelling(cats, "dog"), "Change 3 labels to dog", 6),
        (curation.clipping(), "Clip 3 labels to their images", 5),
    ]:
        plan.apply()
        assert (plan.sentence, len(review.ground_truth)) == (sentence, left)
        assert review.undo()
        assert not review.modified
    review.redo()
    review.save()
    box, cut = labelproof.open(path).ground_truth.objects(0)[:2]
    assert box.box == (0, 10, 15, 30)
    assert cut.polygons[0].tolist() == [[220, 10], [240, 10], [240, 30], [220, 50]]


@pytest.mark.parametrize("renumbered", [False, True])
def test_diff_counts_each_change_once(tmp_path, capsys, renumbered):
    old = [
        ("cat", [30 * n, 10, 20, 20], {"id": n + 1, "attributes": {"hidden": False}})
        for n in range(6)
    ]
    new = [old[5], ("dog", *old[1][1:]), ("cat", [60, 10, 28, 40], old[2][2])]
    new += [("cat", old[3][1], {"id": 4, "attributes": {"hidden": True}}), old[4]]
    new += [("bird", [0, 100, 20, 20], {"id": 9})]
    if renumbered:
        new = [(name, box, extra | {"id": n}) for n, (name, box, extra) in enumerate(new, 1)]
    paths = []
    for name, labels in ("old", old), ("new", new):
        (tmp_path / name).mkdir()
        paths.append(write_pair(tmp_path / name, labels, [])[0])
    status, result = run(capsys, "diff", *paths)
    assert (status, set(result["counts"].values()), len(result["changes"])) == (0, {1}, 5)
    assert [row["attributes"] for row in result["changes"] if row["attributes"]] == [
        {"hidden": [False, True]}
    ]
    assert run(capsys, "diff", paths[0], paths[0])[1]["changes"] == []
    assert main(["diff", *map(str, paths)]) == 0
    assert "hidden: false → true" in capsys.readouterr().out
