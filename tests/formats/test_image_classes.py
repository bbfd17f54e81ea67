"""The classes of whole images: every layout gives the same figures, and takes its edits back."""

import os

import numpy as np
import pytest
from PIL import Image

import labelproof
from labelproof.cli import main
from labelproof.formats import Input, recognise
from tests.formats.samples import photo, snapshot, write

NAMES = ["cat", "dog", "hot dog"]
LABELS = [0, 0, 1, 1, 2]
STEMS = ["b", "e", "a", "d", "c"]
"""In the order in which a folder per class lists them."""
SCORES = np.array([[7, 2, 1], [3, 6, 1], [1, 8, 1], [2, 5, 3], [1, 2, 7]]) / 10
ROWS = list(zip(STEMS, LABELS, SCORES.tolist(), strict=True))


def array(path, values):
    path.parent.mkdir(parents=True, exist_ok=True)
    np.save(path, values)
    return path


def lines(path, header, row):
    return write(path, "\n".join([*header, *(row(*each) for each in ROWS), ""]))


def joined(values, separator=","):
    return separator.join(map(str, values))


def folders(root):
    for stem, label, _ in ROWS:
        photo(root / "photos" / NAMES[label] / f"{stem}.jpg", (8, 6))
    return root / "photos"


def named_table(root):
    return lines(
        root / "gt.csv", ["Image,Note,Label"], lambda s, n, _: f"{s}.jpg,by {s},{NAMES[n]}"
    )


def numbered_table(root):
    write(root / "classes.txt", "\n".join(NAMES))
    return lines(
        root / "gt.csv",
        ["sep=;", "Name;Batch 7", "", "image_id;label"],
        lambda s, n, _: f"{s}.jpg;{n}",
    )


def headless_list(root):
    write(root / "classes.txt", "\n".join(NAMES))
    return lines(root / "val.txt", [], lambda s, n, _: f"val/{s}.jpg {n}")


def marked_table(root):
    header = ["filename, " + joined(NAMES, ", ")]
    return lines(
        root / "_classes.csv",
        header,
        lambda s, n, _: joined([f"{s}.jpg", *np.eye(3, dtype=int)[n]], ", "),
    )


def tag_table(root):
    rows = "a.jpg,cat dog\r\nb.jpg,cat\r\nc.jpg,dog\r\nd.jpg,\r\n"
    return write(root / "gt.csv", "image_name,tags\r\n" + rows)


def label_array(root):
    write(root / "classes.txt", "\n".join(NAMES))
    return array(root / "labels.npy", np.array(LABELS, np.int16))


def name_array(root):
    return array(root / "labels.npy", np.array(NAMES)[LABELS])


def best(scores):
    return NAMES[np.argmax(scores)]


def ultralytics(root):
    for stem, _, scores in ROWS:
        text = "".join(f"{scores[at]:.2f} {NAMES[at]}\n" for at in np.argsort(scores)[::-1])
        write(root / f"labels/{stem}.txt", "0.90 dog\n0.10 cat\n" + text)  # of an earlier run
    return root / "labels"


