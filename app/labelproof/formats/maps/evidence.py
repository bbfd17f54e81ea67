"""Recognising a standard class table from the maps themselves."""

import re
from pathlib import Path

import numpy as np

from labelproof.data.arrays import distinct
from labelproof.formats.maps import colours
from labelproof.formats.maps.picture import Picture
from labelproof.formats.maps.table_files import standard_table

_VOC_VOID = 255


def table_by_name(path: Path) -> str | None:
    """The table that a map's file name calls for."""
    if re.search(r"_gt(fine|coarse)_(label)?trainids$|_labeltrainids$", path.stem, re.I):
        return "cityscapes-train"
    return "cityscapes" if re.search(r"_gt(fine|coarse)_", path.stem, re.I) else None


def table_by_content(path: Path, samples: list[Picture]) -> str | None:
    """The table whose colours the maps have.

    Many tools give VOC's palette to any classes, so a palette counts only with VOC's void borders
    or its folder.
    """
    if not samples:
        return None
    used = distinct(np.concatenate([picture.runs().values for picture in samples]))
    values = set(used.tolist())
    if all(picture.is_colour for picture in samples):
        fitting = (
            name
            for name in ("voc", "cityscapes")
            if values <= standard_table(name).value_of_colour.keys() and not colours.is_grey(used)
        )
        return next(fitting, None)
    voc, palette = standard_table("voc").colours, dict(enumerate(samples[0].palette))
    has_palette = all(palette.get(value) == voc.get(value) for value in values)
    in_layout = path.parent.name in ("SegmentationClass", "SegmentationClassAug")
    fits = in_layout or (has_palette and _VOC_VOID in values)
    return "voc" if fits and values <= voc.keys() else None
