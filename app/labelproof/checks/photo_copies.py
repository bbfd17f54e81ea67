"""Photos that are copies of each other: recompressed, resized, brightened, turned or cropped.

The lowest frequencies of their thumbnails propose pairs. A pair counts only if, once the two are
laid on each other, their fine detail agrees everywhere, which that of look-alikes does not.
"""

from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from labelproof.data.arrays import Bools, Bytes, Floats, Ints, joined, place_in_run
from labelproof.data.parallel import in_parallel
from labelproof.data.progress import Progress
from labelproof.data.words import tr

Planes = NDArray[np.floating[Any]]
"""Thumbnails, by photo, row and column."""

SIDE = 48
_COARSE, _FINE = 5, 7  # frequencies along each axis
_LEAST_COARSE, _LEAST_FINE, _LEAST_ALIGNED, _LEAST_DETAIL = 0.85, 0.82, 0.88, 0.87  # correlations
_MOST_LOCAL_DIFFERENCE = 1.5  # in one of 64 blocks, over the mean energy of the detail
_ALIGNED_AT = (2, 6), (1, 3), (1, 2)  # pixels, from coarse to fine
_AROUND = 2  # pixels
_FAINT = 2  # grey levels; weaker detail may be noise
_TOLERANCE = 0.012  # of the side, in how one lies on the other
_UNSURE = 0.12  # a coefficient of a unit vector that a crop may move across zero
_MOST_PROPOSALS = 2  # per photo; a larger group holds together through its members
_MOST_CROPPED_PAIRS = 1_000_000_000  # among more photos, fewer views are tried
_AT_ONCE = 64

