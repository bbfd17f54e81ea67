import csv
import json
import subprocess
import sys

import pytest

from labelproof.cli import main
from tests.reviews import NAMES, write_pair

BOX = [10, 10, 40, 40]


@pytest.fixture
def pair(tmp_path):
    labels = [("cat", BOX), ("dog", [100, 100, 20, 20])]
    predictions = [("cat", BOX, {"score": 0.9}), ("cat", BOX, {"score": 0.5})]
    return write_pair(tmp_path, labels, predictions)


@pytest.fixture
def run(capsys):
    def run(*words):
        status = main([str(word) for word in words])
        out, err = capsys.readouterr()
        return status, json.loads(out) if "--json" in words else out, err

    return run


def test_eval_prints_one_json_object(run, pair):
    status, result, _ = run("eval", *pair, "--json")
    assert (status, result["task"], result["protocol"], list(result["metrics"])) == (
        0,
        "boxes",
        "coco",
        NAMES,
    )
    assert (result["metrics"]["AP"], result["metrics"]["APl"]) == (0.5, None)
    expected = {
        "images": 1,
        "ground_truth": 2,
        "predictions": 2,
        "tp": 1,
        "fp": 1,
        "fn": 1,
        "duplicates": 1,
    }
    assert result["counts"] == expected
    assert [row["class"] for row in result["per_class"]] == ["cat", "dog"]
    assert result["errors"]["false_positives"]["duplicate"] == 1
    assert {"ground_truth": "dog", "prediction": None, "count": 1} in result["confusion"]
    assert list(result["findings"][0]) == [
        "code",
        "severity",
        "message",
        "file",
        "where",
        "count",
        "repair",
    ]


def test_options_reach_the_review(run, pair):
    _, result, _ = run("eval", *pair, "--json", "--protocol", "voc07", "--conf", "0.6")
    assert (result["metrics"], result["counts"]["fp"]) == ({"mAP": 0.5}, 0)


def test_names_stay_text_at_the_terminal(run, pair):
    pair[0].write_text(pair[0].read_text().replace('"dog"', '"[red]dog\\u001b[2J"'))
    status, text, _ = run("eval", *pair)
    assert (status, "AP    0.500" in text, "[red]dog" in text, "\x1b" in text) == (
        0,
        True,
        True,
        False,
    )


@pytest.mark.parametrize(
    ("gate", "status"), [("AP=0.5", 0), ("AP=0.51", 1), ("APl=0", 1), ("mAP=0.1", 2), ("AP=50", 2)]
)
def test_gates(run, pair, gate, status):
    assert run("eval", *pair, "--json", "--fail-under", gate)[0] == status


@pytest.mark.parametrize(
    "words", [["--iou", "50"], ["--task", "masks"], ["--max-dets", "0"], ["--bogus"]]
)
def test_bad_options_exit_2_with_a_message(run, pair, words):
    status, result, message = run("eval", *pair, "--json", *words)
    assert (status, result["error"] in message) == (2, True)


def test_a_missing_file_is_named(run, pair, tmp_path):
    status, out, message = run("eval", pair[0], tmp_path / "absent.json")
    assert (status, out, "absent.json" in message) == (2, "", True)


def test_check_fails_on_errors_only(run, pair):
    assert run("check", *pair)[0] == 0
    pair[0].write_text(pair[0].read_text().replace("[100, 100,", "[NaN, 100,"))
    status, result, _ = run("check", pair[0], "--json")
    assert (status, [f["code"] for f in result["findings"]]) == (1, ["invalid-record"])


def test_reports_have_one_row_per_error_and_no_formula(run, pair, tmp_path):
    pair[0].write_text(pair[0].read_text().replace('"dog"', '"=狗+1"'))
    for name in "errors.csv", "errors.json":
        assert run("report", *pair, "-o", tmp_path / name)[0] == 0
    text = (tmp_path / "errors.csv").read_bytes().decode()
    assert text.startswith("\ufeff")
    rows = list(csv.DictReader(text[1:].splitlines()))
    assert [(row["kind"], row["class"], row["x2"]) for row in rows] == [
        ("duplicate", "cat", "50.0"),
        ("not_found", "'=狗+1", "120.0"),
    ]
    errors = json.loads((tmp_path / "errors.json").read_bytes())["errors"]
    assert [(e["class"], e["box"]) for e in errors] == [
        ("cat", [10, 10, 50, 50]),
        ("=狗+1", [100, 100, 120, 120]),
    ]
    assert [error["reason"] for error in errors] == [row["reason"] for row in rows]


def test_a_report_never_replaces_an_input(run, pair):
    before = pair[1].read_bytes()
    assert run("report", *pair, "-o", pair[1])[0] == 2
    assert pair[1].read_bytes() == before


def test_the_demo_is_written_only_to_an_empty_folder(run, tmp_path):
    assert run("demo", "--write", tmp_path / "demo")[0] == 0
    assert (
        run("eval", tmp_path / "demo/ground_truth.json", tmp_path / "demo/predictions.json")[0] == 0
    )
    assert run("demo", "--write", tmp_path / "demo")[0] == 2


def test_eval_does_not_load_qt(pair):
    code = "import sys; from labelproof.cli import main; main(); sys.exit('PySide6' in sys.modules)"
    subprocess.run([sys.executable, "-c", code, "eval", *pair], check=True, capture_output=True)
