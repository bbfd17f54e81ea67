"""A detector's objects against the ground truth: figures, errors and the reason for each."""

import numpy as np

from labelproof.data.arrays import Bytes, Ints, batches, descending_order, mean_of_known, ratio
from labelproof.data.objects import Flag, Objects
from labelproof.data.parallel import in_parallel
from labelproof.data.progress import Progress, quietly
from labelproof.data.words import against, threshold, tr, tr_later
from labelproof.metrics.comparison import Comparison, Figures, Table
from labelproof.metrics.detection.average_precision import AveragePrecision
from labelproof.metrics.detection.error_kinds import ErrorKinds
from labelproof.metrics.detection.federated import Family
from labelproof.metrics.outcomes import BACKGROUND_IOU, NOBODY, Errors, Kind, SideOutcomes
from labelproof.metrics.pairing import BATCH, TRUTH, Pairing
from labelproof.metrics.similarity import Selection
from labelproof.metrics.thresholds import needed_by


def _suppressed(pairing: Pairing, iou: float, progress: Progress) -> Ints:
    """The predictions that overlap a better, surviving one of their class by more than `iou`."""
    predictions = pairing.predictions

    def within(images: Ints) -> Ints:
        objects, rows = predictions.objects, predictions.rows(images)
        rows = rows[descending_order(objects.score[rows])]
        ranked = Selection(
            objects, rows, objects.image[rows] * len(pairing.classes) + objects.label[rows]
        )
        pairs = pairing.geometry.overlaps(ranked, ranked)
        better, worse, _ = pairs.where((pairs.truth < pairs.prediction) & (pairs.iou > iou))
        removed = np.zeros(len(rows), bool)
        while len(better):
            survives = ~np.isin(better, worse)  # nothing is left that could remove it
            removed[worse[survives]] = True
            undecided = ~removed[better] & ~removed[worse]
            better, worse = better[undecided], worse[undecided]
        return rows[removed]

    work = batches(predictions.counts + 1, BATCH)
    return np.sort(np.concatenate(in_parallel(within, work, tr("Suppressing"), progress)))


_OF_PREDICTION = {
    Kind.ABSENT: tr_later("Confidence {score} is under the threshold of {confidence}."),
    Kind.MATCH: tr_later("Matches {other} with {measure} {iou}."),
    Kind.IGNORED: tr_later("Not counted: it lies on {other}, which is {excuse} (overlap {iou})."),
    Kind.DUPLICATE: tr_later(
        "{measure} {iou} with {other}, which a higher-ranked prediction already matches."
    ),
    Kind.WRONG_CLASS: tr_later("Predicted {label}, but it lies on {other} with {measure} {iou}."),
    Kind.LOCALISATION: tr_later("{measure} {iou} with {other}; a match needs {needed}."),
    Kind.BOTH: tr_later(
        "Predicted {label}, but the closest object is {other}, with an {measure} of only {iou}."
    ),
    Kind.BACKGROUND: tr_later("No scored object overlaps it by more than {measure} {background}."),
}
_OF_TRUTH = {
    Kind.MATCH: tr_later(
        "Matched by prediction {other} with {measure} {iou}, at confidence {other_score}."
    ),
    Kind.IGNORED: tr_later("Not counted: it is {excuse}."),
    Kind.WRONG_CLASS: tr_later(
        "Taken for another class: prediction {other} has {measure} {iou} with it."
    ),
    Kind.LOCALISATION: tr_later("{measure} {iou} with prediction {other}; a match needs {needed}."),
    Kind.LOW_CONFIDENCE: tr_later(
        "Found with {measure} {iou}, but at confidence {other_score}; "
        "the threshold is {confidence}."
    ),
    Kind.NOT_FOUND: tr_later(
        "No prediction is left for it: the closest, {other} ({measure} {iou}), fits another object."
    ),
}
_EXCUSES = {
    Flag.CROWD: tr_later("a crowd"),
    Flag.IGNORED: tr_later("marked ignore"),
    Flag.DIFFICULT: tr_later("marked difficult"),
}
_NO_POINTS = tr_later("without labelled points")
_COPY = tr_later("a copy of another label")
_BROADER = tr_later("Not an error: {other} is also a {label}, and AP counts it as one.")
_UNCHECKED = tr_later("Not counted: this image was not searched for every {label}.")
_BARELY_NEAR = tr_later("The closest prediction of its class, {other}, has only {measure} {iou}.")
_NOTHING_NEAR = tr_later("No {label} is predicted here at confidence {confidence} or more.")


