"""Telling COCO files from other JSON by their two ends."""

import re
from pathlib import Path

from labelproof.data.problems import InputError
from labelproof.formats import files
from labelproof.formats.coco.lvis import NEGATIVE
from labelproof.formats.format import Recognised, SingleFile
from labelproof.formats.writing import backup_of


def _guess(file: Path) -> Recognised | None:
    head = files.peek(file)
    if re.match(r"\s*\[", head):
        if backup_of(file).is_file():  # saves may have left no valid record
            head += files.peek(backup_of(file))
        has_records = '"image_id"' in head and not re.search(r'"data"\s*:\s*\{', head)
        is_results = re.match(r"\s*\[\s*\]", head) or has_records
        return Recognised("COCO results", "predictions") if is_results else None
    if not re.match(r"\s*\{", head):
        return None
    ends = head + files.peek(file, tail=True)
    if '"segments_info"' in ends or '"imagePath"' in ends:
        return None
    if not re.search(
        r'"(images|annotations)"\s*:\s*\[|"image_id"|"file_name"(?![^{]*"predictions")', ends
    ):
        return None
    if re.search(r'"score"\s*:\s*[-"\d]', ends):
        return Recognised("COCO dataset with scores", "predictions")
    return Recognised("LVIS dataset" if NEGATIVE in ends else "COCO dataset", "ground_truth")


FILE = SingleFile("COCO", (".json",), _guess)


def recognise(path: Path, listing: list[str]) -> Recognised | None:
    is_json = path.suffix.lower() == ".json" and path.is_file()
    if is_json and not files.peek(path).lstrip().startswith(("{", "[")):
        raise InputError(f"{path} is not JSON: it is empty, or does not start with {{ or [.")
    return FILE.recognise(path, listing)
