"""Reading label maps image by image, so that a review is usable before all are scored."""

from collections.abc import Callable, Generator, Sequence
from functools import partial
from itertools import chain

import numpy as np

from labelproof.data.arrays import Ints
from labelproof.data.images import Images
from labelproof.data.label_maps import LabelMap
from labelproof.data.objects import Annotations, Objects
from labelproof.data.parallel import in_processes
from labelproof.data.run_maps import VOID
from labelproof.formats import Side
from labelproof.formats.maps.scans import ImageScan, Scanned, scan_image
from labelproof.formats.project import map_sources
from labelproof.metrics.map_pixels import MapPixels, by_id

_PIXELS_PER_SECOND = 300e6  # roughly, on one core
_WORTH_CACHING = 0.3  # seconds
_AT_ONCE = 500  # maps that are read from the cache, or written to it


class Scanner:
    def __init__(self, sides: list[Side], sets: list[Annotations], images: Images) -> None:
        self._sets, self._images = sets, images
        self._sources = map_sources(sides)
        self._maps: set[LabelMap] = set()
        self._pixels: dict[tuple[int, ...], MapPixels] = {}
        first, *others = [*self._sources] or [0]
        self._pairs = [[first, other] for other in others] or [[first]]
        self.with_patches = False
        """Whether to find wrong regions in the same pass, for a caller that will list them."""
        self.pending = dict.fromkeys(range(len(images)) if self._sources else ())
        """The images whose maps are not read yet, in order."""

    def pixels(self, pair: Sequence[int]) -> MapPixels:
        numbers = tuple(pair)
        if numbers not in self._pixels:
            self._pixels[numbers] = MapPixels(self._images, self._maps)
        return self._pixels[numbers]

    def scan(self, images: list[int]) -> Generator[ImageScan, None, None]:
        """Decode some images' maps. This changes nothing, so it may run on any thread.

        The first set is met again with every new model, so its scans go through the cache.
        """
        images = list(dict.fromkeys(images))
        pixels = self._images.sizes[images].prod(axis=1).sum() * len(self._sources)
        if (seconds := pixels / _PIXELS_PER_SECOND) < _WORTH_CACHING:
            yield from in_processes(self._job_for, images, seconds)
            return
        from labelproof.data import cache

        first = next(iter(self._sources.values()))
        keys = {image: first.cache_key(image) for image in images}
        listed = list(keys.values())
        parts = (listed[at : at + _AT_ONCE] for at in range(0, len(listed), _AT_ONCE))
        recalled = chain.from_iterable(map(cache.recall, parts))  # jobs are made in this order

        def job_for(image: int) -> Callable[[], ImageScan]:
            cached = next(recalled)
            return self._job_for(image, cached, is_kept=bool(keys[image] and not cached))

        new: dict[bytes | None, bytes] = {}
        for done, scan in enumerate(in_processes(job_for, images, seconds), 1):
            if scan.packed:
                new[keys[scan.image]] = scan.packed
            if new and (len(new) >= _AT_ONCE or done == len(images)):
                cache.keep(new)
                new.clear()
            yield scan._replace(packed=None)

    def absorb(self, scans: Sequence[ImageScan], classes: list[str]) -> dict[int, Ints]:
        """Add the segments of images that are still pending to their sets. Returns their ids."""
        scans = [scan for scan in scans if scan.image in self.pending]
        added, ids = {}, {}
        for place, (number, source) in enumerate(self._sources.items()):
            first_id = len(self._sets[number].objects)
            summaries = [scan.summaries[place] for scan in scans]
            segments = source.segments(summaries, classes, first_id)
            self._sets[number].extend(segments)
            self._maps.update(mask.map for mask in segments.mask)
            added[number] = first_id + np.arange(len(segments))
            ids[number] = _ids_of_values(summaries, segments, first_id)
        for image, _, tables, _ in scans:
            del self.pending[image]
            for pair, (shared, patches) in zip(self._pairs, tables, strict=True):
                own = [ids[number][image] for number in pair]
                self.pixels(pair).remember(
                    image, by_id(shared, *own), patches and by_id(patches, *own)
                )
        return added

    def _job_for(
        self, image: int, cached: bytes | None = None, is_kept: bool = False
    ) -> Callable[[], ImageScan]:
        stored = [source.stored(image) for source in self._sources.values()]
        stored[0] = stored[0]._replace(cached=cached, is_kept=is_kept)
        return partial(scan_image, stored, self._images.size(image), self.with_patches)


def _ids_of_values(
    summaries: list[Scanned], segments: Objects, first_id: int
) -> dict[int, list[int]]:
    """By image: the segment that has each of the map's values, or VOID."""
    id_of = {scan.image: dict.fromkeys(scan.areas, VOID) for scan in summaries}
    rows = enumerate(zip(segments.image.tolist(), segments.mask.tolist(), strict=True), first_id)
    for row, (image, mask) in rows:
        for value in mask.values:
            id_of[image][value] = row
    return {image: [*ids.values()] for image, ids in id_of.items()}
