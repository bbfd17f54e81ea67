"""The classes of whole images. Each label and each prediction is an object on its image."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from labelproof.data.arrays import (
    Bools,
    Bytes,
    Floats,
    Ints,
    descending_order,
    distinct,
    grown,
    mean_of_known,
    place_in_run,
    ratio,
    run_starts,
    stable_order,
)
from labelproof.data.class_scores import Scores
from labelproof.data.objects import Flag, Objects
from labelproof.data.progress import Progress, quietly
from labelproof.data.words import against, threshold, tr, tr_later
from labelproof.metrics.comparison import Comparison, Figures, Table, as_figures
from labelproof.metrics.outcomes import NOBODY, Errors, Kind, Links, SideOutcomes
from labelproof.metrics.pairing import PREDICTIONS, TRUTH, Pairing
from labelproof.metrics.tallies import Tally, class_mean
from labelproof.metrics.thresholds import needed_by, reach

_TOP = 5
_SCORES_AT_ONCE = 2**20
_COUNTS = "tp", "fp", "fn", "precision", "recall", "f1"

_OF_TRUTH = {
    Kind.MATCH: tr_later("Predicted as {label}."),
    Kind.WRONG_CLASS: tr_later("Labelled {label}, but predicted as {other}."),
    Kind.LOW_CONFIDENCE: tr_later("Predicted as {label}, but under the threshold of {confidence}."),
    Kind.NOT_FOUND: tr_later("Labelled {label}, which is not predicted."),
    Kind.IGNORED: tr_later("Not counted: it is marked ignore, or the image has this label twice."),
}
_OF_PREDICTION = {
    Kind.MATCH: tr_later("Predicted as {label}, as it is labelled."),
    Kind.WRONG_CLASS: tr_later("Predicted as {label}, but labelled {other}."),
    Kind.SPURIOUS: tr_later("Predicted as {label}, which is not among the image's labels."),
    Kind.IGNORED: tr_later(
        "Not counted: the image has no label, or this class is predicted twice."
    ),
    Kind.ABSENT: tr_later("Not counted: another class has a higher confidence."),
}
_UNDER = tr_later("Not counted: it is under the threshold of {confidence}.")
_OF_PEOPLE = {
    Kind.MATCH: tr_later("Both {we} and {they} say {label}."),
    Kind.WRONG_CLASS: tr_later("Labelled {label} by {we}, but {other} by {they}."),
    Kind.MISSING: tr_later("Only {we} says {label}."),
    Kind.EXTRA: tr_later("Only {we} says {label}."),
    Kind.IGNORED: _OF_TRUTH[Kind.IGNORED],
}


class ClassAgreement(Comparison):
    """Two people's classes. Where each has one that the other lacks, the two are confused."""

    headline: tuple[str, ...] = "accuracy", "precision", "recall", "f1"
    thresholds: tuple[str, ...] = ()
    false_positive_kinds: tuple[Kind, ...] = Kind.WRONG_CLASS, Kind.EXTRA
    miss_kinds: tuple[Kind, ...] = Kind.WRONG_CLASS, Kind.MISSING

    def __init__(self, pairing: Pairing, iou: float, confidence: float) -> None:
        super().__init__(pairing, iou, confidence)
        self._outcomes = SideOutcomes(), SideOutcomes()
        self._twins = Links.empty()
        self._is_right = np.zeros(len(pairing.images), bool)
        self._by_class = np.zeros((3, 0), np.int64)
        """The true positives, false positives and misses of each class."""
        self._by_image = np.zeros((3, len(pairing.images)), np.int64)
        self._counted_as = [np.empty(0, np.int64), np.empty(0, np.int64)]
        """Per side and object, the class that it had when it was last judged."""

    def prepare(self, progress: Progress = quietly) -> None:
        if not self._stale:
            return
        images = self._stale.ascending()
        rows = [side.all_rows(images) for side in self.pairing.sides]
        for at, side in enumerate(self.pairing.sides):
            self._outcomes[at].grow(len(side.objects))
            self._counted_as[at] = grown(self._counted_as[at], len(side.objects), 0)
        self._twins.grow(len(self.pairing.truth.objects))
        self._count(rows, -1)
        for at, side in enumerate(self.pairing.sides):
            self._outcomes[at].kind[rows[at]] = Kind.ABSENT
            self._outcomes[at].links.clear(rows[at])
            self._counted_as[at][rows[at]] = side.objects.label[rows[at]]
        self._twins.clear(rows[TRUTH])
        self._judge(images)
        self._count(rows, 1)
        self._stale.clear()

    @property
    def outcomes(self) -> tuple[SideOutcomes, SideOutcomes]:
        self.prepare()
        return self._outcomes

    @property
    def counted(self) -> Bools:
        """The images that the figures are about."""
        return self.pairing.compares(np.arange(len(self.pairing.images)))

    def hits_by_image(self) -> dict[str, Bools]:
        """The figures that are shares of the `counted` images."""
        self.prepare()
        return {"accuracy": self._is_right}

    def figures(self) -> Figures:
        total = self.by_class().total()
        return self._shares() | {n: mean_of_known(getattr(total, n)) for n in self.headline[1:]}

    def by_class(self, image: int | None = None) -> Tally:
        if image is None:
            self.prepare()
            tp, fp, fn = self._class_counts().copy()
        else:
            tp, fp, fn, _ = super().by_class(image)
        return Tally(tp, fp, fn, np.full(len(tp), np.nan))

    def by_image(self, label: int | None = None) -> Tally:
        if label is not None:
            return super().by_image(label)
        self.prepare()
        tp, fp, fn = self._by_image.copy()
        return Tally(tp, fp, fn, tp.astype(np.float64))

    def class_table(self, image: int | None = None) -> Table:
        return self.by_class(image).columns(*_COUNTS)

    def size_table(self) -> Table:
        return {}

    def image_table(self) -> Table:
        return self.by_image().columns(*_COUNTS)

    def duplicate_labels(self, image: int | None = None) -> Errors:
        self.prepare()
        return self._list_twins(self._twins, image)

    def reason(self, side: int, row: int) -> str:
        pairing, outcomes = self.pairing, self.outcomes[side]
        objects, other = pairing.sides[side].objects, outcomes.links.other.item(row)
        if objects.flags[row] & Flag.DELETED:
            return tr("Deleted.")
        theirs = pairing.sides[1 - side].objects
        return self._not_given(side, row) or tr(
            self._sentence(side, Kind(outcomes.kind[row])),
            label=pairing.classes[objects.label[row]],
            other="" if other == NOBODY else pairing.classes[theirs.label[other]],
            we=pairing.person(side),
            they=pairing.person(1 - side),
            confidence=threshold(needed_by(self.confidence, objects.label.item(row))),
        )

    def _sentence(self, side: int, kind: Kind) -> str:
        return _OF_PEOPLE[kind]

    def _shares(self) -> Figures:
        counted, hits = self.counted, self.hits_by_image()
        total = np.array(np.count_nonzero(counted))
        counts = {name: np.array(np.count_nonzero(own & counted)) for name, own in hits.items()}
        return as_figures({name: ratio(count, total) for name, count in counts.items()})

    def _class_counts(self) -> Ints:
        added = len(self.pairing.classes) - self._by_class.shape[1]
        self._by_class = np.pad(self._by_class, ((0, 0), (0, added))) if added else self._by_class
        return self._by_class

    def _count(self, rows: list[Ints], sign: int) -> None:
        counts = self._class_counts()
        for at, side in enumerate((TRUTH, PREDICTIONS, TRUTH)):
            kinds = self._outcomes[side].kind[rows[side]]
            own = rows[side][kinds > Kind.IGNORED.value if at else kinds == Kind.MATCH.value]
            counts[at] += sign * np.bincount(self._counted_as[side][own], minlength=counts.shape[1])
            np.add.at(self._by_image[at], self.pairing.sides[side].objects.image[own], sign)

    def _judge(self, images: Ints) -> None:
        rows = [self._distinct(side, images) for side in (TRUTH, PREDICTIONS)]
        self._match(*rows)
        self._settle(images, rows)

    def _distinct(self, side: int, images: Ints) -> Ints:
        """The objects that count, by image and then by class. Of repeats, the first does."""
        annotations, pairing = self.pairing.sides[side], self.pairing
        rows, objects = annotations.rows(images), annotations.objects
        self._outcomes[side].kind[rows] = Kind.IGNORED
        rows = rows[pairing.compares(objects.image[rows]) & ~objects.has(Flag.IGNORED, rows)]
        keys = objects.image[rows] * len(pairing.classes) + objects.label[rows]
        order = stable_order(keys)
        rows, is_first = rows[order], run_starts(keys[order])
        if side == TRUTH and not is_first.all():
            repeats = (~is_first).nonzero()[0]
            self._twins.set(rows[repeats], rows[repeats - 1], np.ones(len(repeats)))
        return rows[is_first]

    def _match(self, truth_rows: Ints, rows: Ints) -> tuple[Ints, Ints]:
        """Mark those with the same image and class as matches, and the rest as alone."""
        truth, predicted = (side.objects for side in self.pairing.sides)
        keys = truth.image[truth_rows] << 32 | truth.label[truth_rows]
        wanted = predicted.image[rows] << 32 | predicted.label[rows]
        at = keys.searchsorted(wanted)
        found = (np.append(keys, -1)[at] == wanted).nonzero()[0]
        self._outcomes[TRUTH].kind[truth_rows] = self.miss_kinds[-1]
        self._outcomes[PREDICTIONS].kind[rows] = self.false_positive_kinds[-1]
        self._link(Kind.MATCH, truth_rows[at[found]], rows[found])
        return truth_rows[at[found]], rows[found]

    def _settle(self, images: Ints, rows: list[Ints]) -> None:
        """Note the images that have errors, and pair those that are the only one of their side."""
        self._is_right[images], lone = True, []
        for side, kind in enumerate((self.miss_kinds[-1], self.false_positive_kinds[-1])):
            kinds = self._outcomes[side].kind[rows[side]]
            wrong = rows[side][kinds > Kind.IGNORED.value]
            image = self.pairing.sides[side].objects.image[wrong]
            self._is_right[image] = False
            only = run_starts(image) & run_starts(image[::-1])[::-1]
            only &= self._outcomes[side].kind[wrong] == kind.value
            lone.append((wrong[only], image[only]))
        (missed, image), (false, image2) = lone
        _, own, theirs = np.intersect1d(image, image2, assume_unique=True, return_indices=True)
        self._link(Kind.WRONG_CLASS, missed[own], false[theirs])

    def _link(self, kind: Kind, truth_rows: Ints, rows: Ints) -> None:
        for side, (own, other) in enumerate(((truth_rows, rows), (rows, truth_rows))):
            self._outcomes[side].kind[own] = kind
            self._outcomes[side].links.set(own, other, np.ones(len(own)))


