import pytest

from labelproof.cli import main
from tests.versus.contests import TASKS, printed, random_images, write


def compare(*words):
    return main(["compare", *map(str, words), "--as-is"])


def test_detr_loses_more_than_noise_on_smaller_images(shared_data, capsys):
    folder = shared_data / "coco-val2017-100/derived"
    truth, large, small = (
        folder / f"{name}.json" for name in ("instances", "detr_r50_800px", "detr_r50_416px")
    )
    assert compare(truth, large, small, "--json", "--fail-if-worse") == 1
    report = printed(capsys)
    for side, model in ("a", large), ("b", small):
        main(["eval", str(truth), str(model), "--json"])
        metrics = printed(capsys)["metrics"]
        assert {name: report["metrics"][name][side] for name in metrics} == metrics
    low, high = report["metrics"]["AP"]["interval"]
    assert low < report["metrics"]["AP"]["difference"] < high < 0
    assert report["regressed"]["misses"] > 2 * report["fixed"]["misses"]
    assert report["verdict"].startswith("detr_r50_800px.json is ahead")
    assert "beyond noise" in report["verdict"]
    assert compare(truth, small, large, "--fail-if-worse") == 0


@pytest.mark.parametrize("task", TASKS)
def test_every_task_prints_a_table_and_a_verdict(tmp_path, capsys, task):
    assert compare(*write(tmp_path, task, random_images(task, 0)), "--task", task) == 0
    text = capsys.readouterr().out
    assert all(part in text for part in ("95% interval", "Wrong in both:", "is ahead of"))


@pytest.mark.parametrize(
    ("count", "skill", "verdict"),
    [
        (15, (0.7, 0.7), "within noise"),
        (60, (0.3, 0.9), "beyond noise"),
        (4, (0.3, 0.9), "takes labels on 10 images"),
        (15, (0, 0), "have the same AP"),
    ],
)
def test_the_verdict_says_what_the_images_can_show(tmp_path, capsys, count, skill, verdict):
    images = random_images("boxes", 0, count, skill)
    compare(
        *write(tmp_path, "boxes", [i if any(skill) else (i[0], [], []) for i in images]), "--json"
    )
    assert verdict in printed(capsys)["verdict"]


def test_gates_apply_to_the_second_model(tmp_path):
    truth, good, poor = write(tmp_path, "boxes", random_images("boxes", 0, skill=(1, 0.1)))
    assert compare(truth, good, poor, "--fail-under", "recall=0.5") == 1
    assert compare(truth, poor, good, "--fail-under", "recall=0.5") == 0


@pytest.mark.parametrize(
    ("models", "options", "message"),
    [
        (1, [], "2 sets of predictions"),
        (3, [], "not 3"),
        (2, ["--resamples", "5"], "100 resamples"),
        (2, ["--seed", "-1"], "seed"),
    ],
)
def test_bad_arguments_are_explained(tmp_path, capsys, models, options, message):
    truth, *paths = write(tmp_path, "boxes", random_images("boxes", 0))
    assert compare(truth, *(paths * 2)[:models], *options) == 2
    assert message in capsys.readouterr().err
