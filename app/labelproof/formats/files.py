"""Reading and listing files, within limits."""

import codecs
import json
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import AnyStr, TypeVar

from labelproof.data.problems import InputError, SaveError
from labelproof.data.progress import Progress, quietly
from labelproof.data.words import tr

MAX_FILE_BYTES = 4 * 2**30
MAX_SMALL_FILE_BYTES = 64 * 2**20  # one image's annotations, or a class list
MAX_FILES = 2_000_000
_PEEK_BYTES = 2**18
_CLUTTER = (".", "__MACOSX", "__pycache__")
_Item = TypeVar("_Item")


def unreadable(path: Path, error: OSError) -> InputError:
    return InputError(tr("Cannot read {path}: {cause}.", path=path, cause=error.strerror))


def read_bytes(path: Path, limit: int = MAX_SMALL_FILE_BYTES) -> bytes:
    try:
        with path.open("rb", buffering=0) as file:
            if os.fstat(file.fileno()).st_size > limit:
                raise InputError(
                    tr(
                        "{path} is larger than the limit of {size:,} MB.",
                        path=path,
                        size=limit // 2**20,
                    )
                )
            return file.readall()
    except OSError as error:
        raise unreadable(path, error) from error


def peek(path: Path, tail: bool = False) -> str:
    """The start or the end of a file as text, good enough to tell its format."""
    try:
        with path.open("rb") as file:
            encoding = json.detect_encoding(file.read(4))
            file.seek(max(file.seek(0, os.SEEK_END) - _PEEK_BYTES, 0) if tail else 0)
            return file.read(_PEEK_BYTES).decode(encoding, "replace")
    except OSError as error:
        raise unreadable(path, error) from error


def decode(data: bytes, path: Path, errors: str = "strict", encoding: str | None = None) -> str:
    try:
        return data.decode(encoding or json.detect_encoding(data), errors)
    except UnicodeDecodeError as error:
        raise not_text(path, data.count(b"\n", 0, error.start) + 1, encoding) from error


def not_text(path: Path, line: int, encoding: str | None) -> InputError:
    message = tr(
        "{path}, line {line}: not {encoding} text. Name its encoding with --encoding, such as "
        "gbk or cp1252, or save it as UTF-8.",
        path=path,
        line=line,
        encoding=encoding or "UTF-8",
    )
    return InputError(message)


def encode_like(
    original: bytes, text: str, errors: str = "strict", encoding: str | None = None
) -> bytes:
    """The inverse of `decode`."""
    if original.startswith(codecs.BOM_UTF16_BE):  # Python's "utf-16" writes the other order
        return codecs.BOM_UTF16_BE + text.encode("utf-16-be")
    try:
        return text.encode(encoding or json.detect_encoding(original), errors)
    except UnicodeEncodeError as error:
        message = tr(
            "Nothing was saved, since {text!r} cannot be written in {encoding}.",
            text=text[error.start : error.end],
            encoding=encoding or "UTF-8",
        )
        raise SaveError(message) from error


def newline_of(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\r" if "\r" in text else "\n"


def with_lines(text: str, lines: list[str], newline: str) -> str:
    """`text` with more lines at its end."""
    if lines and text and not text.endswith(("\n", "\r")):
        text += newline
    return text + "".join(line + newline for line in lines)


def list_folder(folder: Path) -> tuple[list[str], list[str]]:
    """The sorted names of a folder's files and subfolders; none if it cannot be listed."""
    try:
        with os.scandir(folder) as scan:
            entries = [entry for entry in scan if not entry.name.startswith(_CLUTTER)]
        return (
            sorted(entry.name for entry in entries if entry.is_file()),
            sorted(entry.name for entry in entries if entry.is_dir()),
        )
    except (OSError, ValueError):
        return [], []


def walk(root: Path, progress: Progress = quietly) -> list[str]:
    """The files below a folder, as relative names with forward slashes."""
    found: list[str] = []
    pending, seen = [""], set()
    while pending:
        prefix = pending.pop()
        real = os.path.realpath(root / prefix)
        if real in seen:  # links may lead in a circle
            continue
        seen.add(real)
        progress(tr("Listing {folder}", folder=root.name), None)
        files, folders = list_folder(root / prefix)
        found += [prefix + name for name in files]
        pending += [f"{prefix}{name}/" for name in reversed(folders)]
        if len(found) + len(seen) > MAX_FILES:
            raise InputError(
                tr(
                    "{path} holds over {count:,} files. Choose a folder inside it.",
                    path=root,
                    count=MAX_FILES,
                )
            )
    return found


def tracked(items: Sequence[_Item], step: str, progress: Progress) -> Iterator[_Item]:
    for done, item in enumerate(items):
        if done % 256 == 0:
            progress(step, done / len(items))
        yield item


def spliced(text: AnyStr, edits: list[tuple[int, int, AnyStr]]) -> AnyStr:
    """`text` with spans, given by start and end, replaced. The spans must not overlap."""
    pieces, position = list[AnyStr](), 0
    for start, end, replacement in sorted(edits, key=lambda edit: edit[:2]):
        pieces += text[position:start], replacement
        position = end
    pieces.append(text[position:])
    return text[:0].join(pieces)  # joining views would spare a copy, but hold other threads