def _reason(pairing: Pairing, outcomes: ErrorKinds, side: int, row: int) -> str:
    own = pairing.sides[side].objects
    flags = own.flags.item(row)
    if flags & Flag.DELETED:
        return tr("Deleted.")
    if flags & Flag.STUFF:
        return tr("Stuff is not scored in this task.")
    kind, links = Kind(outcomes.sides[side].kind.item(row)), outcomes.sides[side].links
    others = pairing.sides[1 - side].objects
    other, iou = links.other.item(row), links.iou.item(row)

    if kind == Kind.LOCALISATION and iou >= outcomes.iou:
        kind = Kind.DUPLICATE  # exactly on the threshold, and the object was taken
    sentence = (_OF_TRUTH if side == TRUTH else _OF_PREDICTION)[kind]
    if kind == Kind.NOT_FOUND and iou < BACKGROUND_IOU:
        sentence = _NOTHING_NEAR if other == NOBODY else _BARELY_NEAR
    if kind == Kind.IGNORED and side != TRUTH and other == NOBODY:
        sentence = _UNCHECKED
    confidence = needed_by(outcomes.confidence, own.label.item(row))
    facts = {
        "measure": pairing.measure,
        "label": pairing.classes[own.label.item(row)],
        "score": against(own.score.item(row), confidence),
        "iou": against(iou, outcomes.iou),
        "needed": threshold(outcomes.iou),
        "confidence": threshold(confidence),
        "background": threshold(BACKGROUND_IOU),
    }
    if other != NOBODY:
        facts["other"] = pairing.name_of(1 - side, other)
        facts["other_score"] = against(others.score.item(other), confidence)
        flags = others.flags.item(other)
    if kind == Kind.IGNORED:
        if other != NOBODY and others.label[other] != own.label[row]:
            sentence = _BROADER
        lacking = _COPY if pairing.protocol.ignores_copies else _NO_POINTS
        flags &= pairing.protocol.ignored | pairing.protocol.groups
        facts["excuse"] = tr(
            next((text for flag, text in _EXCUSES.items() if flags & flag), lacking)
        )
    return tr(sentence, **facts)


class DetectionComparison(Comparison):
    headline = "AP", "AP50", "AP75", "mAP", "mAP50-95", "mAP50", "precision", "recall", "f1"
    thresholds = "conf", "iou"
    false_positive_kinds = (
        Kind.DUPLICATE,
        Kind.WRONG_CLASS,
        Kind.LOCALISATION,
        Kind.BOTH,
        Kind.BACKGROUND,
    )
    miss_kinds = Kind.WRONG_CLASS, Kind.LOCALISATION, Kind.LOW_CONFIDENCE, Kind.NOT_FOUND
    lists = *Comparison.lists, "duplicates"
    class_figure = "AP"

    def __init__(self, pairing: Pairing, iou: float, confidence: float) -> None:
        super().__init__(pairing, iou, confidence)
        self._outcomes = ErrorKinds(pairing)
        self._family = Family(pairing) if pairing.ancestors else None
        self.precision = self._average_precision()
        self._all_counted: tuple[Ints, Ints, Ints] | None = None

    def set_thresholds(self, iou: float, confidence: float) -> None:
        before, self._all_counted = self.iou, None
        super().set_thresholds(iou, confidence)
        if iou != before and self.pairing.protocol.thresholds is None:
            self.precision = self._average_precision()

    def touch(self, objects: Objects) -> None:
        super().touch(objects)
        self._all_counted = None
        self.precision.touch(self._family.follow(objects) if self._family else objects)
        self._outcomes.touch(objects)

    def prepare(self, progress: Progress = quietly) -> None:
        self._settled(progress)
        self.precision.refresh(progress)

    @property
    def outcomes(self) -> tuple[SideOutcomes, SideOutcomes]:
        return self._settled().sides

    @property
    def can_suppress(self) -> bool:
        return not self.pairing.predictions.is_map

    def suppressed(self, iou: float, progress: Progress) -> Ints:
        if not self.can_suppress:
            return super().suppressed(iou, progress)
        return _suppressed(self.pairing, iou, progress)

    def kinds_at_any_confidence(self) -> Bytes:
        return self._settled().kinds_at_any_confidence()

    def figures(self) -> Figures:
        return self.precision.figures()

    def class_table(self, image: int | None = None) -> Table:
        if image is None:
            precision = self.precision.per_class()[:, 0]
        else:
            precision = np.full(len(self.pairing.classes), np.nan)
            _, labels, values = self.precision.per_image_and_class(image)
            precision[labels] = values
        return {"AP": precision, **self.by_class(image).columns()}

    def size_table(self) -> Table:
        precision = map(mean_of_known, self.precision.per_class()[:, 1:].T)
        return {"AP": np.array([*precision], np.float64), **super().size_table()}

    def image_table(self) -> Table:
        images, _, precision = self.precision.per_image_and_class()
        count = len(self.pairing.images)
        means = ratio(np.bincount(images, precision, count), np.bincount(images, minlength=count))
        return {"AP": means, **super().image_table()}

    def duplicate_labels(self, image: int | None = None) -> Errors:
        return self._list_twins(self._settled().neighbours.twin, image)

    def reason(self, side: int, row: int) -> str:
        return self._with_points(_reason(self.pairing, self._settled(), side, row), side, row)

    def _average_precision(self) -> AveragePrecision:
        if self._family:
            return AveragePrecision(self._family.pairing, self.iou, lambda images: None)
        return AveragePrecision(self.pairing, self.iou, self._outcomes.neighbours.known)

    def _counted(self, image: int | None) -> tuple[Ints, Ints, Ints]:
        """Every tally of the dataset asks for the same rows."""
        if image is not None:
            return super()._counted(image)
        self._all_counted = self._all_counted or super()._counted(None)
        return self._all_counted

    def _settled(self, progress: Progress = quietly) -> ErrorKinds:
        self._outcomes.refresh(self.iou, self.confidence, progress)
        return self._outcomes
