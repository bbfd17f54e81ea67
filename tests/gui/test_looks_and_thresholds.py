import json
from threading import Event

import numpy as np
import pytest
from PIL import Image
from PySide6.QtWidgets import QApplication

from labelproof.formats.embeddings import VisionModel
from tests.formats.samples import annotation, dataset, photo, result, write

COLOURS = {1: (200, 0, 0), 2: (0, 200, 0)}


@pytest.fixture
def model(monkeypatch, tmp_path):
    """It sees colours, must be downloaded, and waits until it is let go."""
    monkeypatch.setenv("LABELPROOF_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(VisionModel, "is_at_hand", False)
    may_go, agreed = Event(), []

    def embed(self, crops, whole):
        agreed.append(self._may_download)
        assert may_go.wait(10)
        return crops[:, 56, 56].astype(np.float16)

    monkeypatch.setattr(VisionModel, "embed", embed)
    yield may_go, agreed
    may_go.set()


@pytest.fixture
def labels(tmp_path):
    """Red cats and green dogs. The first cat is labelled as a dog."""

    records = [annotation(at, 2 - at % 2, id=at) for at in range(1, 25)]
    for at, record in enumerate(records, 1):
        colour = np.add(COLOURS[record["category_id"]], (0, 0, at))
        Image.new("RGB", (200, 100), tuple(colour)).save(photo(tmp_path / f"{at}.png"))
    records[0]["category_id"] = 2
    return write(tmp_path / "gt.json", dataset(records, {at: f"{at}.png" for at in range(1, 25)}))


def test_looking_needs_consent_and_runs_in_the_background(user, labels, model):
    (may_go, agreed), bar = model, user.open(labels) or user.page.errors.look_bar
    user.click_tab("Suspects")
    with user.answering("Cancel"):
        user.click_on(bar.look_button)
    assert (agreed, bar.stop_button.isVisible()) == ([], False)
    with user.answering("Download"):
        user.click_on(bar.look_button)
    assert (bar.stop_button.isVisible(), QApplication.activeModalWidget()) == (True, None)
    with user.qtbot.waitSignal(bar.looked):
        may_go.set()
    user.settle()
    assert agreed == [True]
    user.click_row(user.table, 0)
    user.press("W")
    assert user.review.ground_truth.objects("1.png")[0].label == "cat"


def test_similar_and_odd_labels_fill_the_gallery(user, labels, model):
    user.open(labels)
    model[0].set()
    with user.qtbot.waitSignal(user.page.errors.look_bar.looked), user.answering("Download"):
        user.page.errors.look_bar.start()
    user.window.commands["odd_ones"].trigger()
    user.settle()
    assert (user.session.view.gallery, user.table.errors.id[user.table.order[0]]) == (True, 0)
    user.session.select(user.review.ground_truth.objects("2.png"))
    user.window.commands["show_similar"].trigger()
    user.settle()
    assert (user.table.errors.id[user.table.order[:12]] % 2 == 1).all()


def test_thresholds_are_applied_exported_and_left_by_the_slider(user, tmp_path):
    truth = write(tmp_path / "gt.json", dataset([annotation(1, 1), annotation(1, 2)]))
    said = [result(1, 1, score=0.1), result(1, 2, score=0.9), result(2, 2, score=0.6)]
    user.open(truth, write(tmp_path / "pred.json", said))

    def export_and_apply(dialog):
        assert user.cells(dialog.table, "Threshold") == ["0.10", "0.90"]
        user.click_on(dialog.export_button)
        user.click_on(dialog.apply_button)

    with user.answering(export_and_apply, tmp_path / "t.json"):
        user.window.commands["thresholds"].trigger()
    user.settle()
    assert json.loads((tmp_path / "t.json").read_text())["thresholds"] == {"cat": 0.1, "dog": 0.9}
    assert user.review.overall["f1"] == 1
    user.page.headline.confidence.slider.setValue(30)
    assert user.review.overall["f1"] == 0.5
