"""The runs of a PNG file on disk, through a decoder two to four times as fast as Pillow's.

Whatever it cannot read is left to `png.decode`, which also says what is wrong with a file.
"""

from pathlib import Path

import numpy as np

from labelproof.data.arrays import Bytes, run_starts
from labelproof.data.run_maps import RunMap
from labelproof.formats.maps import pictures, png
from labelproof.formats.maps.picture import Picture, StoredRuns
from labelproof.formats.maps.source import MapSource

_MODES = {png.GREY: "mono", png.INDEXED: "mono", png.RGB: "rgb", png.RGBA: "rgba"}


def stored_runs(source: MapSource, data: bytes, image: int) -> StoredRuns:
    """Of a map that is a picture. Its file still holds `data`, unless a save has kept that."""
    path, kept = source.file_for(image), source.files.originals
    stored = None if path in kept else read(path, data)
    if stored is None or path in kept:  # a save may have overtaken the reading
        return pictures.decode(data).stored_runs()
    return stored


def read(path: Path, data: bytes) -> StoredRuns | None:
    """`data` is the file's content."""
    from kornia_rs import io

    if not data.startswith(png.SIGNATURE):
        return None
    header = png.Header.of(data)
    if header.depth < 8 or header.interlaced or header.kind not in _MODES:
        return None
    png.filtered_rows(data, header)  # the decoder overlooks surplus rows and damage within them
    decode = io.read_image_png_u8 if header.depth == 8 else io.read_image_png_u16
    try:
        samples = decode(str(path), _MODES[header.kind])
    except Exception:  # it raises nothing more specific
        return None
    if header.kind == png.RGB:
        return StoredRuns(_colour_runs(samples), is_colour=True)
    pixels = samples.view(header.layout.dtype)[..., 0]
    return Picture(pixels, header.layout.value_bits, png.palette_of(data, header)).stored_runs()


def _colour_runs(samples: Bytes) -> RunMap:
    """As `RunMap.of`, but packing only the pixels that begin a run."""
    height, width, _ = samples.shape
    places = RunMap.beginnings(samples.reshape(height, -1)) // 3
    places = places[run_starts(places)]
    red, green, blue = samples.reshape(-1, 3).take(places, axis=0).T.astype(np.int64, order="C")
    return RunMap.beginning_at(places, red | green << 8 | blue << 16, (width, height))
