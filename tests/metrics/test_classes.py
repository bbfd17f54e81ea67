"""The classes of images, against scikit-learn."""

import numpy as np
import pytest
from sklearn import metrics

from labelproof.data.class_scores import ClassScores, predicted_cells
from labelproof.data.images import Images
from labelproof.data.objects import Annotations, Flag, Objects
from labelproof.metrics.map_pixels import MapPixels
from labelproof.metrics.outcomes import Kind
from labelproof.metrics.pairing import Pairing
from labelproof.tasks import MODEL, PEOPLE, TASKS

TASK, CLASSES = TASKS["classes"], 8


def labelled(cells, count, scores=None):
    objects = Objects.of_boxes(*cells, np.tile([0, 0, 9, 9], (len(cells[0]), 1)))
    if scores is not None:
        objects.score = scores[cells].astype(float)
        objects.set_flag(Flag.SCORED, True)
    annotations = Annotations(objects, count)
    annotations.labels_images = True
    return annotations


def scored(scores):
    predictions = labelled(predicted_cells(scores), len(scores), scores)
    predictions.class_scores = ClassScores(scores, np.arange(CLASSES))
    return predictions


def compare(truth, predictions, conf=0.5, matcher="score"):
    known = np.ones(count := len(truth.counts), bool)
    sizes = np.full((count, 2), 9)
    images = Images([*map(str, range(count))], [None] * count, sizes, known, known)
    names = [f"c{label}" for label in range(CLASSES)]
    pairing = Pairing(images, names, truth, predictions, names=("ann", "bob"))
    return TASK.compare(matcher, pairing, MapPixels(images, set()), 0.5, conf)


def one_label(seed, count=120):
    rng = np.random.default_rng(seed)
    labels = rng.permutation(count) % CLASSES
    scores = (rng.random((count, CLASSES)) + 0.4 * np.eye(CLASSES)[labels]).round(1 + seed % 3)
    if seed % 2:
        scores = (scores / scores.sum(axis=1, keepdims=True)).astype(np.float32)
    return labels, labelled((np.arange(count), labels), count), scores


def several_labels(seed, count=120):
    rng = np.random.default_rng(seed)
    has = rng.random((count, CLASSES)) < 0.2
    scores = (0.7 * rng.random(has.shape) + 0.3 * has).round(1 + seed % 3)
    return has, labelled(has.nonzero(), count), scores


@pytest.mark.parametrize("seed", range(12))
def test_one_label_per_image(seed):
    labels, truth, scores = one_label(seed)
    comparison, said = compare(truth, scored(scores)), scores.argmax(axis=1)
    assert comparison.figures() == pytest.approx(
        {
            "accuracy": metrics.accuracy_score(labels, said),
            "top5": metrics.top_k_accuracy_score(labels, scores, k=5),
            "macro_f1": metrics.f1_score(labels, said, average="macro"),
            "mAP": metrics.average_precision_score(np.eye(CLASSES)[labels], scores),
        },
        abs=1e-12,
    )
    actual, predicted, counts = comparison.confusion()
    matrix = metrics.confusion_matrix(labels, said)
    assert (matrix[actual, predicted].tolist(), counts.sum()) == (counts.tolist(), len(labels))
    assert (comparison.thresholds, comparison.top(0, 1)[0][0]) == ((), said[0])


@pytest.mark.parametrize("seed", range(9))
def test_several_labels_per_image(seed):
    has, truth, scores = several_labels(seed)
    comparison = compare(truth, scored(scores))
    for conf in 0.5, 0.25, 0.7:
        comparison.set_thresholds(0.5, conf)
        expected = {
            "accuracy": metrics.accuracy_score(has, scores >= conf),
            "macro_f1": metrics.f1_score(has, scores >= conf, average="macro"),
            "mAP": metrics.average_precision_score(has, scores),
        }
        assert {n: comparison.figures()[n] for n in expected} == pytest.approx(expected, abs=1e-12)
    assert comparison.thresholds == ("conf",)


def test_the_five_best_classes_stand_for_all_scores():
    labels, truth, scores = one_label(5)
    best = scores >= np.sort(scores)[:, [-5]]
    figures = compare(truth, labelled(best.nonzero(), len(labels), scores)).figures()
    assert figures["top5"] == pytest.approx(metrics.top_k_accuracy_score(labels, scores, k=5))
    expected = metrics.average_precision_score(np.eye(CLASSES)[labels], scores * best)
    assert figures["mAP"] == pytest.approx(expected)