IN_ORDER = {
    "probabilities": lambda d: array(d / "p.npy", SCORES.astype(np.float32)),
    "logits": lambda d: array(d / "p.npy", np.log(SCORES) + 5),
    "numbers": lambda d: array(d / "p.npy", SCORES.argmax(axis=1)),
    "bare table": lambda d: lines(d / "p.csv", [], lambda s, n, p: joined(p)),
    "frame": lambda d: lines(d / "p.csv", [",0,1,2"], lambda s, n, p: joined([STEMS.index(s), *p])),
    "lists": lambda d: write(d / "p.json", SCORES.tolist()),
}
BY_NAME = {
    "columns": lambda d: lines(
        d / "p.csv", [joined(["image", *NAMES])], lambda s, n, p: joined([s, *p])
    ),
    "percent": lambda d: lines(
        d / "p.csv",
        [joined(["path", "label", "pred", *(f"prob_{n}" for n in NAMES)], ";")],
        lambda s, n, p: joined(
            [f"x/{s}.jpg", NAMES[n], best(p), *(f"{100 * v:.1f}".replace(".", ",") for v in p)], ";"
        ),
    ),
    "names": lambda d: lines(
        d / "p.csv", ["file,label,prediction"], lambda s, n, p: f"{s}.jpg,{NAMES[n]},{best(p)}"
    ),
    "confidences": lambda d: lines(
        d / "p.csv", ["file,class,conf"], lambda s, n, p: f"{s}.jpg,{best(p)},{max(p)}"
    ),
    "json names": lambda d: write(d / "p.json", {f"{s}.jpg": best(p) for s, _, p in ROWS}),
    "json scores": lambda d: write(
        d / "p.json", {s: dict(zip(NAMES, p, strict=True)) for s, _, p in ROWS}
    ),
    "json records": lambda d: write(
        d / "p.json", [{"file_name": f"{s}.jpg", "label": NAMES[n], "probs": p} for s, n, p in ROWS]
    ),
    "json top": lambda d: write(
        d / "p.json",
        {f"{s}.jpg": [{"name": best(p), "class": 9, "confidence": max(p)}] for s, _, p in ROWS},
    ),
    "ultralytics": ultralytics,
}
NAMED_LABELS = [folders, named_table, numbered_table, headless_list, marked_table]


def labels_of(review, number=0):
    owner = review.sets[number]
    return {name: [o.label for o in owner.objects(name)] for name in review.images.names}


def assert_scored(review):
    assert (review.task, review.classes) == ("classes", NAMES)
    assert review.metrics["accuracy"] == 0.8
    assert review.metrics["macro_f1"] == pytest.approx((2 / 3 + 0.8 + 1) / 3)


@pytest.mark.parametrize("truth", [*NAMED_LABELS, label_array, name_array])
@pytest.mark.parametrize("layout", IN_ORDER)
def test_rows_that_name_no_image_follow_the_order_of_the_labels(tmp_path, truth, layout):
    assert_scored(labelproof.open(truth(tmp_path / "a"), IN_ORDER[layout](tmp_path / "b")))


@pytest.mark.parametrize("truth", NAMED_LABELS)
@pytest.mark.parametrize("layout", BY_NAME)
def test_predictions_that_name_their_images(tmp_path, truth, layout):
    review = labelproof.open(truth(tmp_path / "a"), BY_NAME[layout](tmp_path / "b"))
    assert_scored(review)
    if layout in ("columns", "percent", "json scores", "json records"):
        order = np.argsort(STEMS)
        assert review.predictions.annotations.class_scores.values == pytest.approx(SCORES[order])


@pytest.mark.parametrize(
    ("truth", "predictions"),
    [
        (np.array(LABELS), SCORES),
        (LABELS, SCORES.tolist()),
        ([NAMES[n] for n in LABELS], [best(p) for p in SCORES]),
        (
            {s: NAMES[n] for s, n, _ in ROWS},
            {s: dict(zip(NAMES, p, strict=True)) for s, _, p in ROWS},
        ),
    ],
)
def test_classes_in_memory_are_scored_and_can_be_written(tmp_path, truth, predictions):
    review = labelproof.open(truth, predictions)
    assert review.metrics["accuracy"] == 0.8
    assert labels_of(labelproof.open(review.save_as(tmp_path / "gt.csv"))) == labels_of(review)


def test_numbers_in_memory_take_a_list_of_names():
    assert_scored(labelproof.open(LABELS, SCORES, gt_classes=NAMES))


def test_several_labels_per_image(tmp_path):
    expected = {"a.jpg": ["cat", "dog"], "b.jpg": ["cat"], "c.jpg": ["dog"], "d.jpg": []}
    others = "a.jpg,{}\nb.jpg,cat\nc.jpg,dog\nd.jpg,\n"
    cells = ["cat;dog", "cat | dog", '"cat, dog"', "\"['cat', 'dog']\"", "cat\na.jpg,dog"]
    tables = [
        write(tmp_path / f"{n}.csv", "image,label\n" + others.format(c))
        for n, c in enumerate(cells)
    ]
    for path in tag_table(tmp_path), *tables, write(tmp_path / "gt.json", expected):
        assert labels_of(labelproof.open(path)) == expected
    marks, logits = (
        np.array([[1, 1], [1, 0], [0, 1], [0, 0]]),
        [[3, 1], [2, -1], [-2, -3], [-4, -4.0]],
    )
    paths = array(tmp_path / "gt.npy", marks), array(tmp_path / "p.npy", logits)
    assert labelproof.open(*paths, task="classes").metrics["mAP"] == pytest.approx((1 + 5 / 6) / 2)


