import gc
import json
import subprocess
import sys
import weakref
from itertools import count
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from labelproof.data.objects import Flag
from labelproof.data.problems import InputError, SaveError
from labelproof.formats import Input, load
from tests.maps.sets import IDS, SEGMENTS, Opened, id_colours, panoptic, picture, snapshot

KILLED_SAVE = """
import os, sys
from pathlib import Path
from tests.maps.test_panoptic import edited

maps, steps = edited(Path(sys.argv[1])), [int(sys.argv[2])]

def die_at_step(event, arguments):
    if event in ("os.rename", "os.remove") and os.path.exists(arguments[0]):
        steps[0] -= 1
        if steps[0] < 0:
            os.kill(os.getpid(), 9)

sys.addaudithook(die_at_step)
maps.save()
"""


def edited(path):
    maps = Opened(path)
    for image in 0, 1:
        maps.paint(maps.add("dog", image), 0, 0, image)
    return maps


def test_rows(tmp_path):
    maps = Opened(panoptic(tmp_path / "gt.json"))
    assert np.array_equal(maps.maps[0], IDS)
    assert maps.names() == ["cat", "cat", "dog", "grass"]
    assert maps.objects.xywh[:4].tolist() == [segment["bbox"] for segment in SEGMENTS]
    assert (maps.objects.flags[:4] & (Flag.CROWD | Flag.STUFF)).tolist() == [0, 0, 1, Flag.STUFF]
    assert (maps.source.colour("cat"), maps.source.colour("dog")) == ("#ff0010", None)
    assert maps.codes() == []


def test_predictions_of_every_kind_take_the_ground_truths_classes(tmp_path):
    truth = panoptic(tmp_path / "gt.json")
    scored = [segment | {"score": 0.5} for segment in SEGMENTS]
    maps = Opened(truth, panoptic(tmp_path / "p.json", scored, images=None, categories=None))
    assert maps.names(1) == ["cat", "cat", "dog", "grass"]
    assert maps.source.is_stuff("grass")
    assert set(maps.objects.score) == {0.5}

    picture(tmp_path / "out/a.png", np.array([[0, 1, 5, 5, 5]] * 3, np.uint8))
    assert Opened(truth, tmp_path / "out").names() == ["cat", "grass"]
    assert Opened(tmp_path / "out", tmp_path / "p.json").names() == ["1", "1", "2", "5"]

    result = {"image_id": 2, "category_id": 2, "bbox": [0, 0, 1, 1], "score": 1}
    (tmp_path / "results.json").write_text(json.dumps([result]))
    project = load([Input(truth), Input(tmp_path / "results.json")])
    assert project.classes[project.sides[1].objects.label[0]] == "dog"


@pytest.mark.parametrize(
    ("change", "code", "words", "rows"),
    [
        ({"id": 8}, "panoptic-segments", "missing from the JSON", 3),
        ({"category_id": 5}, "panoptic-segments", "several segments", 3),
        ({"category_id": 2, "iscrowd": "1"}, "panoptic-segments", "several crowd", 4),
        ({"area": 4}, "stale-area", "panopticapi", 4),
        ({"id": 300}, "duplicate-id", "share an id", 3),
        ({"category_id": None}, "invalid-record", "category_id", 3),
        ({"category_id": 77}, "unknown-class", "missing", 4),
    ],
)
def test_findings(change, code, words, rows, tmp_path):
    maps = Opened(panoptic(tmp_path / "gt.json", [SEGMENTS[0] | change, *SEGMENTS[1:]]))
    finding = maps.findings()[0]
    assert (finding.code, finding.count, len(maps.live())) == (code, 2, rows)
    assert words in finding.message
    assert finding.where.startswith("annotations[0]")


@pytest.mark.parametrize("section", ["images", "categories", "annotations"])
def test_a_section_that_is_no_list(section, tmp_path):
    with pytest.raises(InputError, match=section):
        Opened(Input(panoptic(tmp_path / "gt.json", **{section: 3}), "coco-panoptic"))


def test_missing_maps(tmp_path):
    truth, path = panoptic(tmp_path / "gt.json"), panoptic(tmp_path / "p.json")
    (tmp_path / "p/a.png").unlink()
    (tmp_path / "p").rename(tmp_path / "pngs")
    maps = Opened(truth, path)
    assert (maps.codes(), len(maps.live(1))) == (["invalid-record"], 4)
    (tmp_path / "pngs/b.png").unlink()
    with pytest.raises(InputError, match="no folder"):
        Opened(truth, path)  # and not the ground truth's own maps


