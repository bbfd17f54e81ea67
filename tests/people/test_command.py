import json
import zipfile

import numpy as np
import pytest

import labelproof
from labelproof.cli import main
from labelproof.report.feedback import write_feedback
from tests.map_reviews import write_panoptic, write_semantic
from tests.people.teams import dataset, spread_labels, write, write_team
from tests.people.test_agreement import stripes

IMAGES = range(1, 31)
OPEN = "--with-open-disputes"


@pytest.fixture
def labels():
    return spread_labels(np.random.default_rng(0), IMAGES)


@pytest.fixture
def paths(tmp_path, labels):
    return write_team(tmp_path, IMAGES, gold=labels, good=labels, bad=labels[::2])


@pytest.fixture
def agree(capsys):
    def run(*words):
        status = main(["agree", *map(str, words), "--json"])
        return status, json.loads(capsys.readouterr().out)

    return run


def test_agreement_without_gold(agree, paths, labels):
    status, result = agree(*paths[1:])
    kept = len(labels[::2])
    assert (status, result["annotators"]) == (0, ["good.json", "bad.json"])
    assert 0 < result["alpha"] < 0.5
    assert result["pairs"] == [
        {"a": "good.json", "b": "bad.json", "matched": kept, "class_mismatch": 0}
        | {"only_a": len(labels) - kept, "only_b": 0}
        | {"f1": 2 * kept / (len(labels) + kept), "mean_iou": 1}
    ]


def test_a_rejection_fails_the_pipeline(agree, paths):
    gold, good, bad = paths
    assert agree(good, "--gold", gold, "--gold-checked")[0] == 0
    assert agree(bad, "--gold", gold, "--pass-mark", 0.3)[0] == 0
    status, result = agree(good, bad, "--gold", gold, "--gold-checked")
    assert status == 1
    assert [card["decision"] for card in result["scorecards"]] == ["accept", "reject"]


def test_tables_for_a_person(paths, tmp_path, capsys):
    gold, *others = map(str, paths)
    main(["agree", *others, "--gold", gold, "--consensus", str(tmp_path / "merged.json"), OPEN])
    printed = capsys.readouterr()
    for words in "Krippendorff's alpha 0.", "bad.json: reject", "- misses 50% of objects", "Wrote":
        assert words in printed.out
    assert "'bad.json' is rejected" in printed.err


def test_consensus_in_another_format(agree, paths, labels, tmp_path):
    target = tmp_path / "merged"
    _, result = agree(*paths, "--consensus", target, "--to", "voc", "--quorum", 3, OPEN)
    kept = len(labels[::2])
    assert len(labelproof.open(target).ground_truth) == result["consensus"]["objects"] == kept
    assert len(result["consensus"]["disputes"]) == len(labels) - kept
    assert "not empty" in agree(*paths, "--consensus", target, "--to", "voc", OPEN)[1]["error"]


@pytest.mark.parametrize(("name", "start"), [("c.csv", "file"), ("c.XML", "<"), ("c.json", "{")])
def test_the_extension_chooses_the_format_of_the_consensus(agree, paths, tmp_path, name, start):
    assert agree(*paths, "--consensus", tmp_path / name, OPEN)[0] == 0
    assert (tmp_path / name).read_text("utf-8-sig").startswith(start)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("good.json bad.json --consensus out.txt", "name one with --to"),
        ("good.json bad.json --consensus out.json", "Every image has an open dispute"),
        ("good.json --gold gold.json --attributes occluded", 'do not both record "occluded"'),
        ("good.json", "two sets or more"),
        ("good.json --by who", "has a field 'who'"),
        ("good.json bad.json --feedback out", "need --gold"),
        ("good.json bad.json --quorum 2", "only together with --consensus"),
        ("good.json bad.json --quorum 0 --consensus out.json", "from 1 to 2"),
        ("good.json bad.json --consensus bad.json", "under review"),
        ("good.json --gold gold.json --consensus out.json", "at least two annotators"),
        ("good.json --gold gold.json --pass-mark nan", "between 0 and 1"),
        ("good.json --gold gold.json --feedback bad.json", "Cannot write"),
        ("good.json --gold gold.json --feedback out --since bad.json", "not a Labelproof JSON"),
        ("good.json bad.json --gold gold.json --feedback out --since .", "earlier feedback"),
    ],
)
def test_bad_input_is_explained(agree, paths, monkeypatch, words, message):
    monkeypatch.chdir(paths[0].parent)
    status, result = agree(*words.split())
    assert status == 2
    assert message in result["error"]


