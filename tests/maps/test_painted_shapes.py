"""Polygons and masks as the ground truth of a semantic model, and as maps in exports."""

import json

import numpy as np
import pytest

import labelproof
from tests.maps.sets import Opened, picture, pixels_of

# A large cat, and a small dog that lies partly on it, on an image of 40 by 20.
SHAPES = {"cat": (0, 0, 20, 20), "dog": (15, 5, 25, 15)}


def ring(x1, y1, x2, y2):
    return [[x1, y1], [x2, y1], [x2, y2], [x1, y2]]


def drawn(background, cat, dog):
    pixels = np.full((20, 40), background, np.uint8)
    pixels[:, :20], pixels[5:15, 15:25] = cat, dog
    return pixels


def labelme(folder):
    shapes = [{"label": n, "shape_type": "polygon", "points": ring(*b)} for n, b in SHAPES.items()]
    record = {"imagePath": "a.jpg", "imageWidth": 40, "imageHeight": 20, "shapes": shapes[::-1]}
    (folder / "gt").mkdir()
    (folder / "gt/a.json").write_text(json.dumps(record))
    return folder / "gt"


def coco(folder, ids=(17, 18)):
    dataset = {
        "images": [{"id": 1, "file_name": "a.jpg", "width": 40, "height": 20}],
        "categories": [{"id": key, "name": name} for key, name in zip(ids, SHAPES, strict=True)],
        "annotations": [
            {
                "id": key + 1,
                "image_id": 1,
                "category_id": key,
                "segmentation": [np.ravel(ring(*box)).tolist()],
            }
            for key, box in zip(ids, SHAPES.values(), strict=True)
        ],
    }
    (folder / "gt.json").write_text(json.dumps(dataset))
    return folder / "gt.json"


def yolo(folder):
    rows = (np.divide(ring(*box), [40, 20]).ravel() for box in SHAPES.values())
    (folder / "labels").mkdir()
    lines = (" ".join(map(str, [number, *row])) for number, row in enumerate(rows))
    (folder / "labels/a.txt").write_text("\n".join(lines))
    (folder / "classes.txt").write_text("cat\ndog")
    return folder / "labels"


@pytest.mark.parametrize(
    ("truth", "values"),
    [(labelme, (1, 2)), (coco, (17, 18)), (lambda f: coco(f, (0, 1)), (1, 2)), (yolo, (1, 2))],
)
def test_a_semantic_model_is_held_to_shapes(tmp_path, truth, values):
    predicted = drawn(0, *values)
    predicted[:, 30:] = values[1]
    review = labelproof.open(truth(tmp_path), picture(tmp_path / "out/a.png", predicted).parent)
    assert (review.task, review.classes) == ("semantic", ["background", "cat", "dog"])
    assert review.metrics["mIoU"] == pytest.approx((150 / 350 + 1 + 100 / 300) / 3)


@pytest.mark.parametrize(
    ("table", "values", "ignored"),
    [
        ("dog\ncat\nbg", (2, 1, 0), 0),
        ("soil\ndog\ncat", (0, 2, 1), 0),
        ("cat\ndog", (1, 0, 1), 350),
    ],
)
def test_the_table_of_the_maps_decides(tmp_path, table, values, ignored):
    out = picture(tmp_path / "out/a.png", drawn(*values)).parent
    (out / "classes.txt").write_text(table)
    review = labelproof.open(coco(tmp_path), out)
    assert review.metrics["mIoU"] == 1
    assert review.ground_truth.source.ignored_share == pytest.approx(ignored / 800)


def test_values_in_another_order_than_is_customary_get_no_score(tmp_path):
    paths = coco(tmp_path), picture(tmp_path / "out/a.png", drawn(0, 1, 2)).parent
    with pytest.raises(labelproof.MeaninglessScore, match="class-mapping"):
        labelproof.open(*paths)
    assert labelproof.open(*paths, fix=True).metrics["mIoU"] == 1


def test_class_scores_with_a_background_channel(tmp_path):
    (tmp_path / "out").mkdir()
    np.save(tmp_path / "out/a.npy", np.eye(3)[drawn(0, 1, 2)])
    assert labelproof.open(labelme(tmp_path), tmp_path / "out").metrics["mIoU"] == 1


def test_painted_shapes_are_saved_as_maps_and_never_over_the_shapes(tmp_path):
    text = (truth := coco(tmp_path)).read_text()
    review = labelproof.open(truth, picture(tmp_path / "out/a.png", drawn(0, 17, 18)).parent)
    review.set_label(review.ground_truth.objects("a.jpg")[2], "cat")
    with pytest.raises(labelproof.SaveError, match="save_as"):
        review.save()
    review.save_as(tmp_path / "new")
    assert np.array_equal(pixels_of(tmp_path / "new/masks/a.png"), drawn(0, 17, 17))
    assert truth.read_text() == text


def test_the_higher_layer_is_seen(tmp_path):
    points = {name: ";".join(f"{x},{y}" for x, y in ring(*box)) for name, box in SHAPES.items()}
    polygons = "".join(
        f'<polygon label="{name}" z_order="{layer}" points="{points[name]}"/>'
        for layer, name in zip((1, -1), SHAPES, strict=True)
    )
    image = f'<image id="0" name="a.jpg" width="40" height="20">{polygons}</image>'
    (path := tmp_path / "a.xml").write_text(f"<annotations>{image}</annotations>")
    labelproof.open(path).save_as(tmp_path / "new", format="maps")
    assert Opened(tmp_path / "new").areas() == {(0, "cat"): 400, (0, "dog"): 50}
    painted = labelproof.open(path, task="semantic").ground_truth.objects("a.jpg")
    assert [label.mask.sum() for label in painted] == [350, 400, 50]
