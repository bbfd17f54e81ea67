"""What the values of maps mean is settled before a score, or there is no score."""

import json

import numpy as np
import pytest

import labelproof
from labelproof.data.problems import AmbiguousInput
from labelproof.formats import Input
from labelproof.formats.maps.in_memory import ArrayMaps
from tests.maps.sets import IDS, LABELS, Opened, noise, panoptic, picture, pixels_of


def bands(values, widths=None):
    row = np.repeat(values, widths or 10)
    return np.tile(row, (20, 1)).astype(np.uint16 if max(values) > 255 else np.uint8)


def pair(folder, truth, predicted, count=1):
    for number in range(count):
        picture(folder / f"gt/{number}.png", truth)
        picture(folder / f"pred/{number}.png", predicted)
    return folder / "gt", folder / "pred"


def miou(*sets, **options):
    return labelproof.open(*sets, **options).metrics["mIoU"]


@pytest.mark.parametrize(
    ("values", "widths", "reason"),
    [
        ([0, 3, 255], [2, 2, 26], "covers 87%"),
        ([0, 128, 255], None, "grey levels"),
        ([0, 50, 100, 255], None, "grey levels"),
        ([0, 300, 255], None, "beyond"),
    ],
)
def test_a_doubtful_255_is_asked_about(tmp_path, values, widths, reason):
    truth = bands(values, widths)
    sets = pair(tmp_path, truth, np.where(truth == 255, 0, truth))
    with pytest.raises(AmbiguousInput, match=reason) as doubt:
        labelproof.open(*sets)
    void, a_class = doubt.value.answers.values()
    assert miou(*sets, **void) == 1
    classes, background = len(values), (truth == 0).sum() / np.isin(truth, [0, 255]).sum()
    assert miou(*sets, **a_class) == pytest.approx((classes - 2 + background) / classes)


def test_a_doubt_that_only_later_maps_raise_withholds_the_score(tmp_path):
    sets = pair(tmp_path, bands([0, 3, 255], [1, 1, 28]), bands([0, 3, 3], [1, 1, 28]), count=9)
    for number in 0, 3, 6:
        picture(sets[0] / f"{number}.png", bands([0, 3, 3]))
    with pytest.raises(labelproof.MeaninglessScore, match="--ignore 255"):
        labelproof.open(*sets)
    labelproof.open(*sets, ignore=255)


@pytest.mark.parametrize(
    ("table", "expected"),
    [("0,soil\n3,leaf", 1), ("0,soil\n3,leaf\n255,void", 1), ("0,soil\n3,leaf\n255,sky", 1.1 / 3)],
)
def test_a_table_settles_255(tmp_path, table, expected):
    sets = pair(tmp_path, bands([0, 3, 255], [2, 2, 18]), bands([0, 3, 0], [2, 2, 18]))
    (tmp_path / "classes.csv").write_text("id,name\n" + table)
    assert miou(*sets) == pytest.approx(expected)


def test_several_ignored_values_and_their_share(tmp_path):
    review = labelproof.open(
        *pair(tmp_path, bands([0, 1, 2, 255]), bands([2, 1, 2, 1])), ignore=[0, 255]
    )
    assert review.metrics["mIoU"] == 1
    assert review.ground_truth.source.ignored_share == 0.5


@pytest.mark.parametrize(("ignore", "void"), [((0,), 0), ((), 255), ((2, 255), 255), ((7, 2), 2)])
def test_erasing_writes_the_void_of_the_set(tmp_path, ignore, void):
    path = picture(tmp_path / "masks/a.png")
    maps = Opened(path.parent, ignore=ignore)
    maps.paint(None, 4, 0)
    maps.save()
    assert pixels_of(path)[0].tolist() == [0, 0, 1, 1, void]


def test_an_array_keeps_its_negative_void(tmp_path):
    np.save(tmp_path / "a.npy", np.where(LABELS == 2, -100, LABELS.astype(int)))
    maps = Opened(tmp_path / "a.npy")
    maps.paint(None, 4, 0)
    maps.save()
    assert np.load(tmp_path / "a.npy")[0, 4] == -100


