"""The runs of an 8-bit PNG, without most of its pixels.

Undoing the rows' filters is most of the time of decoding. Within a band of rows, most columns of a
label map repeat the one to their left. The filtered bytes show which, and leaving those out
changes no filter's result for the others.
"""

import numpy as np

from labelproof.data.arrays import Bytes, Ints, ranges, run_starts
from labelproof.data.run_maps import RunMap
from labelproof.formats.maps import png

_BAND = 96  # rows
_FEWEST_PIXELS = 1_000_000  # with fewer, the bands cost more than they save


def suits(data: bytes) -> bool:
    if not data.startswith(png.SIGNATURE):
        return False
    header = png.Header.of(data)
    is_large = header.width * header.height >= _FEWEST_PIXELS
    return is_large and header.layout.pixel_bits == 8 and not header.interlaced


def decode(data: bytes) -> RunMap:
    header = png.Header.of(data)
    rows, above = png.filtered_rows(data, header), np.zeros(header.width, np.uint8)
    changes = []
    for top in range(0, header.height, _BAND):
        band = rows[top : top + _BAND]
        columns = _distinct_columns(band, above)
        widths = np.concatenate([columns[1:], [header.width]]) - columns
        pixels = png.unfiltered(_narrowed(band, above, columns))
        begins = pixels[1:] != pixels[:-1]
        begins[0] |= top == 0
        places = begins.ravel().nonzero()[0]
        y = places // len(columns)
        kept = places - y * len(columns)
        changes.append((columns[kept], widths[kept], y + top, pixels[1:].ravel()[places]))
        above = pixels[-1].repeat(widths)
    x, width, y, values = map(np.concatenate, zip(*changes, strict=True))
    return RunMap.beginning_at(ranges(x, width), y.repeat(width), values.repeat(width), header[:2])


def _distinct_columns(band: Bytes, above: Bytes) -> Ints:
    """Those that may differ from the one to their left, in the band or in the row above it."""
    filters, residues = band[:, 0], band[:, 1:]
    looks_left = (filters == png.SUB) | (filters == png.PAETH)
    others = residues[~looks_left]
    distinct = run_starts(above) | (residues[looks_left].max(axis=0, initial=0) > 0)
    distinct[1:] |= (others[:, 1:] ^ others[:, :-1]).max(axis=0, initial=0) > 0
    return np.flatnonzero(distinct | (png.AVERAGE in filters))


def _narrowed(band: Bytes, above: Bytes, columns: Ints) -> Bytes:
    """Some columns of a band, under those of the row that its first filter refers to."""
    rows = np.empty((1 + len(band), 1 + len(columns)), np.uint8)
    rows[0, 0], rows[0, 1:] = png.NONE, above[columns]
    band.take(np.concatenate([[0], columns + 1]), axis=1, out=rows[1:], mode="clip")
    return rows
