"""What is opened of a folder or an archive, and which images the predictions are about."""

import gc
import os
import tempfile
import unicodedata
import zipfile
from base64 import b64decode

import numpy as np
import pytest
import tifffile
from PIL import Image

from labelproof.data.objects import Flag
from labelproof.data.problems import AmbiguousInput, InputError, LossySave
from labelproof.formats import EXPORTS, Input, archives, draft, read_photo, recognise, summarise
from tests.formats.samples import (
    annotation,
    dataset,
    findings,
    opened,
    photo,
    result,
    summary,
    voc,
    voc_object,
    write,
)
from tests.sources import save_source


def scattered(count, each=3):
    """A dataset with ids from 1, whose boxes differ from image to image."""
    corners = np.random.default_rng(0).integers(0, [190, 90], (count, each, 2)).tolist()
    records = [annotation(at, bbox=[*xy, 8, 8]) for at, on in enumerate(corners, 1) for xy in on]
    return dataset(records, {at: f"{count + 1 - at}.jpg" for at in range(1, count + 1)})


def against(tmp_path, truth, results, **options):
    results = [result(**own) for own in results]
    paths = write(tmp_path / "gt.json", truth), write(tmp_path / "p.json", results)
    return opened(*paths, **options)


@pytest.mark.parametrize("named", [True, False])
def test_ids_that_are_file_names_pair_by_name_though_they_collide(named, tmp_path):
    truth = scattered(6)
    results = [own | {"image_id": 7 - own["image_id"]} for own in truth["annotations"]]
    results = [own | {"file_name": f"{own['image_id']}.jpg"} if named else own for own in results]
    project = against(tmp_path, truth, results)
    assert summary(project, 1) == summary(project)


@pytest.mark.parametrize(("shift", "cause"), [(-1, "one too low"), (1, "one too high")])
def test_ids_that_are_off_by_one_forbid_a_score(shift, cause, tmp_path):
    truth = scattered(4)
    results = [own | {"image_id": own["image_id"] + shift} for own in truth["annotations"]]
    (found,) = [f for f in against(tmp_path, truth, results).sides[1].findings if f.blocking]
    assert cause in found.message


def test_predictions_on_few_images_are_asked_about(tmp_path):
    truth = scattered(20)
    results = truth["annotations"][:12]
    with pytest.raises(AmbiguousInput, match=r"only 4 of the 20 images.*--split") as asked:
        against(tmp_path, truth, results)
    answered = [against(tmp_path, truth, results, **own) for own in asked.value.answers.values()]
    assert [len(project.images) for project in answered] == [4, 20]
    assert [len(project.sides[0].objects) for project in answered] == [12, 60]
    assert not findings(answered[0], "image-pairing")


@pytest.mark.parametrize("seed", range(8))
def test_a_weak_model_gets_its_score(seed, tmp_path):
    truth, rng = scattered(60, each=5), np.random.default_rng(seed)
    few = [own for own in truth["annotations"] if rng.random() < 0.02 * seed]
    astray = [annotation(at, bbox=[*rng.integers(0, 90, 2).tolist(), 8, 8]) for at in range(1, 61)]
    for results in few, astray:
        project = against(tmp_path, truth, results)
        assert len(project.images) == 60
        assert not any(finding.blocking for finding in project.sides[1].findings)


@pytest.mark.parametrize(
    ("name", "stem"),
    [
        ("day/im.jpg", "day_im"),
        ("é.jpg", unicodedata.normalize("NFD", "é")),
        ("0a1b2c3d-cat.jpg", "cat"),
    ],
)
def test_other_spellings_of_a_name(name, stem, tmp_path):
    truth = write(tmp_path / "gt.json", dataset(images={1: name, 2: "night/im.jpg"}))
    write(tmp_path / f"p/{stem}.txt", "0 .5 .5 .2 .2 .9")
    assert summary(opened(truth, tmp_path / "p"), 1)[0][0] == name


def test_labels_of_an_annotation_tool_may_have_confidences(tmp_path):
    shape = {"label": "cat", "shape_type": "rectangle", "points": [[1, 1], [9, 9]], "score": 0.7}
    write(tmp_path / "gt/a.json", {"imagePath": "a.jpg", "shapes": [shape]})
    write(tmp_path / "other/a.xml", voc(voc_object()))
    assert opened(tmp_path / "gt", tmp_path / "other", people=None).people


def test_the_named_folder_wins_over_its_subfolders(tmp_path):
    write(tmp_path / "set/a.xml", voc(voc_object("new")))
    write(tmp_path / "set/old/a.xml", voc(voc_object("old")))
    write(tmp_path / "set/export/coco.json", dataset([annotation()]))
    project = opened(tmp_path / "set")
    assert [row[:2] for row in summary(project)] == [("a.jpg", "new")]
    assert project.summary.data[0]["left_aside"] == ["export/coco.json", "old/a.xml"]
    assert summarise(Input(tmp_path / "set")).line == project.summary.line