def test_tall_arrays_of_marks_are_no_label_maps_and_boxes_are_no_scores(tmp_path):
    marks = np.arange(120).reshape(30, 4) % 3 == 0
    paths = (
        array(tmp_path / "gt.npy", marks.astype(int)),
        array(tmp_path / "p.npy", 0.04 + 0.9 * marks),
    )
    assert labelproof.open(*paths).task == "classes"
    for text in "file,class,a,b,c,d\na.jpg,cat,10,20,30,45", "image,p,q,r,s\na.jpg,10,20,30,45":
        with pytest.raises(labelproof.InputError, match="box"):
            labelproof.open(write(tmp_path / "boxes.csv", text))


def test_names_with_spaces_and_commas_stay_whole(tmp_path):
    names = ["dog", "hot dog", "tench, Tinca tinca", "bear", "polar bear"]
    rows = "".join(f'{at}.jpg,"{name}"\n' for at, name in enumerate(names))
    assert labelproof.open(write(tmp_path / "gt.csv", "image,labels\n" + rows)).classes == sorted(
        names
    )


def test_one_column_is_the_score_of_the_second_of_two_classes(tmp_path):
    assert labelproof.open([0, 1, 1, 0], np.array([0.2, 0.9, 0.4, 0.1])).metrics["accuracy"] == 0.75


@pytest.mark.parametrize(
    ("scores", "message"),
    [(SCORES[:4], "4 rows that name no image"), (SCORES[:, :2], "--pred-classes")],
)
def test_scores_that_cannot_be_lined_up_get_no_figure(tmp_path, capsys, scores, message):
    assert main(["eval", str(folders(tmp_path)), str(array(tmp_path / "p.npy", scores))]) == 2
    assert message in capsys.readouterr().err


def test_bad_files_get_a_message_or_a_finding(tmp_path):
    truth = named_table(tmp_path)
    for name, content, message in (
        ("p.npy", b"\x93NUMPY", "damaged"),
        ("p.json", '{"a.jpg": {"cat": "high"}}', "entry 1"),
        ("p.csv", 'image,label\n"a.jpg,cat\n', "not valid CSV"),
    ):
        with pytest.raises(labelproof.InputError, match=message):
            labelproof.open(truth, write(tmp_path / name, content))
    path = BY_NAME["columns"](tmp_path)
    path.write_text(path.read_text().replace("0.6", "high"))
    (finding,) = [f for f in labelproof.open(truth, path).findings if f.code == "invalid-record"]
    assert finding.where == "line 3"


def test_splits_are_read_chosen_and_exported(tmp_path):
    for split in "train", "val":
        folders(tmp_path).rename(tmp_path / split)
    photo(tmp_path / "train/cat/more.jpg")
    root = tmp_path / "set"
    root.mkdir()
    for split in "train", "val":
        (tmp_path / split).rename(root / split)
    assert recognise(root).role == "ground_truth"
    for predictions in array(tmp_path / "p.npy", SCORES), ultralytics(tmp_path):
        assert_scored(labelproof.open(root, predictions, split="val"))
    assert_scored(labelproof.open(root, tmp_path / "p.npy"))
    review = labelproof.open(root)
    table = labelproof.open(review.save_as(tmp_path / "all.csv"), images=root)
    assert (table.splits, labels_of(table)) == (["train", "val"], labels_of(review))
    table.save_as(tmp_path / "out", format="class-folders")
    assert [p.relative_to(tmp_path / "out") for p in sorted(snapshot(tmp_path / "out"))] == [
        p.relative_to(root) for p in sorted(snapshot(root))
    ]
    with pytest.raises(labelproof.SaveError, match="not empty"):
        table.save_as(tmp_path / "out", format="class-folders", replace=True)


