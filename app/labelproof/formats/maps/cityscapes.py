"""Cityscapes' instance ids: a label id, or for one instance 1000 times that plus a number."""

from itertools import count
from pathlib import Path

from labelproof.data.objects import Flag
from labelproof.data.progress import Progress
from labelproof.data.words import counted
from labelproof.formats.format import Format, Input, Recognised
from labelproof.formats.maps import decoding, layout, pictures
from labelproof.formats.maps.folders import list_maps
from labelproof.formats.maps.limits import CannotHold
from labelproof.formats.maps.repainting import EditedMap, Refusals
from labelproof.formats.maps.scans import Decoder, Scanned
from labelproof.formats.maps.source import MapSource, Part
from labelproof.formats.maps.table_files import given_table, standard_table
from labelproof.formats.source import Source

_PER_CLASS = 1000
_UNLABELLED = 0


class InstanceIdSource(MapSource):
    is_panoptic = True

    def __init__(self, given: Input, listing: list[str], progress: Progress) -> None:
        super().__init__("cityscapes-instances", given.path)
        self._candidates, self._progress = layout.candidates(given.path, listing), progress
        standard = standard_table("cityscapes")
        self.use_table(given_table(given.classes) if given.classes else standard)

    def follow(self, truth: Source | None) -> None:
        named = [file for file in self._candidates if file.role == layout.INSTANCES]
        maps = layout.chosen(named or self._candidates, for_truth=truth is None)
        list_maps(self, maps, truth, self._progress)

    def decoder(self, image: int) -> Decoder:
        return decoding.instance_ids

    def parts(self, scan: Scanned, first_id: int) -> list[Part]:
        values_of_stuff: dict[int, tuple[int, ...]] = {}
        parts = []
        for value in scan.areas:
            label = value // _PER_CLASS or value
            if label in self.table.stuff:
                values_of_stuff[label] = (*values_of_stuff.get(label, ()), value)
            elif value >= 0 and label not in self.table.ignored and value != self.ignore:
                parts.append(Part((value,), label, Flag.CROWD if value < _PER_CLASS else 0))
        return [Part(own, label, Flag.STUFF) for label, own in values_of_stuff.items()] + parts

    def contents(self, edited: list[EditedMap], refusals: Refusals) -> dict[Path, bytes]:
        return refusals.each(edited, self._rewritten)

    def _rewritten(self, edited: EditedMap) -> bytes:
        taken, values = set(edited.decode().values.tolist()), []
        for row in edited.live:
            label, is_crowd = self.value_of(row.after.name), row.after.has(Flag.CROWD)
            if is_crowd and label in self.table.stuff:
                raise CannotHold("Instance ids cannot mark stuff as a crowd")
            if row.keeps_class:
                values.append(row.values)
            elif is_crowd or label in self.table.stuff:
                values.append((label,))
            else:
                value = next(value for value in count(label * _PER_CLASS) if value not in taken)
                if value // _PER_CLASS != label or not label:
                    raise CannotHold(f'There is no free instance id for "{row.after.name}"')
                taken.add(value)
                values.append((value,))
        change = edited.repainted(values, _UNLABELLED)
        if not len(change.values):
            return edited.data
        return pictures.encode_like(edited.data, pictures.decode(edited.data).repainted(change))


def _recognise(path: Path, listing: list[str]) -> Recognised | None:
    """Only where no label ids lie beside them: those are what most models are scored on."""
    if not any(layout.INSTANCES in name.lower() for name in [path.name, *listing]):
        return None
    found = layout.candidates(path, listing)
    roles = {file.role for file in found}
    if layout.INSTANCES not in roles or not roles <= {layout.INSTANCES, "color", ""}:
        return None
    maps = sum(file.role == layout.INSTANCES for file in found)
    return Recognised(f"Cityscapes instance ids, {counted(maps, 'file')}", "ground_truth")


CITYSCAPES_INSTANCES = Format("Cityscapes instance ids", InstanceIdSource, _recognise)
