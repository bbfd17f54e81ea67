"""Finding the two halves of a COCO panoptic set: its JSON file and its folder of PNG files."""

import re
from pathlib import Path

from labelproof.data.problems import InputError
from labelproof.formats import files
from labelproof.formats.format import Recognised, SingleFile

_FILES_SOUGHT = 20


def find_json(path: Path, listing: list[str]) -> Path:
    return _json_beside(path) or _JSON.find(path, listing)


def recognise(path: Path, listing: list[str]) -> Recognised | None:
    return _JSON.recognise(_json_beside(path) or path, listing)


def png_folder(json_file: Path, names: list[str]) -> Path:
    """The folder named after the JSON file, or else the only one beside it that has the maps."""
    usual = json_file.with_suffix("")
    if usual.is_dir() or not names:
        return usual
    beside, subfolders = files.list_folder(json_file.parent)
    free = [json_file.parent / name for name in subfolders if f"{name}.json" not in beside]
    fitting = [
        folder
        for folder in (json_file.parent, *free)
        if any((folder / name).is_file() for name in names[:_FILES_SOUGHT])
        and not re.search("image|img|photo", folder.name if folder in free else "", re.I)
    ]
    if len(fitting) != 1:
        raise InputError(
            f"The PNG files of {json_file}, such as {names[0]}, are in "
            f"{'several folders' if fitting else 'no folder'} beside it. Put them in {usual}."
        )
    return fitting[0]


def _json_beside(folder: Path) -> Path | None:
    """The panoptic file that a folder of PNG files is named after."""
    beside = Path(f"{folder.absolute()}.json")
    return beside if folder.is_dir() and beside.is_file() and _guess(beside) else None


def _guess(file: Path) -> Recognised | None:
    if file.suffix.lower() != ".json":
        return None
    ends = files.peek(file) + files.peek(file, tail=True)
    if '"segments_info"' not in ends:
        return None
    if '"area"' in ends and '"score"' not in ends and "pred" not in file.stem.lower():
        return Recognised("COCO panoptic dataset", "ground_truth")
    return Recognised("COCO panoptic predictions", "predictions")


_JSON = SingleFile("COCO panoptic", (".json",), _guess)
