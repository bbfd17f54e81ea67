"""Results as DOTA's and VOC's evaluators take them: a text file per class, and a line per object.

A line has the image, the confidence, and then two corners of a box or four of a rotated one.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from labelproof.data.problems import InputError
from labelproof.data.progress import Progress
from labelproof.data.words import tr
from labelproof.formats import files
from labelproof.formats.capacity import Capacity, one_line
from labelproof.formats.changes import Changes, Row
from labelproof.formats.format import Format, Input, Recognised
from labelproof.formats.names import without_extension
from labelproof.formats.per_image import recognised
from labelproof.formats.records.base import RecordSource
from labelproof.formats.records.dota import four_corners
from labelproof.formats.records.lines import RESULTS_FILE
from labelproof.formats.records.values import Invalid, Shape, coordinates, score_of
from labelproof.formats.source import ImageEntry
from labelproof.formats.syntax import text_rows
from labelproof.formats.syntax.coordinate_text import corner_texts

_ROTATED = "task1_"


def _file_name(name: str) -> str:
    return re.sub(r'[<>:"|?*\\/]', "_", one_line(name))


class ClassResultsSource(RecordSource[tuple[Path, int]]):
    capacity = Capacity(tr("A file per class"), spelling=_file_name)
    lists_every_image = False

    def __init__(self, given: Input, listing: list[str], progress: Progress) -> None:
        super().__init__("class-results", given)
        self._files = _class_files(given.path, listing)
        if not self._files:
            raise InputError(tr("{path} holds no results with a file per class.", path=self.path))
        name, first = next(iter(self._files.items()))
        self._prefix = first.name[: -len(name + first.suffix)]
        self._rotated = self._prefix.lower() == _ROTATED
        if self._rotated:
            self.capacity = replace(self.capacity, masks="four corners", corners=True)
        self._lines: dict[Path, list[str]] = {}
        listed: dict[str, int] = {}
        for name, path in self._files.items():
            data = self.files.read(path, files.MAX_FILE_BYTES)
            self._lines[path] = files.decode(data, path, encoding=self.encoding).splitlines(True)
            for at, line in enumerate(self.tracked(self._lines[path], progress)):
                if words := text_rows.words(line):
                    with self.reading(path, at + 1):
                        image, shape = self._parse(name, words)
                        self.add(listed.setdefault(image, len(listed)), shape, (path, at))
        self.images = [ImageEntry(name.replace("\\", "/")) for name in listed]
        self.finish(self._files)

    def _parse(self, label: str, words: list[str]) -> tuple[str, Shape]:
        count = 8 if self._rotated else 4
        name = words[: -count - 1]  # it may have spaces
        if not name or (len(name) > 2 and text_rows.is_number(name[-1])):
            raise Invalid(
                tr("A row is not an image, a confidence and {count} numbers", count=count)
            )
        numbers, shape = (
            coordinates(words[-count:]),
            Shape(label, score=score_of(words[-count - 1])),
        )
        if self._rotated:
            shape.corners = np.reshape(numbers, (4, 2))
        else:
            shape.box = numbers
        return " ".join(name), shape

    def row_in_file(self, record: int) -> int:
        return self.handles[record][1] + 1

    def text_of_record(self, record: int) -> str:
        path, line = self.handles[record]
        return self._lines[path][line].rstrip("\r\n")

    def cannot_hold(self, row: Row) -> Iterator[str]:
        yield from super().cannot_hold(row)
        if row.score is None:
            yield tr("Results with a file per class need a confidence for every object")
        if self.path.is_file() and self._file_of(self.spelled(row)) != self.path:
            yield tr("{name} was opened alone, and holds one class only", name=self.path.name)

    def _file_of(self, row: Row) -> Path:
        folder = next(iter(self._files.values())).parent
        return self._files.get(row.name) or folder / f"{self._prefix}{row.name}.txt"

    def rewrite(self, changes: Changes) -> dict[Path, bytes]:
        changed, added = defaultdict[Path, dict[int, str]](dict), defaultdict[Path, list[str]](list)
        for record, before, after, text in self.edits(changes):
            if record is not None:
                text, (path, at) = text or self.text_of_record(record), self.handles[record]
                old = self._lines[path][at]
                if after and self._file_of(after) == path:
                    changed[path][at] = (
                        self._line(text, before, after) + old[len(old.rstrip("\r\n")) :]
                    )
                    continue
                changed[path][at] = ""
            if after:
                added[self._file_of(after)].append(self._line(text, before, after))
        written = {}
        for path in changed.keys() | added.keys():
            lines = self._lines.get(path, [])
            text = "".join(changed[path].get(at, line) for at, line in enumerate(lines))
            text = files.with_lines(text, added[path], files.newline_of("".join(lines[:1])))
            original = self.files.originals.get(path, b"")
            written[path] = files.encode_like(original, text, encoding=self.encoding)
        return written

    def _line(self, text: str | None, before: Row | None, after: Row) -> str:
        if text and before and after.has_shape_of(before) and before.score == after.score:
            return text
        own = self.own_images.get(after.image)
        name = without_extension(self.binding.images.names[after.image])
        shape = four_corners(after) if self._rotated else corner_texts(after.xywh)
        return " ".join(
            [name if own is None else str(self.images[own].name), repr(after.score), *shape]
        )


def _class_files(path: Path, listing: list[str]) -> dict[str, Path]:
    """By class. Of DOTA's two tasks, that with rotated boxes is taken."""
    runs = defaultdict[tuple[Path, str], dict[str, Path]](dict)
    for name in listing if path.is_dir() else [""]:
        if found := RESULTS_FILE.fullmatch(name.rpartition("/")[2] or path.name):
            runs[(path / name).parent, found[1]][found[2]] = path / name
    rotated = [run for (_, prefix), run in runs.items() if prefix.lower() == _ROTATED]
    if len(chosen := rotated or list(runs.values())) > 1:
        first, second = (next(iter(run.values())).relative_to(path) for run in chosen[:2])
        raise InputError(
            tr(
                "{path} holds the results of several runs, such as {first} and {second}. Put one "
                "run in a folder of its own.",
                path=path,
                first=first,
                second=second,
            )
        )
    return chosen[0] if chosen else {}


def _recognise(path: Path, listing: list[str]) -> Recognised | None:
    names = (name for name in listing if RESULTS_FILE.fullmatch(name.rpartition("/")[2]))
    paths = [path / name for name in names] or [path] * bool(RESULTS_FILE.fullmatch(path.name))
    return recognised(tr("Results per class"), paths, scored=True) if paths else None


CLASS_RESULTS = Format(
    tr("DOTA's or VOC's results, a text file per class"), ClassResultsSource, _recognise
)
