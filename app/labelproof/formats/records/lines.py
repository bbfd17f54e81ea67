"""What formats with a text file per image and a line per object have in common."""

import re
from abc import abstractmethod
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NoReturn

from labelproof.data.progress import Progress
from labelproof.data.words import tr
from labelproof.formats import files
from labelproof.formats.capacity import NOT_TEXT, Capacity, one_line
from labelproof.formats.changes import Changes, Key, Row
from labelproof.formats.class_lists import list_text, read_class_list
from labelproof.formats.class_numbers import ClassNumbers
from labelproof.formats.exporting.draft import Draft, Export, text_labels
from labelproof.formats.format import Recognised
from labelproof.formats.per_image import TextFileSource, image_names, recognised, sample_rows
from labelproof.formats.records.base import Handle, RecordSource
from labelproof.formats.records.csv_header import header_in
from labelproof.formats.records.values import Invalid, Shape
from labelproof.formats.source import ImageEntry
from labelproof.formats.syntax import text_rows
from labelproof.formats.yolo.layout import label_files, label_sample, may_hold_labels

_NOT_TEXT = re.compile(NOT_TEXT)
_LABEL_FOLDER = re.compile(r"(^|/)(labelTxt[^/]*|label_2)/")
_MOST_CLASSES = 10**6
RESULTS_FILE = re.compile(r"(Task[12]_|(?:comp\d_(?:[\w-]+?_)?)?det_[a-z]+\d*_)(.+)\.txt", re.I)
"""The name of a file with the results for one class, as DOTA's and VOC's evaluators want it."""
Line = tuple[int, int, list[str]]
"""An image, a line number from 0, and that line's words."""


class NumberedSource(RecordSource[Handle]):
    """Its classes may be positions in a class list."""

    _numbers: ClassNumbers | None = None

    def number_classes(self, path: Path | None) -> None:
        """After `finish`, for a set that has numbers. `path` is the list that names them."""
        self._list = read_class_list(path, self.files, self.encoding) if path else None
        if self._list:
            self._list = self._list.heeding_blank_lines(self)
            self.class_names, self.class_file = dict(self._list.names), path
        self._numbers = ClassNumbers(self, self._list)

    def spelled(self, row: Row) -> Row:
        if self._numbers is None:
            return super().spelled(row)
        return row._replace(name=str(self._numbers.of(row.name)))

    def cannot_hold(self, row: Row) -> Iterator[str]:
        yield from super().cannot_hold(row)
        yield from self._numbers.obstacles(row.name) if self._numbers else ()

    def cannot_rename(self, key: Key, name: str) -> Iterator[str]:
        yield from self._numbers.obstacles_to_name(name) if self._numbers else ()

    def render(self, changes: Changes) -> dict[Path, bytes]:
        if self._numbers is None:
            return super().render(changes)
        self._numbers = ClassNumbers(self, self._list)
        written = super().render(changes)
        return self._numbers.changed_files(changes.renamed) | written


