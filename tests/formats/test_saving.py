import json
import os
import time
from contextlib import nullcontext, suppress
from itertools import count
from pathlib import Path

import pytest

from labelproof.data.masks import Polygons, Runs
from labelproof.data.objects import Flag
from labelproof.data.problems import LossySave, SaveError
from labelproof.data.progress import quietly
from labelproof.formats import EXPORTS, draft, write_atomically
from labelproof.formats.safe_writing import FileSet, backup_of, write_new_folder
from tests.formats.samples import (
    annotation,
    dataset,
    opened,
    photo,
    result,
    set_box,
    snapshot,
    summary,
    voc,
    voc_object,
    with_added,
    write,
)
from tests.sources import losses_of, save_source

posix_only = pytest.mark.skipif(os.name == "nt", reason="needs POSIX links, folders and modes")


@pytest.fixture
def labels(tmp_path):
    for stem in "ab":
        photo(tmp_path / f"images/{stem}.jpg")
        write(tmp_path / f"labels/{stem}.txt", "0  0.5 0.5 0.2 0.2\r\n0 .1 .1 .5 .1 .3 .6\r\n")
    return tmp_path / "labels"


@pytest.mark.parametrize("style", [{}, {"indent": 2}, {"separators": (",", ":")}])
def test_coco_edits_follow_the_layout_of_the_file(tmp_path, style):
    records = [annotation(id=n, area=1200, iscrowd=0, extra={"n": n}) for n in (1, 2)]
    records.append(annotation(id=50, bbox=None))
    path = write(tmp_path / "gt.json", json.dumps(dataset(records), **style))
    side = opened(path).sides[0]
    set_box(side.objects, 0, (1, 2, 4.5, 6))
    side.objects.flags[0] |= Flag.DIFFICULT
    side.objects.flags[1] |= Flag.DELETED
    save_source(side.source, with_added(side.objects, 1, 2), ["cat", "dog", "owl"])

    records[0] |= {"bbox": [1, 2, 3.5, 4], "area": 14, "difficult": 1}
    new = {"id": 51} | annotation(2, 3, bbox=[1, 2, 2, 2], area=4, iscrowd=0, segmentation=[])
    expected = dataset([records[0], records[2], new], categories={1: "cat", 2: "dog", 3: "owl"})
    assert path.read_text() == json.dumps(expected, **style)


def test_a_moved_mask_keeps_its_short_parts(tmp_path):
    shape = [[0, 0, 9, 0, 0, 9], [1, 2]]
    path = write(tmp_path / "gt.json", dataset([annotation(segmentation=shape)]))
    side = opened(path).sides[0]
    side.objects.mask[0] = side.objects.mask[0].moved(1, 0)
    save_source(side.source, side.objects, ["cat", "dog"])
    saved = json.loads(path.read_text())["annotations"][0]["segmentation"]
    assert saved == [[1, 0, 10, 0, 1, 9], [1, 2]]


def test_a_mask_added_to_a_dataset_gets_a_box(tmp_path):
    path = write(tmp_path / "gt.json", dataset())
    side = opened(path).sides[0]
    save_source(
        side.source,
        with_added(side.objects, 0, mask=Polygons([[1, 2, 9, 2, 1, 8]])),
        ["cat", "dog"],
    )
    assert json.loads(path.read_text())["annotations"][0]["bbox"] == [1, 2, 8, 6]


def test_yolo_rewrites_only_the_changed_fields(labels):
    side = opened(labels).sides[0]
    set_box(side.objects, 0, (0, 0, 100, 50))
    assert save_source(side.source, side.objects, ["0"]) == [labels / "a.txt"]
    expected = b"0  0.250000 0.250000 0.500000 0.500000\r\n0 .1 .1 .5 .1 .3 .6\r\n"
    assert (labels / "a.txt").read_bytes() == expected
    assert save_source(side.source, side.objects, ["0"]) == []


def test_voc_rewrites_only_the_changed_fields(tmp_path):
    text = voc(voc_object(corners=("10.0", 20, 40, 60)), voc_object("dog"))
    path = write(tmp_path / "gt/a.xml", text)
    side = opened(path.parent).sides[0]
    set_box(side.objects, 0, (10, 20, 45.5, 60))
    side.objects.flags[1] |= Flag.DELETED
    save_source(side.source, side.objects, ["cat", "dog"])
    assert path.read_text() == voc(voc_object(corners=("10.0", 20, 45.5, 60)))


