"""A long JSON array in pieces, so that no step takes much memory or holds up other threads."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import accumulate, starmap
from typing import Any

import msgspec
from msgspec import Raw

from labelproof.formats.syntax.json_text import address

PIECE_BYTES = 2**18  # what a piece decodes to stays in the processor's cache
_SPACE = rb"[ \t\r\n]*"
_check = msgspec.json.Decoder(Raw).decode
_split = msgspec.json.Decoder(list[Raw]).decode


class JsonArray(Sequence[Raw]):
    """The items, as views of the text. Raises `DecodeError` unless the text is a JSON array."""

    def __init__(self, text: Raw) -> None:
        self._text = memoryview(text)
        self._spans = list(self._cut())
        self._open: tuple[int, int, list[Raw]] = -1, 0, []
        """The piece last looked into, what turns its addresses into places, and its items."""

    @property
    def piece_count(self) -> int:
        return len(self._spans)

    def pieces(self) -> Iterator[bytes]:
        """Short arrays that hold all items between them."""
        return starmap(self._piece, self._spans)

    def __len__(self) -> int:
        return self._firsts[-1]

    def __getitem__(self, index: Any) -> Raw:  # type: ignore[override]
        place: int = range(len(self))[index]
        number = bisect_right(self._firsts, place) - 1
        if (opened := self._open)[0] != number:
            piece = self._piece(*self._spans[number])
            shift = self._spans[number][0] - 1 - address(piece)
            self._open = opened = number, shift, _split(piece)
        item = opened[2][place - self._firsts[number]]
        start = address(item) + opened[1]
        return Raw(self._text[start : start + len(item)])

    @cached_property
    def _firsts(self) -> list[int]:
        return [0, *accumulate(len(_split(piece)) for piece in self.pieces())]

    def _piece(self, start: int, stop: int) -> bytes:
        return b"".join((b"[", self._text[start:stop], b"]"))

    def _cut(self) -> Iterator[tuple[int, int]]:
        """Cuts are guessed from how the first item begins. A wrong one leaves no valid piece."""
        if bytes(self._text[:1]) + bytes(self._text[-1:]) != b"[]":
            raise msgspec.ValidationError("Expected an array")
        opening = re.match(rb'\[%s(\{%s"\w*")' % (_SPACE, _SPACE), self._text)
        like = re.escape(opening[1]) if opening else rb"\{"
        gap = re.compile(rb"\}%s,(?=%s%s)" % (_SPACE, _SPACE, like))
        start, size = 1, PIECE_BYTES
        while found := gap.search(self._text, start + size):
            try:
                _check(self._piece(start, found.start() + 1))
            except msgspec.DecodeError:
                size = 2 * (found.start() - start)
            else:
                yield start, found.start() + 1
                start, size = found.end(), PIECE_BYTES
        _check(self._piece(start, len(self._text) - 1))
        yield start, len(self._text) - 1
