import numpy as np
import pytest

import labelproof
from labelproof.metrics.versus import bootstrap, resampled_ap
from tests.versus.contests import TASKS, contest, random_images, write

SETTINGS = [
    *((task, {}) for task in TASKS),
    ("boxes", {"protocol": "voc", "iou": 0.7}),
    ("boxes", {"protocol": "voc07"}),
    ("boxes", {"max_dets": 1}),
]


@pytest.mark.parametrize("task", TASKS)
def test_each_side_has_the_figures_of_its_own_evaluation(tmp_path, task):
    truth, *models = write(tmp_path, task, random_images(task, 0))
    review = labelproof.open(truth, *models, task=task, as_is=True)
    versus = review.versus(*review.sets[1:])
    for side, model in enumerate(models):
        alone = labelproof.open(truth, model, task=task, as_is=True)
        assert {k: v[side] for k, v in versus.figures().items()} == alone.metrics | alone.overall
        for row in alone.per_class:
            assert versus.per_class()[row["class"]][side] == row[versus.class_figure]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("task", "options"), SETTINGS)
def test_a_resample_equals_an_evaluation_of_the_drawn_images(tmp_path, task, options, seed):
    images = random_images(task, seed, count=(3, 6, 9)[seed])
    review, versus = contest(tmp_path / "all", task, images, **options)
    weights = bootstrap.draw(np.random.default_rng(seed), len(images), 2)
    resampled = review.task_spec.resample(versus.comparisons[0]).on(weights)
    assert [*resampled.figures] == versus.headline
    for column, times in enumerate(weights.T.astype(int)):
        drawn = [images[index] for index in np.arange(len(images)).repeat(times)]
        _, real = contest(tmp_path / str(column), task, drawn, **options)
        figures, per_class = real.figures(), real.per_class()
        expected = [figures[name].first for name in resampled.figures]
        expected += [per_class.get(name, [None])[0] for name in review.classes]
        found = np.vstack([*resampled.figures.values(), resampled.per_class])[:, column]
        np.testing.assert_allclose(found, np.array(expected, float), rtol=0, atol=1e-12)


@pytest.mark.parametrize("protocol", ["coco", "voc07"])
def test_the_unchanged_sample_gives_the_figures_of_real_results(shared_data, protocol):
    folder = shared_data / "coco-val2017-100/derived"
    paths = folder / "instances.json", folder / "detr_r50_800px.json"
    review = labelproof.open(*paths, protocol=protocol)
    figures = review.metrics | review.overall
    resampled = review.task_spec.resample(review.comparison).on(np.ones((100, 1), np.float32))
    for name, values in resampled.figures.items():
        assert values[0] == pytest.approx(figures[name], abs=1e-12)


@pytest.mark.parametrize("task", TASKS)
def test_identical_models_do_not_differ(tmp_path, task):
    _, versus = contest(tmp_path, task, [(gt, a, a) for gt, a, _ in random_images(task, 1)])
    intervals = versus.bootstrap().run(resamples=100)
    assert {*intervals.figures.values(), *intervals.per_class.values()} == {(0, 0)}
    assert {versus.figures()[name].change for name in versus.headline} == {0}
    assert len(versus.fixed()) == len(versus.regressed()) == 0 < len(versus.wrong_in_both())


@pytest.mark.parametrize("task", TASKS)
def test_swapping_the_models_negates_everything(tmp_path, task):
    review, versus = contest(tmp_path, task, random_images(task, 2))
    swapped = review.versus(versus.second, versus.first)
    ours, theirs = (v.bootstrap().run(resamples=100).figures for v in (versus, swapped))
    for name in versus.headline:
        assert swapped.figures()[name].change == -versus.figures()[name].change
        assert theirs[name] == pytest.approx((-ours[name].high, -ours[name].low))
    assert sorted(versus.fixed().keys) == sorted(swapped.regressed().keys) != []


def test_the_interval_covers_the_difference_on_the_whole_population(tmp_path):
    """Samples of a population are themselves weights, so that no files are needed for them."""
    rng, population, size, resamples = np.random.default_rng(0), 200, 50, 200
    review, versus = contest(
        tmp_path, "boxes", random_images("boxes", 3, population), protocol="voc"
    )
    weights = np.zeros((population, 100, 1 + resamples), np.float32)
    for sample in weights.transpose(1, 0, 2):
        drawn = np.insert(bootstrap.draw(rng, size, resamples), 0, 1, axis=1)
        np.add.at(sample, rng.integers(population, size=size), drawn)
    first, second = (
        review.task_spec.resample(comparison).on(weights.reshape(population, -1)).figures["mAP"]
        for comparison in versus.comparisons
    )
    intervals = bootstrap.percentiles(range(100), (second - first).reshape(100, -1)).values()
    truth = versus.figures()["mAP"].change
    assert 88 <= sum(low <= truth <= high for low, high in intervals) <= 99


def test_the_size_of_a_block_of_streaks_changes_nothing(tmp_path, monkeypatch):
    review, _ = contest(tmp_path, "boxes", random_images("boxes", 6, count=60))
    comparison = review.comparison
    weights = bootstrap.draw(np.random.default_rng(0), 60, 5)
    whole = review.task_spec.resample(comparison).on(weights).per_class
    monkeypatch.setattr(resampled_ap, "_BLOCK", 3)
    np.testing.assert_allclose(
        review.task_spec.resample(comparison).on(weights).per_class, whole, atol=1e-12
    )


def test_a_run_depends_only_on_its_snapshot_and_its_seed(tmp_path, monkeypatch):
    review, versus = contest(tmp_path, "boxes", random_images("boxes", 4, count=30))
    snapshot, done = versus.bootstrap(), []
    before = snapshot.run(resamples=100)
    review.delete(review.ground_truth.objects(0))
    monkeypatch.setattr(bootstrap, "_MOST_AT_ONCE", 30)
    assert snapshot.run(lambda step, part: done.append(part), resamples=100) == before
    assert done == sorted(done)
    assert done[-1] == 1
    assert snapshot.run(resamples=100, seed=1).figures != before.figures
    assert versus.bootstrap().run(resamples=100).figures != before.figures


def test_classes_on_few_images_get_no_interval(tmp_path):
    images = random_images("boxes", 5, count=40)
    images[3:] = [([o for o in gt if o[0] != "bird"], a, b) for gt, a, b in images[3:]]
    _, versus = contest(tmp_path, "boxes", images)
    assert versus.per_class().keys() - versus.bootstrap().run().per_class.keys() == {"bird"}