_STEPS = np.arange(SIDE, dtype=np.float32)
_GRID = np.stack([*np.meshgrid(*[(_STEPS + 0.5) / SIDE - 0.5] * 2), np.ones((SIDE, SIDE), "f4")])
"""x, y and 1 for each pixel, from the middle and in sides."""
_OFF_THE_RIM = np.pad(
    np.ones((SIDE - 2, SIDE - 2), bool), 1
).ravel()  # where a tilt's fill bleeds in
_VIEWS = np.array(
    [(0, 0, 1), (0, 0, 0.85), *product((-0.035, 0.035), (-0.035, 0.035), [0.92])], np.float32
)
"""What a copy may show of a photo: x and y of its middle, and its side. The first is the whole."""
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
    views = _VIEWS[: 1 + _MOST_CROPPED_PAIRS // len(rows) ** 2]
    spectra = np.concatenate([_spectra(thumbnails[own], views) for own in _batches(rows)])
    first, second, view, turn = _proposals(spectra, progress)

    def confirmed(places: Ints) -> CopyPairs:
        a, b = rows[first[places]], rows[second[places]]
        kept, mapping = _compared(thumbnails[a], thumbnails[b], views[view[places]], turn[places])
        return CopyPairs(a[kept], b[kept], mapping.astype(np.float64))

    work = _batches(np.arange(len(first)))
    return CopyPairs(*joined(in_parallel(confirmed, work, tr("Comparing likely copies"), progress)))


def _batches(rows: Ints) -> list[Ints]:
    return np.array_split(rows, len(rows) // _AT_ONCE + 1)


# Proposing


def _spectra(thumbnails: Bytes, views: Planes) -> Planes:
    """By photo and view. The rim counts less, since a crop or a tilt changes it most."""
    places = ((_GRID[0, 0] - views[:, :2, None]) / views[:, 2, None, None] + 0.5).clip(0, 1)
    weights = np.sqrt(places * (1 - places))[:, :, None]
    waves = np.cos(np.pi * np.arange(_FINE, dtype=np.float32)[:, None] * places[:, :, None])
    across, down = (waves * weights).swapaxes(0, 1)
    spectra = down @ thumbnails[:, None] @ across.swapaxes(1, 2)
    of_grey = down.sum(axis=2)[:, :, None] * across.sum(axis=2)[:, None]
    spectra -= of_grey * spectra[..., :1, :1] / of_grey[:, :1, :1]
    spectra *= np.hypot(*np.indices((_FINE, _FINE)))  # photos fall off as one over the frequency
    return np.asarray(spectra)


def _proposals(spectra: Planes, progress: Progress) -> list[Ints]:
    """Pairs of photos, with the view of the second and its turn that are like the whole first.

    All are turned so that the first frequency down outweighs that across, and both are positive.
    Where that is a close call, a photo is tried in several ways.
    """
    coarse, fine, margin = _in_all_turns(spectra[:, 0])
    best = np.arange(len(spectra)), margin.argmax(axis=1)
    upright, upright_fine = coarse[best], fine[best]

    def propose(work: tuple[int, Ints]) -> list[NDArray[Any]]:
        view, photos = work
        coarse, fine, margin = _in_all_turns(spectra[photos, view])
        own, turn = np.nonzero(margin > -_UNSURE)
        alike = coarse[own, turn] @ upright[: None if view else photos[-1] + 1].T
        row, first = np.divmod(np.flatnonzero(alike > _LEAST_COARSE), alike.shape[1])
        likeness = np.einsum("ij,ij->i", fine[own, turn][row], upright_fine[first])
        second = photos[own[row]]
        kept = (likeness > _LEAST_FINE) & (first != second if view else first < second)
        first, second, likeness = _likeliest(first[kept], second[kept], likeness[kept])
        turns = np.einsum("ij,itj->it", _unit(spectra[first, 0]), fine[second - photos[0]]).argmax(
            1
        )
        return [first, second, likeness, np.full(len(first), view), turns]

    work = [*product(range(spectra.shape[1]), _batches(best[0]))]
    found = joined(in_parallel(propose, work, tr("Looking for copies"), progress))
    first, second, _, view, turn = _likeliest(*found)
    return [first, second, view, turn]


def _likeliest(first: Ints, second: Ints, likeness: Planes, *more: Ints) -> list[NDArray[Any]]:
    """Each pair once, and a few for each second photo."""
    order = np.lexsort((-likeness, np.minimum(first, second), np.maximum(first, second)))
    pairs = np.maximum(first, second) << 32 | np.minimum(first, second)
    kept = order[place_in_run(pairs[order]) == 0]
    kept = kept[np.lexsort((-likeness[kept], second[kept]))]
    kept = kept[place_in_run(second[kept]) < _MOST_PROPOSALS]
    return [column[kept] for column in (first, second, likeness, *more)]


def _in_all_turns(spectra: Planes) -> tuple[Planes, Planes, Planes]:
    """By photo and turn: the coarse and the fine unit vector, and how clearly it is upright."""
    turned = [_turned_spectra(spectra, *turn) for turn in _TURNS]
    coarse, fine = (
        np.stack([_unit(own[:, :n, :n]) for own in turned], 1) for n in (_COARSE, _FINE)
    )
    down, across = coarse[..., _COARSE], coarse[..., 1]
    return coarse, fine, np.minimum(across, (down - across) / np.sqrt(2))


def _turned_spectra(spectra: Planes, swap: int, down: int, across: int) -> Planes:
    """Mirroring a picture changes the sign of its odd frequencies."""
    rows, columns = np.indices(spectra.shape[1:])
    signs = (down**rows * across**columns).astype(np.float32)
    return np.asarray(spectra.swapaxes(1, 1 + swap) * signs)


def _unit(planes: Planes) -> Planes:
    flat = planes.reshape(len(planes), planes.shape[1] * planes.shape[2])
    return np.asarray(flat / np.maximum(np.linalg.norm(flat, axis=1, keepdims=True), 1e-6))


# Comparing


def _compared(first: Bytes, second: Bytes, views: Planes, turns: Ints) -> tuple[Ints, Planes]:
    """The places of the pairs that are copies, and how the first of each lies on the second."""
    start = np.array([np.diag([x, y, 0])[:2][:: 1 - 2 * swap] for swap, y, x in _TURNS], np.float32)
    a, b = first.astype(np.float32), second.astype(np.float32)
    mapping: Planes = start[turns] * views[:, 2, None, None]
    mapping[:, :, 2] = views[:, :2]
    own, theirs = _detail(a, 3, 9), _detail(b, 3, 9)
    for _ in range(2):
        mapping = _refined(own, *_laid(theirs, mapping), mapping)
    laid, inside = _laid(theirs, mapping)
    kept = np.flatnonzero((_unit(own * inside) * _unit(laid * inside)).sum(1) >= _LEAST_ALIGNED)
    a, b, mapping = a[kept], b[kept], mapping[kept]
    for scales in _ALIGNED_AT:
        laid, inside = _laid(b, mapping)
        own, theirs = _shared_detail(a, laid, inside, *scales)
        mapping = _refined(own, theirs, inside, mapping)
    laid, inside = _laid(b, mapping)
    shown = inside & (np.maximum(a, laid) < 245)  # brightening burns detail out
    own, theirs = (_unit(_evened(each)) for each in _shared_detail(a, laid, shown, 0.7, 2))
    blocks = np.square(own - theirs).reshape(-1, 8, SIDE // 8, 8, SIDE // 8).sum(axis=(2, 4))
    agree = (own * theirs).sum(axis=1) >= _LEAST_DETAIL
    agree &= blocks.max(axis=(1, 2)) * 64 <= _MOST_LOCAL_DIFFERENCE
    agree &= _is_cropped_or_tilted(start[turns[kept], :, :2].swapaxes(1, 2) @ mapping)
    return kept[agree], mapping[agree]


def _evened(detail: Planes) -> Planes:
    """Or a strong edge that two photos share, such as that of a black frame, would outweigh all."""
    return np.asarray(detail / np.sqrt(_blurred(np.square(detail), _AROUND) + _FAINT**2))


def _is_cropped_or_tilted(mapping: Planes) -> Bools:
    """One lies squarely in the other, or both have one middle, unlike shots of a moving camera."""
    scales, shears = mapping[:, (0, 1), (0, 1)], mapping[:, (0, 1), (1, 0)]
    shifts = np.abs(mapping[:, :, 2]) - _TOLERANCE
    within = ((1 - scales) / 2 >= shifts).all(axis=1) | ((scales - 1) / 2 >= shifts).all(axis=1)
    return np.asarray(
        (within & (np.abs(shears) <= _TOLERANCE).all(axis=1)) | (shifts <= 0).all(axis=1)
    )


def _refined(first: Planes, laid: Planes, inside: Bools, mapping: Planes) -> Planes:
    """One step of Lucas and Kanade's alignment, for an affine mapping."""
    own, theirs = (_unit(planes * inside).reshape(first.shape) for planes in (first, laid))
    down, across = (slope * inside * SIDE for slope in np.gradient((own + theirs) / 2, axis=(1, 2)))
    effects = (np.stack([across, down], 1)[:, :, None] * _GRID).reshape(-1, 6, SIDE**2)
    normal = effects @ effects.swapaxes(1, 2) + 1e-3 * np.eye(6, dtype=np.float32)
    step = np.linalg.solve(normal, effects @ (own - theirs).reshape(-1, SIDE**2, 1))
    return np.asarray(mapping + mapping[:, :, :2] @ step.reshape(-1, 2, 3).clip(-0.1, 0.1))


def _laid(planes: Planes, mapping: Planes) -> tuple[Planes, Bools]:
    """What each pixel is mapped onto, and whether that lies well on the picture."""
    places = (mapping @ _GRID.reshape(3, -1) + 0.5) * SIDE - 0.5
    inside = ((places > 0.5) & (places < SIDE - 1.5)).all(axis=1) & _OFF_THE_RIM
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


def _shared_detail(
    first: Planes, laid: Planes, shown: Bools, finest: float, coarsest: float
) -> list[Planes]:
    """The detail of both, from the pixels that both show and from no others."""
    fine, coarse = (shown / (_blurred(shown, radius) + 1e-6) for radius in (finest, coarsest))
    parts = first * shown, laid * shown
    return [_blurred(own, finest) * fine - _blurred(own, coarsest) * coarse for own in parts]


def _blurred(planes: Planes | Bools, radius: float) -> Planes:
    weights = np.exp(-np.square((_STEPS[:, None] - _STEPS) / radius) / 2)
    weights /= weights.sum(axis=1, keepdims=True)
    return np.asarray(weights @ planes @ weights.T)
