"""Damaged label maps end in findings or a clear error, and whatever opens can be saved."""

import os
import random

import numpy as np
import pytest

import labelproof
from labelproof.data.problems import InputError
from tests.formats.test_damage import damaged
from tests.maps.sets import LABELS, Opened, panoptic, picture, snapshot

ROUNDS = 15 * int(os.environ.get("LABELPROOF_TEST_SEEDS", "2"))
COLOURS = np.array([[0, 0, 0], [200, 0, 0], [0, 90, 255]], np.uint8)
TABLES = {
    "classes.csv": "id,name,colour,kind\n0,soil,#000000,stuff\n1,leaf,#c80000,thing\n2,a,,\n",
    "classes.json": '[{"id": 0, "name": "soil", "color": [0, 0, 0]}, {"id": 1, "name": "leaf"}]',
    "labelmap.txt": "# label:color\nsoil:0,0,0::\nleaf:200,0,0::\nstone:0,90,255::\n",
    "data.yaml": "names:\n  0: soil\n  1: leaf\n  2: stone\n",
}


def semantic(name, write=picture, table="classes.csv"):
    def pair(folder):
        for side in "gt", "pred":
            (folder / side).mkdir()
            write(folder / side / name)
        (folder / "gt" / table).write_text(TABLES[table])
        return folder / "gt", folder / "pred"

    return pair


def panoptic_pair(folder):
    return panoptic(folder / "gt.json"), panoptic(folder / "pred.json")


SETS = {
    "grey": semantic("a.png", table="data.yaml"),
    "palette": semantic("a.png", lambda p: picture(p, palette=COLOURS.tobytes()), "classes.json"),
    "colours": semantic("a.png", lambda path: picture(path, COLOURS[LABELS]), "labelmap.txt"),
    "instances": semantic("a_instanceIds.png", lambda p: picture(p, LABELS * np.uint16(13000))),
    "tiff": semantic("a.tif", lambda path: picture(path, LABELS.astype(np.uint16))),
    "bmp": semantic("a.bmp"),
    "npy": semantic("a.npy", lambda path: np.save(path, LABELS.astype(np.float32))),
    "npz": semantic("a.npz", lambda path: np.savez(path, labels=LABELS, other=[1])),
    "scores": semantic("a.npy", lambda path: np.save(path, np.eye(3)[LABELS])),
    "panoptic": panoptic_pair,
}


def with_other_bytes(data, rng):
    at = rng.randrange(min(len(data), rng.choice([40, 160, len(data)])))
    other = bytes([rng.choice([0, 1, 2, 4, 16, 127, 255, rng.randrange(256)])])
    return data[:at] + rng.choice([other + data[at + 1 :]] * 8 + [data[at + 1 :], b""])


@pytest.mark.filterwarnings("ignore:::PIL")  # it warns of damaged TIFF tags, and goes on
@pytest.mark.parametrize("name", SETS)
def test_damaged_maps(name, tmp_path):
    rng, paths = random.Random(name), SETS[name](tmp_path)
    originals, opened = snapshot(tmp_path), 0
    for _ in range(ROUNDS):
        path = rng.choice(sorted(originals))
        is_text = path.suffix in (".json", ".csv", ".txt", ".yaml")
        path.write_bytes((damaged if is_text else with_other_bytes)(originals[path], rng))
        try:
            review = labelproof.open(*paths, as_is=True)
            assert all(0 <= figure <= 1 for figure in review.metrics.values() if figure is not None)
            assert all(finding.message for finding in review.findings)
            maps = Opened(paths[0])
        except InputError as error:
            assert str(tmp_path) in str(error)  # noqa: PT017
        else:
            opened += 1
            if len(rows := maps.live()):
                maps.objects.label[rows[0]] = maps.objects.label[rows[-1]]
                if not maps.losses():
                    maps.save()
                    assert Opened(paths[0]).drawn() == maps.drawn()
        for path, data in originals.items():
            path.write_bytes(data)
    assert opened