def test_only_what_changed_is_rewritten(tmp_path):
    stale = [*SEGMENTS[:3], SEGMENTS[3] | {"area": 99}]
    path = panoptic(tmp_path / "gt.json", stale)
    text, maps = path.read_text(), Opened(path)
    maps.objects.label[0] = maps.label("dog")
    assert maps.save() == [path]
    assert path.read_text() == text.replace('"category_id": 1', '"category_id": 2', 1)

    maps.paint(1, 4, 0)
    assert set(maps.save()) == {path, tmp_path / "gt/a.png"}
    segments = json.loads(path.read_text())["annotations"][0]["segments_info"]
    assert segments[1:] == [stale[1] | {"area": 3, "bbox": [1, 0, 4, 2]}, *stale[2:]]


@pytest.mark.parametrize("seed", range(12))
def test_random_edits_read_back_and_undo(seed, tmp_path):
    split_stuff = [SEGMENTS[0] | {"category_id": 5}, *SEGMENTS[1:]]
    path = panoptic(tmp_path / "gt.json", split_stuff if seed % 2 else SEGMENTS)
    if seed % 3 == 0:
        exact = Image.Quantize.MEDIANCUT  # Pillow's default merges colours that lie close
        Image.fromarray(id_colours(IDS)).quantize(method=exact).save(tmp_path / "gt/a.png")
    files, maps, rng = snapshot(tmp_path), Opened(path), np.random.default_rng(seed)
    first = maps.objects.copy()
    for _ in range(8):
        row = rng.choice([*maps.live(), None, maps.add(rng.choice(["cat", "fox", "owl"]).item())])
        maps.paint(row, rng.integers(5), rng.integers(3))
        if rng.random() < 0.3:
            maps.objects.flags[rng.choice(maps.live())] ^= rng.choice(
                [Flag.CROWD, Flag.DELETED]
            ).item()
        maps.save()
        again = Opened(path)
        assert again.drawn() == maps.drawn()
        assert not [finding for finding in again.findings() if finding.severity != "note"]
    maps.objects = first
    maps.save()
    assert snapshot(tmp_path).items() >= files.items()


def test_a_new_class_needs_a_list_of_categories(tmp_path):
    truth = panoptic(tmp_path / "gt.json")
    maps = Opened(truth, panoptic(tmp_path / "p.json", categories=None))
    maps.objects.label[0] = maps.label("fox")
    assert "no list of categories" in maps.losses()


def test_a_save_killed_at_any_step_leaves_the_old_set_or_the_new(tmp_path):
    old = Opened(panoptic(tmp_path / "old.json"))
    new = edited(tmp_path / "old.json")
    outcomes = []
    for step in count():
        path = panoptic(tmp_path / str(step) / "gt.json")
        command = [sys.executable, "-c", KILLED_SAVE, path, str(step)]
        run = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True)
        assert not run.stderr
        again = Opened(path)
        assert again.codes() == []
        outcomes.append([old.drawn(), new.drawn()].index(again.drawn(0)))
        assert again.drawn(1) == again.drawn(0)
        if not run.returncode:
            break
    assert outcomes == [0] * 7 + [1] * 5  # 3 backups, 3 files and the journal come first


def test_a_failed_save_is_finished_later_unless_the_files_moved_on(tmp_path, monkeypatch):
    path, replace = panoptic(tmp_path / "gt.json"), Path.replace

    def locked(self, target):
        if Path(target) == path:
            raise PermissionError(13, "Permission denied")
        return replace(self, target)

    text, maps = path.read_text(), edited(path)
    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", locked)
        with pytest.raises(SaveError, match="Permission denied"):
            maps.save()
    path.write_text(text + " ")
    with pytest.raises(InputError, match="another program"):
        Opened(path)
    path.write_text(text)
    maps.save()
    assert Opened(path).drawn() == maps.drawn()


def test_a_closed_set_is_freed(tmp_path):
    source = weakref.ref(Opened(panoptic(tmp_path / "gt.json")).source)
    gc.collect()
    assert source() is None


@pytest.mark.parametrize("name", ["../a.png", "/x/a.png", "C:\\x\\a.png", ".\0./a.png", "./a.jpg"])
def test_a_map_is_always_inside_its_folder(name, tmp_path):
    record = {"image_id": 1, "file_name": name, "segments_info": SEGMENTS}
    maps = Opened(panoptic(tmp_path / "gt.json", annotations=[record]))
    assert maps.source.maps == [tmp_path / "gt/a.png"]
