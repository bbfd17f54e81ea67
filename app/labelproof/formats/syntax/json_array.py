"""A long JSON array in pieces, so that no step takes much memory or holds up other threads."""

import re
from bisect import bisect_right
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import accumulate
from typing import Any, NamedTuple, TypeVar

import msgspec
from msgspec import Raw

from labelproof.formats.syntax.json_text import address

PIECE_BYTES = 2**18  # what a piece decodes to stays in the processor's cache
_SPACE = rb"[ \t\r\n]*"
_split = msgspec.json.Decoder(list[Raw]).decode
_Decoded = TypeVar("_Decoded", bound=Sequence[Any])


class _Piece(NamedTuple):
    start: int
    stop: int
    length: int
    """In items."""


class JsonArray(Sequence[Raw]):
    """The items, as views of the text. Faults in it raise `DecodeError` when it is first read."""

    def __init__(self, text: Raw) -> None:
        self._text = memoryview(text)
        if bytes(self._text[:1]) + bytes(self._text[-1:]) != b"[]":
            raise msgspec.ValidationError("Expected an array")
        self._pieces: list[_Piece] = []
        self._open: tuple[int, int, list[Raw]] = -1, 0, []
        """The piece last looked into, what turns its addresses into places, and its items."""

    def read(self, decode: Callable[[bytes], _Decoded]) -> Iterator[tuple[_Decoded, float]]:
        """The items of short arrays that hold all between them, with the share done so far.

        Cuts are guessed from how the first item begins. A wrong one leaves no valid piece, so
        `decode` must raise `DecodeError` for bad syntax, and for nothing else.
        """
        opening = re.match(rb'\[%s(\{%s"\w*")' % (_SPACE, _SPACE), self._text)
        like = re.escape(opening[1]) if opening else rb"\{"
        gap = re.compile(rb"\}%s,(?=%s%s)" % (_SPACE, _SPACE, like))
        pieces, start, size, end = [], 1, PIECE_BYTES, len(self._text)
        while start < end:
            found = gap.search(self._text, start + size)
            stop, following = (found.start() + 1, found.end()) if found else (end - 1, end)
            try:
                items = decode(self._piece(start, stop))
            except msgspec.DecodeError:
                if not found:
                    raise
                size = 2 * (stop - start)
            else:
                pieces.append(_Piece(start, stop, len(items)))
                start, size = following, PIECE_BYTES
                yield items, start / end
        self._pieces = pieces

    def copies(self) -> Iterator[Raw]:
        """The items, quicker than by indexing, but without their places in the text."""
        return (item for items, _ in self.read(_split) for item in items)

    def __len__(self) -> int:
        return self._firsts[-1]

    def __getitem__(self, index: Any) -> Raw:  # type: ignore[override]
        place: int = range(len(self))[index]
        number = bisect_right(self._firsts, place) - 1
        if (opened := self._open)[0] != number:
            start, stop, _ = self._pieces[number]
            piece = self._piece(start, stop)
            self._open = opened = number, start - 1 - address(piece), _split(piece)
        item = opened[2][place - self._firsts[number]]
        start = address(item) + opened[1]
        return Raw(self._text[start : start + len(item)])

    @cached_property
    def _firsts(self) -> list[int]:
        if not self._pieces:
            deque(self.read(_split), maxlen=0)  # reading to the end notes the pieces
        return [0, *accumulate(piece.length for piece in self._pieces)]

    def _piece(self, start: int, stop: int) -> bytes:
        return b"".join((b"[", self._text[start:stop], b"]"))
