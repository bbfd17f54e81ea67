"""The pixels of many masks as stretches of one number line, where they are measured together."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from labelproof.data.arrays import Floats, Ints, batches, ranges

BATCH = 200_000  # spans worked on together: few calls, and little scratch memory


@dataclass(eq=False)
class Spans:
    """Each mask has a part of the line to itself, on which its frame lies column by column."""

    edges: Ints
    """Start and stop of every filled stretch, in turn. They never descend."""
    origins: Ints
    """Where each mask's frame begins."""
    sizes: Ints
    """The width and height of each frame."""

    def followed_by(self, other: "Spans", order: Ints) -> "Spans":
        """The masks of both, rearranged by `order`."""
        shift = (self.origins + self._frame_pixels).max(initial=0)
        return Spans(
            np.concatenate([self.edges, other.edges + shift]),
            np.concatenate([self.origins, other.origins + shift])[order],
            np.concatenate([self.sizes, other.sizes])[order],
        )

    def areas(self) -> Ints:
        first, stop = self._between(self.origins, self.origins + self._frame_pixels)
        return self._filled_before[stop] - self._filled_before[first]

    def shared(self, own: Ints, other: "Spans", theirs: Ints, left: Ints, right: Ints) -> Floats:
        """How many pixels pairs of masks share, given the columns in which they can meet.

        The masks of a pair must have frames of one size.
        """
        shared = np.zeros(len(own))
        origins, height = other.origins[theirs], other.sizes[theirs, 1]
        first, stop = other._between(origins + left * height, origins + right * height)
        pairs = (stop > first).nonzero()[0]
        if not len(pairs) or not len(self.edges):
            return shared
        counts, shifts = stop - first, self.origins[own] - origins
        # The count of pixels filled so far has slope 1 or 0, so interpolating it is exact.
        edges = self.edges.astype(np.float64)
        filled = np.empty(len(edges))
        filled[::2], filled[1::2] = self._filled_before[:-1], self._filled_before[1:]
        for batch in batches(counts[pairs], BATCH):
            chosen = pairs[batch]
            count = counts[chosen]
            probes = other.edges.reshape(-1, 2).take(ranges(first[chosen], count), axis=0).ravel()
            probes += shifts[chosen].repeat(2 * count)
            reached = np.interp(probes, edges, filled)
            shared[chosen] = np.add.reduceat(reached[1::2] - reached[::2], count.cumsum() - count)
        return shared

    def _between(self, low: Ints, high: Ints) -> tuple[Ints, Ints]:
        """The first span that reaches into each interval, and the first one beyond it."""
        return self.edges.searchsorted(low, "right") >> 1, (self.edges.searchsorted(high) + 1) >> 1

    @property
    def _frame_pixels(self) -> Ints:
        return self.sizes[:, 0] * self.sizes[:, 1]

    @cached_property
    def _filled_before(self) -> Ints:
        """The pixels of all earlier spans, for each span and for the end."""
        filled = np.zeros(len(self.edges) // 2 + 1, np.int64)
        np.cumsum(self.edges[1::2] - self.edges[::2], out=filled[1:])
        return filled