def test_a_darknet_set_learns_a_new_class(tmp_path):
    config = write(tmp_path / "obj.data", "classes = 1\nnames = data/obj.names\n")
    names = write(tmp_path / "obj.names", "cat\n")
    write(tmp_path / "obj/a.txt", "0 .5 .5 .2 .2\n2 .5 .5 .2 .2\n")
    project = opened(config)
    side = project.sides[0]
    side.objects.label[0] = 2
    save_source(side.source, side.objects, [*project.classes, "owl"])
    assert names.read_text() == "cat\n1\n2\nowl\n"
    assert config.read_text().startswith("classes = 4\n")


def test_losses_are_named_and_nothing_is_written(labels):
    before = snapshot(labels)
    side = opened(labels).sides[0]
    side.objects.flags[0] |= Flag.CROWD
    set_box(side.objects, 1, (0, 0, 5, 5))
    side.objects.label[2] = 1
    objects = with_added(side.objects, 0, mask=Runs.from_lengths([5, 5, 19990], (200, 100)))
    objects = with_added(objects, 0, mask=Polygons([[0, 0, 5, 0, 0, 5]] * 2))
    losses = losses_of(side.source, objects, ["0", "owl"])
    for loss, word in zip(losses, ["crowd", "bounds", "owl", "run-length", "several"], strict=True):
        assert word in loss
    with pytest.raises(LossySave, match="crowd"):
        save_source(side.source, objects, ["0", "owl"])
    assert snapshot(labels) == before


def test_results_cannot_name_a_new_class(tmp_path):
    project = opened(write(tmp_path / "gt.json", dataset()), write(tmp_path / "p.json", [result()]))
    side = project.sides[1]
    side.objects.label[0] = 2
    assert "owl" in losses_of(side.source, side.objects, ["cat", "dog", "owl"])[0]


def test_a_backup_is_never_overwritten(labels):
    original = (labels / "a.txt").read_bytes()
    for right in (50, 60):
        side = opened(labels).sides[0]
        set_box(side.objects, 0, (0, 0, right, 50))
        save_source(side.source, side.objects, ["0"])
    assert (labels / "a.txt.labelproof.bak").read_bytes() == original
    assert side.source.owns(labels / "../labels/a.txt")
    assert side.source.owns(labels / "a.txt.labelproof.bak")
    assert not side.source.owns(labels / "report.csv")


def test_a_file_changed_by_another_program_stops_the_whole_save(labels):
    side = opened(labels).sides[0]
    side.objects.flags[:] |= Flag.DELETED
    write(labels / "b.txt", "0 .1 .1 .1 .1\n")
    before = snapshot(labels)
    with pytest.raises(SaveError, match=r"b\.txt was changed by another program"):
        save_source(side.source, side.objects, ["0"])
    assert snapshot(labels) == before


class Stop(Exception):
    pass


def stopping_at(moment):
    calls = count()

    def progress(step, done):
        if next(calls) >= moment:
            raise Stop

    return progress


def test_a_save_that_is_cancelled_at_any_moment_leaves_no_trace(labels):
    side, before, listed = opened(labels).sides[0], snapshot(labels), sorted(labels.iterdir())
    side.objects.flags[:] |= Flag.DELETED
    for moment in count():
        with suppress(Stop):
            side.source.pending(side.objects, ["0"], stopping_at(moment)).write()
            break
        assert (snapshot(labels), sorted(labels.iterdir())) == (before, listed)
    assert moment > 4
    assert set(snapshot(labels).values()) == {b""}  # since it was then too late to cancel


@pytest.mark.parametrize("replace", [False, True])
def test_an_export_that_is_cancelled_at_any_moment_leaves_no_trace(labels, tmp_path, replace):
    side, target = opened(labels).sides[0], tmp_path / "out"
    if replace:
        write(target / "a.xml", voc(voc_object("old")))
    before, listed = snapshot(tmp_path), sorted(tmp_path.rglob("*"))
    drafted = draft("voc", side.source, side.objects, ["cat"])
    for moment in count():
        with suppress(Stop):
            drafted.write(target, replace, stopping_at(moment))
            break
        assert (snapshot(tmp_path), sorted(tmp_path.rglob("*"))) == (before, listed)
    assert moment > 2
    assert len(opened(target).sides[0].objects) == 4


