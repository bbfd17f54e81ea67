"""Boundary IoU (Cheng et al. 2021), on run lengths."""

import numpy as np

from labelproof.data import rle
from labelproof.data.arrays import Floats, Ints, batches, distinct, ranges, stable_order
from labelproof.data.mask_columns import MaskColumns
from labelproof.data.masks import Runs
from labelproof.data.spans import Spans
from labelproof.metrics.similarity import MaskGeometry, Overlaps, Selection, Wanted, iou_of

_DEPTH = 0.02  # of the band, as a share of the image's diagonal
_COLUMNS_AT_ONCE = 50_000


class BoundaryGeometry(MaskGeometry):
    """The lesser of the masks' IoU and that of their bands. Crowds go by their masks alone."""

    def similarities(self, first: Selection, second: Selection, wanted: Wanted) -> Overlaps:
        pairs = super().similarities(first, second, wanted)
        single = (wanted.among(pairs) & ~wanted.crowds(first)[pairs.truth]).nonzero()[0]
        (rows, own), (rows2, theirs) = (
            np.unique(side.rows[places[single]], return_inverse=True)
            for side, places in ((first, pairs.truth), (second, pairs.prediction))
        )
        masks = MaskColumns(first.objects, rows, self._sizes)
        masks2 = MaskColumns(second.objects, rows2, self._sizes)
        depths = _depths(masks.sizes)[own]
        for depth in distinct(depths).tolist():
            alike = (depths == depth).nonzero()[0]
            alike = alike[stable_order(own[alike])]
            for batch in batches(masks.widths[own[alike]], _COLUMNS_AT_ONCE):
                at = alike[batch]
                (places, a), (places2, b) = (
                    np.unique(side[at], return_inverse=True) for side in (own, theirs)
                )
                iou = _band_ious(masks.spans(places), a, masks2.spans(places2), b, depth)
                pairs.iou[single[at]] = np.minimum(pairs.iou[single[at]], iou)
        return pairs.where((pairs.iou > 0).nonzero()[0])


def boundary_iou(first: Runs, second: Runs) -> float:
    if not first.area or not second.area:
        return 0.0
    size, only = np.array([first.size]), np.zeros(1, np.int64)
    spans, spans2 = (rle.spans([mask.counts], size) for mask in (first, second))
    return float(_band_ious(spans, only, spans2, only, _depths(size).item())[0])


def _depths(sizes: Ints) -> Ints:
    return np.asarray(np.rint(_DEPTH * np.sqrt((sizes**2).sum(axis=1))).clip(1), np.int64)


def _band_ious(masks: Spans, own: Ints, masks2: Spans, theirs: Ints, depth: int) -> Floats:
    """Of pairs of masks, each pair in frames of one size."""
    frame = masks.sizes.max(axis=0) + 1  # the margin keeps each mask's columns apart
    bands, bands2 = (_bands(spans, frame, depth) for spans in (masks, masks2))
    shared = bands.shared(own, bands2, theirs, np.zeros_like(own), masks.sizes[own, 0])
    area, own_area = (a.astype(np.float64) for a in (bands.areas()[own], bands2.areas()[theirs]))
    return iou_of(shared, area, own_area)


def _bands(masks: Spans, frame: Ints, depth: int) -> Spans:
    """The pixels within `depth` of the outside, which the image's edge is too."""
    starts, stops = _in_frames(masks, frame)
    tall = (stops - starts > 2 * depth).nonzero()[0]
    begins, ends = starts[tall] + depth, stops[tall] - depth
    columns = 1  # a pixel stays while this many columns, from its own rightwards, are all inside
    while columns < 2 * depth + 1:
        step = min(columns, 2 * depth + 1 - columns)
        begins, ends = (_merged(a - step * frame[1], a) for a in (begins, ends))
        both = (begins[1:] < ends[:-1]).nonzero()[0]
        begins, ends, columns = begins[both + 1], ends[both], columns + step
    inner = np.column_stack([begins, ends]).ravel() + depth * frame[1]
    edges, count = _merged(np.column_stack([starts, stops]).ravel(), inner), len(masks.sizes)
    return Spans(edges, np.arange(count) * frame.prod(), np.tile(frame, (count, 1)))


def _in_frames(masks: Spans, frame: Ints) -> tuple[Ints, Ints]:
    """Starts and stops of the runs of each column, with all masks in frames of one size."""
    starts, stops = masks.edges[::2], masks.edges[1::2]
    filled = (stops > starts).nonzero()[0]
    starts, stops = starts[filled], stops[filled]
    order = masks.origins.argsort()
    mask = order.repeat(np.diff(starts.searchsorted(masks.origins[order]), append=len(starts)))
    origin, height = masks.origins[mask], masks.sizes[:, 1][mask]
    column, top = np.divmod(starts - origin, height)
    bottom = top + stops - starts
    if (bottom > height).any():  # some go on in the next column
        counts = (bottom - 1) // height + 1
        step = ranges(np.zeros_like(counts), counts)
        mask, height, column, top, bottom = (
            a.repeat(counts) for a in (mask, height, column, top, bottom)
        )
        column += step
        top, bottom = ((a - step * height).clip(0, height) for a in (top, bottom))
    base = (mask * frame[0] + column) * frame[1]
    starts, stops = (np.sort(base + a, kind="stable") for a in (top, bottom))
    apart = starts[1:] > stops[:-1]
    return np.append(starts[:1], starts[1:][apart]), np.append(stops[:-1][apart], stops[-1:])


def _merged(first: Ints, second: Ints) -> Ints:
    both = np.concatenate([first, second])
    both.sort(kind="stable")  # one pass over two ascending halves
    return both