def test_feedback_shows_what_a_redelivery_mended(agree, paths, labels, tmp_path):
    gold, folder = paths[0], tmp_path / "feedback"
    image, name, box = labels[0]
    wrong = (image, "dog" if name == "cat" else "cat", box)
    vendor = write(tmp_path, "vendor", dataset([wrong, *labels[3:]], IMAGES))
    agree(vendor, paths[1], "--gold", gold, "--feedback", folder)
    first = json.loads((folder / "feedback-vendor.json").read_text())
    assert sorted(error["kind"] for error in first["errors"]) == ["missing"] * 2 + ["wrong_class"]
    assert (folder / "feedback-vendor.html").read_text().count('<article class="card"') == 3

    write(tmp_path, "vendor", dataset([labels[0], *labels[2:-1]], IMAGES))
    _, result = agree(vendor, paths[1], "--gold", gold, "--feedback", folder, "--since", folder)
    since = result["feedback"][0]["since"]
    assert (since["fixed"], since["still_open"], since["new"], since["caveats"]) == (2, 1, 1, [])


def test_feedback_leads_with_the_scorecard_and_keeps_names_as_text(paths, labels, tmp_path):
    classes = ["<b>cat</b>", "dog", "bird"]
    rng = np.random.default_rng(0)
    truth = [(image, classes[rng.integers(3)], box) for image, _, box in labels]
    own = [(image, classes[0], box) for image, _, box in truth[::2]] + truth[1::2]
    gold, ann = (
        write(tmp_path, n, dataset(c, IMAGES, classes)) for n, c in (("g", truth), ("a", own))
    )
    review = labelproof.open(gold, paths[1], ann, gold=True, as_is=True)
    before = review.pair
    write_feedback(review, review.sets[2], tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    assert "labels dog as &lt;b&gt;cat&lt;/b&gt;" in page
    assert classes[0] not in page
    assert review.pair == before
    with pytest.raises(labelproof.SaveError, match="under review"):
        write_feedback(review, review.sets[2], tmp_path / "a.html")


def test_label_maps_from_start_to_end(agree, tmp_path):
    for name, writer, maps in (
        ("{}", write_semantic, [stripes(0, 1, 2, 3), stripes(0, 1, 2, 2), stripes(1, 1, 2, 3)]),
        ("{}.json", write_panoptic, [stripes(101, 201, 300, n) for n in (400, 300, 102)]),
    ):
        (folder := tmp_path / writer.__name__).mkdir()
        gold, *others = (writer(folder / name.format(n), [m]) for n, m in enumerate(maps))
        outputs = "--feedback", folder / "feedback", "--consensus", folder / "merged", OPEN
        status, result = agree(*others, "--gold", gold, *outputs)
        assert (status, [card["accuracy"] for card in result["scorecards"]]) == (0, [0.75, 0.75])
        assert len(list((folder / "feedback").iterdir())) == 4


def test_feedback_with_every_picture_is_a_zip_file(agree, paths, tmp_path):
    _, result = agree(
        paths[2], "--gold", paths[0], "--feedback", tmp_path / "out", "--all-pictures"
    )
    assert zipfile.is_zipfile(result["feedback"][0]["output"])


def test_tied_attributes_are_reported_whatever_the_format(tmp_path, capsys):
    a, b = ([(1, "cat", [10, 10, 50, 50], {"pose": pose})] for pose in ("sitting", "lying"))
    paths = *write_team(tmp_path, a=a, b=b), "--consensus", tmp_path / "merged.json"
    assert main(["agree", *map(str, paths)]) == 0
    assert 'not kept: The votes on "pose" are tied' in capsys.readouterr().err
