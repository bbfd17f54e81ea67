"""Photos that are copies of each other: recompressed, resized, brightened, turned or cropped.

The lowest frequencies of their thumbnails propose pairs. A pair counts only if, once the two are
laid on each other, their fine detail agrees everywhere, which that of look-alikes does not.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from labelproof.data.arrays import Bools, Bytes, Floats, Ints, distinct, joined, place_in_run
from labelproof.data.parallel import in_parallel
from labelproof.data.progress import Progress
from labelproof.data.words import tr

Planes = NDArray[np.floating[Any]]
"""Thumbnails, by photo, row and column."""

SIDE = 48
_COARSE, _FINE = 5, 7  # frequencies along each axis
_LEAST_COARSE, _LEAST_FINE, _LEAST_ALIGNED, _LEAST_DETAIL = 0.8, 0.74, 0.88, 0.9  # correlations
_MOST_LOCAL_DIFFERENCE = 2.0  # in one of 64 blocks, over the mean energy of the detail
_TOLERANCE = 0.012  # of the side, in how one lies on the other
_UNSURE = 0.12  # a coefficient of a unit vector that a crop may move across zero
_MOST_PROPOSALS = 2  # per photo; a larger group holds together through its members
_AT_ONCE = 256

_STEPS = np.arange(SIDE, dtype=np.float32)
_GRID = np.stack([*np.meshgrid(*[(_STEPS + 0.5) / SIDE - 0.5] * 2), np.ones((SIDE, SIDE), "f4")])
"""x, y and 1 for each pixel, from the middle and in sides."""
_COSINES = np.cos(np.pi * np.arange(_FINE, dtype=np.float32)[:, None] * (_STEPS + 0.5) / SIDE)
_TURNS = [(swap, down, across) for swap in (0, 1) for down in (1, -1) for across in (1, -1)]


class CopyPairs(NamedTuple):
    first: Ints
    second: Ints
    mapping: Floats
    """2 by 3: from x, y and 1 on the first to x and y on the second, in sides from the middle."""

    @staticmethod
    def exact(first: Ints, second: Ints) -> "CopyPairs":
        return CopyPairs(first, second, np.tile(np.eye(2, 3), (len(first), 1, 1)))

    def groups(self) -> list[list[int]]:
        """The photos that pairs connect."""
        group_of: dict[int, list[int]] = {}
        for pair in zip(self.first.tolist(), self.second.tolist(), strict=True):
            smaller, larger = sorted((group_of.setdefault(n, [n]) for n in pair), key=len)
            if smaller is not larger:
                larger += smaller
                group_of.update(dict.fromkeys(smaller, larger))
        return sorted(sorted(group) for photo, group in group_of.items() if photo == group[0])


def near_copies(thumbnails: Bytes, rows: Ints, progress: Progress) -> CopyPairs:
    """Among some of the thumbnails."""
    if len(rows) < 2:
        return CopyPairs.exact(rows[:0], rows[:0])
    spectra: Planes = np.concatenate(
        [_COSINES @ thumbnails[own] @ _COSINES.T for own in _batches(rows)]
    )
    spectra *= np.hypot(*np.indices((_FINE, _FINE)))  # photos fall off as one over the frequency
    first, second, turns = _proposals(spectra, progress)

    def confirmed(places: Ints) -> CopyPairs:
        a, b = rows[first[places]], rows[second[places]]
        kept, mapping = _compared(thumbnails[a], thumbnails[b], turns[places])
        return CopyPairs(a[kept], b[kept], mapping.astype(np.float64))

    work = _batches(np.arange(len(first)))
    return CopyPairs(*joined(in_parallel(confirmed, work, tr("Comparing likely copies"), progress)))


def _batches(rows: Ints) -> list[Ints]:
    return np.array_split(rows, len(rows) // _AT_ONCE + 1)


# Proposing


def _proposals(spectra: Planes, progress: Progress) -> list[Ints]:
    """Pairs of photos, and the place in `_TURNS` of what turns the second like the first.

    All are turned so that the first frequency down outweighs that across, and both are positive.
    Where that is a close call, a photo is tried in several ways.
    """
    turned = np.stack([_turned_spectra(spectra, *turn) for turn in _TURNS], axis=1)
    coarse = np.stack([_unit(own[:, :_COARSE, :_COARSE]) for own in turned.swapaxes(0, 1)], axis=1)
    down, across = coarse[..., _COARSE], coarse[..., 1]
    margin = np.minimum(across, (down - across) / np.sqrt(2))
    best = np.arange(len(spectra)), margin.argmax(axis=1)
    upright, upright_fine = coarse[best], _unit(turned[best])

    def propose(photos: Ints) -> list[Ints]:
        own, turn = np.nonzero(margin[photos] > -_UNSURE)
        own = photos[own]
        alike = coarse[own, turn] @ upright[: photos[-1] + 1].T
        row, first = np.divmod(np.flatnonzero(alike > _LEAST_COARSE), alike.shape[1])
        fine = np.einsum("ij,ij->i", _unit(turned[own, turn])[row], upright_fine[first])
        kept = np.flatnonzero((fine > _LEAST_FINE) & (first < own[row]))
        kept = kept[np.lexsort((-fine[kept], own[row[kept]]))]
        kept = kept[place_in_run(own[row[kept]]) < _MOST_PROPOSALS]
        second, first = np.divmod(distinct(own[row[kept]] << 32 | first[kept]), 1 << 32)
        return [first, second, np.einsum("ijk,itjk->it", spectra[first], turned[second]).argmax(1)]

    work = _batches(np.arange(len(spectra)))
    return joined(in_parallel(propose, work, tr("Looking for copies"), progress))


def _turned_spectra(spectra: Planes, swap: int, down: int, across: int) -> Planes:
    """Mirroring a picture changes the sign of its odd frequencies."""
    rows, columns = np.indices(spectra.shape[1:])
    signs = (down**rows * across**columns).astype(np.float32)
    return np.asarray(spectra.swapaxes(1, 1 + swap) * signs)


def _unit(planes: Planes) -> Planes:
    flat = planes.reshape(len(planes), planes.shape[1] * planes.shape[2])
    return np.asarray(flat / np.maximum(np.linalg.norm(flat, axis=1, keepdims=True), 1e-6))


# Comparing


def _compared(first: Bytes, second: Bytes, turns: Ints) -> tuple[Ints, Planes]:
    """The places of the pairs that are copies, and how the first of each lies on the second."""
    start = np.array([np.diag([x, y, 0])[:2][:: 1 - 2 * swap] for swap, y, x in _TURNS], np.float32)
    a, b, mapping = first.astype(np.float32), second.astype(np.float32), start[turns]
    own, theirs = _detail(a, 3, 9), _detail(b, 3, 9)
    for _ in range(2):
        mapping = _refined(own, theirs, mapping)
    laid, inside = _laid(theirs, mapping)
    kept = np.flatnonzero((_unit(own * inside) * _unit(laid * inside)).sum(1) >= _LEAST_ALIGNED)
    a, b, mapping = a[kept], b[kept], mapping[kept]
    for blur in 2, 1, 1:
        mapping = _refined(_detail(a, blur, 9), _detail(b, blur, 9), mapping)
    laid, inside = _laid(b, mapping)
    shown = inside & (np.maximum(a, laid) < 245)  # brightening burns detail out
    own, theirs = (_unit(_detail(each, 0.7, 2) * shown) for each in (a, np.where(inside, laid, a)))
    blocks = np.square(own - theirs).reshape(-1, 8, SIDE // 8, 8, SIDE // 8).sum(axis=(2, 4))
    agree = (own * theirs).sum(axis=1) >= _LEAST_DETAIL
    agree &= blocks.max(axis=(1, 2)) * 64 <= _MOST_LOCAL_DIFFERENCE
    agree &= _is_cropped_or_tilted(start[turns[kept], :, :2].swapaxes(1, 2) @ mapping)
    return kept[agree], mapping[agree]


def _is_cropped_or_tilted(mapping: Planes) -> Bools:
    """One lies squarely in the other, or both have one middle, unlike shots of a moving camera."""
    scales, shears = mapping[:, (0, 1), (0, 1)], mapping[:, (0, 1), (1, 0)]
    shifts = np.abs(mapping[:, :, 2]) - _TOLERANCE
    within = ((1 - scales) / 2 >= shifts).all(axis=1) | ((scales - 1) / 2 >= shifts).all(axis=1)
    return np.asarray(
        (within & (np.abs(shears) <= _TOLERANCE).all(axis=1)) | (shifts <= 0).all(axis=1)
    )


def _refined(first: Planes, second: Planes, mapping: Planes) -> Planes:
    """One step of Lucas and Kanade's alignment, for an affine mapping."""
    laid, inside = _laid(second, mapping)
    own, theirs = (_unit(planes * inside).reshape(first.shape) for planes in (first, laid))
    down, across = (slope * inside * SIDE for slope in np.gradient((own + theirs) / 2, axis=(1, 2)))
    effects = (np.stack([across, down], 1)[:, :, None] * _GRID).reshape(-1, 6, SIDE**2)
    normal = effects @ effects.swapaxes(1, 2) + 1e-3 * np.eye(6, dtype=np.float32)
    step = np.linalg.solve(normal, effects @ (own - theirs).reshape(-1, SIDE**2, 1))
    return np.asarray(mapping + mapping[:, :, :2] @ step.reshape(-1, 2, 3).clip(-0.1, 0.1))