def test_labels_and_predictions_in_one_folder_are_not_one_set(tmp_path):
    write(tmp_path / "truth/a.txt", "0 .5 .5 .2 .2")
    write(tmp_path / "model/a.txt", "0 .5 .5 .2 .2 .9")
    with pytest.raises(InputError, match="labels, in truth, and predictions, in model"):
        opened(tmp_path)


def test_maps_win_over_an_export_below_them(tmp_path):
    project = opened(write(tmp_path / "gt.json", dataset([annotation()])))
    side = project.sides[0]
    draft("coco-panoptic", side.source, side.objects, project.classes).write(tmp_path / "masks/old")
    photo(tmp_path / "masks/z.png", mode="L")
    again = opened(tmp_path / "masks")
    assert (again.sides[0].source.format, len(again.images)) == ("maps", 1)
    assert "old/panoptic.json left aside" in again.summary.line


def zipped(path, contents):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in contents.items():
            archive.writestr(name, content)
    return path


def test_an_archive_opens_and_is_never_written_to(tmp_path):
    contents = {
        "job/Annotations/a.xml": voc(voc_object(), voc_object(corners="wxyz")),
        "job/JPEGImages/a.jpg": photo(tmp_path / "a.jpg").read_bytes(),
        "__MACOSX/job/._a.xml": "",
    }
    path = zipped(tmp_path / "export.zip", contents)
    assert recognise(path).role == "ground_truth"
    project = opened(path)
    side, file = project.sides[0], project.images.photos[0]
    assert summary(project) == [("a.jpg", "cat", (10, 20, 30, 40))]
    assert side.findings[0].file == str(path / "job/Annotations/a.xml")
    with pytest.raises(LossySave, match="save_as"):
        save_source(side.source, side.objects, project.classes)
    draft("yolo", side.source, side.objects, project.classes).write(tmp_path / "y", photos="link")
    del project, side
    gc.collect()
    assert (file.exists(), (tmp_path / "y/images/a.jpg").exists()) == (False, True)


@pytest.mark.parametrize("form", ["coco", "cvat", "label-studio", "csv"])
def test_an_archive_of_one_file_converts_as_that_file_does(form, tmp_path):
    project = opened(write(tmp_path / "gt.json", dataset([annotation(by="me")] * 2)))
    file, written = tmp_path / f"a{EXPORTS[form].suffix}", []
    draft(form, project.sides[0].source, project.sides[0].objects, project.classes).write(file)
    for path in file, zipped(tmp_path / "a.zip", {file.name: file.read_bytes()}):
        again = opened(path)
        side, target = again.sides[0], tmp_path / path.suffix[1:] / file.name
        side.objects.flags[0] |= Flag.DELETED
        draft(form, side.source, side.objects, again.classes).write(target)
        written.append(target.read_bytes())
        assert not again.summary.sets[0].left_aside
    assert written[0] == written[1] != file.read_bytes()


