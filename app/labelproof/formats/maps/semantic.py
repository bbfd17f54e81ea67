"""First reading of folders of label maps."""

from contextlib import suppress
from pathlib import Path

from labelproof.data.objects import Flag
from labelproof.data.progress import Progress
from labelproof.data.run_maps import RunMap
from labelproof.formats.maps import pictures
from labelproof.formats.maps.limits import Unreadable
from labelproof.formats.maps.repainting import EditedMap, Refusals
from labelproof.formats.maps.source import MapSource, Part, Scanned
from labelproof.formats.maps.table_files import find_table, given_table
from labelproof.formats.per_image import image_names, with_suffix
from labelproof.formats.source import Format, ImageEntry, Input, Recognised


class SemanticSource(MapSource):
    is_panoptic = False

    def __init__(self, given: Input, listing: list[str], progress: Progress) -> None:
        super().__init__("maps", given.path)
        self.ignore = 255
        paths = [given.path / name for name in with_suffix(listing, ".png")]
        for path, name in zip(paths, image_names(paths), strict=True):
            size = None
            with suppress(Unreadable):
                size = pictures.size_of(path)
            self.images.append(ImageEntry(name, size=size, file=path))
            self.maps.append(path)
        if table := given.classes or find_table(given.path):
            self.use_table(given_table(table))

    def decode(self, data: bytes, image: int) -> RunMap:
        return pictures.decode(data).runs()

    def parts(self, scan: Scanned, first_id: int) -> list[Part]:
        ignored = {self.ignore, *self.table.ignored}
        return [
            Part((value,), None, Flag.STUFF | Flag.DELETED)
            if value in ignored
            else Part((value,), value, Flag.STUFF)
            for value in scan.areas
        ]

    def rewritten(self, edited: list[EditedMap], refuse: Refusals) -> dict[Path, bytes]:
        raise NotImplementedError


def _recognise(path: Path, listing: list[str]) -> Recognised | None:
    if listing and len(with_suffix(listing, ".png")) >= len(listing) - 1:
        with suppress(Unreadable):
            first = path / with_suffix(listing, ".png")[0]
            if not pictures.decode(first.read_bytes()).is_colour:
                return Recognised("Label maps", "ground_truth")
    return None


MAPS = Format("maps", "label maps", SemanticSource, _recognise)
