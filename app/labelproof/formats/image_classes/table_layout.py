"""What the columns and cells of a table of image classes mean."""

import csv
import io
import json
import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import chain, islice, zip_longest
from typing import NamedTuple
from unicodedata import normalize

import numpy as np

from labelproof.formats.fields import describes
from labelproof.formats.names import is_photo
from labelproof.formats.syntax.text_rows import is_number

HEADINGS = {
    "image": "filename imagename imagepath imagefile filepath image img imgname imgpath file path"
    " fname imageid idcode id name index",
    "label": "classname labelname categoryname class classes label labels category categories tag"
    " tags target truelabel groundtruth gt ytrue true actual classid categoryid labelid y choice",
    "prediction": "predictedlabel predictedclass predlabel predclass prediction predictions"
    " predicted pred preds ypred top1",
    "score": "score confidence conf probability prob",
    "split": "split subset partition set",
}
"""By meaning, what a column or a key may be called, the likeliest first."""

OF_SCORES = re.compile(r"(?i)^(prob(ability|s)?|scores?|conf|logits?|p|class)[_ .:-]+")
_LIST = re.compile(r"""^\[\s*(['"]?)(.*)\1\s*\]$""")
_FLOAT = re.compile(r"\d{1,9}(\.\d+)?([eE]\+\d\d)?")
_CHOICES = '{"choices":'
"""How Label Studio begins a cell with several."""
_BEST = re.compile(r"(label|class|index|pred|prediction|top)[01]?(label|class)?")
_OF_A_MODEL = re.compile(
    r"(model|top1)?(pred(icted|iction)?|output)(label|class|category|name|idx?|index)*|yhat"
)
_MARKS = {"true": "1", "false": "0", "yes": "1", "no": "0", "": "nan"}
_SAMPLED = 200
_MOST_TITLE_LINES = 20


def key_of_heading(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading.lower())


