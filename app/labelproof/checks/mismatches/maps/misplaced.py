"""Maps that are flipped, rotated, or not the size of their image."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from labelproof.checks.mismatches import frames
from labelproof.checks.mismatches.frames import TURN_NAMES, UPRIGHT, Framing
from labelproof.checks.mismatches.maps.case import CLOSER_LOOK, FIRST_LOOK, MapCase, Repair
from labelproof.checks.mismatches.maps.evidence import MapFit
from labelproof.checks.mismatches.maps.moving import move_maps
from labelproof.checks.mismatches.mismatch import Mismatch
from labelproof.data.arrays import Bools, Ints
from labelproof.data.label_maps import Segment
from labelproof.data.words import counted
from labelproof.metrics.pairing import PREDICTIONS

_RESIZE = "a resize"
_FRAMINGS: dict[str, Framing] = {
    _RESIZE: frames.stretched,
    "padding or cropping at the right and the bottom": frames.padded,
    "padding or cropping on all sides": frames.centred,
    "a letterbox": frames.letterboxed,
    "a resize with padding at the right or the bottom": frames.cornered,
}
_MARGIN = 1.05  # by which another framing must beat plain resizing


class _Placement(NamedTuple):
    orientation: int = UPRIGHT
    framing: str = _RESIZE

    @property
    def frame(self) -> Framing:
        return frames.after_turn(self.orientation, _FRAMINGS[self.framing])

    def causes(self, image_sizes: Ints, map_sizes: Ints) -> dict[str, str]:
        """What there is to undo, by code."""
        causes = {"box-flip": TURN_NAMES[self.orientation]} if self.orientation != UPRIGHT else {}
        if (
            frames.oriented(image_sizes.T.astype(float), self.orientation).size != map_sizes.T
        ).any():
            causes["image-size"] = self.framing
        return causes


def find_misfits(case: MapCase, side: int) -> None:
    """Maps of another size cannot be scored, so the likeliest repair is offered in any case."""
    image_sizes, map_sizes = case.images.sizes, _map_sizes(case, side)
    misfits = (map_sizes != image_sizes).any(axis=1)
    if not (shown := case.sample(CLOSER_LOOK, misfits) or misfits.nonzero()[0][:1].tolist()):
        return
    message = (
        f"The maps of {counted(int(misfits.sum()), 'image')} have another size than the image, "
        "such as {}×{} for {}×{}.".format(*map_sizes[shown[0]], *image_sizes[shown[0]])
    )
    placement, affected = _Placement(), misfits
    if side == PREDICTIONS and case.is_pair:
        placement = _likeliest(case, shown)
        if placement.orientation != UPRIGHT and _suits_the_rest(case, placement, ~misfits):
            affected, shown = np.ones_like(misfits), case.sample(CLOSER_LOOK)
    elif (map_sizes == image_sizes[:, ::-1])[misfits].all():
        message += " Width and height are swapped. Correct the declared size, or rotate the maps."
        case.found.append(Mismatch(("image-size",), message, side, None, None, shown[0]))
        return
    causes = placement.causes(image_sizes[misfits], map_sizes[misfits])
    if placement != _Placement():
        message += f" They line up best with the ground truth after undoing {_listed(causes)}."
    if (map_sizes.prod(axis=1) < image_sizes.prod(axis=1)).any():
        message += " Detail that a smaller map has lost is not restored."
    case.report(tuple(causes), message, _repair(case, side, causes, placement, affected), shown)


def find_turn(case: MapCase) -> None:
    if MapFit.of(case, case.sample(FIRST_LOOK)).is_sound:
        return
    shown = case.sample(CLOSER_LOOK)
    written = MapFit.of(case, shown)
    if written.is_sound:
        return
    placement, fit = _best(case, shown, map(_Placement, TURN_NAMES))
    if fit.explains(written):
        causes = {"box-flip": TURN_NAMES[placement.orientation]}
        message = (
            f"After undoing {_listed(causes)}, {len(fit.votes.image):,} segments line up instead "
            f"of {len(written.votes.image):,}, on {counted(len(shown), 'image')}."
        )
        repair = _repair(case, PREDICTIONS, causes, placement, np.ones(len(case.images), bool))
        case.report(tuple(causes), message, repair, shown)


def _map_sizes(case: MapCase, side: int) -> Ints:
    """Judged by one segment per image. The image's size stands in where there is none."""
    objects, sizes = case.sides[side].objects, case.images.sizes.copy()
    for image, row in zip(*np.unique(objects.image, return_index=True), strict=True):
        if isinstance(mask := objects.mask[row], Segment):
            sizes[image] = mask.size
    return sizes


def _likeliest(case: MapCase, shown: list[int]) -> _Placement:
    plain = MapFit.of(case, shown)
    placement, fit = _best(case, shown, (_Placement(UPRIGHT, name) for name in _FRAMINGS))
    if not (fit.is_telling and fit.grade >= _MARGIN * plain.grade):
        placement, fit = _Placement(), plain
    if fit.is_sound:
        return placement
    turns = (_Placement(turn, name) for name in _FRAMINGS for turn in TURN_NAMES)
    turned, turned_fit = _best(case, shown, turns)
    is_clear = turned_fit.is_sound and turned_fit.far_exceeds(fit)  # even on a single image
    return turned if is_clear or turned_fit.explains(fit) else placement


def _best(
    case: MapCase, shown: list[int], placements: Iterable[_Placement]
) -> tuple[_Placement, MapFit]:
    fits = ((placement, MapFit.of(case, shown, placement.frame)) for placement in placements)
    return max(fits, key=lambda entry: entry[1].grade)


def _suits_the_rest(case: MapCase, placement: _Placement, rest: Bools) -> bool:
    """Whether the maps of the right size are turned as well, as those of square images may be."""
    shown = case.sample(CLOSER_LOOK, rest)
    return MapFit.of(case, shown, placement.frame).grade > MapFit.of(case, shown).grade


def _listed(causes: dict[str, str]) -> str:
    return " and ".join(causes.values())


def _repair(
    case: MapCase, side: int, causes: dict[str, str], placement: _Placement, affected: Bools
) -> Repair:
    images = case.images
    return Repair(
        side,
        f"Undo {_listed(causes)} in the maps",
        lambda _, objects: move_maps(images, affected, placement.frame, objects),
    )