def test_names_alone_give_accuracy_and_an_unlabelled_image_does_not_count():
    truth = labelled(([0, 1, 2], [0, 1, 1]), 4)
    comparison = compare(truth, labelled(([0, 1, 3], [0, 0, 5]), 4))
    expected = {"accuracy": 1 / 3, "top5": None, "macro_f1": 1 / 3, "mAP": None}
    assert comparison.figures() == pytest.approx(expected)
    assert [comparison.reason(0, row) for row in range(3)] == [
        "Predicted as c0.",
        "Labelled c1, but predicted as c0.",
        "Labelled c1, which is not predicted.",
    ]
    assert comparison.outcomes[1].kind.tolist() == [Kind.MATCH, Kind.WRONG_CLASS, Kind.IGNORED]


def test_scores_follow_a_repair_of_the_classes():
    _, truth, scores = one_label(1)
    comparison = compare(truth, predictions := scored(np.roll(scores, 1, axis=1)))
    assert comparison.figures()["accuracy"] < 0.2
    predictions.objects.label[:] = (predictions.objects.label - 1) % CLASSES
    comparison.touch(predictions.objects)
    expected = compare(truth, scored(scores)).figures()
    assert comparison.figures()["mAP"] == pytest.approx(expected["mAP"])


@pytest.mark.parametrize("roles", [MODEL, PEOPLE])
@pytest.mark.parametrize("seed", range(8))
def test_live_figures_equal_those_from_scratch(seed, roles):
    def facts(comparison):
        errors = comparison.all_errors()
        reasons = [comparison.reason_for(errors, index) for index in range(len(errors))]
        table = str(comparison.class_table())
        return comparison.figures(), table, errors.keys.tolist(), reasons, comparison.thresholds

    rng = np.random.default_rng(seed)
    _, truth, scores = (several_labels if seed % 3 == 0 else one_label)(seed, count=16)
    predictions = scored(scores)
    comparison = compare(truth, predictions, matcher=roles.matcher)
    for _ in range(25):
        rows = rng.integers(len(truth.objects), size=1)
        comparison.touch(changed := truth.objects[rows])
        changed.label[:] = rng.integers(CLASSES)
        changed.set_flag(Flag.DELETED, rng.random() < 0.3)
        truth.objects[truth.reserve(changed) if rng.random() < 0.07 else rows] = changed
        comparison.touch(changed)
        assert facts(comparison) == facts(compare(truth, predictions, matcher=roles.matcher))
    analysis = TASK.analyse(roles, comparison)
    assert all(make() for make in analysis.makers().values())


def test_a_cell_of_the_matrix_opens_its_images_and_groups_have_their_accuracy():
    labels, truth, scores = one_label(1)
    analysis, said = TASK.analyse(MODEL, compare(truth, scored(scores))), scores.argmax(axis=1)
    matrix = analysis.makers()["confusion"]()
    first, second = (int(name[1:]) for name in matrix.rows[:2])
    expected = np.flatnonzero((labels == first) & (said == second))
    assert sorted(matrix.objects(0, 1).image) == expected.tolist() != []
    halves = analysis.figures_by_group(np.arange(len(labels)) % 2, 2)
    assert halves[1]["accuracy"] == pytest.approx((labels == said)[1::2].mean())


def test_a_resample_counts_an_image_as_often_as_it_is_drawn():
    labels, truth, scores = one_label(3)
    weights, said = np.arange(len(labels)) % 3, scores.argmax(axis=1)
    resampler = TASK.resample(compare(truth, scored(scores)))
    figures = resampler.on(weights[:, None].astype(np.float32)).figures
    assert figures["accuracy"] == pytest.approx(np.average(labels == said, weights=weights))
    expected = metrics.f1_score(labels, said, average="macro", sample_weight=weights)
    assert figures["macro_f1"] == pytest.approx(expected)


def test_two_people_agree_on_some_classes_and_confuse_others():
    ann, bob = labelled(([0, 0, 1, 2], [0, 1, 2, 3]), 3), labelled(([0, 1, 2], [0, 4, 3]), 3)
    comparison = compare(ann, bob, matcher="assignment")
    assert comparison.figures() == pytest.approx(
        {"accuracy": 1 / 3, "precision": 2 / 3, "recall": 1 / 2, "f1": 4 / 7}
    )
    assert [comparison.reason(0, row) for row in range(3)] == [
        "Both ann and bob say c0.",
        "Only ann says c1.",
        "Labelled c2 by ann, but c4 by bob.",
    ]