class TableLayout(NamedTuple):
    """What a table's columns mean."""

    delimiter: str
    headings: list[str]
    """Empty if it has no header."""
    columns: dict[str, int]
    """By meaning."""
    classes: list[int]
    """The columns that are one class each, if the table has no column of labels to read."""
    has_fractions: bool
    may_be_boxes: bool = False
    """Whether it has numbers that are neither marks nor scores, and could be coordinates."""
    rival: str | None = None
    """Among predictions, the heading of an unread column that has classes too."""
    line: int = 0
    """So many lines of titles come first."""

    @classmethod
    def of(cls, text: str, is_truth: bool) -> "TableLayout | None":
        """From the start of the text."""
        lines = list(islice(io.StringIO(text[: 2**20], newline=""), _SAMPLED))
        lines = lines[:-1] if len(text) > 2**17 and len(lines) > 2 else lines  # may be cut off
        start = _header_line(lines)
        filled = [line for line in lines[start:] if line.strip(" ,;\t\r\n")]
        layout = cls._of_lines(filled, is_truth) if filled else None
        return layout and layout._replace(line=start)

    @classmethod
    def _of_lines(cls, lines: list[str], is_truth: bool) -> "TableLayout | None":
        delimiter = max(",;\t", key=lines[0].count)
        delimiter = (
            " " if delimiter not in lines[0] and is_photo(lines[0].split()[0]) else delimiter
        )
        first, *rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        first = [cell.strip() for cell in first]
        counted = first == list(map(str, range(len(first)))) and len(first) > 2
        if is_photo(first[0]) or (all(map(is_number, first)) and not counted):
            return cls._headless(delimiter, [first, *rows])
        keys = list(map(key_of_heading, first))
        cells = list(zip_longest(first, *rows, fillvalue=""))[: len(first)]
        numeric = [at for at, own in enumerate(cells) if _are_numbers(own[1:], delimiter)]
        columns = {
            meaning: found[0]
            for meaning, names in HEADINGS.items()
            if (found := [keys.index(name) for name in names.split() if name in keys])
        }
        if "image" not in columns and (
            named := [at for at, c in enumerate(cells) if is_photo(c[-1])]
        ):
            columns["image"] = named[0]
        if not is_truth and "prediction" not in columns:
            columns |= _unusual_prediction(keys, cells, columns)
        if "prediction" in columns and not (is_truth and "label" in columns):
            columns["label"] = columns["prediction"]
        elif "prediction" in columns:
            columns.pop("score", None)
        others = [at for at in numeric if at not in columns.values() and keys[at]]
        unknown = [[number_in_cell(c, delimiter) or 0 for c in cells[at][1:]] for at in others]
        measures = [at for at in others if describes(first[at])]
        may_be_boxes = (len(measures) > 3 or "label" not in columns) and not _are_scores(unknown)
        if "label" not in columns and not others and len(first) == 2 and [*columns] == ["image"]:
            columns["label"] = 1 - columns["image"]
        if "label" in columns:
            labels = {cell.strip() for cell in cells[columns["label"]][1:]}
            is_ranked = keys[columns["label"]][-1:].isdecimal()
            prefixed = [at for at in others if OF_SCORES.match(first[at]) and not is_ranked]
            is_covered = labels <= {OF_SCORES.sub("", first[at]) for at in prefixed or others}
            others = (
                (prefixed or others) if not is_truth and (is_covered or len(prefixed) > 1) else []
            )
        elif not others and "score" in columns:
            others = [columns.pop("score")]
        marks = {number_in_cell(c, delimiter) for at in others for c in cells[at][1:] if c.strip()}
        if not others and "label" not in columns:
            return None
        is_plain = is_truth or others or "prediction" in columns
        rival = None if is_plain else _rival_of(columns["label"], cells)
        return cls(delimiter, first, columns, others, not marks <= {-1, 0, 1}, may_be_boxes, rival)

    @classmethod
    def _headless(cls, delimiter: str, rows: list[list[str]]) -> "TableLayout | None":
        start, width = int(is_photo(rows[0][0])), len(rows[0])
        columns, values = {"image": 0} if start else {}, rows[0][start:]
        is_score = any(
            is_number(row[-1]) and "." in row[-1] and not whole_number_in(row[-1]) for row in rows
        )
        if len(values) == 1 and not is_score:
            return cls(delimiter, [], columns | {"label": start}, [], False)
        if len(values) == 2 and not is_number(values[0]) and is_number(values[1]):
            return cls(delimiter, [], columns | {"label": start, "score": start + 1}, [], False)
        if not values or not all(map(is_number, values)):
            return None
        cells = list(zip_longest(*rows, fillvalue=""))[start:width]
        numbers = [[number_in_cell(cell, delimiter) or 0 for cell in own] for own in cells]
        has_fractions = not set(chain(*numbers)) <= {0, 1}
        classes = [*range(start, width)]
        return cls(delimiter, [], columns, classes, has_fractions, not _are_scores(numbers))


def _unusual_prediction(
    keys: list[str], cells: list[tuple[str, ...]], columns: dict[str, int]
) -> dict[str, int]:
    """A column such as `model_prediction`, or the best of a ranking such as timm's, by meaning."""
    for at, key in enumerate(keys):
        values = {cell.strip() for cell in cells[at][1:]} - {""}
        if at in columns.values() or any(is_number(v) and not v.isdecimal() for v in values):
            continue
        if _OF_A_MODEL.fullmatch(key):
            return {"prediction": at}
        if "label" not in columns and _BEST.fullmatch(key) and not values <= {"0", "1"}:
            rank = re.sub(r"\D", "", key)
            names = (name for word in HEADINGS["score"].split() for name in _ranked(word, rank))
            scores = [keys.index(name) for name in names if name in keys]
            if scores or (rank and key != "class" + rank):
                return {"prediction": at} | ({"score": scores[0]} if scores else {})
    return {}


def _ranked(word: str, rank: str) -> tuple[str, str]:
    return word + rank, f"top{rank}{word}"