class LineSource(TextFileSource, NumberedSource[int]):
    @abstractmethod
    def name_span(self, words: list[str]) -> slice:
        """Which words make up the class name."""

    @abstractmethod
    def parse(self, fields: list[str]) -> Shape: ...

    @abstractmethod
    def spell(self, row: Row) -> list[str]:
        """The inverse of `parse`."""

    def read_lines(self, listing: list[str], progress: Progress) -> list[Line]:
        paths = list(label_files(self.path, _of_images(listing), progress))
        named = zip(image_names(paths), paths, strict=True)
        self.images = [ImageEntry(name, file=path) for name, path in named]
        return [
            (image, line, words)
            for image, texts in enumerate(self.read_files(paths, progress))
            for line, text in enumerate(texts)
            if (words := text_rows.words(text))
        ]

    def add_lines(self, lines: list[Line], progress: Progress) -> None:
        for image, line, words in files.tracked(lines, tr("Reading rows"), progress):
            with self.reading(self.images[image].file or self.path, line + 1):
                name = self.name_span(words)
                words[name] = [" ".join(words[name])]
                if _NOT_TEXT.search(words[name.start]):
                    self._refuse(self.images[image].file or self.path, line, words[name.start])
                self.add(image, self.parse(words), line)

    def _refuse(self, path: Path, line: int, name: str) -> NoReturn:
        if re.search("[\udc80-\udcff]", name):
            raise files.not_text(path, line + 1, self.encoding)
        raise Invalid(tr("A class name has control characters"))

    def row_in_file(self, record: int) -> int:
        return self.handles[record] + 1

    def text_of_record(self, record: int) -> str:
        path = Path(self.place(record)[0])
        text = files.decode(self.files.originals[path], path, "replace", self.encoding)
        return text.splitlines()[self.handles[record]]

    def rewrite(self, changes: Changes) -> dict[Path, bytes]:
        return self.with_lines(changes, self.handles.__getitem__, self._edited, self._new_line)

    def _new_line(self, row: Row) -> str:
        if row.former and row.former.record:
            return self._edited("", row, row)
        return " ".join(self.spell(self.spelled(row)))

    def _edited(self, line: str, before: Row, after: Row) -> str:
        """Only the fields that differ are rewritten."""
        edit = self.edit(None, before, after)
        line = edit.text + line[len(line.rstrip("\r\n")) :] if edit.text else line
        found = text_rows.fields(line)
        spans, name = [field.span() for field in found], self.name_span([f[0] for f in found])
        spans[name] = [(spans[name][0][0], spans[name][-1][1])]
        old, new = self.spell(edit.before or before), self.spell(edit.after or after)
        commas_divide = " " in new[name.start] and len(line.split()) < 5
        if commas_divide or len(old) != len(new) or old[len(spans) :] != new[len(spans) :]:
            return files.spliced(line, [(spans[0][0], spans[-1][1], " ".join(new))])
        changed = zip(spans, old, new, strict=False)  # a last field may be optional
        return files.spliced(line, [(*span, text) for span, was, text in changed if was != text])


def _of_images(listing: list[str]) -> list[str]:
    """Without results per class, and without the text files beside DOTA's or KITTI's labels."""
    in_own_folder = list(filter(_LABEL_FOLDER.search, listing))
    return in_own_folder or [n for n in listing if not RESULTS_FILE.fullmatch(n.rpartition("/")[2])]


def is_index(name: str) -> bool:
    return text_rows.number(name).is_integer() and 0 <= text_rows.number(name) < _MOST_CLASSES


def plain_words(name: str) -> str:
    """A class name that reads back as it is from among numbers."""
    words = text_rows.words(one_line(name).translate(str.maketrans(",;#", "___")))
    if any(map(text_rows.is_number, words)):
        return "_".join(words) if len(words) > 1 else f"class_{words[0]}"
    return " ".join(words)


def recogniser(
    title: str, fits: Callable[[list[str]], bool], is_scored: Callable[[list[str]], bool]
) -> Callable[[Path, list[str]], Recognised | None]:
    """For a format whose lines are told by their words."""

    def recognise(path: Path, listing: list[str]) -> Recognised | None:
        if header_in(path) or RESULTS_FILE.fullmatch(path.name) or not may_hold_labels(path):
            return None
        rows = sample_rows(paths := label_sample(path, _of_images(listing)))
        fitting = list(filter(fits, rows))
        if 2 * len(fitting) <= len(rows):
            return None
        return recognised(title, paths, is_scored(fitting[0]))

    return recognise


def name_before_numbers(words: list[str], most: int) -> slice:
    """The words before the last numbers, of which there are at most `most`."""
    end = len(words)
    while end > max(1, len(words) - most) and text_rows.is_number(words[end - 1]):
        end -= 1
    return slice(0, end)


def line_export(
    capacity: Capacity, spell: Callable[[Row], list[str]], fits: Callable[[list[str]], bool]
) -> Export:
    def render(draft: Draft) -> dict[str, bytes]:
        return draft.per_image(
            ".txt", (list_text(map(" ".join, map(spell, rows))) for rows in draft.by_image())
        )

    return Export("", capacity, render, labels=text_labels(fits), sizes=False)
