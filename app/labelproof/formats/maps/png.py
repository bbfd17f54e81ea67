"""A map's pixels as image files store them, and PNG chunk by chunk.

Samples are never rescaled, and saving keeps every other chunk.
"""

import io
import struct
import zlib
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import deflate
import numpy as np
from numpy.typing import NDArray

from labelproof.data.run_maps import RunMap
from labelproof.data.words import tr
from labelproof.formats.maps.repainting import Repainted
from labelproof.formats.maps.scans import Unreadable, check_size, damaged
from labelproof.formats.maps.value_tables import packed
from labelproof.formats.photos import opened_picture

COLOUR_BITS = 24


SIGNATURE = b"\x89PNG\r\n\x1a\n"
HEADER_BYTES = 29
GREY, RGB, INDEXED, GREY_ALPHA, RGBA = 0, 2, 3, 4, 6
_IHDR = struct.Struct(">IIBBxxB")
_UP_FILTER = 2
_CHANNELS = {(kind, depth): 1 for kind in (GREY, INDEXED) for depth in (1, 2, 4, 8)}
_CHANNELS |= {(GREY, 16): 1, (GREY_ALPHA, 8): 2, (RGB, 8): 3, (RGBA, 8): 4}
_KORNIA_MODES = {GREY: "mono", INDEXED: "mono", RGB: "rgb", RGBA: "rgba"}
# The first column and row of each pass of an interlaced file, and its steps across and down.
_PASSES = (
    (0, 0, 8, 8),
    (4, 0, 8, 8),
    (0, 4, 4, 8),
    (2, 0, 4, 4),
    (0, 2, 2, 4),
    (1, 0, 2, 2),
    (0, 1, 1, 2),
)


class Picture(NamedTuple):
    pixels: NDArray[Any]
    """By row, column and channel: an index, a grey level or three colours, then perhaps alpha."""
    bits: int
    """Of a pixel's value, which leaves out alpha."""
    palette: Sequence[int] = ()
    """Packed colours, if the pixels are indices."""

    @staticmethod
    def of(runs: RunMap, bits: int, palette: Sequence[int] = ()) -> "Picture":
        """With 8 or 16 bits, or in colour."""
        if bits == COLOUR_BITS:
            return Picture(_channels(runs.dense(np.uint32).T), bits)
        return Picture(runs.dense(np.uint8 if bits == 8 else np.uint16).T[..., None], bits, palette)

    @property
    def is_colour(self) -> bool:
        return self.bits == COLOUR_BITS

    @property
    def has_alpha(self) -> bool:
        return self.pixels.shape[2] in (2, 4)

    def runs(self) -> RunMap:
        runs = RunMap.of(self.pixels)
        return runs.with_values(runs.values & (2**self.bits - 1)) if self.has_alpha else runs

    def repainted(self, change: Repainted) -> "Picture":
        """With the changed pixels set, and their alpha kept."""
        where, values = change.pixels(
            0, 2**self.bits - 1, tr("a map of {bits} bits", bits=self.bits)
        )
        samples = _channels(values) if self.is_colour else values[:, None]
        pixels = self.pixels.copy()
        pixels[..., : samples.shape[1]][where] = samples
        return self._replace(pixels=pixels)


def palette_from(triples: bytes) -> list[int]:
    return list(map(packed, triples[::3], triples[1::3], triples[2::3]))


def palette_bytes(picture: Picture) -> bytes:
    """The palette, lengthened with greys if an index lies beyond it."""
    extra = range(len(picture.palette), int(picture.pixels.max()) + 1)
    colours = [*picture.palette, *(packed(level, level, level) for level in extra)]
    return b"".join(colour.to_bytes(3, "little") for colour in colours)


def _channels(colours: NDArray[Any]) -> NDArray[np.uint8]:
    """Red, green and blue along a new last axis."""
    return np.ascontiguousarray(colours, "<u4")[..., None].view(np.uint8)[..., :3]


