"""Checking and cleaning labels that have no model yet."""

import json

import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QContextMenuEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

import labelproof
from tests.gui.user import LEFT, PLAIN
from tests.reviews import HEIGHT, WIDTH, write_pair

CAT, DOG = [20, 20, 60, 60], [120, 20, 60, 60]
LABELS = [
    ("cat", CAT),
    ("cat", CAT),
    ("dog", [200, 20, 60, 60], {"image_id": 2}),
    ("dog", [5, 5, 9, 9], {"image_id": 3}),
    ("bird", DOG, {"image_id": 4}),
]


def photo(seed):
    noise = np.random.default_rng(seed).integers(0, 255, (10, 12, 3), np.uint8)
    return Image.fromarray(noise).resize((WIDTH, HEIGHT))


@pytest.fixture
def labels(user, tmp_path):
    """The second photo is a copy of the first, and the fourth is cut short."""
    for number, seed in enumerate((1, 1, 2, 3), 1):
        photo(seed).save(last := tmp_path / f"{number}.jpg", quality=90 - number)
    last.write_bytes(last.read_bytes()[:1500])
    user.open(path := write_pair(tmp_path, LABELS, [], images=4)[0])
    user.qtbot.waitUntil(lambda: user.review.health.photos is not None, timeout=30_000)
    user.settle()
    return path


def run(user, command, *answers):
    with user.answering(*answers) as asked:
        user.window.commands[command].trigger()
    return asked


def naming(name):
    def answer(dialog):
        dialog.names.setCurrentText(name)
        QTest.mouseClick(dialog.continue_button, LEFT)

    return answer


def test_photos_are_checked_unasked_and_extras_are_excluded(user, labels, tmp_path):
    user.click_tab("Findings")
    codes = user.cells(user.page.errors.findings, "Finding")
    assert {"damaged-photo", "copied-photo"} <= set(codes)
    user.click_row(user.page.errors.findings, codes.index("damaged-photo"))
    assert user.review.images.names[user.session.image] == "4.jpg"
    assert "1 extra copy" in run(user, "exclude_extras", "Exclude")[0]

    def as_list(dialog):
        user.choose(dialog.kinds, "A list of their names")
        QTest.mouseClick(dialog.continue_button, LEFT)

    run(user, "export_subset", as_list, listed := tmp_path / "kept.txt")
    assert len(kept := set(listed.read_text().split())) == 3
    assert {"3.jpg", "4.jpg"} < kept


@pytest.mark.parametrize(
    ("command", "name", "preview", "left"),
    [
        ("drop_duplicates", None, "Delete 1 duplicate label", 4),
        ("clip", None, "Clip 1 label", 5),
        ("delete_class", "dog", "Delete 2 labels", 3),
    ],
)
def test_an_edit_of_the_dataset_is_counted_first_and_is_one_step(
    user, labels, command, name, preview, left
):
    first = [naming(name)] if name else []
    run(user, command, *first, "Cancel")
    assert not user.review.modified
    assert preview in run(user, command, *first, "Apply")[-1]
    assert (len(user.review.ground_truth), len(user.review.history.done)) == (left, 1)


def test_what_the_filter_holds_is_relabelled_tagged_and_exported(user, labels, tmp_path):
    filters = user.page.errors.filters
    user.choose(filters.sizes, "Small")
    assert user.tab_titles()[0] == "Labels  1 of 5"
    run(user, "relabel_filtered", naming("puppy"), "Apply")
    user.click_row(user.table, 0)
    run(user, "tag", naming("odd"))
    user.click_on(filters.clear_button)
    user.press("F8")
    user.choose(filters.fields["tag"], "odd")
    filters.controls.close()
    assert user.cells(user.page.images.table, "Image") == ["3.jpg"]
    run(user, "export_subset", "Continue", user.proceed, subset := tmp_path / "subset.json")
    exported = labelproof.open(subset)
    assert [o.label for o in exported.ground_truth.objects(0)] == ["puppy"]
    assert (len(exported.images), user.review.ground_truth.path) == (1, labels)


def test_the_differences_from_an_earlier_version_are_listed(user, labels, tmp_path):
    earlier = json.loads(labels.read_text())
    earlier["annotations"][2]["bbox"][2] = 30
    earlier["annotations"][3]["category_id"] = 1
    earlier["annotations"][4]["image_id"] = 1
    (old := tmp_path / "old.json").write_text(json.dumps(earlier))
    run(user, "versions", "Choose a File", old)
    found = zip(user.cells(user.table, "Image"), user.cells(user.table, "Kind"), strict=True)
    assert dict(found) == {
        "1.jpg": "Removed",
        "2.jpg": "Reshaped",
        "3.jpg": "Relabelled",
        "4.jpg": "Added",
    }
    assert "cat #4 → dog #4" in user.cells(user.table, "Reason")


def test_a_right_click_shows_its_image_and_offers_commands(user, labels):
    table = user.page.images.table
    at = QPoint(40, table.rowViewportPosition(2) + 8)
    QTest.mousePress(table.viewport(), Qt.MouseButton.RightButton, PLAIN, at)
    asked = QContextMenuEvent(QContextMenuEvent.Reason.Mouse, at, table.mapToGlobal(at))
    QApplication.sendEvent(table.viewport(), asked)
    QTest.mouseRelease(table.viewport(), Qt.MouseButton.RightButton, PLAIN, at)
    menu = QApplication.activePopupWidget()
    assert user.session.image == table.order[2]
    QTest.mouseClick(
        menu, LEFT, PLAIN, menu.actionGeometry(user.window.commands["exclude"]).center()
    )
    assert user.review.curation.excluded.nonzero()[0].tolist() == [table.order[2]]


def test_a_job_of_the_start_page_leads_to_its_first_step(user, tmp_path):
    path = write_pair(tmp_path, LABELS, [], images=4)[0]

    def fill_in(dialog):
        assert not dialog.fields["predictions"].isVisible()
        QTest.keyClicks(dialog.fields["ground_truth"].edit, str(path))
        user.qtbot.waitUntil(dialog.open_button.isEnabled)
        QTest.mouseClick(dialog.open_button, LEFT)

    with user.answering(fill_in):
        user.click_on(user.window.start_page.job_buttons["clean"])
    assert (user.page.gallery.isVisible(), len(user.table.order)) == (True, 5)