class ClassComparison(ClassAgreement):
    """A classifier. With one label per image its best class counts; with several, a threshold."""

    headline = "accuracy", "top5", "macro_f1", "mAP"
    false_positive_kinds = Kind.WRONG_CLASS, Kind.SPURIOUS
    miss_kinds = Kind.WRONG_CLASS, Kind.LOW_CONFIDENCE, Kind.NOT_FOUND

    def __init__(self, pairing: Pairing, iou: float, confidence: float) -> None:
        super().__init__(pairing, iou, confidence)
        self._labels_on = np.zeros(len(pairing.images), np.int64)
        """How many classes each image is labelled with."""
        self._in_top = np.zeros(len(pairing.images), bool)
        self._unhidden: Bytes = np.empty(0, np.uint8)
        self._precision: dict[int, float] = {}
        self.is_multilabel = False
        self._recount(np.arange(len(pairing.images)))

    @property
    def notes(self) -> list[str]:
        if not self.is_multilabel:
            return []
        return [
            tr(
                "Images have several labels. A class is predicted from confidence {confidence}, "
                "and accuracy counts the images on which all are right.",
                confidence=threshold(self.confidence),
            )
        ]

    @property
    def counted(self) -> Bools:
        """With one label per image, an image that has none was not labelled."""
        return np.asarray((self._labels_on > 0) | self.is_multilabel)

    def set_thresholds(self, iou: float, confidence: float) -> None:
        if confidence != self.confidence and self.is_multilabel:
            self._stale.touch_all()
        super().set_thresholds(iou, confidence)

    def touch(self, objects: Objects) -> None:
        super().touch(objects)
        for label in distinct(objects.label).tolist():
            self._precision.pop(label, None)
        vars(self).pop("_ranks", None)
        if len(objects) > len(self.pairing.images) // 4:  # a repair, perhaps of the classes
            vars(self).pop("_columns", None)
            self._precision.clear()
        self._recount(distinct(objects.image))

    def hits_by_image(self) -> dict[str, Bools]:
        return super().hits_by_image() | ({"top5": self._in_top} if self._ranks else {})

    def kinds_at_any_confidence(self) -> Bytes:
        self.prepare()
        return self._unhidden

    def figures(self) -> Figures:
        figures = self._shares() | as_figures({"macro_f1": class_mean(self.by_class().f1)})
        figures["mAP"] = mean_of_known(self.average_precision())
        return {name: figures.get(name) for name in self.headline}

    def figures_of(self, by_class: Tally) -> Figures:
        return as_figures({"macro_f1": class_mean(by_class.f1)})

    def class_table(self, image: int | None = None) -> Table:
        unknown = np.full(len(self.pairing.classes), np.nan)  # one image has no ranking
        precision = self.average_precision() if image is None else unknown
        return {"AP": precision, **super().class_table(image)}

    def average_precision(self) -> Floats:
        """Per class: the mean precision at the scores of its images, as scikit-learn has it."""
        counts, found = self.by_class(), np.full(len(self.pairing.classes), np.nan)
        labels = (counts.tp + counts.fn).nonzero()[0].tolist() if self._is_scored else []
        missing = [label for label in labels if label not in self._precision]
        total = np.count_nonzero(self.counted)
        for label, (own, said) in zip(missing, self._scores_of(missing), strict=True):
            positives = int(counts.tp[label] + counts.fn[label])
            hits = np.arange(len(own), 0, -1) + place_in_run(own)
            unscored = (positives - len(own)) * positives / total  # they tie for the last place
            self._precision[label] = ((hits / said).sum() + unscored) / positives
        found[labels] = [self._precision[label] for label in labels]
        return found

    def top(self, image: int, count: int) -> list[tuple[int, float]]:
        predictions = self.pairing.predictions
        if (table := predictions.class_scores) is not None:
            labels, scores = self._columns[0], table.values[image].astype(np.float64)
        else:
            rows = predictions.rows([image])
            labels, scores = predictions.objects.label[rows], predictions.objects.score[rows]
        best = descending_order(scores)[: min(count, np.count_nonzero(~np.isnan(scores)))]
        return [*zip(labels[best].tolist(), scores[best].tolist(), strict=True)]

    def chances(self, images: Ints, labels: Ints) -> Floats:
        """The model's scores for some images' classes, from 0 to 1. One that it lacks is 0."""
        predictions = self.pairing.predictions
        if (table := predictions.class_scores) is None:
            rows, predicted = predictions.rows(distinct(images)), predictions.objects
            keys = predicted.image[rows] << 32 | predicted.label[rows]
            order, wanted = keys.argsort(), images << 32 | labels
            at = np.append(order, -1)[keys[order].searchsorted(wanted)]
            scores = np.append(predicted.score[rows].clip(0, 1), 0)
            return np.asarray(scores[at] * (np.append(keys, -1)[at] == wanted))
        columns = self._column_of(labels)
        own = table.values[images, columns].astype(np.float64)
        if self._has_logits and self.is_multilabel:
            own = np.exp(-np.logaddexp(0, -own))
        elif self._has_logits:
            all_scores = np.nan_to_num(table.values[images].astype(np.float64), nan=-np.inf)
            own = np.exp(own - np.logaddexp.reduce(all_scores, axis=1))
        return np.where(columns == NOBODY, 0, np.nan_to_num(own))

    def reason(self, side: int, row: int) -> str:
        predicted = self.pairing.predictions.objects
        own = self.outcomes[TRUTH].links.other.item(row) if side == TRUTH else row
        reason = super().reason(side, row)
        if own == NOBODY or predicted.flags[own] & (Flag.SCORED | Flag.DELETED) != Flag.SCORED:
            return reason
        score = against(
            predicted.score.item(own), needed_by(self.confidence, predicted.label.item(own))
        )
        return " ".join([reason, tr("The confidence is {score}.", score=score)])

    def _sentence(self, side: int, kind: Kind) -> str:
        if kind == Kind.ABSENT and self.is_multilabel:
            return _UNDER
        return (_OF_TRUTH if side == TRUTH else _OF_PREDICTION)[kind]

    def _recount(self, images: Ints) -> None:
        truth, classes = self.pairing.truth, len(self.pairing.classes) or 1
        rows = truth.rows(images)
        rows = rows[~truth.objects.has(Flag.IGNORED, rows)]
        keys = distinct(truth.objects.image[rows] * classes + truth.objects.label[rows])
        before, self._labels_on[images] = self._labels_on[images] > 0, 0
        np.add.at(self._labels_on, keys // classes, 1)
        if (several := bool(self._labels_on.max(initial=0) > 1)) != self.is_multilabel:
            self.is_multilabel, self.thresholds = several, ("conf",) * several
            self._stale.touch_all()
            self._precision.clear()
        if not several and (before != (self._labels_on[images] > 0)).any():
            self._precision.clear()

    def _judge(self, images: Ints) -> None:
        predictions, kinds = self.pairing.predictions, self._outcomes[PREDICTIONS].kind
        predicted, everything = predictions.objects, predictions.all_rows(images)
        labels, named = self._distinct(TRUTH, images), self._distinct(PREDICTIONS, images)
        rows = named
        if not self.is_multilabel:
            rows = self._ranked(named)
            is_best = run_starts(predicted.image[rows])
            kinds[rows[~is_best]], rows = Kind.ABSENT, rows[is_best]
            rows = rows[self._labels_on[predicted.image[rows]] > 0]
        found, finders = self._match(labels, rows)
        self._unhidden = grown(self._unhidden, len(predicted), Kind.ABSENT)
        self._unhidden[everything] = kinds[everything]
        if self.is_multilabel:
            hidden = rows[~reach(self.confidence, predicted.score[rows], predicted.label[rows])]
            faint = found[np.isin(finders, hidden)]
            kinds[hidden], self._outcomes[TRUTH].kind[faint] = Kind.ABSENT, Kind.LOW_CONFIDENCE
        self._settle(images, [labels, rows])
        self._in_top[images] = False
        self._in_top[self._among_top(labels, named)] = True

    def _ranked(self, rows: Ints) -> Ints:
        """Predictions that come by image, each image's best first. Of equals, the earlier."""
        predicted = self.pairing.predictions.objects
        if run_starts(predicted.image[rows]).all():
            return rows
        rows = np.sort(rows)
        rows = rows[descending_order(predicted.score[rows])]
        return rows[stable_order(predicted.image[rows])]

    def _among_top(self, labels: Ints, named: Ints) -> Ints:
        """The images of the labels whose class is among the five best."""
        truth, predictions = self.pairing.truth.objects, self.pairing.predictions
        image, label = truth.image[labels], truth.label[labels]
        if (table := predictions.class_scores) is None:
            rows, predicted = self._ranked(named), predictions.objects
            rows = rows[place_in_run(predicted.image[rows]) < _TOP]
            best = predicted.image[rows] << 32 | predicted.label[rows]
            return image.compress(np.isin(image << 32 | label, best))
        column, width = self._column_of(label), table.values.shape[1]
        found, step = np.zeros(len(labels), bool), _SCORES_AT_ONCE // width + 1
        for part in (slice(start, start + step) for start in range(0, len(labels), step)):
            scores, at = table.values.take(image[part], axis=0), column[part, None]
            own = np.take_along_axis(scores, at, axis=1)
            ahead = (scores > own) | (scores == own) & (np.arange(width) > at)  # as scikit-learn
            found[part] = (ahead.sum(axis=1) < _TOP) & ~np.isnan(own[:, 0])
        return image.compress(found & (column != NOBODY))

    def _scores_of(self, labels: list[int]) -> Iterator[tuple[Scores, Ints]]:
        """For each class, its ascending scores on the images that are labelled with it.

        With each comes the number of counted images that score at least as high.
        """
        if not labels:
            return
        predictions, counted = self.pairing.predictions, self.counted
        labelled = self._rows_by_class(TRUTH, labels)
        images = (self.pairing.truth.objects.image[rows] for rows in labelled)
        if (table := predictions.class_scores) is not None:
            uncounted = _ascending_by_column(table.values[~counted])
            for column, own in zip(self._column_of(np.array(labels)).tolist(), images, strict=True):
                scores = table.values[own, column]
                scores = np.sort(scores[~np.isnan(scores) & (column != NOBODY)])
                said = _at_least(scores, self._ascending[column])
                yield scores, said - _at_least(scores, uncounted[column])
            return
        predicted = predictions.objects
        for rows, own in zip(self._rows_by_class(PREDICTIONS, labels), images, strict=True):
            rows = rows[counted[predicted.image[rows]]]
            scores = np.sort(predicted.score[rows[np.isin(predicted.image[rows], own)]])
            yield scores, _at_least(scores, np.sort(predicted.score[rows]))

    def _rows_by_class(self, side: int, labels: list[int]) -> list[Ints]:
        """For each of ascending `labels`, the objects that are not set aside."""
        annotations = self.pairing.sides[side]
        chosen = np.zeros(len(self.pairing.classes), bool)
        chosen[labels], label = True, annotations.objects.label
        kept = self._outcomes[side].kind != Kind.IGNORED.value
        rows = (chosen[label] & kept & ~annotations.objects.has(annotations.absent)).nonzero()[0]
        rows = rows[stable_order(label[rows])]
        return np.split(rows, label[rows].searchsorted(labels[1:]))

    @property
    def _is_scored(self) -> bool:
        return bool(self.pairing.predictions.objects.has(Flag.SCORED).any())

    @cached_property
    def _has_logits(self) -> bool:
        table = self.pairing.predictions.class_scores
        return table is not None and bool((abs(table.values - 0.5) > 0.501).any())

    @cached_property
    def _ascending(self) -> Scores:
        table = self.pairing.predictions.class_scores
        assert table is not None
        return _ascending_by_column(table.values)

    @cached_property
    def _ranks(self) -> bool:
        """Whether the model scores more classes than its best."""
        predictions = self.pairing.predictions
        if predictions.class_scores is not None:
            return True
        return (
            self._is_scored and not run_starts(predictions.objects.image[predictions.rows()]).all()
        )

    @cached_property
    def _columns(self) -> tuple[Ints, Ints]:
        """The class of each column of scores, and the columns in the order that they claim it.

        A repair of the classes changes the predictions, and their columns follow them.
        """
        predictions = self.pairing.predictions
        assert predictions.class_scores is not None
        (values, labels), objects = predictions.class_scores, predictions.objects
        sample = np.arange(0, len(objects), len(objects) * len(labels) // (8 * _SCORES_AT_ONCE) + 1)
        fits = values[objects.image[sample]] == objects.score[sample, None].astype(values.dtype)
        sure = fits.sum(axis=1) == 1
        said = distinct(fits[sure].argmax(axis=1) << 32 | objects.label[sample[sure]])
        seen = np.bincount(said >> 32, minlength=len(labels)) == 1
        labels, said = labels.copy(), said[seen[said >> 32]]
        labels[said >> 32] = said & 0xFFFFFFFF
        return labels, seen.argsort(kind="stable")

    def _column_of(self, labels: Ints) -> Ints:
        classes, order = self._columns
        columns = np.full(len(self.pairing.classes), NOBODY)
        columns[classes[order]] = order
        return columns[labels]


def _ascending_by_column(values: Scores) -> Scores:
    """A row for each column. A score that is not known is the lowest."""
    columns: Scores = np.fmax(values.T, -np.inf, order="C")
    columns.sort()
    return columns


def _at_least(scores: Scores, ascending: Scores) -> Ints:
    """For each score, how many of `ascending` are as high or higher."""
    return len(ascending) - ascending.searchsorted(scores)