def test_every_file_of_a_large_new_folder_is_flushed(tmp_path, monkeypatch):
    flushed = set()
    monkeypatch.setattr(os, "fsync", lambda descriptor: flushed.add(os.fstat(descriptor).st_ino))
    write_new_folder(tmp_path / "out", {f"{n}.txt": b"" for n in range(1100)}, quietly)
    files = {path.stat().st_ino for path in (tmp_path / "out").iterdir()}
    folders = {path.stat().st_ino for path in (tmp_path, tmp_path / "out") if os.name == "posix"}
    assert flushed == files | folders


@posix_only
def test_a_save_flushes_the_folder_after_the_backups_and_after_the_files(labels, monkeypatch):
    side, seen = opened(labels).sides[0], []

    def fsync(descriptor):
        if os.fstat(descriptor).st_ino == labels.stat().st_ino:
            seen.append((backup_of(labels / "a.txt").exists(), (labels / "a.txt").stat().st_size))

    size = (labels / "a.txt").stat().st_size
    monkeypatch.setattr(os, "fsync", fsync)
    side.objects.flags[:] |= Flag.DELETED
    save_source(side.source, side.objects, ["0"])
    assert seen == [(True, size), (True, 0)]


@pytest.mark.parametrize("refusals", [3, 99])
def test_a_replace_that_is_refused_for_a_moment_is_tried_again(tmp_path, monkeypatch, refusals):
    path, attempts, replace = write(tmp_path / "a", "old"), count(), Path.replace

    def busy(*paths):
        if next(attempts) < refusals:
            raise PermissionError(13, "The file is being used by another process")
        return replace(*paths)

    monkeypatch.setattr(Path, "replace", busy)
    monkeypatch.setattr(time, "sleep", lambda _: None)
    with pytest.raises(SaveError, match="another process") if refusals > 3 else nullcontext():
        write_atomically(path, b"new")
    assert snapshot(tmp_path) == {path: b"old" if refusals > 3 else b"new"}


@posix_only
@pytest.mark.parametrize("target", ["shared.txt", "labels/a.txt"])
@pytest.mark.parametrize("edited", ["a", "ab", "bc"])
def test_files_that_are_links_to_one_file_each_keep_their_own(tmp_path, target, edited):
    row = "0 0.5 0.5 0.2 0.2\n"
    write(tmp_path / target, row)
    (tmp_path / "labels").mkdir(exist_ok=True)
    paths = {stem: tmp_path / f"labels/{stem}.txt" for stem in "abc"}
    for stem, path in paths.items():
        photo(tmp_path / f"images/{stem}.jpg")
        if not path.exists():
            path.symlink_to(tmp_path / target)
    files = opened(tmp_path / "labels").sides[0].source.files
    files.save({paths[stem]: stem.encode() for stem in edited})
    assert [path.read_text() for path in paths.values()] == [
        stem if stem in edited else row for stem in paths
    ]
    files.save({paths["c"]: b"last"})
    assert [path.read_text() for path in paths.values()] == [row, row, "last"]
    assert (tmp_path / target).read_text() == row


@posix_only
def test_a_link_of_its_own_is_followed_and_a_linked_folder_is_not_written_twice(tmp_path):
    target, files = write(tmp_path / "store/a.txt", "old"), FileSet()
    (link := tmp_path / "a.txt").symlink_to(target)
    files.read(link)
    files.save({link: b"new"})
    assert (link.is_symlink(), target.read_text()) == (True, "new")

    (tmp_path / "other").symlink_to(target.parent)
    files, twin = FileSet(), tmp_path / "other/a.txt"
    files.read(target), files.read(twin)
    with pytest.raises(SaveError, match="are one file"):
        files.save({target: b"1", twin: b"2"})
    assert target.read_text() == "new"


