"""The segments of the label maps that one pane shows."""

from collections.abc import Sequence

from PySide6.QtCore import QPointF

from labelproof.data.run_maps import VOID
from labelproof.gui.canvas.shapes import Shapes
from labelproof.gui.session import Session
from labelproof.metrics.maps.comparison import MapComparison
from labelproof.metrics.pairing import PREDICTIONS, TRUTH
from labelproof.review import ObjectSet, ReviewObject


class MapShapes(Shapes):
    def __init__(self, session: Session, sets: Sequence[ObjectSet], earlier: Shapes | None) -> None:
        super().__init__(session, sets, earlier)
        comparison, sides = self.comparison, [owner.side for owner in sets]
        assert isinstance(comparison, MapComparison)
        self._owners = sets if len(sets) == 2 else session.review.pair
        self.maps = comparison.pixels.maps(comparison.pairing.sides, session.image)
        """Of both sides, shown or not. They hold ids."""
        self.mode = session.view.map_mode
        if len(sides) == 1 and self.mode != "outlines":
            self.mode = "truth" if sides[0] == TRUTH else "prediction"
        self.sides = {"truth": [TRUTH], "prediction": [PREDICTIONS]}.get(self.mode, sides)
        """Those that the mode shows."""

    def describe(self, point: QPointF) -> str:
        """Names both classes."""
        phrases = ("Labelled {}", "Ignored"), ("predicted {}", "nothing predicted")
        return ", ".join(
            some.format(segment.label) if segment else none
            for segment, (some, none) in zip(self._segments_at(point), phrases, strict=False)
        )

    def at(self, point: QPointF, reach: float) -> list[ReviewObject]:
        found = filter(None, self._segments_at(point))
        return [one for one in found if one.owner.side in self.sides and self.among([one]).any()]

    def _segments_at(self, point: QPointF) -> list[ReviewObject | None]:
        """Each set's segment at a point, shown or not. Empty beside the image."""
        (x, y), (width, height) = point.toTuple(), self.maps[TRUTH].size
        if not (0 <= x < width and 0 <= y < height):
            return []
        ids = (int(each.values[each.run_at(int(x), int(y))]) for each in self.maps)
        return [
            None if id_ == VOID else ReviewObject(owner, id_)
            for owner, id_ in zip(self._owners, ids, strict=False)
        ]
