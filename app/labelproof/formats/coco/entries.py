"""The lists of a COCO file whose entries have ids, for instances and panoptic sets alike."""

from contextlib import suppress
from typing import Any

from labelproof.formats.coco import schema
from labelproof.formats.sizes import plausible_size
from labelproof.formats.source import ImageEntry, Key, Source, canonical


def by_id(
    source: Source, document: schema.Document, section: str, kind: type, field: str = "id"
) -> dict[Key, tuple[int, Any]]:
    """Valid entries after their positions. Of equal ids the last counts, as in pycocotools."""

    def reject(index: int, cause: str) -> None:
        source.faults.invalid(f'In "{section}", {cause}', (str(source.path), f"{section}[{index}]"))

    entries = {}
    for index, entry in enumerate(document.decode(section, kind, reject)):
        if entry is None:
            continue
        own_id = getattr(entry, field)
        if canonical(own_id) in entries:
            message = f'Entries of "{section}" share an id, so annotations cannot tell them '
            message += "apart. The last one is used, and all are kept in the file."
            place = str(source.path), f"{section}[{index}], id {own_id}"
            source.faults.add("duplicate-id", "warning", message, place)
        entries[canonical(own_id)] = index, entry
    return entries


def image_entry(image: schema.Image) -> ImageEntry:
    name = str(image.file_name or "").replace("\\", "/")
    if not name and isinstance(image.coco_url, str):
        name = image.coco_url.rpartition("/")[2]
    size = None
    with suppress(TypeError, ValueError, OverflowError):
        size = plausible_size(float(image.width), float(image.height))
    return ImageEntry(name or None, image.id, size)
