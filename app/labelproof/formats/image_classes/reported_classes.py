"""The classes of images as models report them: JSON, the same in memory, and Ultralytics' text."""

import json
import re
from collections.abc import Iterator, Mapping
from numbers import Integral, Real
from pathlib import Path
from typing import Any

import numpy as np

from labelproof.data.problems import InputError
from labelproof.data.progress import Progress
from labelproof.data.words import tr, tr_count
from labelproof.formats import files, per_image
from labelproof.formats.faults import Place
from labelproof.formats.format import Format, Input, Recognised
from labelproof.formats.image_classes.class_source import ClassSource
from labelproof.formats.image_classes.table_layout import HEADINGS, key_of_heading
from labelproof.formats.names import is_photo
from labelproof.formats.source import ImageEntry, canonical
from labelproof.formats.syntax.text_rows import is_number, number

Said = list[tuple[str, float]]
"""An image's classes, each with its score or NaN."""

_KEYS = {meaning: names.split() for meaning, names in HEADINGS.items()}
_LISTS = "scores probs probabilities logits confidences top5 topk results".split()  # noqa: SIM905
_SHAPES = re.compile(r'"(b?box\w*|segmentation|points|poly\w*|keypoints|rle|x|xmin|caption)"\s*:')
_LINE = re.compile(r"\s*([01](?:\.\d+)?)\s+(\S.*?)\s*")


class _Unfit(Exception):
    """Something is not the classes of an image."""


def _member(record: Mapping[Any, Any], names: list[str]) -> Any:
    keys = {key_of_heading(str(key)): value for key, value in record.items()}
    return next((keys[name] for name in names if keys.get(name) is not None), None)


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else value


def _is_score(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, Integral)


def _said(value: Any, is_truth: bool) -> Said:
    """From a class, a list of classes or of scores, scores by class, or a record of those."""
    value = _plain(value)
    if value is None or value == "":
        return []
    if isinstance(value, str | Integral):
        return [(str(int(value) if isinstance(value, bool) else value), np.nan)]
    if isinstance(value, list | tuple):
        items = list(map(_plain, value))
        if any(map(_is_score, items)) and all(isinstance(item, Real) for item in items):
            return [(str(at), float(score)) for at, score in enumerate(items)]
        if len(items) == 2 and isinstance(items[0], str) and _is_score(items[1]):
            return [(items[0], items[1])]
        return [each for item in items for each in _said(item, is_truth)]
    if not isinstance(value, Mapping):
        raise _Unfit
    order = ("label", "prediction") if is_truth else ("prediction", "label")
    names = [name for meaning in order for name in _KEYS[meaning]]
    if isinstance(value.get("name"), str) and not is_photo(value["name"]) and "class" in value:
        names.insert(0, "name")  # Ultralytics' summary
    label, scores = _member(value, names), _plain(_member(value, _LISTS))
    if scores is not None and not is_truth:
        if isinstance(label := _plain(label), list) and len(label) == len(scores):
            return _said([[str(n), float(s)] for n, s in zip(label, scores, strict=True)], is_truth)
        return _said(scores, is_truth)
    if label is not None and not _is_score(label):
        score = _plain(_member(value, _KEYS["score"]))
        said = _said(label, is_truth)
        is_scored = isinstance(score, Real) or (isinstance(score, str) and is_number(score))
        return [(name, number(score)) for name, _ in said] if is_scored else said
    if scores is not None:
        return _said(scores, is_truth)
    if not all(isinstance(_plain(score), Real) for score in value.values()):
        raise _Unfit
    return [(str(name), float(score)) for name, score in value.items()]


def _items(content: Any) -> list[tuple[Any, Any]]:
    """Each image's name, or None, with what is said of it."""
    if isinstance(content, Mapping):
        wrapped = _member(content, ["predictions", "results", "labels", "annotations", "data"])
        if not isinstance(wrapped, list | Mapping):
            return list(content.items())
        return _items(wrapped)
    if not isinstance(content, list | tuple):
        raise _Unfit
    names = [name for name in _KEYS["image"] if name != "name"]
    found = []
    for item in content:
        name = _member(item, names) if isinstance(item, Mapping) else None
        if isinstance(item, Mapping) and name is None and is_photo(str(item.get("name"))):
            name = item["name"]
        found.append((name, item))
    return found


class ResultSource(ClassSource):
    """What is read here is saved by Save As."""

    def take(self, said: list[Said]) -> None:
        """For each of `images`. Scores for the same classes on every image are a whole table."""
        names = [name for name, _ in next(filter(None, said), [])]
        scores = np.array([score for own in said for _, score in own], np.float64)
        is_table = len(names) > 1 and len(set(names)) == len(names) and not np.isnan(scores).any()
        if is_table and all(
            not own or (len(own) == len(names) and dict(own).keys() == set(names)) for own in said
        ):
            is_numbered = set(names) == set(map(str, range(len(names))))
            names = sorted(names, key=int) if is_numbered else names
            rows = ([by_name.get(name, np.nan) for name in names] for by_name in map(dict, said))
            self.take_scores(np.array(list(rows)), None if is_numbered else names)
        else:
            images = np.repeat(np.arange(len(said)), list(map(len, said)))
            self.take_labels(images, [name for own in said for name, _ in own], scores)
        self._image_of = self.as_written.image

    def place(self, record: int) -> Place:
        entry = self.images[self._image_of[record]]
        return str(entry.file or self.path), "" if entry.file else entry.name or str(entry.id)

    def row_in_file(self, record: int) -> int:
        return record + 1 - int(self._image_of.searchsorted(self._image_of[record]))


