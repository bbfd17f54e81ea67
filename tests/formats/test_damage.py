"""Damaged files end in findings or a clear error, and whatever opens can be saved."""

import random
import re

import numpy as np
import pytest

from labelproof.data.objects import Flag
from labelproof.data.problems import InputError
from labelproof.formats import EXPORTS, draft, files, load
from tests.formats.samples import dataset, opened, snapshot, with_added, write
from tests.formats.test_round_trip import CASES
from tests.sources import losses_of, save_source

TOKENS = [b"", b"null", b"-1", b"1e999", b"NaN", b"[]", b"{}", b'""', b"9" * 40, b"\xff", b"\n"]


def damaged(data, rng):
    start, end = rng.choice([match.span() for match in re.finditer(rb'"\w*"|[\w.]+|\S', data)])
    return data[:start] + rng.choice(TOKENS) + (data[end:] if rng.random() < 0.95 else b"")


@pytest.mark.parametrize("case", CASES)
def test_damaged_files(case, tmp_path):
    rng, inputs = random.Random(1), case(tmp_path)
    originals = {path: data for path, data in snapshot(tmp_path).items() if path.suffix != ".jpg"}
    for _ in range(30):
        path = rng.choice(sorted(originals))
        path.write_bytes(damaged(originals[path], rng))
        try:
            project = load(inputs)
        except InputError:
            pass
        else:
            side = project.sides[-1]
            assert np.isfinite(side.objects.xywh).all()
            assert (project.images.sizes > 0).all()
            assert {len(column) for column in side.source.object_fields().values()} <= {
                len(side.objects)
            }
            drafted = draft(rng.choice(list(EXPORTS)), side.source, side.objects, project.classes)
            assert all(loss.endswith(".") for loss in drafted.losses)
            objects = with_added(side.objects, 0)
            objects.label[: len(side.objects) : 2] = len(project.classes)
            objects.xywh[:, 0] += 1
            objects.flags[0] |= Flag.DELETED
            if not losses_of(side.source, objects, [*project.classes, "new"]):
                save_source(side.source, objects, [*project.classes, "new"])
                save_source(side.source, side.objects, project.classes)
        path.write_bytes(originals[path])


def test_limits_and_missing_files(tmp_path, monkeypatch):
    with pytest.raises(InputError, match="does not exist"):
        opened(tmp_path / "gt.json")
    monkeypatch.setattr(files, "MAX_FILE_BYTES", 10)
    with pytest.raises(InputError, match="larger than the limit"):
        opened(write(tmp_path / "gt.json", dataset()))
    monkeypatch.setattr(files, "MAX_FILES", 1)
    with pytest.raises(InputError, match="Choose a folder inside it"):
        opened(tmp_path)


def test_progress_can_cancel(tmp_path):
    def cancel(step, done):
        if done is not None:
            raise KeyboardInterrupt

    write(tmp_path / "a.txt", "0 .5 .5 .1 .1")
    with pytest.raises(KeyboardInterrupt):
        opened(tmp_path, progress=cancel)