def _rival_of(label: int, cells: list[tuple[str, ...]]) -> str | None:
    """A script may have written the true class as `label`, and the model's under any heading."""
    labels = cells[label][1:]
    for heading, *values in cells:
        shared = set(values) & set(labels)
        has_same_classes = 2 * len(shared) > len({*values, *labels}) and not shared <= {
            "0",
            "1",
            "",
        }
        is_unknown = heading and key_of_heading(heading) not in " ".join(HEADINGS.values()).split()
        if has_same_classes and is_unknown and tuple(values) != labels:
            return heading
    return None


def _header_line(lines: list[str]) -> int:
    """The first that heads images and labels, or else the last that heads images, or else 0."""
    heads_images = []
    for at, line in enumerate(lines[:_MOST_TITLE_LINES]):
        cells = re.split("[,;\t]", line.strip())
        if any(is_photo(cell.strip('" ')) for cell in cells) or cells[0].isdecimal():
            break
        keys = set(map(key_of_heading, cells))
        meanings = {meaning for meaning, names in HEADINGS.items() if keys & {*names.split()}}
        if "image" in meanings and meanings & {"label", "prediction"}:
            return at
        heads_images += [at] * ("image" in meanings and len(cells) > 1)
    return max(heads_images, default=0)


def _are_scores(columns: list[list[float]]) -> bool:
    """Marks, probabilities, percentages, or logits, of which many are negative."""
    values = np.nan_to_num(np.array(columns, np.float64))
    if not values.size or values.max() <= 1.001 or (values < 0).mean() > 0.15:
        return True
    return bool(np.allclose(values.sum(axis=0), 100, atol=1))


def number_in_cell(cell: str, delimiter: str) -> float | None:
    text = normalize("NFKC", cell).strip().replace(",", "." if delimiter != "," else ",")
    try:
        return float(_MARKS.get(text.lower(), text))
    except ValueError:
        return None


def whole_number_in(cell: str) -> str:
    """Its digits, also where pandas or NumPy wrote it as a float. Empty if it has none."""
    if cell.isdecimal():
        return cell
    is_whole = _FLOAT.fullmatch(cell) and float(cell).is_integer()
    return str(int(float(cell))) if is_whole else ""


def _are_numbers(cells: Sequence[str], delimiter: str) -> bool:
    """Most of them, so that a damaged cell is reported and does not hide its column."""
    filled = [cell for cell in cells if cell.strip()]
    return 2 * sum(number_in_cell(cell, delimiter) is not None for cell in filled) > len(filled)


def separator_in(cells: set[str], heading: str) -> str:
    """Between the labels in a cell, if any has several. Commas and spaces may be part of a name."""
    if any(cell.startswith(_CHOICES) for cell in cells):
        return "{}"
    if any(map(_LIST.match, cells)):
        return "[]"
    for separator in ";|, " if key_of_heading(heading).endswith("s") else ";|,":
        parts = {
            part.strip() for cell in cells if separator in cell for part in cell.split(separator)
        }
        words = parts | {cell for cell in cells if separator not in cell}
        are_classes = all(map(str.isdecimal, words)) or (parts & cells and len(words) < len(cells))
        if parts and (separator in ";|" or are_classes):
            return separator
    return ""


def labels_in(cell: str, separator: str) -> list[str]:
    if separator == "{}" and cell.startswith(_CHOICES):
        with suppress(ValueError, TypeError, RecursionError):
            return [normalize("NFC", str(part)) for part in json.loads(cell)["choices"]]
    if separator == "[]":
        parts = [part.strip(" '\"") for part in re.findall(r"""'[^']*'|"[^"]*"|[^][,'"]+""", cell)]
    else:
        parts = [part.strip() for part in cell.split(separator)] if separator else [cell]
    return [normalize("NFC", part) for part in parts if part]


def cell_of(labels: list[str], separator: str) -> str:
    """The inverse of `labels_in`."""
    if separator == "{}" and len(labels) > 1:
        return json.dumps({"choices": labels}, ensure_ascii=False)
    return str(labels) if separator == "[]" else separator.join(labels)
