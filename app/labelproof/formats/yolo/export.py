"""A whole set as new YOLO labels, with a `data.yaml` that names the classes."""

import json
from collections.abc import Iterator
from functools import partial
from itertools import chain
from pathlib import Path

from labelproof.formats.capacity import Capacity
from labelproof.formats.class_lists import is_class_list, list_text
from labelproof.formats.exporting.draft import Draft, Export, text_labels
from labelproof.formats.syntax.text_rows import is_number
from labelproof.formats.yolo import rows as yolo_rows
from labelproof.formats.yolo.writer import CAPACITIES, coordinate_lines


def _label_files(format: str, draft: Draft) -> Iterator[bytes]:
    numbers = draft.class_numbers
    for batch in draft.in_batches():
        shapes = coordinate_lines(list(chain(*batch)), draft.images.sizes, format)
        for rows in batch:
            yield list_text(
                f"{numbers[row.name]} {next(shapes)}{'' if row.score is None else f' {row.score}'}"
                for row in rows
            )


def _render(format: str, draft: Draft) -> dict[str, bytes]:
    names = {int(index): name for name, index in draft.class_numbers.items()}
    listed = (names.get(at, f"unused {at}") for at in range(max(names, default=-1) + 1))
    entries = [f"  {at}: {json.dumps(name, ensure_ascii=False)}" for at, name in enumerate(listed)]
    config = {"data.yaml": list_text(["train: images", "val: images", "names:", *entries])}
    labels = draft.per_image(".txt", _label_files(format, draft), "labels/")
    return (config if entries else {}) | labels


def _is_own_file(path: Path) -> bool:
    """An earlier class list would rename the classes."""
    has_rows = text_labels(lambda words: len(words) >= 5 and all(map(is_number, words)))
    return has_rows(path) or is_class_list(path)


def _export(format: str, capacity: Capacity) -> Export:
    render = partial(_render, format)
    return Export("", capacity, render, _is_own_file, "position", normalised=True, sizes=False)


YOLO, YOLO_OBB = (_export(f, CAPACITIES[f]) for f in (yolo_rows.STANDARD, yolo_rows.OBB))
