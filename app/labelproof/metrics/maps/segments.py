"""What the semantic and the panoptic comparison share: judging only the images that changed."""

from abc import abstractmethod

from labelproof.data.arrays import Ints
from labelproof.data.progress import Progress, quietly
from labelproof.data.run_maps import Shared
from labelproof.metrics.comparison import Comparison
from labelproof.metrics.map_pixels import MapPixels
from labelproof.metrics.outcomes import Kind, SideOutcomes
from labelproof.metrics.pairing import Pairing


class MapComparison(Comparison):
    def __init__(self, pairing: Pairing, iou: float, confidence: float) -> None:
        super().__init__(pairing, iou, confidence)
        self.pixels = pairing.pixels or MapPixels(pairing.images, set())
        self._outcomes = SideOutcomes(), SideOutcomes()

    def prepare(self, progress: Progress = quietly) -> None:
        if not self._stale:
            return
        images = self._stale.ascending()
        shared = self.pixels.shared(self.pairing.sides, images, progress)
        for side, outcomes in zip(self.pairing.sides, self._outcomes, strict=True):
            outcomes.grow(len(side.objects))
            outcomes.kind[rows := side.all_rows(images)] = Kind.ABSENT
            outcomes.links.clear(rows)
        self._judge(images, shared)
        self._stale.clear()

    @property
    def outcomes(self) -> tuple[SideOutcomes, SideOutcomes]:
        self.prepare()
        return self._outcomes

    @abstractmethod
    def _judge(self, images: Ints, shared: Shared) -> None:
        """Fill in the outcomes of the segments on these images."""