class Header(NamedTuple):
    width: int
    height: int
    depth: int
    kind: int
    interlaced: int = 0

    @classmethod
    def of(cls, data: bytes) -> "Header":
        if len(data) < HEADER_BYTES or data[12:16] != b"IHDR":
            raise damaged()
        header = cls(*_IHDR.unpack_from(data, 16))
        check_size(header.width, header.height)
        if (header.kind, header.depth) not in _CHANNELS:
            several = header.depth == 16 and header.kind in (GREY_ALPHA, RGB, RGBA)
            deep = Unreadable(tr("A map has several channels of 16 bits, where one is expected"))
            raise deep if several else damaged()
        return header

    @property
    def inflated_length(self) -> int:
        """Each row of each pass is the number of its filter, and then whole bytes of pixels."""
        bits, length = self.depth * _CHANNELS[self.kind, self.depth], 0
        for x, y, across, down in _PASSES if self.interlaced else [(0, 0, 1, 1)]:
            if columns := len(range(x, self.width, across)):
                length += len(range(y, self.height, down)) * (1 + -(-columns * bits // 8))
        return length


def decode(data: bytes) -> Picture:
    header = Header.of(data)
    stream = b"".join(body for name, body in _chunks(data) if name == b"IDAT")
    length = header.inflated_length
    try:
        # The decoders overlook surplus rows, and a wrong checksum of the rows.
        if len(deflate.zlib_decompress(stream, length)) != length:
            raise ValueError("rows are missing")
        pixels = _pixels(header, stream)
    except MemoryError:
        raise
    except Exception as error:  # kornia-rs raises nothing more specific
        raise damaged() from error
    bits = COLOUR_BITS if header.kind in (RGB, RGBA) else header.depth
    return Picture(pixels, bits, palette_of(data))


def palette_of(data: bytes) -> list[int]:
    """Without decoding the pixels. It is empty unless they are indices."""
    if Header.of(data).kind != INDEXED:
        return []
    return palette_from(next((body for name, body in _chunks(data) if name == b"PLTE"), b""))


def _pixels(header: Header, stream: bytes) -> NDArray[Any]:
    """kornia-rs is two to four times as fast as Pillow, and lacks only the rarer kinds."""
    from kornia_rs.io import decode_image_png_u8, decode_image_png_u16

    if header.depth < 8 or header.kind == GREY_ALPHA:
        as_stored = header._replace(kind=INDEXED) if header.depth < 8 else header  # no rescaling
        with opened_picture(io.BytesIO(_bare_file(as_stored, stream))) as image:
            return np.atleast_3d(np.asarray(image))
    decoder = decode_image_png_u8 if header.depth == 8 else decode_image_png_u16
    shape = header.height, header.width
    return np.asarray(decoder(_bare_file(header, stream), shape, _KORNIA_MODES[header.kind]))


def encode_like(original: bytes, picture: Picture) -> bytes:
    header = Header.of(original)._replace(interlaced=0)
    new = {b"IHDR": _IHDR.pack(*header), b"IDAT": _compressed(picture, header)}
    if header.kind == INDEXED:
        new[b"PLTE"] = palette_bytes(picture)
    chunks: list[tuple[bytes, bytes]] = []
    for name, body in _chunks(original):
        if name != b"IDAT" or (name, new[name]) not in chunks:
            chunks.append((name, new.get(name, body)))
    return _joined(chunks)


def encode(picture: Picture) -> bytes:
    """A new file: RGB, indexed or grey, as the picture is."""
    kind = RGB if picture.is_colour else INDEXED if picture.palette else GREY
    height, width, _ = picture.pixels.shape
    header = Header(width, height, 8 if picture.is_colour else picture.bits, kind)
    return encode_like(_bare_file(header, b""), picture)


def _bare_file(header: Header, stream: bytes) -> bytes:
    """With only the chunks that it must have, so that no other can trouble a decoder."""
    palette = [(b"PLTE", bytes(3))] if header.kind == INDEXED else []
    return _joined([(b"IHDR", _IHDR.pack(*header)), *palette, (b"IDAT", stream)])


def _chunks(data: bytes) -> Iterator[tuple[bytes, bytes]]:
    """Names and contents, up to the end marker."""
    at = len(SIGNATURE)
    while at + 8 <= len(data) and (name := data[at + 4 : at + 8]) != b"IEND":
        end = at + 8 + int.from_bytes(data[at : at + 4])
        yield name, data[at + 8 : end]
        at = end + 4


def _joined(chunks: list[tuple[bytes, bytes]]) -> bytes:
    return SIGNATURE + b"".join(
        len(body).to_bytes(4) + name + body + zlib.crc32(name + body).to_bytes(4)
        for name, body in [*chunks, (b"IEND", b"")]
    )


def _compressed(picture: Picture, header: Header) -> bytes:
    """Each row as its difference from the one above, which is small and quick to read back."""
    big_endian = ">u2" if header.depth == 16 else "u1"
    samples = np.ascontiguousarray(picture.pixels, big_endian).view(np.uint8)
    if header.depth < 8:
        bits = np.unpackbits(samples, axis=2)[..., -header.depth :]
        samples = np.packbits(bits.reshape(header.height, -1), axis=1)
    rows = np.diff(samples.reshape(header.height, -1), axis=0, prepend=np.uint8(0))
    return bytes(deflate.zlib_compress(np.insert(rows, 0, _UP_FILTER, axis=1).tobytes(), 6))
