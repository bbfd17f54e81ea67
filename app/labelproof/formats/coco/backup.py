"""Records that an earlier save deleted, looked up in the backup so that undo brings back all."""

import json
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from typing import Any

from labelproof.data.problems import InputError
from labelproof.formats import files
from labelproof.formats.source import Key, canonical
from labelproof.formats.writing import backup_of

Record = dict[str, Any]


class DeletedRecords:
    def __init__(self, path: Path, ids_in_use: list[object]) -> None:
        self._by_image_and_class: defaultdict[tuple[Key, Key], list[Record]] = defaultdict(list)
        in_use = set(ids_in_use) - {None}
        with suppress(InputError, ValueError, LookupError, TypeError):  # it may be gone or foreign
            content = json.loads(files.read_bytes(backup_of(path), files.MAX_FILE_BYTES))
            for record in content["annotations"] if isinstance(content, dict) else content:
                with suppress(AttributeError, LookupError, TypeError):  # an invalid record
                    if record.get("id") not in in_use:
                        key = canonical(record["image_id"]), canonical(record["category_id"])
                        self._by_image_and_class[key].append(record)

    def take(self, image_id: Key, category_id: Key, fields: Record) -> Record | None:
        """The first with the box of `fields` or, if it has no box, with the mask."""
        records = self._by_image_and_class[canonical(image_id), canonical(category_id)]
        for place, record in enumerate(records):
            shape = "bbox" if record.get("bbox") else "segmentation"
            if record.get(shape) == fields[shape] and record.get("score") == fields.get("score"):
                return records.pop(place)
        return None
