"""Reading label maps image by image, so that a review is usable before all are scored."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from labelproof.data.arrays import Ints
from labelproof.data.images import Images
from labelproof.data.label_maps import positions
from labelproof.data.parallel import in_parallel
from labelproof.data.progress import Progress, quietly
from labelproof.data.run_maps import VOID, RunMap, Shared
from labelproof.formats.maps import MapSource, Scanned
from labelproof.metrics.maps.pixels import MapPixels, Pairs, Patches
from labelproof.review.sets import ObjectSet


class ImageScan(NamedTuple):
    """What decoding an image's maps gave. The tables hold the files' own values."""

    image: int
    summaries: list[Scanned]
    shared: Shared
    patches: Patches | None


class Scanner:
    def __init__(self, sets: list[ObjectSet], images: Images) -> None:
        self._images = images
        self._sources = {s: s.source for s in sets if isinstance(s.source, MapSource)}
        self.pixels = MapPixels(images)
        self.with_patches = False
        """Whether to find wrong regions in the same pass, for a caller that will list them."""
        self.pending = dict.fromkeys(range(len(images)) if self._sources else ())
        """The images whose maps are not read yet, in order."""

    def scan(self, images: Sequence[int], progress: Progress = quietly) -> list[ImageScan]:
        """Decode some images' maps. This changes nothing, so it may run on any thread."""

        def scan_one(image: int) -> ImageScan:
            size = self._images.size(image)
            read = [source.scan(image) for source in self._sources.values()]
            maps = [
                runs if runs and runs.size == size else RunMap.of_masks([], size)
                for runs, _ in read
            ]
            first, second = maps if len(maps) == 2 else (maps[0], RunMap.of_masks([], size))
            patches = Patches.between(first, second) if self.with_patches else None
            return ImageScan(
                image, [summary for _, summary in read], Shared.between(first, second), patches
            )

        return in_parallel(scan_one, images, "Scoring label maps", progress)

    def absorb(self, scans: Sequence[ImageScan], classes: list[str]) -> dict[ObjectSet, Ints]:
        """Add the segments of images that are still pending to their sets. Returns their ids."""
        scans = [scan for scan in scans if scan.image in self.pending]
        added = {}
        for place, (owner, source) in enumerate(self._sources.items()):
            first_id = len(owner.annotations.objects)
            segments = source.segments([scan.summaries[place] for scan in scans], classes, first_id)
            owner.annotations.extend(segments)
            self.pixels.remember_maps(segments)
            added[owner] = first_id + np.arange(len(segments))
        for image, _, shared, patches in scans:
            del self.pending[image]
            self.pixels.remember(
                image, self._by_id(shared, image), patches and self._by_id(patches, image)
            )
        return added

    def _by_id(self, table: Pairs, image: int) -> Pairs:
        """Replace the files' values by the ids of their segments."""
        for values, owner in zip((table.first, table.second), self._sources, strict=False):
            rows = owner.annotations.all_rows([image])
            values[:] = np.append(rows, VOID)[
                positions(owner.annotations.objects.mask[rows].tolist(), values)
            ]
        return table
