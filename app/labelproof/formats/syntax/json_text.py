"""Editing JSON as text, so that whatever is not edited stays byte for byte."""

import json
import re
from collections.abc import Iterable
from typing import Any

import msgspec
import numpy as np

from labelproof.formats.files import spliced

_UP_TO_NON_FINITE = re.compile(
    rb'(?:[^"NI-]++|"(?:[^"\\]++|\\.)*+"|-(?!I))*+(NaN|-?Infinity)', re.DOTALL
)


def without_non_finite(text: bytes) -> bytes:
    """Valid JSON of the same length: Python's NaN and Infinity become empty objects."""
    cleaned, position = bytearray(text), 0
    while match := _UP_TO_NON_FINITE.match(text, position):
        start, position = match.span(1)
        cleaned[start:position] = b"{".ljust(position - start - 1) + b"}"
    return bytes(cleaned)


class JsonEditor:
    """Collects edits to a document. Values are given as `Raw` views of `parsed`."""

    def __init__(self, text: bytes, parsed: bytes) -> None:
        self._text = text
        self._origin = _address(parsed)
        self._edits: list[tuple[int, int, bytes]] = []

    def update(self, record: msgspec.Raw, fields: dict[str, Any]) -> None:
        """Set members of an object. New ones go at its end."""
        members = msgspec.json.decode(record, type=dict[str, msgspec.Raw])
        start, end = self._span(record)
        layout = self._text[start:end]
        for name in fields.keys() & members.keys():
            at, to = self._span(members[name])
            like = self._text[at:to] if b"," in self._text[at:to] else _on_one_line(layout)
            self._edits.append((at, to, _dump(fields[name], like)))
        if new := {name: value for name, value in fields.items() if name not in members}:
            last = start + len(layout[:-1].rstrip())
            inner = _dump(new, layout)[1:-1].rstrip()
            comma = b", " if b'": ' in layout and b"\n" not in layout else b","
            self._edits.append((last, last, comma + inner))

    def resize(
        self, array: msgspec.Raw, items: list[msgspec.Raw], removed: Iterable[int], added: list[Any]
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

    def result(self) -> bytes:
        return spliced(self._text, self._edits)

    def _span(self, value: msgspec.Raw) -> tuple[int, int]:
        start = _address(value) - self._origin
        return start, start + len(value)


def _address(buffer: Any) -> int:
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
