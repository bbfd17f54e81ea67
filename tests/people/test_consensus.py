import json

import numpy as np
import pytest
from PIL import Image

import labelproof
from labelproof.formats import EXPORTS
from tests.map_reviews import write_panoptic, write_semantic
from tests.people.teams import dataset, open_team, write, write_team
from tests.people.test_agreement import stripes

LONE, SPLIT = [200, 10, 50, 50], [400, 10, 50, 50]


@pytest.fixture
def review(tmp_path):
    return open_team(
        tmp_path,
        a=[(1, "cat", [10, 10, 50, 50]), (1, "cat", SPLIT)],
        b=[(1, "cat", [12, 8, 50, 50]), (1, "dog", SPLIT), (1, "bird", LONE)],
        c=[(1, "dog", [17, 9, 50, 55])],
    )


def written(consensus, path, **options):
    consensus.with_open_disputes = True
    consensus.write(path, replace=True, **options)
    return [(o.label, o.box) for o in labelproof.open(path).ground_truth.objects(0)]


def test_class_by_vote_box_by_median_and_the_rest_by_decision(review, tmp_path):
    sources = {owner.path: owner.path.read_bytes() for owner in review.sets}
    consensus, target = review.team.consensus, tmp_path / "merged.json"
    agreed = ("cat", (12, 9, 62, 60))
    split, lone = consensus.disputes
    assert split.reason == "a.json has cat, b.json has dog; the other has nothing that matches."
    assert [version.number for version in lone.versions] == [2]
    assert written(consensus, target) == [agreed, ("cat", (400, 10, 450, 60))]

    consensus.decide(lone, lone.versions[0])
    consensus.decide(split, None)
    assert not consensus.undecided
    assert written(consensus, target) == [agreed, ("bird", (200, 10, 250, 60))]
    review.undo()
    assert consensus.undecided == [split]
    assert sources == {owner.path: owner.path.read_bytes() for owner in review.sets}
    assert not review.modified


def test_a_decision_outlasts_edits_and_an_edit_can_end_a_dispute(review):
    consensus = review.team.consensus
    split, lone = consensus.disputes
    consensus.decide(lone, lone.versions[0])
    review.move([lone.versions[0].object], 3, 0)
    review.set_label([split.versions[1].object], "cat")
    assert list(map(consensus.chosen, consensus.disputes)) == lone.versions


def test_the_quorum(review):
    consensus = review.team.consensus
    for consensus.quorum, objects, disputes in (1, 3, 1), (2, 2, 2), (3, 1, 3):
        assert (len(consensus.objects()), len(consensus.disputes)) == (objects, disputes)
    with pytest.raises(labelproof.InputError, match="from 1 to 3"):
        consensus.quorum = 4


def test_a_source_is_never_the_target(review):
    with pytest.raises(labelproof.SaveError, match="under review"):
        review.team.consensus.write(review.sets[2].path, replace=True)


@pytest.mark.parametrize("format", sorted(EXPORTS.keys() - {"class-folders"}))  # which needs photos
def test_every_format_can_take_a_consensus(review, tmp_path, format):
    target = tmp_path / f"merged{EXPORTS[format].suffix}"
    review.team.consensus.with_open_disputes = True
    review.team.consensus.write(target, format)
    path = target / "panoptic.json" if format == "coco-panoptic" else target
    read = labelproof.open(path, gt_format=format)
    assert {found.label for found in read.ground_truth.objects(0)} == {"cat"}


def test_images_that_only_the_gold_set_has_are_not_written_as_empty(tmp_path):
    gold = write(tmp_path, "gold", dataset([(1, "cat", LONE)], (1, 2)))
    own = [(3, "dog", LONE)]
    review = labelproof.open(gold, *write_team(tmp_path, (2, 3), a=own, b=own), gold=True)
    review.team.consensus.write(tmp_path / "merged.json")
    merged = labelproof.open(tmp_path / "merged.json")
    assert merged.images.names == ["2.jpg", "3.jpg"]
    assert [found.label for found in merged.ground_truth.objects("3.jpg")] == ["dog"]


def test_masks_by_pixel_vote(tmp_path):
    def square(x, y):
        outline = [x, y, x + 40, y, x + 40, y + 40, x, y + 40]
        return [(1, "cat", [x, y, 40, 40], {"segmentation": [outline]})]

    review = open_team(tmp_path, a=square(0, 0), b=square(6, 0), c=square(3, 5))
    review.team.consensus.write(tmp_path / "merged.json")
    (merged,) = labelproof.open(tmp_path / "merged.json").ground_truth.objects(0)
    votes = sum(owner.objects(0)[0].mask.astype(int) for owner in review.sets)
    assert np.array_equal(merged.mask, votes >= 2)