def test_an_export_keeps_the_void_and_says_which_it_is(tmp_path):
    review = labelproof.open(picture(tmp_path / "masks/a.png").parent, ignore=0)
    review.save_as(tmp_path / "new", format="maps")
    assert np.array_equal(pixels_of(tmp_path / "new/masks/a.png"), LABELS)
    assert Opened(tmp_path / "new").names() == ["1", "2"]


def test_probabilities_are_read_for_two_classes_only(tmp_path):
    picture(tmp_path / "two/a.png", bands([0, 1]))
    picture(tmp_path / "three/a.png", bands([0, 1, 2], [10, 5, 5]))
    (out := tmp_path / "out").mkdir()
    np.save(out / "a.npy", np.where(bands([0, 1], [12, 8]), 0.7, 0.4).astype(np.float16))
    assert miou(tmp_path / "two", out) == pytest.approx((10 / 12 + 8 / 10) / 2)
    with pytest.raises(labelproof.MeaninglessScore, match="more than two classes"):
        miou(tmp_path / "three", out)
    np.save(out / "a.npy", bands([0, 1]) * 7.5 - 3.2)
    with pytest.raises(labelproof.MeaninglessScore, match="fractions"):
        miou(tmp_path / "two", out)


def test_probabilities_as_grey_levels(tmp_path):
    ramp = np.tile(np.arange(256, dtype=np.uint8), (9, 1))
    sets = pair(tmp_path, (ramp > 127) * np.uint8(255), ramp)
    with pytest.raises(labelproof.MeaninglessScore, match="probabilities"):
        miou(*sets)
    assert miou(*sets, fix=True) == 1


@pytest.mark.parametrize(
    ("truth", "predicted", "count"), [([0, 1], [255, 0], 1), ([0, 255], [1, 0], 8)]
)
def test_one_fix_mends_inverted_binary_maps(tmp_path, truth, predicted, count):
    assert miou(*pair(tmp_path, bands(truth), bands(predicted), count), fix=True) == 1


def test_stray_colours_block_quickly(tmp_path):
    truth = np.dstack([bands([0, 1, 2, 3])] * 3)
    predicted = np.where(truth == 2, np.uint8([250, 251, 252]), truth)
    with pytest.raises(labelproof.MeaninglessScore, match="RGB"):
        miou(*pair(tmp_path, truth, predicted))


@pytest.mark.parametrize(
    ("name", "table", "colours"),
    [
        ("labelmap.txt", "weed:9,200,9::\ncrop:90,20,9::", True),
        ("map.json", {"type": "rgb", "colors": {"weed": [9, 200, 9], "crop": [90, 20, 9]}}, True),
        (
            "mask_color_map.json",
            {"type": "rgb", "colors": {"weed": [9, 9, 1], "crop": [1, 9, 9]}},
            False,
        ),
        ("mask_grayscale_map.json", {"type": "grayscale", "colors": {"weed": 1, "crop": 2}}, False),
        ("labels.txt", "__ignore__\nbackground\nweed\ncrop", False),
    ],
)
def test_tables_that_leave_the_background_out(tmp_path, name, table, colours):
    labels = bands([0, 1, 2], [20, 3, 4])
    palette = np.uint8([[0, 0, 0], [9, 200, 9], [90, 20, 9]])
    picture(tmp_path / "gt/a.png", palette[labels] if colours else labels)
    (tmp_path / name).write_text(table if isinstance(table, str) else json.dumps(table))
    maps = Opened(tmp_path / "gt")
    assert maps.areas() == {(0, "background"): 400, (0, "weed"): 60, (0, "crop"): 80}
    assert not any(finding.blocking for finding in maps.findings())


def test_the_list_of_box_labels_does_not_name_maps(tmp_path):
    masks = picture(tmp_path / "masks/a.png").parent
    (tmp_path / "classes.txt").write_text("van\nbus\ntram")
    assert Opened(masks).source.class_file == tmp_path / "classes.txt"
    (tmp_path / "labels").mkdir()
    (tmp_path / "labels/a.txt").write_text("0 .5 .5 .1 .1")
    assert Opened(masks).names() == ["0", "1", "2"]


