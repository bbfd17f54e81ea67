"""Cityscapes' instance ids: a label id, or for one instance 1000 times that plus a number."""

from itertools import count
from pathlib import Path

from labelproof.data.objects import Flag
from labelproof.data.progress import Progress
from labelproof.data.run_maps import RunMap
from labelproof.data.words import tr, tr_count, tr_later
from labelproof.formats.changes import Key
from labelproof.formats.format import Format, Input, Recognised
from labelproof.formats.maps import image_files, map_folders
from labelproof.formats.maps.map_source import MapSource, SegmentValues
from labelproof.formats.maps.repainting import EditedMap, Refusals
from labelproof.formats.maps.scans import CannotHold, Decoder, Scanned, Unreadable
from labelproof.formats.maps.value_tables import standard_table
from labelproof.formats.source import Source

_PER_CLASS = 1000
_UNLABELLED = 0


class InstanceIdSource(MapSource):
    is_panoptic = True

    def __init__(self, given: Input, listing: list[str], progress: Progress) -> None:
        super().__init__("cityscapes-instances", given.path, given)
        self._candidates, self._progress = map_folders.candidates(given.path, listing), progress
        self.use_table(standard_table("cityscapes"))
        self.use_given_table()

    @property
    def ignored_values(self) -> tuple[int, ...]:
        return tuple(value for value in self.given.ignore if value >= 0)

    def follow(self, truth: Source | None) -> None:
        named = [file for file in self._candidates if file.role == map_folders.INSTANCES]
        maps = map_folders.chosen(named or self._candidates, for_truth=truth is None)
        self.list_maps(maps, truth, self._progress)

    def decoder(self, image: int) -> Decoder:
        return _instance_ids

    def parts(self, scan: Scanned, first_id: int) -> list[SegmentValues]:
        values_of_stuff: dict[int, tuple[int, ...]] = {}
        parts = []
        for value in scan.areas:
            label = value // _PER_CLASS or value
            if {value, label} & {*self.given.ignore}:
                continue
            if label in self.table.stuff:
                values_of_stuff[label] = (*values_of_stuff.get(label, ()), value)
            elif value >= 0 and label not in self.table.ignored:
                parts.append(
                    SegmentValues((value,), label, Flag.CROWD if value < _PER_CLASS else 0)
                )
        return [
            SegmentValues(own, label, Flag.STUFF) for label, own in values_of_stuff.items()
        ] + parts

    def contents(
        self, edited: list[EditedMap], renamed: dict[Key, str], refusals: Refusals
    ) -> dict[Path, bytes]:
        table = self.renamed_table(renamed) if renamed else {}
        return refusals.each(edited, self._rewritten) | table

    def _rewritten(self, edited: EditedMap) -> bytes:
        taken, values = set(edited.decode().values.tolist()), []
        for row in edited.live:
            label, is_crowd = self.value_of(row.after.name), row.after.has(Flag.CROWD)
            if is_crowd and label in self.table.stuff:
                raise CannotHold(tr("Instance ids cannot mark stuff as a crowd"))
            if row.keeps_class:
                values.append(row.values)
            elif is_crowd or label in self.table.stuff:
                values.append((label,))
            else:
                value = next(value for value in count(label * _PER_CLASS) if value not in taken)
                if value // _PER_CLASS != label or not label:
                    raise CannotHold(
                        tr('There is no free instance id for "{name}"', name=row.after.name)
                    )
                taken.add(value)
                values.append((value,))
        change = edited.repainted(values, _UNLABELLED)
        if not len(change.values):
            return edited.data
        return image_files.encode_like(
            edited.data, image_files.decode(edited.data).repainted(change)
        )


def _instance_ids(data: bytes) -> RunMap:
    picture = image_files.decode(data)
    if picture.is_colour:
        raise Unreadable(tr("A map of instance ids is RGB, where one channel is expected"))
    return picture.runs()


def _recognise(path: Path, listing: list[str]) -> Recognised | None:
    """Only where no label ids lie beside them: those are what most models are scored on."""
    if not any(map_folders.INSTANCES in name.lower() for name in [path.name, *listing]):
        return None
    found = map_folders.candidates(path, listing)
    roles = {file.role for file in found}
    if map_folders.INSTANCES not in roles or not roles <= {map_folders.INSTANCES, "color", ""}:
        return None
    maps = sum(file.role == map_folders.INSTANCES for file in found)
    return Recognised(
        tr_count(
            "Cityscapes instance ids, {count:,} file",
            "Cityscapes instance ids, {count:,} files",
            maps,
        ),
        "ground_truth",
    )


CITYSCAPES_INSTANCES = Format(tr_later("Cityscapes instance ids"), InstanceIdSource, _recognise)
