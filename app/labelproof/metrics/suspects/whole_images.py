"""Suspects where there are no objects: the classes of images, and regions of semantic maps."""

from dataclasses import fields

import numpy as np

from labelproof.data.arrays import Floats, Ints
from labelproof.data.progress import Progress
from labelproof.data.words import tr
from labelproof.metrics.classification import ClassComparison
from labelproof.metrics.maps.semantic import Regions, SemanticComparison
from labelproof.metrics.outcomes import NOBODY, Kind
from labelproof.metrics.pairing import PREDICTIONS, TRUTH
from labelproof.metrics.suspects.listing import Opinion, SuspectList, SuspectRegions, Suspicion

_THICK = 0.02  # of the image's diagonal: a region this thick is half believed
_MOST_FOR_SILENCE = 0.5


class ClassOpinion(Opinion):
    """With one label per image, it goes by the margin of the best class over the labelled one."""

    def __init__(self, comparison: ClassComparison, number: int, progress: Progress) -> None:
        super().__init__(comparison, number, progress)
        self._comparison = comparison

    def suspicions(self, images: Ints | None) -> SuspectList:
        comparison = self._comparison
        outcomes = comparison.outcomes[TRUTH]
        labels, rows = (side.rows(images) for side in self.pairing.sides)
        if not comparison.is_multilabel:
            labels = labels[outcomes.kind[labels] == Kind.WRONG_CLASS.value]
            said = outcomes.links.other[labels]
            margin = self._chances(PREDICTIONS, said) - self._chances(TRUTH, labels)
            return self._list(Suspicion.WRONG_CLASS, labels, said, (1 + margin) / 2)
        labels = labels[outcomes.kind[labels] != Kind.IGNORED.value]
        rows = rows[comparison.kinds_at_any_confidence()[rows] == Kind.SPURIOUS.value]
        doubt = _MOST_FOR_SILENCE * (1 - self._chances(TRUTH, labels)) ** 4 * (not self.is_silent)
        sure = self._chances(PREDICTIONS, rows) ** 2
        return SuspectList.joined(
            self._list(Suspicion.MISSING_LABEL, rows, np.full(len(rows), NOBODY), sure),
            self._list(Suspicion.SPURIOUS_LABEL, labels, np.full(len(labels), NOBODY), doubt),
        )

    def reason(self, found: SuspectList, index: int, model: str) -> str:
        classes, side, row = self.pairing.classes, found.side.item(index), found.id[[index]]
        facts = {"model": model, "label": classes[found.label[index]]}
        facts["own"] = f"{self._chances(side, row).item():.2f}"
        if side == PREDICTIONS:
            return tr("{model} gives {own} to {label}, which is not labelled.", **facts)
        if found.other[index] == NOBODY:
            return tr("{model} gives only {own} to the label {label}.", **facts)
        facts["said"] = classes[found.suggested[index]]
        if np.isnan(found.score[index]):
            return tr("{model} says {said} where {label} is labelled.", **facts)
        best = self._chances(PREDICTIONS, found.other[[index]]).item()
        return tr(
            "{model} gives {best:.2f} to {said}, and {own} to the label {label}.",
            best=best,
            **facts,
        )

    def _chances(self, side: int, rows: Ints) -> Floats:
        objects = self.pairing.sides[side].objects
        return self._comparison.chances(objects.image[rows], objects.label[rows])


class RegionOpinion(Opinion):
    """A thick region counts for more than a sliver along an edge, a class that the model is mostly
    right about for more than another, and a confusion that it makes elsewhere too for less.
    """

    def __init__(self, comparison: SemanticComparison, number: int, progress: Progress) -> None:
        super().__init__(comparison, number, progress)
        comparison.prepare(progress)
        self._comparison, self._counts = comparison, comparison.by_class()
        actual, said, pixels = (column.tolist() for column in comparison.confusion())
        self._confused = dict(zip(zip(actual, said, strict=True), pixels, strict=True))

    def suspicions(self, images: Ints | None) -> SuspectList:
        regions = self._comparison.misses()
        assert isinstance(regions, Regions)
        regions = regions[
            (regions.other != NOBODY) & (images is None or np.isin(regions.image, images))
        ]
        said, area = self.pairing.predictions.objects.label[regions.other], regions.area
        thickness = area / regions.xywh[:, 2:].sum(axis=1)
        thickness /= _THICK * np.hypot(*self.pairing.images.sizes[regions.image].T)

        # The rates leave the region itself out. A class that was added since has no counts.
        tp, fp, fn = (np.append(column, 0) for column in self._counts[:3])
        label, other = (own.clip(0, len(tp) - 1) for own in (regions.label, said))
        trust = (tp[other] + area / 2) / (tp[other] + np.maximum(fp[other], area))
        pairs = zip(regions.label.tolist(), said.tolist(), strict=True)
        elsewhere = np.maximum([self._confused.get(pair, 0) for pair in pairs] - area, 0)
        habit = elsewhere / np.maximum(tp[label] + fn[label], np.maximum(elsewhere, 1))
        chance = thickness**2 / (1 + thickness**2) * trust * (1 - habit) ** 2

        count = len(regions)
        return SuspectRegions(
            **{column.name: getattr(regions, column.name) for column in fields(regions)},
            set=np.full(count, self.number),
            suspicion=np.full(count, Suspicion.WRONG_CLASS, np.uint8),
            strength=chance,
            suggested=said,
            votes=np.ones(count, np.int64),
            usual=trust,
        )

    def reason(self, found: SuspectList, index: int, model: str) -> str:
        return tr(
            "{model} says {said} on {pixels:,.0f} px that are labelled {label}.",
            model=model,
            said=self.pairing.classes[found.suggested[index]],
            label=self.pairing.classes[found.label[index]],
            pixels=found.area[index],
        )
