"""The repair of misread or misplaced boxes."""

from dataclasses import dataclass, field, replace

import numpy as np

from labelproof.checks.mismatches.case import Case
from labelproof.checks.mismatches.frames import Frame, moved, sizes_of
from labelproof.checks.mismatches.moving import agreement, mask_corners, move_masks, set_boxes
from labelproof.checks.mismatches.placements import UNMOVED, Placement
from labelproof.checks.mismatches.readings import Reading
from labelproof.data.arrays import Floats
from labelproof.data.images import Images
from labelproof.data.objects import Flag, Objects

_MASKS_TRIED = 50


@dataclass(frozen=True, eq=False)
class Correction:
    """Read the numbers another way, and then undo a placement."""

    images: Images
    reading: Reading
    placement: Placement = UNMOVED
    values: Floats = field(default_factory=lambda: np.empty((0, 1)))
    masks_share_unit: bool = True
    masks_share_frame: bool = True

    @property
    def codes(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.reading.codes + self.placement.codes))

    @property
    def repair(self) -> str:
        return self._phrase("read the boxes as {}", "undo {}")

    @property
    def condition(self) -> str:
        """The start of a sentence about the repaired boxes."""
        return self._phrase("read as {}", "after undoing {}")

    def corners(self, objects: Objects) -> Floats:
        sizes = sizes_of(objects, self.images)
        frame = self.placement.frame(sizes, self.values)
        return frame.to_image(self.reading.corners(objects, sizes))

    def apply(self, objects: Objects) -> None:
        set_boxes(objects, self.corners(objects))
        if self.masks_share_unit or self.masks_share_frame:
            masked = objects.has(Flag.MASKED).nonzero()[0]
            move_masks(objects, masked, self._mask_frame(objects), self.images)

    def minding_masks(self, case: Case, side: int) -> "Correction":
        """Masks may share the fault of their boxes or not. They go where they fit the boxes."""
        objects = case.spread(side, _MASKS_TRIED, case.sides[side].objects.has(Flag.MASKED))
        if not len(objects):
            return self
        bounds, corners = mask_corners(objects), self.corners(objects)
        options = [
            replace(self, masks_share_unit=unit, masks_share_frame=frame)
            for unit in (False, True)
            for frame in (False, True)
        ]
        return max(
            options, key=lambda o: agreement(o._mask_frame(objects).to_image(bounds), corners)
        )

    def _mask_frame(self, objects: Objects) -> Frame:
        sizes = sizes_of(objects, self.images)
        frame = (self.placement if self.masks_share_frame else UNMOVED).frame(sizes, self.values)
        power = self.reading.units.value if self.masks_share_unit else 0
        return frame.then(moved(sizes, sizes**-power))

    def _phrase(self, reading: str, placement: str) -> str:
        names = self.reading.name, self.placement.name.format(*self.values.ravel())
        forms = zip((reading, placement), names, strict=True)
        text = " and ".join(form.format(name) for form, name in forms if name)
        return text[:1].upper() + text[1:]
