"""PNG, chunk by chunk: samples are never rescaled, and saving keeps every other chunk.

Pillow inflates row by row, which for label maps takes longer than all its other work. So the rows
are inflated in one call to libdeflate, and Pillow only undoes their filters. Most maps that are
only scored or shown go through `png_runs` instead.
"""

import struct
import zlib
from collections.abc import Iterator
from typing import Any, NamedTuple

import deflate
import numpy as np
from numpy.typing import NDArray

from labelproof.data.arrays import Bytes
from labelproof.formats.maps.limits import DAMAGED, Unreadable, check_size
from labelproof.formats.maps.picture import COLOUR_BITS, Picture, palette_bytes, palette_from

SIGNATURE = b"\x89PNG\r\n\x1a\n"
HEADER_BYTES = 29
GREY, RGB, INDEXED, GREY_ALPHA, RGBA = 0, 2, 3, 4, 6
_IHDR = struct.Struct(">IIBBxxB")
_UP_FILTER = 2


class _Layout(NamedTuple):
    mode: str
    stored_as: str
    """These two are Pillow's names."""
    dtype: str
    value_bits: int
    pixel_bits: int


_LAYOUTS = {
    (kind, bits): _Layout("P", "P" if bits == 8 else f"P;{bits}", "u1", bits, bits)
    for kind in (GREY, INDEXED)
    for bits in (1, 2, 4, 8)
} | {
    (GREY, 16): _Layout("I;16", "I;16B", "<u2", 16, 16),
    (GREY_ALPHA, 8): _Layout("I;16", "I;16", "<u2", 8, 16),
    (RGB, 8): _Layout("RGBX", "RGB", "<u4", COLOUR_BITS, 24),
    (RGBA, 8): _Layout("RGBA", "RGBA", "<u4", COLOUR_BITS, 32),
}


class Header(NamedTuple):
    width: int
    height: int
    depth: int
    kind: int
    interlaced: int = 0

    @classmethod
    def of(cls, data: bytes) -> "Header":
        if len(data) < HEADER_BYTES or data[12:16] != b"IHDR":
            raise Unreadable(DAMAGED)
        header = cls(*_IHDR.unpack_from(data, 16))
        check_size(header.width, header.height)
        if (header.kind, header.depth) not in _LAYOUTS:
            raise Unreadable("A map has several channels of 16 bits, where one is expected")
        return header

    @property
    def layout(self) -> _Layout:
        return _LAYOUTS[self.kind, self.depth]


def decode(data: bytes) -> Picture:
    header = Header.of(data)
    stream = _stream(data) if header.interlaced else _stored(filtered_rows(data, header))
    return Picture(_pixels(stream, header), header.layout.value_bits, palette_of(data, header))


def palette_of(data: bytes, header: Header) -> list[int]:
    return palette_from(dict(_chunks(data)).get(b"PLTE", b"")) if header.kind == INDEXED else []


def filtered_rows(data: bytes, header: Header) -> Bytes:
    """Of a file that is not interlaced. Each begins with the number of its filter."""
    length = header.height * (1 + -(-header.width * header.layout.pixel_bits // 8))
    try:
        rows = deflate.zlib_decompress(_stream(data), length)
    except (deflate.DeflateError, ValueError) as error:
        raise Unreadable(DAMAGED) from error
    if len(rows) != length:
        raise Unreadable(DAMAGED)
    return np.frombuffer(rows, np.uint8).reshape(header.height, -1)


def _stream(data: bytes) -> bytes:
    return b"".join(body for name, body in _chunks(data) if name == b"IDAT")


def _stored(rows: Bytes) -> bytearray:
    return deflate.zlib_compress(rows.data, 0)


def _pixels(stream: bytes | bytearray, header: Header) -> NDArray[Any]:
    from PIL import Image

    layout, size = header.layout, header[:2]
    pixels = np.empty(size[::-1], layout.dtype)
    image = Image.frombuffer(layout.mode, size, pixels, "raw", layout.mode, 0, 1)
    image.readonly = False  # so it decodes straight into the array
    try:
        image.frombytes(stream, "zip", layout.stored_as, header.interlaced)
    except (ValueError, OSError) as error:
        raise Unreadable(DAMAGED) from error
    return pixels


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
    height, width = picture.pixels.shape
    header = Header(width, height, 8 if picture.is_colour else picture.bits, kind)
    palette = [(b"PLTE", b"")] if kind == INDEXED else []
    return encode_like(_joined([(b"IHDR", _IHDR.pack(*header)), *palette, (b"IDAT", b"")]), picture)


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
    pixels = np.ascontiguousarray(picture.pixels, header.layout.dtype)
    samples = pixels.view(np.uint8).reshape(header.height, header.width, -1)
    if header.depth < 8:
        bits = np.unpackbits(samples, axis=2)[..., -header.depth :]
        samples = np.packbits(bits.reshape(header.height, -1), axis=1)
    elif header.depth == 16:
        samples = samples[..., ::-1]
    else:
        samples = samples[..., : header.layout.pixel_bits // 8]
    rows = np.diff(samples.reshape(header.height, -1), axis=0, prepend=np.uint8(0))
    return bytes(deflate.zlib_compress(np.insert(rows, 0, _UP_FILTER, axis=1).tobytes(), 6))