def test_archives_that_cannot_be_read(tmp_path, monkeypatch):
    (tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temporary"))
    with pytest.raises(InputError, match=r"Cannot unpack .*cut\.zip"):
        opened(write(tmp_path / "cut.zip", b"PK\3\4"))
    with pytest.raises(InputError, match=r"none\.zip holds no annotations"):
        opened(zipped(tmp_path / "none.zip", {"a.md": ""}))
    (link := zipfile.ZipInfo("a.txt")).external_attr = 0o120777 << 16
    for name in "../a.txt", "x/../../a.txt", "..\\a.txt", "/a.txt", "C:/a.txt", link:
        with pytest.raises(InputError, match="is a link or leads out of the archive"):
            opened(zipped(tmp_path / "out.zip", {name: "0 .5 .5 .2 .2"}))
    monkeypatch.setattr(archives, "_ALWAYS_UNPACKED", 10**5)
    with pytest.raises(InputError, match="too much for a temporary folder"):
        opened(zipped(tmp_path / "huge.zip", {"a.txt": " " * 10**6}))
    assert not list((tmp_path / "temporary").iterdir())


@pytest.mark.parametrize(
    ("layout", "content"),
    [
        ("BDD100K", [{"name": "a.jpg", "labels": [{"category": "car", "box2d": {"x1": 1}}]}]),
        ("YOLACT", {"images": [{"image_id": 1, "dets": [{"score": 1, "bbox": [1, 1, 5, 5]}]}]}),
        ("Supervisely", {"size": {}, "objects": [{"classTitle": "cat"}]}),
    ],
)
def test_a_layout_that_is_not_read_is_named(layout, content, tmp_path):
    for path in write(tmp_path / "a.json", content), tmp_path:
        with pytest.raises(InputError, match=layout):
            opened(path)


def test_an_encoding_is_named_and_kept(tmp_path):
    path = write(
        tmp_path / "a.csv", "image,class,xmin,ymin,xmax,ymax\na,狗,1,1,5,5\n".encode("gbk")
    )
    with pytest.raises(InputError, match=r"line 2.*--encoding"):
        opened(path)
    with pytest.raises(InputError, match="Unknown encoding"):
        opened(Input(path, encoding="rot13"))
    project = opened(Input(path, encoding="gbk"))
    assert project.classes == ["狗"]
    save_source(project.sides[0].source, project.sides[0].objects, ["猫"])
    assert "a,猫,1" in path.read_bytes().decode("gbk")


@pytest.mark.parametrize("form", ["coco", "voc", "yolo", "csv", "labelme", "cvat"])
def test_file_names_that_are_not_unicode(form, tmp_path):
    stem = os.fsdecode(b"caf\xe9")
    try:
        write(tmp_path / f"labels/{stem}.txt", "0 .5 .5 .2 .2")
    except (OSError, UnicodeError):
        pytest.skip("This file system takes only Unicode names.")
    photo(tmp_path / f"images/{stem}.jpg")
    project = opened(tmp_path / "labels")
    assert project.images.names == ["café.jpg"]
    side = project.sides[0]
    draft(form, side.source, side.objects, project.classes).write(tmp_path / "out")
    again = opened(Input(tmp_path / "out", form))
    assert again.images.photos == project.images.photos


def test_photos_are_found_in_kitti_s_folders_but_not_in_another_set_s(tmp_path):
    write(tmp_path / "kitti/training/label_2/1.txt", "Car 0 0 0 10 10 50 50 1 1 1 1 1 1 0")
    file = photo(tmp_path / "kitti/training/image_2/1.png")
    assert opened(tmp_path / "kitti").images.photos == [file]
    write(tmp_path / "roads_yolo/labels/1.txt", "0 .5 .5 .2 .2")
    photo(tmp_path / "roads/1.png")
    assert opened(tmp_path / "roads_yolo").images.photos == [None]


def test_an_exif_rotation_that_nothing_confirms_is_reported(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    write(tmp_path / "labels/a.txt", "0 .5 .5 .2 .2")
    photo(tmp_path / "images/a.jpg", exif=exif)
    project = opened(tmp_path / "labels")
    assert project.images.size(0) == (100, 200)
    assert "EXIF" in findings(project, "image-size")[0].message
    assert read_photo(project.images.photos[0], (100, 200), longest=50).shape == (50, 25, 3)


@pytest.mark.parametrize("planes", ["contig", "separate"])
@pytest.mark.parametrize(("bands", "kind"), [(3, "f4"), (5, "u2"), (5, "u1"), (2, "f8")])
def test_tiff_photos_of_floats_or_many_bands(bands, kind, planes, tmp_path):
    samples = np.zeros((10, 20, bands), kind)
    samples[:5, :, 0] = 255
    stored = samples if planes == "contig" else np.moveaxis(samples, 2, 0)
    tifffile.imwrite(tmp_path / "a.tif", stored, photometric="minisblack", planarconfig=planes)
    write(tmp_path / "a.txt", "0 .5 .5 .2 .2")
    assert opened(tmp_path).images.size(0) == (20, 10)
    assert read_photo(tmp_path / "a.tif", (20, 10))[[0, 9], 0, 0].tolist() == [255, 0]


def test_a_heic_photo_is_upright(tmp_path):
    red_left_half_turned_clockwise = b64decode(
        "AAAAHGZ0eXBoZWljAAAAAG1pZjFoZWljbWlhZgAAAchtZXRhAAAAAAAAACFoZGxyAAAAAAAAAABwaWN0AAAAAAAA"
        "AAAAAAAAAAAAADRpbG9jAAAAAERAAAIAAQAAAAAB7AABAAAAAAAAACIAAgAAAAACDgABAAAAAAAAACQAAAA4aWlu"
        "ZgAAAAAAAgAAABVpbmZlAgAAAAABAABodmMxAAAAABVpbmZlAgAAAQACAABFeGlmAAAAAA5waXRtAAAAAAABAAAB"
        "B2lwcnAAAADmaXBjbwAAAHZodmNDAQNwAAAAkAAAAAAAHvAA/P34+AAADwNgAAEAGEABDAH//wNwAAADAJAAAAMA"
        "AAMAHroCQGEAAQAqQgEBA3AAAAMAkAAAAwAAAwAeoCCBBZbq5Ka5uAhoMCAAAAMDIAAAAwAhYgABAAZEAcFzwIkA"
        "AAATY29scm5jbHgAAQANAAaAAAAAFGlzcGUAAAAAAAAAQAAAAEAAAAAoY2xhcAAAAEAAAAABAAAAIAAAAAEAAAAA"
        "AAAAAv///+AAAAACAAAAEHBpeGkAAAAAAwgICAAAAAlpcm90AwAAABlpcG1hAAAAAAAAAAEAAQaBAgMFhIYAAAAa"
        "aXJlZgAAAAAAAAAOY2RzYwACAAEAAQAAAE5tZGF0AAAAHigBrwQY+Mpx1//0sp++oC7Y42B/6v4phYv7sDu7/AAA"
        "AAZFeGlmAABNTQAqAAAACAABARIAAwAAAAEABgAAAAAAAA=="
    )
    path = write(tmp_path / "a.HEIC", red_left_half_turned_clockwise)
    write(tmp_path / "a.txt", "0 .5 .5 .2 .2")
    assert opened(tmp_path).images.size(0) == (32, 64)
    assert (read_photo(path, (32, 64))[[2, 60], 16, 0] > 128).tolist() == [True, False]
