"""Editing JSON as text, so that whatever is not edited stays byte for byte."""

import codecs
import json
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import numpy as np

from labelproof.data.problems import InputError
from labelproof.data.words import tr
from labelproof.formats import files

_Parsed = TypeVar("_Parsed")
_CHECKED_AT_ONCE = 2**16


def without_non_finite(text: bytes) -> bytes:
    """Valid JSON of the same length: Python's NaN and Infinity become empty objects."""
    cleaned = bytearray(text)
    unescaped = text.replace(b"\\\\", b"__").replace(b'\\"', b"__") if b"\\" in text else text
    for word in (b"NaN", b"Infinity"):
        quotes = position = 0
        while (start := unescaped.find(word, position)) >= 0:
            quotes += unescaped.count(b'"', position, start)
            position = start + len(word)
            if quotes % 2 == 0:  # outside any string
                start -= text[start - 1 : start] == b"-"
                cleaned[start:position] = b"{".ljust(position - start - 1) + b"}"
    return bytes(cleaned)


def as_utf8(data: bytes, path: Path, encoding: str | None = None) -> bytes:
    if not encoding and json.detect_encoding(data) == "utf-8":
        with suppress(UnicodeDecodeError):
            check = codecs.getincrementaldecoder("utf-8")().decode
            for start in range(0, len(data), _CHECKED_AT_ONCE):
                check(data[start : start + _CHECKED_AT_ONCE])
            check(b"", True)
            return data
    return files.decode(data, path, encoding=encoding).encode()


def encoded_like(original: bytes, text: bytes, encoding: str | None = None) -> bytes:
    """The inverse of `as_utf8`."""
    is_plain = not encoding and json.detect_encoding(original) == "utf-8"
    return text if is_plain else files.encode_like(original, text.decode(), encoding=encoding)


def parse(text: bytes, path: Path, read: Callable[[bytes], _Parsed]) -> _Parsed:
    """`read` of the text, or of `without_non_finite(text)`. Syntax errors name their place."""
    try:
        try:
            return read(text)
        except msgspec.DecodeError:
            return read(without_non_finite(text))
    except msgspec.ValidationError:
        raise
    except msgspec.DecodeError as error:
        byte = re.search(r" \(byte (\d+)\)", str(error))
        offset = int(byte[1]) if byte else len(text)
        line, column = text.count(b"\n", 0, offset) + 1, offset - text.rfind(b"\n", 0, offset)
        reason = str(error).removesuffix(byte[0] if byte else "")
        raise InputError(
            tr(
                "{path}, line {line}, column {column}: {reason}.",
                path=path,
                line=line,
                column=column,
                reason=reason,
            )
        ) from error
    except RecursionError as error:
        raise InputError(tr("{path} is nested too deeply.", path=path)) from error


def members(value: msgspec.Raw | None) -> dict[str, msgspec.Raw]:
    """Of an object; none for anything else."""
    return _decoded(value, dict[str, msgspec.Raw]) or {}


def items(value: msgspec.Raw | None) -> list[msgspec.Raw]:
    """Of an array; none for anything else."""
    return _decoded(value, list[msgspec.Raw]) or []


def content(value: msgspec.Raw | None) -> Any:
    """None if it is missing, or has a number that is out of range."""
    return _decoded(value, Any)