def test_the_temporary_files_of_a_save_in_progress_are_left_alone(labels):
    side = opened(labels).sides[0]
    side.objects.flags[:] |= Flag.DELETED
    write(labels / f".labelproof-{'0' * 32}.tmp", "of an earlier release")
    elsewhere = write(labels / ".labelproof-1-1-0a.tmp", "of another computer")
    os.utime(write(labels / ".labelproof-1-1-0b.tmp", "of another computer, long ago"), (0, 0))

    def meanwhile(step, done):
        write_atomically(labels / "report.csv", b"")

    assert len(side.source.pending(side.objects, ["0"], meanwhile).write()) == 2
    assert list(labels.glob(".*")) == [elsewhere]


def test_the_order_of_classes_outlasts_a_second_save(tmp_path):
    write(tmp_path / "gt/a.xml", voc(voc_object("cat"), voc_object("dog")))
    side = opened(tmp_path / "gt").sides[0]
    side.objects.flags[0] |= Flag.DELETED
    for right in 50, 60:
        set_box(side.objects, 1, (10, 20, right, 60))
        save_source(side.source, side.objects, ["cat", "dog"])
        assert opened(tmp_path / "gt").classes == ["cat", "dog"]


def test_a_file_is_known_by_any_of_its_names(labels, tmp_path):
    """As where names ignore case."""
    (tmp_path / "other.txt").hardlink_to(labels / "a.txt")
    assert opened(labels).sides[0].source.owns(tmp_path / "other.txt")


def test_a_full_disk_replaces_nothing_and_the_save_can_be_repeated(labels, monkeypatch):
    side, before, calls = opened(labels).sides[0], snapshot(labels), []
    side.objects.flags[:] |= Flag.DELETED

    def fsync(descriptor):
        calls.append(descriptor)
        if len(calls) == 2:
            raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises(SaveError, match="No space"):
        save_source(side.source, side.objects, ["0"])
    assert snapshot(labels) == before
    assert len(save_source(side.source, side.objects, ["0"])) == 2


@posix_only
def test_atomic_writes_keep_links_and_permissions(tmp_path):
    target, link = write(tmp_path / "target", "old"), tmp_path / "link"
    target.chmod(0o640)
    link.symlink_to(target)
    write_atomically(link, b"new")
    assert link.is_symlink()
    assert (target.read_bytes(), target.stat().st_mode & 0o777) == (b"new", 0o640)
    with pytest.raises(SaveError, match="Cannot write"):
        write_atomically(tmp_path / "no/such/folder", b"")


def test_objects_know_their_place(labels, tmp_path):
    assert opened(labels).sides[0].source.locate(3) == (str(labels / "b.txt"), "line 2")
    path = write(tmp_path / "gt.json", dataset([annotation(404), annotation(id=4711)]))
    source = opened(path).sides[0].source
    assert source.locate(0) == (str(path), "annotations[1], id 4711")
    assert source.locate(1) == (str(path), "added in this review")


def test_line_breaks_in_xml_attributes_outlast_an_edit(tmp_path):
    box = '<box label="cat" xtl="1" ytl="2" xbr="5" ybr="6" note="one&#10;two&#9;three"/>'
    text = f'<annotations><image name="a.jpg" width="9" height="9">{box}</image></annotations>'
    side = opened(path := write(tmp_path / "gt.xml", text)).sides[0]
    side.objects.xywh[0, 0] = 2
    save_source(side.source, side.objects, ["cat"])
    assert opened(path).sides[0].source.object_fields()["note"] == ["one\ntwo\tthree"]


@pytest.mark.parametrize("form", ["voc", "yolo", "kitti", "csv", "cvat"])
@pytest.mark.parametrize("name", ["\u0645\u06cc\u200c\u0632", "\U0001f469\u200d\U0001f527"])
def test_class_names_with_joiners_are_read_and_saved(tmp_path, form, name):
    truth = write(tmp_path / "gt.json", dataset([annotation()], categories={1: name}))
    side, path = opened(truth).sides[0], tmp_path / f"out{EXPORTS[form].suffix}"
    draft(form, side.source, side.objects, [name]).write(path)
    project = opened(truth, path)
    set_box(project.sides[1].objects, 0, (1, 2, 3, 4))
    save_source(project.sides[1].source, project.sides[1].objects, project.classes)
    assert summary(opened(truth, path), 1) == [("a.jpg", name, (1, 2, 2, 2))]