class ClassJsonSource(ResultSource):
    def __init__(self, given: Input, listing: list[str], progress: Progress) -> None:
        super().__init__("class-json", given.path, given, progress)

    def read(self) -> None:
        content = self.given.data
        if content is None:
            data = self.files.read(self.path, files.MAX_FILE_BYTES)
            content = _parsed(files.decode(data, self.path, encoding=self.encoding), self.path)
        by_image: dict[str, Said] = {}
        said, at = list[Said](), -1
        try:
            for at, (name, value) in enumerate(_items(content)):  # noqa: B007
                own = _said(value, is_truth=self.truth is None)
                if name is None:
                    said.append(own)
                else:
                    by_image.setdefault(str(_plain(name)).replace("\\", "/"), []).extend(own)
                if said and by_image:
                    raise _Unfit
        except (_Unfit, TypeError, ValueError, OverflowError, RecursionError):
            message = tr(
                "{path}, entry {number}: not the classes of an image. Give each image a class, a "
                "list of classes, or a score per class.",
                path=self.path,
                number=at + 1,
            )
            raise InputError(message) from None
        if not by_image:
            self.images = self.images_in_order(len(said))
        elif all(type(canonical(name)) is int for name in by_image):
            self.images = [ImageEntry(None, canonical(name)) for name in by_image]
        else:
            self.images = list(map(ImageEntry, by_image))
        self.take(said or list(by_image.values()))


def _parsed(text: str, path: Path) -> Any:
    try:
        if path.suffix.lower() == ".jsonl":
            return [json.loads(line) for line in text.splitlines() if line.strip()]
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(
            tr("{path} is not valid JSON: {cause}.", path=path, cause=error)
        ) from error


def has_no_shapes(path: Path) -> bool:
    """Whether a JSON file might hold the classes of images, and nothing else."""
    text = files.peek(path) if path.suffix.lower() in (".json", ".jsonl") and path.is_file() else ""
    of_tools = re.search(r'"(shapes|result|categories|items)"\s*:\s*\[', text)
    return bool(text.strip()) and not _SHAPES.search(text) and not of_tools


def _recognise_json(path: Path, listing: list[str]) -> Recognised | None:
    """It has to name photos, unless the classes of images are expected anyway."""
    if not has_no_shapes(path):
        return None
    try:
        text = files.decode(files.read_bytes(path, files.MAX_FILE_BYTES), path, "replace")
        items = _items(_parsed(text, path))[:100]
        said = [each for _, value in items for each in _said(value, is_truth=True)]
    except (InputError, _Unfit, TypeError, ValueError, OverflowError, RecursionError):
        return None
    if not said or not all(is_photo(str(name)) for name, _ in items):
        return None
    is_scored = not all(np.isnan(score) for _, score in said)
    return Recognised(tr("JSON of image classes"), "predictions" if is_scored else "ground_truth")


class UltralyticsSource(ResultSource):
    """A file per image, with a confidence and a class on each line."""

    def __init__(self, given: Input, listing: list[str], progress: Progress) -> None:
        super().__init__("class-text", given.path, given, progress)
        self._listing = listing

    def read(self) -> None:
        said = []
        for name, file in per_image.named_files(self.path, self._listing, ".txt", self.progress):
            self.images.append(ImageEntry(name, file=file))
            text = files.decode(self.files.read(file), file, "replace", self.encoding)
            said.append(list(dict(self._last_run(text, file)).items()))
        images = np.repeat(np.arange(len(said)), list(map(len, said)))
        scores = np.array([score for own in said for _, score in own], np.float64)
        names = [name for own in said for name, _ in own]
        self.take_labels(images, names, scores, declared=())
        self._image_of = self.as_written.image

    def _last_run(self, text: str, file: Path) -> Said:
        """Predicting into the same folder again appends, and each run starts with its best."""
        run: Said = []
        for at, line in enumerate(text.splitlines(), 1):
            if match := _LINE.fullmatch(line):
                score, name = float(match[1]), match[2]
                is_new = run and (score > run[-1][1] or name in dict(run))
                run = [*([] if is_new else run), (name, score)]
            elif line.strip():
                place = str(file), tr("line {number}", number=at)
                self.faults.invalid(tr("A line is not a confidence and a class"), place)
        return run

    def checksum(self) -> int:
        return sum(map(self.files.checksum, self.files.originals))


def _lines(paths: list[Path]) -> Iterator[str]:
    return (line for path in paths for line in files.peek(path).splitlines()[:10] if line.strip())


def _recognise_text(path: Path, listing: list[str]) -> Recognised | None:
    paths = per_image.files_of(path, listing, ".txt")
    lines = list(_lines(per_image.sample(paths))) if paths and paths[0].suffix == ".txt" else []
    matches = (_LINE.fullmatch(line) for line in lines)
    fitting = sum(
        bool(m and "." in m[1] and not re.search(r"\s[\d.]+\s[\d.]+$", m[2])) for m in matches
    )
    if 2 * fitting <= len(lines):
        return None
    description = tr_count(
        "Ultralytics' classes, {count:,} file", "Ultralytics' classes, {count:,} files", len(paths)
    )
    return Recognised(description, "predictions")


JSON = Format("the classes of images, as JSON", ClassJsonSource, _recognise_json)
TEXT = Format(
    "the classes of images, as Ultralytics predicts them", UltralyticsSource, _recognise_text
)
