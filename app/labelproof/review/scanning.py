"""Reading label maps image by image, so that a review is usable before all are scored."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from labelproof.data.arrays import Ints
from labelproof.data.images import Images
from labelproof.data.label_maps import LabelMap
from labelproof.data.objects import Objects
from labelproof.data.parallel import in_processes
from labelproof.data.progress import Progress, quietly
from labelproof.data.run_maps import VOID, RunMap, Shared
from labelproof.formats.maps import MapSource, Scanned
from labelproof.metrics.maps.pixels import MapPixels, Pairs, Patches
from labelproof.review.sets import ObjectSet


class ImageScan(NamedTuple):
    """What decoding an image's maps gave. The tables hold positions in `Scanned.areas`."""

    image: int
    summaries: list[Scanned]
    tables: list[tuple[Shared, Patches | None]]
    """Of the first map with each of the others."""


class Scanner:
    def __init__(self, sets: list[ObjectSet], images: Images) -> None:
        self._images = images
        self._sources = {s: s.source for s in sets if isinstance(s.source, MapSource)}
        self._maps: set[LabelMap] = set()
        self._pixels: dict[tuple[int, ...], MapPixels] = {}
        first, *others = [*self._sources] or sets[:1]
        self._pairs = [[first, other] for other in others] or [[first]]
        self.with_patches = False
        """Whether to find wrong regions in the same pass, for a caller that will list them."""
        self.pending = dict.fromkeys(range(len(images)) if self._sources else ())
        """The images whose maps are not read yet, in order."""

    def pixels(self, pair: Sequence[ObjectSet]) -> MapPixels:
        numbers = tuple(owner.number for owner in pair)
        if numbers not in self._pixels:
            self._pixels[numbers] = MapPixels(self._images, self._maps)
        return self._pixels[numbers]

    def scan(self, images: Sequence[int], progress: Progress = quietly) -> list[ImageScan]:
        """Decode some images' maps. This changes nothing, so it may run on any thread."""
        work = partial(_scan, [*self._sources.values()], self._images, self.with_patches)
        return in_processes(work, images, "Scoring label maps", progress)

    def absorb(self, scans: Sequence[ImageScan], classes: list[str]) -> dict[ObjectSet, Ints]:
        """Add the segments of images that are still pending to their sets. Returns their ids."""
        scans = [scan for scan in scans if scan.image in self.pending]
        added, ids = {}, {}
        for place, (owner, source) in enumerate(self._sources.items()):
            first_id = len(owner.annotations.objects)
            summaries = [scan.summaries[place] for scan in scans]
            segments = source.segments(summaries, classes, first_id)
            owner.annotations.extend(segments)
            self._maps.update(mask.map for mask in segments.mask)
            added[owner] = first_id + np.arange(len(segments))
            ids[owner] = _ids_of_values(summaries, segments, first_id)
        for image, _, tables in scans:
            del self.pending[image]
            for pair, (shared, patches) in zip(self._pairs, tables, strict=True):
                own = [ids[owner][image] for owner in pair]
                self.pixels(pair).remember(
                    image, _by_id(shared, own), patches and _by_id(patches, own)
                )
        return added


def _scan(sources: list[MapSource], images: Images, with_patches: bool, image: int) -> ImageScan:
    size = images.size(image)
    read = [source.scan(image) for source in sources]
    maps = [runs if runs and runs.size == size else RunMap.of_masks([], size) for runs, _ in read]
    tables = [
        (Shared.between(maps[0], other), Patches.between(maps[0], other) if with_patches else None)
        for other in maps[1:] or [RunMap.of_masks([], size)]
    ]
    return ImageScan(image, [summary for _, summary in read], tables)


def _ids_of_values(summaries: list[Scanned], segments: Objects, first_id: int) -> dict[int, Ints]:
    """By image: the segment that has each of the map's values, and last, VOID for VOID."""
    rows = enumerate(zip(segments.image.tolist(), segments.mask, strict=True), first_id)
    id_of = {(image, value): row for row, (image, mask) in rows for value in mask.values}
    return {
        scan.image: np.array([id_of.get((scan.image, v), VOID) for v in scan.areas] + [VOID])
        for scan in summaries
    }


def _by_id(table: Pairs, ids: list[Ints]) -> Pairs:
    for positions, own in zip((table.first, table.second), ids, strict=False):
        positions[:] = own[positions]
    return table
