"""Writing edits into YOLO label files and their class list."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from labelproof.data.arrays import Floats
from labelproof.data.masks import Polygons, Runs
from labelproof.data.objects import Flag
from labelproof.formats import files
from labelproof.formats.source import Changes, Row, canonical
from labelproof.formats.yolo import layout as yolo_layout
from labelproof.formats.yolo import rows as yolo_rows

if TYPE_CHECKING:
    from labelproof.formats.yolo.source import YoloSource


def obstacles(source: "YoloSource", row: Row) -> Iterator[str]:
    if row.has(Flag.CROWD):
        yield "YOLO has no crowd flag"
    if row.has(Flag.DIFFICULT):
        yield "YOLO has no difficult flag"
    if isinstance(row.mask, Runs):
        yield "YOLO cannot hold run-length masks"
    elif row.mask and source.format == yolo_rows.POSE:
        yield "YOLO pose rows cannot hold polygons"
    elif row.mask and len(row.mask.parts) > 1:
        yield "YOLO cannot hold a mask of several polygons"
    elif row.mask and not np.array_equal(row.xywh, row.mask.bounds()):
        yield "YOLO cannot hold a box that differs from the bounds of its polygon"
    if _known_index(source, row.name) is None:
        if source.class_list is None:
            yield f'The labels have no class list of their own, and so no number for "{row.name}"'
        elif [row.name.strip()] != row.name.splitlines():
            yield f'A class list cannot hold the name "{row.name}"'


def _known_index(source: "YoloSource", name: str) -> int | None:
    key_of = source.binding.key_of
    just_numbers = not source.class_list and all(known == str(key_of[known]) for known in key_of)
    key = canonical(name) if just_numbers else key_of.get(name)
    return key if isinstance(key, int) and key >= 0 else None


class YoloWriter:
    """One save: it starts from the files as first read."""

    def __init__(self, source: "YoloSource") -> None:
        self._source = source
        self._new_classes: dict[str, int] = {}

    def apply(self, changes: Changes) -> dict[Path, bytes]:
        source = self._source
        edits: dict[Path, dict[int, tuple[Row, Row] | None]] = defaultdict(dict)
        for record, edit in (changes.edited | dict.fromkeys(changes.deleted)).items():
            row = edit[0] if edit else changes.deleted[record]
            edits[source.file_for(row.image)][int(source.lines[record, 1])] = edit
        added = defaultdict(list)
        for row in changes.added:
            added[source.file_for(row.image)].append(row)

        written = {}
        for path in sorted(edits.keys() | added.keys()):
            original = source.text_of(path)
            lines = original.splitlines(keepends=True)
            for line, edit in edits[path].items():
                lines[line] = self._edited(lines[line], *edit) if edit else ""
            new = [" ".join(self._new_fields(row)) for row in added[path]]
            text = files.with_lines("".join(lines), new, files.newline_of(original))
            like = source.files.originals.get(path, b"")
            written[path] = files.encode_like(like, text, "surrogateescape")
        return self._class_files() | written  # so that no saved row ever lacks its class

    def _edited(self, line: str, before: Row, after: Row) -> str:
        layout, fields = self._source.layout, yolo_rows.fields(line)
        length = np.array([len(fields)])
        first, count = int(layout.first_coordinate(length)[0]), layout.coordinate_count(length)[0]
        new: dict[int, str] = {}
        if (before.score is None) != (after.score is None) or count != _coordinate_count(after):
            whole = " ".join(self._new_fields(after))
            return files.spliced(line, [(fields[0].start(), fields[-1].end(), whole)])
        if after.name != before.name:
            new[0] = str(self._index(after.name))
        if after.score != before.score:
            new[int(layout.score_column(length)[0])] = repr(after.score)
        if after.mask != before.mask or not np.array_equal(after.xywh, before.xywh):
            new |= dict(enumerate(self._coordinates(after), start=first))
        point = "," if any("," in field[0] for field in fields) else "."
        edits = [(*fields[at].span(), text.replace(".", point)) for at, text in new.items()]
        return files.spliced(line, edits)

    def _new_fields(self, row: Row) -> list[str]:
        layout, lengths = self._source.layout, self._source.rows.lengths
        fields = [str(self._index(row.name)), *self._coordinates(row)]
        if layout.format == yolo_rows.POSE and len(lengths):  # keypoints that are not labelled
            fields += ["0"] * int((lengths - layout.is_scored(lengths)).max() - 5)
        if row.score is not None:
            fields.insert(int(layout.score_column(np.array([len(fields) + 1]))[0]), repr(row.score))
        return fields

    def _coordinates(self, row: Row) -> list[str]:
        size = self._source.binding.images.sizes[row.image]
        if isinstance(row.mask, Polygons):
            points = row.mask.outlines()[0]
            return _shortest(points / size, lambda n: yolo_rows.pixel_points(n, size), points)
        centred = np.concatenate([(row.xywh[:2] + row.xywh[2:] / 2) / size, row.xywh[2:] / size])
        return _shortest(centred, lambda n: yolo_rows.pixel_boxes(n, size), row.xywh)

    def _index(self, name: str) -> int:
        source = self._source
        index = _known_index(source, name)
        if index is None:
            taken = [*source.binding.key_of.values(), *source.class_names, *source.class_keys]
            taken += self._new_classes.values()
            free = 1 + max([-1, *(key for key in taken if isinstance(key, int))])
            index = self._new_classes.setdefault(name, free)
        return index

    def _class_files(self) -> dict[Path, bytes]:
        source, new = self._source, {index: name for name, index in self._new_classes.items()}
        if not (new and source.class_list):
            return {}
        written = {source.class_list.path: source.class_list.extended(new)}
        folder = source.class_list.path.parent
        for config in (folder / name for name in files.list_folder(folder)[0]):
            if yolo_layout.is_darknet_config_of(config, source.class_list.path):
                data = source.files.originals.get(config) or source.files.read(config)
                count = str(max(new) + 1).encode()
                written[config] = re.sub(rb"(classes\s*=\s*)\d+", rb"\g<1>" + count, data)
        return written


def _coordinate_count(row: Row) -> int:
    return len(row.mask.parts[0]) if isinstance(row.mask, Polygons) else 4


def _shortest(fractions: Floats, read: Callable[[Floats], Floats], pixels: Floats) -> list[str]:
    """The numbers with as few decimals as give the same pixels, but at least the usual six."""
    for decimals in range(6, 18):
        texts = [f"{number:.{decimals}f}" for number in fractions.ravel().tolist()]
        if np.array_equal(read(np.array(texts, np.float64).reshape(fractions.shape)), pixels):
            break
    return texts
