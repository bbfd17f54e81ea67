"""COCO panoptic: a JSON file of segments, and a folder of PNG files that hold their ids."""

from pathlib import Path
from typing import Any

from labelproof.data.objects import Flag
from labelproof.data.progress import Progress
from labelproof.data.run_maps import RunMap
from labelproof.formats import files
from labelproof.formats.coco import schema
from labelproof.formats.maps import pictures
from labelproof.formats.maps.panoptic_schema import Annotation, Category, SegmentInfo, segments_of
from labelproof.formats.maps.repainting import EditedMap, Refusals
from labelproof.formats.maps.source import MapSource, Part, Scanned
from labelproof.formats.maps.table_files import colour_from, given_table, is_yes
from labelproof.formats.maps.tables import ClassTable
from labelproof.formats.source import Format, ImageEntry, Input, Recognised, canonical


class PanopticSource(MapSource):
    is_panoptic = True

    def __init__(self, given: Input, listing: list[str], progress: Progress) -> None:
        super().__init__("coco-panoptic", given.path)
        progress(f"Reading {self.path.name}", None)
        self.document = schema.parse(self.files.read(self.path, files.MAX_FILE_BYTES), self.path)[0]
        self.annotations: list[tuple[int, Annotation]] = []
        """For each of `images`: its record, after that record's position in the file."""
        self._read_annotations()
        self.use_table(given_table(given.classes) if given.classes else self._read_categories())

    def decode(self, data: bytes, image: int) -> RunMap:
        picture = pictures.decode(data)
        return picture.runs()

    def parts(self, scan: Scanned, first_id: int) -> list[Part]:
        record, annotation = self.annotations[self.own_images[scan.image]]
        groups: dict[object, list[SegmentInfo]] = {}
        for info in segments_of(annotation, lambda index, cause: None):
            if info and info.id in scan.areas and info.id:
                key = canonical(info.category_id)
                groups.setdefault((key,) if key in self.table.stuff else info.id, []).append(info)
        return [
            Part(
                tuple(info.id for info in infos),
                canonical(infos[0].category_id),
                Flag.STUFF * isinstance(group, tuple)
                | Flag.CROWD * is_yes(infos[0].iscrowd)
                | Flag.SCORED * (infos[0].score is not None),
                1.0 if infos[0].score is None else infos[0].score,
            )
            for group, infos in groups.items()
        ]

    def rewritten(self, edited: list[EditedMap], refuse: Refusals) -> dict[Path, bytes]:
        raise NotImplementedError

    def _records(self, section: str, kind: type) -> list[Any]:
        return self.document.decode(section, kind, lambda index, cause: None)

    def _read_annotations(self) -> None:
        images = {canonical(i.id): i for i in self._records("images", schema.Image) if i}
        for record, annotation in enumerate(self._records("annotations", Annotation)):
            image = images.get(canonical(annotation.image_id))
            path = self.path.with_suffix("") / annotation.file_name
            size = (image.width, image.height) if image else pictures.size_of(path)
            self.images.append(ImageEntry(image and image.file_name, annotation.image_id, size))
            self.annotations.append((record, annotation))
            self.maps.append(path)

    def _read_categories(self) -> ClassTable:
        table = ClassTable()
        for category in filter(None, self._records("categories", Category)):
            key = canonical(category.id)
            table.names[key] = str(key if category.name in (None, "") else category.name)
            if category.isthing is not None and not is_yes(category.isthing):
                table.stuff.add(key)
            if (colour := colour_from(category.color)) is not None:
                table.colours[key] = colour
        table.ignored = {0} - table.names.keys()
        return table


def _recognise(path: Path, listing: list[str]) -> Recognised | None:
    if path.is_file() and '"segments_info"' in files.peek(path) + files.peek(path, tail=True):
        return Recognised("COCO panoptic", "ground_truth")
    return None


COCO_PANOPTIC = Format("coco-panoptic", "COCO panoptic", PanopticSource, _recognise)