def test_label_maps_by_pixel_vote(tmp_path):
    maps = stripes(0, 1, 1, 3), stripes(0, 1, 2, 255), stripes(0, 2, 3, 255)
    paths = [write_semantic(tmp_path / str(n), [values]) for n, values in enumerate(maps)]
    labelproof.open(*paths, people=True, as_is=True).team.consensus.write(tmp_path / "merged")
    with Image.open(tmp_path / "merged" / "masks" / "1.png") as picture:
        assert np.array_equal(picture, stripes(0, 1, 255, 255))


def test_a_panoptic_consensus_gives_each_pixel_one_owner(tmp_path):
    maps = stripes(101, 300, 300, 300), stripes(300, 300, 300, 300)
    paths = [write_panoptic(tmp_path / f"{n}.json", [ids]) for n, ids in enumerate(maps)]
    consensus = labelproof.open(*paths, people=True).team.consensus
    (person,) = consensus.disputes
    consensus.decide(person, person.versions[0])
    consensus.write(tmp_path / "merged")
    assert labelproof.open(paths[0], tmp_path / "merged" / "panoptic.json").metrics["PQ"] == 1


def test_decisions_are_resumed_from_the_review_file(review, tmp_path):
    paths, stored = [owner.path for owner in review.sets], tmp_path / "work.labelproof"
    first = labelproof.open(*paths, review_file=stored)
    split = first.team.consensus.disputes[0]
    first.team.consensus.decide(split, split.versions[1])
    first.journal.close()
    consensus = labelproof.open(stored, read_only=True).team.consensus
    assert consensus.chosen(consensus.disputes[0]).object.label == "dog"


WHOLE, HALF = [10, 10, 100, 50], [10, 10, 40, 50]


def test_versions_that_overlap_loosely_are_one_dispute(tmp_path):
    review = open_team(
        tmp_path, a=[(1, "cat", WHOLE), (1, "cat", LONE)], b=[(1, "cat", HALF), (1, "dog", HALF)]
    )
    consensus, target = review.team.consensus, tmp_path / "merged.json"
    loose, _, dog = consensus.disputes
    assert loose.reason == "a.json has cat, b.json has cat, with too little overlap to match."
    assert [version.object.label for version in dog.versions] == ["dog"]
    assert review.team.pairs[0][2:6] == (0, 0, 2, 2)
    assert consensus.left_open == "3 disputes are still open. That leaves out 1 image of 1."
    consensus.with_open_disputes = True
    assert consensus.left_open.endswith("3 objects that no quorum drew are left out.")

    whole, half = ("cat", (10, 10, 110, 60)), ("cat", (10, 10, 50, 60))
    for version, expected in zip(loose.versions, (whole, half), strict=True):
        consensus.decide(loose, version)
        assert written(consensus, target) == [expected]
    consensus.keep_apart(loose)
    assert (written(consensus, target), consensus.taken(loose)) == ([half, whole], loose.versions)
    review.undo()
    assert consensus.taken(loose) == loose.versions[1:]


def test_a_loose_version_of_an_agreed_object_says_so_and_leaves_it_alone(tmp_path):
    agreed = [(1, "cat", WHOLE)]
    consensus = open_team(tmp_path, a=agreed, b=agreed, c=[(1, "cat", HALF)]).team.consensus
    (loose,) = consensus.disputes
    assert loose.reason.endswith("It may repeat the cat that it overlaps, which is agreed on.")
    consensus.decide(loose, None)
    assert written(consensus, tmp_path / "merged.json") == [("cat", (10, 10, 110, 60))]


def test_attributes_by_vote(tmp_path):
    def cat(occluded, pose, **more):
        return 1, "cat", WHOLE, {"attributes": {"occluded": occluded}, "pose": pose, **more}

    consensus = open_team(
        tmp_path,
        a=[cat(False, "sitting", created_by="a"), (1, "dog", LONE, {"age": 3})],
        b=[cat(True, "lying", created_by="b")],
        c=[cat("yes", "standing", age=7)],
    ).team.consensus
    (dog,) = consensus.disputes
    consensus.decide(dog, dog.versions[0])
    consensus.write(tmp_path / "merged.json")
    names = "attributes", "pose", "age", "created_by"
    records = json.loads((tmp_path / "merged.json").read_text())["annotations"]
    assert [{name: record[name] for name in names if name in record} for record in records] == [
        {"attributes": {"occluded": True}},
        {"attributes": {"age": 3}},
    ]
    assert 'The votes on "pose" are tied, so it is left unset (1 object).' in consensus.losses()
    assert sum("cannot hold the attribute" in loss for loss in consensus.losses("yolo")) == 2
    consensus.write(tmp_path / "merged.xml", "cvat")
    dog = labelproof.open(tmp_path / "merged.xml").ground_truth.objects(0)[1]
    assert str(dog.attributes["age"]) == "3"