@pytest.mark.parametrize("name", ["a.png", "a_L.png", "label.png"])
def test_a_picture_among_photos_is_no_map(tmp_path, name):
    picture(tmp_path / "a.jpg", noise())
    picture(tmp_path / "b.png")
    with pytest.raises(labelproof.InputError):
        Opened(tmp_path)
    assert picture(tmp_path / name) in Opened(tmp_path).source.maps


@pytest.mark.parametrize("name", ["masks", "run"])
def test_the_named_folder_wins_over_an_older_set_inside(tmp_path, name):
    own = picture(tmp_path / name / "a.png")
    panoptic(own.parent / "old/panoptic.json")
    assert Opened(own.parent).source.maps == [own]


def test_a_panoptic_set_without_kinds_says_so(tmp_path):
    maps = Opened(panoptic(tmp_path / "gt.json", categories=None))
    assert not maps.source.tells_stuff
    assert "isthing" in maps.findings()[0].message
    assert [maps.source.cite(row) for row in maps.live()] == ["7", "300", "70000", "9"]
    assert Opened(panoptic(tmp_path / "gt.json", ids=IDS)).source.tells_stuff


def test_a_repaired_value_is_no_longer_reported(tmp_path):
    sets = pair(tmp_path, bands([0, 1, 2]), bands([1, 2, 3]))
    (tmp_path / "classes.txt").write_text("sea\nsand\nsky")
    before, after = labelproof.open(*sets, as_is=True), labelproof.open(*sets, fix=True)
    assert "missing from the class table" in str(before.findings)
    assert "missing from the class table" not in str(after.findings)
    assert after.metrics["mIoU"] == 1


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("classes.txt", "dog\r\nhot dog\r\ndgo\r\n"),
        ("classes.csv", "name,id\ndog,0\nhot dog,1\ndgo,2 \n"),
        ("classes.json", '{"dgo": 2, "hot dog": 1,   "dog": 0}'),
        ("data.yaml", "# dgo\nnames: [dog, hot dog, dgo]\n"),
    ],
)
def test_a_new_name_goes_into_the_table(tmp_path, name, text):
    masks = picture(tmp_path / "masks/a.png").parent
    (tmp_path / name).write_bytes(text.encode())
    review = labelproof.open(masks)
    review.rename_class("dog", "pup, small")
    review.rename_class("dgo", "dog")
    assert review.save() == [tmp_path / name]
    assert Opened(masks).names() == ["pup, small", "hot dog", "dog"]
    review.undo(), review.undo(), review.save()
    assert (tmp_path / name).read_bytes() == text.encode()


def test_each_split_has_a_copy_of_the_table(tmp_path):
    for split in "train", "valid":
        picture(tmp_path / split / f"{split}_1_mask.png")
        (tmp_path / split / "_classes.csv").write_text(
            "Pixel Value, Class\n0, sea\n1, shp\n2, pier"
        )
    review = labelproof.open(tmp_path)
    review.rename_class("shp", "ship")
    review.save()
    for split in "", "train", "valid":
        assert labelproof.open(tmp_path / split).classes == ["sea", "ship", "pier"]


def test_new_names_for_numbers_and_for_panoptic_categories(tmp_path):
    review = labelproof.open(masks := picture(tmp_path / "masks/a.png").parent)
    review.rename_class("2", "boat")
    review.save()
    assert Opened(masks).names() == ["0", "1", "boat"]

    text = (path := panoptic(tmp_path / "gt.json")).read_text()
    review = labelproof.open(path)
    review.rename_class("cat", "lynx")
    review.save()
    assert path.read_text() == text.replace('"cat"', '"lynx"')


@pytest.mark.parametrize("axes", [(0, 1, 2), (2, 0, 1)])
def test_the_size_of_the_labels_shows_the_class_axis_of_scores_in_memory(axes):
    assert miou([LABELS], [np.eye(3)[LABELS].transpose(axes)]) == 1


def test_arrays_in_memory_are_maps():
    labels = LABELS.copy()
    maps = ArrayMaps(Input(labelproof.__path__[0]), [labels[None]], ["first"])
    labels[:] = 0
    assert (maps.images[0].size, maps.writable) == ((5, 4), False)
    with pytest.raises(labelproof.InputError, match="second: An array has neither"):
        ArrayMaps(Input(labelproof.__path__[0]), [LABELS, np.arange(3)], ["first", "second"])
