"""Auditing a delivery through the window, alone and as a team."""

from PIL import Image

import labelproof
from tests.review.test_audit import delivery


def draw(user, count):
    def fill_in(dialog):
        assert 30 < dialog.count.value() < 100
        dialog.count.setValue(count)
        dialog.reviewer.setText("Lea")
        dialog.continue_button.click()

    with user.answering(fill_in):
        user.window.commands["audit_draw"].trigger()


def open_delivery(user, path):
    user.open(path)
    return user.window.session.review


def test_a_sample_is_checked_by_keyboard_up_to_a_decision(user, tmp_path):
    review = open_delivery(user, delivery(tmp_path / "gt.json"))
    bar = user.page.audit_bar
    assert bar.isHidden()
    draw(user, 3)
    sample = review.audit.sample
    assert (user.window.session.image, bar.place.text()) == (sample[0], "Audit: 0 of 3 reviewed")
    for _ in range(2):
        user.press("Ctrl+A", "Del", "Shift+D")
    user.press("Shift+A")
    assert user.window.session.image == sample[1]
    assert bar.summary.text().startswith("Accuracy 0.0%")
    user.press("Shift+D", "Ctrl+A", "Del", "Shift+D")
    panel = user.page.side_panels["audit"]
    user.qtbot.waitUntil(lambda: bool(panel.advice.text()) and not panel.pending)
    assert (panel.advice.text(), bar.advice.text()) == ("Reject", "Reject")
    assert set(user.cells(panel.mistakes, "Details")) <= {f"{n}  ·  Lea" for n in review.classes}
    user.click_row(panel.mistakes, 0)
    assert user.window.session.image == min(sample)


def test_an_audit_begins_without_filters_and_with_the_lists_folded_away(user, tmp_path):
    open_delivery(user, delivery(tmp_path / "gt.json"))
    user.choose(user.page.errors.filters.classes, "owl")
    draw(user, 3)
    assert (user.page.errors.isVisible(), user.session.query.label) == (False, None)
    user.press("Shift+L", "Shift+D")
    assert user.page.errors.isVisible()


def test_tab_goes_through_the_labels_of_the_image_under_audit(user, tmp_path):
    review = open_delivery(user, delivery(tmp_path / "gt.json"))
    draw(user, 3)
    labels = review.ground_truth.objects(review.audit.sample[0])
    user.press("Tab", "Tab")
    assert user.session.selection == labels[1:2]
    user.press("Shift+Tab", "Shift+Tab")
    assert user.session.selection == labels[-1:]


def test_an_image_whose_corrections_are_discarded_does_not_count_as_flawless(user, tmp_path):
    open_delivery(user, path := delivery(tmp_path / "gt.json"))
    draw(user, 3)
    user.press("Ctrl+A", "Del", "Shift+D", "Shift+D")
    with user.answering("Discard"):
        user.press("Ctrl+W")
    audit = open_delivery(user, path).audit
    assert (audit.to_review, user.session.image) == (audit.sample[::2], audit.sample[0])


def test_an_earlier_version_beside_the_delivery_does_not_raise_its_accuracy(user, tmp_path):
    open_delivery(user, delivery(tmp_path / "gt.json"))
    draw(user, 3)
    user.press("Shift+D")
    earlier = delivery(tmp_path / "old.json", change=list.pop)
    with user.answering("Choose a File", earlier):
        user.window.commands["versions"].trigger()
    assert user.review.audit.sample
    assert user.review.audit.result().accuracy is None


def test_reviews_are_shared_out_joined_and_their_disputes_settled(user, tmp_path):
    review = open_delivery(user, delivery(tmp_path / "gt.json"))
    draw(user, 4)

    def name_them(dialog):
        dialog.answer.setText("ann、 bo")
        dialog.accept()

    with user.answering(name_them, lambda dialog: dialog.accept()):
        user.window.commands["audit_assign"].trigger()
    for shift, name in enumerate(["ann", "bo"], 1):
        theirs = labelproof.open(tmp_path / f"{name}.labelproof")
        theirs.move(theirs.ground_truth.objects(0)[0], 10 * shift, 0)
        theirs.triage.mark_reviewed(theirs.audit.to_review[0])
        with user.answering(theirs.journal.path):
            user.window.commands["audit_merge"].trigger()
    panel = user.page.side_panels["audit"]
    user.qtbot.waitUntil(lambda: not panel.pending)
    user.click_on(panel.tabs.buttons[1])
    assert user.cells(panel.disputes, "Reviewers") == ["ann, bo"]
    user.click_row(panel.disputes, 0)
    user.click_on(panel.versions[1])
    user.click_on(panel.keep)
    assert (review.ground_truth.objects(0)[0].box[0], review.teamwork.conflicts) == (30, [])
    assert user.page.audit_bar.place.text().startswith("Audit: 2 of 4 reviewed")


def test_the_second_delivery_opens_with_what_became_of_each_mistake(user, tmp_path):
    path = delivery(tmp_path / "first" / "labels" / "gt.json", 4)
    Image.new("RGB", (320, 200)).save(photo := path.with_name("0.jpg"))
    review = open_delivery(user, path)
    review.audit.pass_mark = 0.97
    review.delete([review.ground_truth.objects(image)[0] for image in (0, 1)])
    second = delivery(tmp_path / "back" / "v2" / "gt.json", 4, lambda records: records.pop(0))
    with user.answering("Choose a File", second, "Discard"):
        user.window.commands["audit_second"].trigger()
    panel = user.page.side_panels["audit"]
    assert user.window.session.review.sets[0].path == second
    assert (user.review.images.photos[0], user.review.audit.pass_mark) == (photo, 0.97)
    assert user.cells(panel.second, "Now") == ["Still there", "Fixed"]
    assert [(m.image, m.comment) for m in user.review.audit.rework()] == [(1, "Still there")]
    user.click_row(panel.second, 0)
    assert (user.window.session.image, user.page.audit_bar.isHidden()) == (1, True)


def test_a_reviewer_is_not_offered_the_file_of_another(user, tmp_path):
    lead = labelproof.open(delivery(tmp_path / "gt.json", 4))
    ann, bo = lead.teamwork.assign(["ann", "bo"], tmp_path)
    labelproof.open(bo).flags.add(0)
    user.open(ann)
    assert (user.review.teamwork.reviewer, user.review.audit.own_images) == ("ann", [0, 2])