def as_dict(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def plain(number: float) -> float:
    """A whole number without its ".0"."""
    return int(number) if float(number).is_integer() and abs(number) < 2**53 else number


def _decoded(value: msgspec.Raw | None, kind: Any) -> Any:
    try:
        return None if value is None else msgspec.json.decode(value, type=kind)
    except (msgspec.DecodeError, RecursionError):
        return None


class JsonFile:
    """A document whose values know their place in the text."""

    def __init__(self, data: bytes, path: Path, encoding: str | None = None) -> None:
        self._data, self._text, self._encoding = data, as_utf8(data, path, encoding), encoding
        self._parsed, self.root = parse(
            self._text, path, lambda text: (text, msgspec.json.decode(text, type=msgspec.Raw))
        )

    def editor(self) -> "JsonEditor":
        return JsonEditor(self._text, self._parsed)

    def encoded(self, editor: "JsonEditor") -> bytes:
        return encoded_like(self._data, editor.result(), self._encoding)


class JsonEditor:
    """Collects edits to a document. Values are given as `Raw` views of `parsed`."""

    def __init__(self, text: bytes, parsed: bytes) -> None:
        self._text = text
        self._origin = address(parsed)
        self._edits: list[tuple[int, int, bytes]] = []

    def update(self, record: msgspec.Raw, fields: dict[str, Any]) -> None:
        """Set members of an object. New ones go at its end, and `UNSET` removes one."""
        members = msgspec.json.decode(record, type=dict[str, msgspec.Raw])
        start, end = self._span(record)
        layout = self._text[start:end]
        if gone := {name for name, value in fields.items() if value is msgspec.UNSET}:
            self._remove(start, members, gone)
            members = {name: value for name, value in members.items() if name not in gone}
            fields = {name: value for name, value in fields.items() if name not in gone}
        for name in fields.keys() & members.keys():
            at, to = self._span(members[name])
            like = self._text[at:to] if b"," in self._text[at:to] else _on_one_line(layout)
            self._edits.append((at, to, _dump(fields[name], like)))
        if new := {name: value for name, value in fields.items() if name not in members}:
            last = start + len(layout[:-1].rstrip())
            inner = _dump(new, layout)[1:-1].rstrip()
            comma = b", " if b'": ' in layout and b"\n" not in layout else b","
            self._edits.append((last, last, (comma if members else b"") + inner))

    def assign(self, record: msgspec.Raw, value: dict[str, Any]) -> None:
        """Make an object equal to `value`, rewriting only the members that differ."""
        old, fields = content(record), {}
        for name in old | value:
            if isinstance(old.get(name), dict) and isinstance(value.get(name), dict):
                self.assign(members(record)[name], value[name])
            elif repr(old.get(name, msgspec.UNSET)) != repr(value.get(name, msgspec.UNSET)):
                fields[name] = value.get(name, msgspec.UNSET)
        self.update(record, fields)

    def resize(
        self,
        array: msgspec.Raw,
        items: Sequence[msgspec.Raw],
        removed: Iterable[int],
        added: list[Any],
    ) -> None:
        """Take items out of an array, and append others in the style of its first."""
        gone = set(removed)
        last_kept = next((at for at in reversed(range(len(items))) if at not in gone), -1)
        for at in gone:
            if at < last_kept:
                self._edits.append((self._span(items[at])[0], self._span(items[at + 1])[0], b""))
        opening = self._span(array)[0] + 1
        first, first_end = self._span(items[0]) if items else (opening, opening)
        if len(items) > 1:
            comma = self._text[first_end : self._span(items[1])[0]]
        else:
            comma = b"," + (self._text[opening:first] or b" ")
        new = [_dump(value, self._text[first:first_end] or b", ") for value in added]
        start = self._span(items[last_kept])[1] if last_kept >= 0 else first
        end = self._span(items[-1])[1] if items else opening
        self._edits.append((start, end, comma.join([b"", *new] if last_kept >= 0 else new)))

    def resize_member(
        self, parent: msgspec.Raw, name: str, removed: Iterable[int], added: list[Any]
    ) -> None:
        """`resize` an object's array, which may be missing or null."""
        array = members(parent).get(name)
        if array is not None and memoryview(array)[0] == ord("["):
            self.resize(array, items(array), removed, added)
        elif added:
            self.update(parent, {name: added})

    def result(self) -> bytes:
        return files.spliced(self._text, self._edits)

    def _remove(self, start: int, members: dict[str, msgspec.Raw], names: set[str]) -> None:
        """A member goes with the comma before it, or with that after it if it comes first."""
        ends, any_kept = sorted((self._span(raw)[1], name) for name, raw in members.items()), False
        for at, (end, name) in enumerate(ends):
            if name not in names:
                any_kept = True
            elif any_kept:
                self._edits.append((start, end, b""))
            else:
                following = self._text.index(b'"', end) if at + 1 < len(ends) else end
                self._edits.append((self._text.index(b'"', start), following, b""))
            start = end

    def _span(self, value: msgspec.Raw) -> tuple[int, int]:
        start = address(value) - self._origin
        return start, start + len(value)


def address(buffer: Any) -> int:
    """A `Raw` is a view into the text it was decoded from, so addresses give its position."""
    return int(np.frombuffer(buffer, np.uint8).ctypes.data)


def _on_one_line(layout: bytes) -> bytes:
    return b", " if b'": ' in layout else b","


def _dump(value: Any, like: bytes) -> bytes:
    """JSON with the indentation, line endings and spacing of an example."""
    lines = like.decode(errors="replace").split("\n")
    if len(lines) == 1:
        spaced = b", " in like or b'": ' in like
        text = json.dumps(value, separators=None if spaced else (",", ":"), ensure_ascii=False)
        return text.encode()
    inner, outer = (line[: len(line) - len(line.lstrip(" \t"))] for line in (lines[1], lines[-1]))
    text = json.dumps(value, indent=inner.removeprefix(outer), ensure_ascii=False)
    return text.replace("\n", ("\r\n" if b"\r\n" in like else "\n") + outer).encode()