def test_grey_digits_are_classes_but_maps_and_photos_in_folders_are_not(tmp_path):
    rng = np.random.default_rng(0)
    for name in "0", "1":
        pixels = np.pad(rng.integers(256, size=(8, 12), dtype=np.uint8), 10)
        for kind, values in ("digits", pixels), ("sequences", pixels // 100):
            (tmp_path / kind / name).mkdir(parents=True)
            Image.fromarray(values).save(tmp_path / kind / name / "a.png")
    assert labelproof.open(tmp_path / "digits").task == "classes"
    assert labelproof.open(tmp_path / "sequences").task == "semantic"
    assert labelproof.open(tmp_path / "sequences", task="classes").classes == ["0", "1"]
    for split in "train", "val":
        photo(tmp_path / f"images/{split}/a.jpg")
    assert recognise(tmp_path / "images").role == "photos"


def test_saving_a_folder_per_class_moves_the_photos_that_it_named_and_can_be_undone(tmp_path):
    root, work = folders(tmp_path), tmp_path / "work.labelproof"
    photo(root / "dog/b.jpg", (4, 4))
    names = ["cat/b", "cat/e", "dog/a", "dog/b", "dog/d", "hot dog/c"]
    scores = np.insert(SCORES, 3, [0.1, 0.7, 0.2], axis=0)
    rows = array(tmp_path / "p.npy", scores)
    named = write(
        tmp_path / "p.json", {f"{n}.jpg": best(p) for n, p in zip(names, scores, strict=True)}
    )
    os.utime(rows, (0, 0))
    before, review = snapshot(root), labelproof.open(root, named, review_file=work)
    review.set_label(review.ground_truth.objects("cat/b.jpg"), "dog")
    review.set_label(review.ground_truth.objects("hot dog/c.jpg"), "cat")
    moves = [
        (root / "cat/b.jpg", root / "dog/b-cat.jpg"),
        (root / "hot dog/c.jpg", root / "cat/c.jpg"),
    ]
    assert (review.saver.moves(review.ground_truth), snapshot(root)) == (moves, before)
    assert review.save() == [new for _, new in moves]
    assert all(new.read_bytes() == before[old] and not old.exists() for old, new in moves)
    assert (review.images.photos[0], (root / "hot dog").exists()) == (moves[0][1], False)
    review.journal.close()

    for predictions in named, rows:
        assert labels_of(labelproof.open(root, predictions, as_is=True), 1) == labels_of(review, 1)
    review = labelproof.open(work)
    assert (review.undo(), review.undo(), review.journal.notices) == (True, True, [])
    review.save()
    assert {path: data for path, data in snapshot(root).items() if path.suffix == ".jpg"} == before


def test_a_folder_per_class_refuses_what_it_cannot_hold_and_moves_nothing(tmp_path):
    review = labelproof.open(root := folders(tmp_path))
    before, (label,) = snapshot(root), review.ground_truth.objects("a.jpg")
    for edit in review.delete, lambda target: review.set_label(target, "../up"):
        edit(label)
        with pytest.raises(labelproof.LossySave):
            review.save()
        review.undo()
    review.set_label([label, *review.ground_truth.objects("d.jpg")], "cat")
    (root / "dog/d.jpg").rename(tmp_path / "d.jpg")
    with pytest.raises(labelproof.SaveError, match="another program"):
        review.save()
    assert snapshot(root).keys() == before.keys() - {root / "dog/d.jpg"}


@pytest.mark.parametrize(
    ("table", "edited"),
    [
        (named_table, ("a.jpg,by a,dog\n", "a.jpg,by a,cat\n")),
        (numbered_table, ("a.jpg;1\n", "a.jpg;0\n")),
        (headless_list, ("a.jpg 1\n", "a.jpg 0\n")),
        (marked_table, ("a.jpg, 0, 1, 0\n", "a.jpg, 1, 0, 0\n")),
        (tag_table, ("c.jpg,dog\r\n", "c.jpg,cat\r\n")),
    ],
)
def test_a_table_changes_only_in_the_edited_cells(tmp_path, table, edited):
    review = labelproof.open(path := table(tmp_path))
    text = path.read_bytes().decode()
    review.set_label(review.ground_truth.objects(edited[0][0]), "cat")
    assert (review.save(), path.read_bytes().decode()) == ([path], text.replace(*edited))


@pytest.mark.parametrize(
    ("headings", "row"),
    [
        ("label,model_prediction", "{true},{said}"),
        ("label,pred_idx", "{true},{said}"),
        ("index,prob", "{said},0.6"),
        ("label_0,label_1,prob_0,prob_1", "{said},0,0.6,0.3"),
        ("index_0,index_1", "{said},0"),
        ("label,mine", "{true},{said}"),
    ],
)
def test_the_column_of_predictions_is_found_or_asked_for(tmp_path, headings, row):
    truth = write(
        tmp_path / "gt.csv", "image,label\n" + "".join(f"{n}.jpg,{n}\n" for n in range(4))
    )
    rows = (f"{n}.jpg,{row.format(true=n, said=min(n, 2))}\n" for n in range(4))
    found = write(tmp_path / "p.csv", f"filename,{headings}\n{''.join(rows)}")
    if "mine" in headings:
        with pytest.raises(labelproof.MeaninglessScore, match='"label" and "mine"'):
            labelproof.open(truth, found)
    else:
        assert labelproof.open(truth, found).metrics["accuracy"] == 0.75


@pytest.mark.parametrize("form", ["%d", "%.1f", "%.18e"])
def test_labels_that_were_written_as_floats(tmp_path, form):
    np.savetxt(path := tmp_path / "p.csv", [0, 1, 2, 12], form)
    truth = write(tmp_path / "gt.csv", "image,label\na.jpg,0\nb.jpg,1.0\nc.jpg,NA\nd.jpg,12")
    assert labelproof.open(truth, path).metrics["accuracy"] == 1


def test_a_row_of_totals_leaves_the_others_probabilities(tmp_path):
    marks = "".join(f"{n}.jpg,1,1,0\n" for n in range(5))
    truth = write(tmp_path / "gt.csv", "image,ant,bee,cat\n" + marks)
    scores = marks.replace("1,1,0", ".9,.8,.1") + "Total,4.5,4,.5"
    found = write(tmp_path / "p.csv", "image,ant,bee,cat\n" + scores)
    assert labelproof.open(truth, found).metrics["accuracy"] == 1


def test_several_choices_in_a_cell_of_label_studio(tmp_path):
    text = 'image,choice\na.jpg,"{""choices"": [""cat"", ""old dog""]}"\nb.jpg,owl\n'
    review = labelproof.open(path := write(tmp_path / "gt.csv", text))
    assert review.classes == ["cat", "old dog", "owl"]
    review.set_label(review.ground_truth.objects("a.jpg")[0], "owl")
    review.save()
    assert path.read_text() == text.replace("cat", "owl")


def test_the_ignore_flag_of_labelme_is_no_class(tmp_path):
    flags = {"__ignore__": False, "cat": True, "dog": False}
    write(tmp_path / "a.json", {"flags": flags, "shapes": [], "imagePath": "a.jpg"})
    assert labelproof.open(tmp_path).classes == ["cat", "dog"]


def test_cifar_10(shared_data):
    folder = shared_data / "cifar10-label-errors"
    review = labelproof.open(
        folder / "labels.npy", folder / "pred_probs.npy", images=folder / "images"
    )
    assert (review.metrics["accuracy"], review.classes[3]) == (0.9294, "cat")
    photos = [path for path in review.images.photos if path]
    by_folders = labelproof.open(folder / "images", folder / "pred_probs.npy")
    labels, scores = (np.load(folder / name) for name in ("labels.npy", "pred_probs.npy"))
    is_right = (labels == scores.argmax(axis=1))[[int(path.stem) for path in photos]]
    assert by_folders.metrics["accuracy"] == pytest.approx(is_right.mean())


def _case(build):
    def case(root):
        return [Input(build(root))]

    case.__name__ = build.__name__
    return case


CLASS_CASES = list(map(_case, [*NAMED_LABELS, tag_table, label_array, name_array]))