def _laid(planes: Planes, mapping: Planes) -> tuple[Planes, Bools]:
    """What each pixel is mapped onto, and whether that lies on the picture."""
    places = (mapping @ _GRID.reshape(3, -1) + 0.5) * SIDE - 0.5
    inside = ((places > -0.1) & (places < SIDE - 0.9)).all(axis=1)
    places = places.clip(0, SIDE - 1.001)
    (left, top), (x, y) = (
        places.astype(np.int32).swapaxes(0, 1),
        (places - np.floor(places)).swapaxes(0, 1),
    )
    at, flat = top * SIDE + left + np.arange(len(planes))[:, None] * SIDE**2, planes.ravel()
    upper, lower = (flat[row] + x * (flat[row + 1] - flat[row]) for row in (at, at + SIDE))
    return (upper + y * (lower - upper)).reshape(planes.shape), inside.reshape(planes.shape)


def _detail(planes: Planes, finest: float, coarsest: float) -> Planes:
    """What lies between two scales, in pixels."""
    return _blurred(planes, finest) - _blurred(planes, coarsest)


def _blurred(planes: Planes, radius: float) -> Planes:
    weights = np.exp(-np.square((_STEPS[:, None] - _STEPS) / radius) / 2)
    weights /= weights.sum(axis=1, keepdims=True)
    return np.asarray(weights @ planes @ weights.T)
