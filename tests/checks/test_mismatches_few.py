"""What the other set settles needs no statistics."""

from dataclasses import replace

import numpy as np
import pytest

import labelproof
from tests.checks.mismatch_cases import IN_COCO, assert_repaired, found_in, generated, xywh
from tests.reviews import write_pair


def exact(objects, masks=False):
    pair = generated(3, images=12, masks=masks)
    labels = pair.truth["annotations"][:objects]
    results = [label | {"score": 0.9} for label in labels]
    return replace(pair.with_truth(annotations=labels), results=results)


FAULTS = {
    "corners reversed": lambda c, _: xywh(c[:, [2, 3, 0, 1]]),
    "size converted as a corner": lambda c, _: xywh(xywh(c)),
}


@pytest.mark.parametrize("side", [0, 1])
@pytest.mark.parametrize("objects", [2, 40])
@pytest.mark.parametrize("fault", FAULTS.values(), ids=FAULTS)
def test_the_set_at_fault_is_repaired(tmp_path, fault, objects, side):
    pair = exact(objects)
    wrong = pair.with_boxes(fault) if side else pair.with_truth_boxes(fault)
    (found,) = assert_repaired(wrong.open(tmp_path), "box-convention", 1)
    assert found.side == side


@pytest.mark.parametrize("fault", ["centre", "letterbox", "mirrored", "halved"])
def test_a_few_boxes_that_all_fit_afterwards(tmp_path, fault):
    pair = exact(40)
    labels = pair.truth["annotations"][::5]
    few = replace(pair.with_truth(annotations=labels), results=pair.results[::5])
    codes, change = IN_COCO[fault]
    assert_repaired(few.with_boxes(change).open(tmp_path), codes, 1)


def test_labels_with_a_few_reversed_boxes(tmp_path):
    def some(corners, _):
        corners[::15] = corners[::15, [2, 1, 0, 3]]
        return xywh(corners)

    assert_repaired(exact(45).with_truth_boxes(some).open(tmp_path), "box-convention", 1)


def test_a_reversed_box_that_nothing_confirms_is_only_a_finding(tmp_path):
    pair = exact(3)
    odd = pair.truth["annotations"][0] | {"id": 99, "bbox": [9, 9, -3, -3]}
    assert (
        found_in(pair.with_truth(annotations=[*pair.truth["annotations"], odd]).open(tmp_path))
        == []
    )


def test_a_finding_goes_with_its_cause(tmp_path):
    pair = exact(6)
    highest = max(result["category_id"] for result in pair.results)
    listed = [each for each in pair.truth["categories"] if each["id"] <= highest]
    pair.with_truth(categories=listed).with_classes(lambda key: key + 1).open(tmp_path)
    paths = tmp_path / "gt.json", tmp_path / "pred.json"
    assert "missing from the class list" in str(labelproof.open(*paths, as_is=True).findings)
    review = labelproof.open(*paths, fix=True)
    assert "missing from the class list" not in str(review.findings)
    assert review.metrics["AP"] == pytest.approx(1)


def test_a_guessed_order_of_classes_is_doubted_on_a_few_objects(tmp_path):
    rows = {"gt.csv": ["filename,width,height,class,xmin,ymin,xmax,ymax"], "out/a.txt": []}
    for number, name in enumerate(["zebra", "mole", "ant"]):
        rows["gt.csv"].append(f"a.jpg,100,100,{name},{30 * number},0,{30 * number + 20},20")
        rows["out/a.txt"].append(f"{(number + 1) % 3} {0.3 * number + 0.1} 0.1 0.2 0.2 0.9")
    (tmp_path / "out").mkdir()
    for name, lines in rows.items():
        (tmp_path / name).write_text("\n".join(lines))
    paths = tmp_path / "gt.csv", tmp_path / "out"
    with pytest.raises(labelproof.MeaninglessScore, match="--pred-classes"):
        labelproof.open(*paths)
    assert labelproof.open(*paths, fix=True).metrics["AP"] == pytest.approx(1)


def classified(folder, truth, predicted, **options):
    for name, labels in ("gt", truth), ("pred", predicted):
        images = "".join(
            f'<image id="{n}" name="{n}.jpg" width="9" height="9"><tag label="{label}"/></image>'
            for n, label in enumerate(labels)
        )
        (folder / f"{name}.xml").write_text(f"<annotations>{images}</annotations>")
    return labelproof.open(folder / "gt.xml", folder / "pred.xml", people=False, **options)


def test_image_classes_in_another_order(tmp_path):
    rng, names = np.random.default_rng(0), np.array(["ant", "bee", "fly", "wasp"])
    truth = rng.integers(0, 4, 200)
    said = np.where(rng.random(200) < 0.8, truth, rng.integers(0, 4, 200))
    labels = names[truth], names[[2, 0, 3, 1]][said]
    with pytest.raises(labelproof.MeaninglessScore, match="class-mapping"):
        classified(tmp_path, *labels)
    assert classified(tmp_path, *labels, fix=True).metrics["accuracy"] == (truth == said).mean()
    guesses = rng.integers(0, 4, 200)
    weak = classified(tmp_path, names[truth], names[guesses])
    assert weak.metrics["accuracy"] == (truth == guesses).mean()


@pytest.mark.parametrize("side", [0, 1])
@pytest.mark.parametrize("fault", ["fractions", "y first", "from the box's corner"])
def test_masks_outside_their_boxes_withhold_the_mask_score_alone(tmp_path, fault, side):
    boxes = [[100 + 25 * n, 10, 20, 30] for n in range(4)]

    def records(is_faulty):
        for x, y, w, h in boxes:
            ring = np.array([[x, y], [x + w, y], [x + w, y + h], [x + 2, y + h]])
            wrong = {"fractions": ring / 240, "y first": ring[:, ::-1]}.get(fault, ring - (x, y))
            yield "cat", [x, y, w, h], {"segmentation": [[ring, wrong][is_faulty].ravel().tolist()]}

    scored = [(name, box, more | {"score": 0.9}) for name, box, more in records(side == 1)]
    paths = write_pair(tmp_path, [*records(side == 0)], scored)
    review = labelproof.open(*paths, as_is=True)
    assert [(m.codes, m.side) for m in review.repairs.mismatches] == [(("mask-placement",), side)]
    assert labelproof.open(*paths, task="boxes").metrics["AP"] == 1


def test_sound_masks_with_dummy_boxes_get_their_score(tmp_path):
    rings = [[x, 10, x + 20, 10, x + 20, 40, x + 2, 40] for x in range(100, 200, 25)]
    labels = [("cat", [ring[0], 10, 20, 30], {"segmentation": [ring]}) for ring in rings]
    scored = [("cat", [0, 0, 1, 1], more | {"score": 0.9}) for *_, more in labels]
    assert labelproof.open(*write_pair(tmp_path, labels, scored)).metrics["AP"] == 1
