"""What the columns of a table of boxes mean, going by their headings."""

import csv
import io
import re
from collections.abc import Callable
from itertools import islice, starmap
from pathlib import Path
from typing import Literal

from msgspec import Struct

from labelproof.formats import files
from labelproof.formats.names import is_photo
from labelproof.formats.syntax.text_rows import is_number

SUFFIXES = (".csv", ".tsv")
_MOST_TITLE_LINES = 20
_LONGEST_HEADER = 2**17
_HEADINGS = {
    "image": "filename imagename imagepath imagefile filepath image img file path imageid frame"
    " imageidclassid imagelabel",
    "label": "classname labelname categoryname class label category name classid categoryid",
    "score": "score confidence conf probability prob",
    "crowd": "iscrowd crowd isgroupof",
    "difficult": "difficult isdifficult",
    "left": "xmin x1 left xleft minx xtl bboxxmin bboxleft bboxx x",
    "top": "ymin y1 top ytop miny ytl bboxymin bboxtop bboxy y",
    "right": "xmax x2 right xright maxx xbr bboxxmax",
    "bottom": "ymax y2 bottom ybottom maxy ybr bboxymax",
    "cx": "cx xc xcenter xcentre centerx centrex",
    "cy": "cy yc ycenter ycentre centery centrey",
    "width": "bboxwidth boxwidth bboxw w width",
    "height": "bboxheight boxheight bboxh h height",
    "image width": "imagewidth imgwidth imgw",
    "image height": "imageheight imgheight imgh",
    "split": "split subset partition",
    "id": "annotationid objectid boxid id",
    "packed": "encodedpixels boxesstring predstring predictionstring bbox bboxes boxes annotations",
}
_FROM_ZERO = {"x0": "x1", "y0": "y1", "x1": "x2", "y1": "y2"}
_HEADLESS = {
    "PNNNNC": "filename xmin ymin xmax ymax class",  # keras-retinanet
    "PNNNNTN": "filename xmin ymin xmax ymax class score",
    "PTNNNN": "filename class xmin ymin xmax ymax",
    "PNNNN": "filename xmin ymin xmax ymax",
    "PNNNNTII": "filename xmin ymin xmax ymax class image_width image_height",  # SKU-110K
    "CNNNNPII": "class x y w h filename image_width image_height",  # makesense.ai
    "PIITNNNN": "filename image_width image_height class xmin ymin xmax ymax",  # TensorFlow
}
"""The tables that tools write with no header, by what their cells hold."""
_HOLDS: dict[str, Callable[[str], bool]] = {
    "P": is_photo,
    "N": is_number,
    "I": str.isdecimal,
    "T": lambda cell: not is_number(cell),
    "C": lambda cell: cell.isdecimal() or not is_number(cell),  # a class, by number or by name
}
BoxForm = Literal["corners", "size", "centre", "packed"]
_BOXES: dict[BoxForm, tuple[str, ...]] = {
    "corners": ("left", "top", "right", "bottom"),
    "centre": ("cx", "cy", "width", "height"),
    "size": ("left", "top", "width", "height"),
    "packed": ("packed",),
}


class CsvHeader(Struct):
    headings: list[str]
    columns: dict[str, int]
    """By meaning."""
    form: BoxForm
    delimiter: str = ","
    line: int = 0
    """The rows begin after it. A known tool's table may have no header, and begin at line 0."""

    @classmethod
    def of(cls, headings: list[str], delimiter: str = ",", line: int = 0) -> "CsvHeader | None":
        """None unless they name a box."""
        keys = list(map(_key, headings))
        if {"x0", "y0"} <= set(keys):  # then x1 and y1 are the far corner
            keys = [_FROM_ZERO.get(key, key) for key in keys]
        columns = {
            meaning: found[0]
            for meaning, names in _HEADINGS.items()
            if (found := [keys.index(name) for name in names.split() if name in keys])
        }
        form = next((form for form, box in _BOXES.items() if columns.keys() >= set(box)), None)
        for side in ("width", "height"):
            # Where the box does not use them, "width" and "height" are the image's.
            is_unused = form in ("corners", "packed")
            if side in keys and (is_unused or keys.index(side) != columns[side]):
                columns.setdefault(f"image {side}", keys.index(side))
            if is_unused:
                columns.pop(side, None)
        if form == "packed" and "image" not in columns and "id" in columns:
            columns["image"] = columns.pop("id")
        return cls(headings, columns, form, delimiter, line) if form else None

    @property
    def box(self) -> list[int]:
        return [self.columns[meaning] for meaning in _BOXES[self.form]]

    @property
    def others(self) -> dict[str, int]:
        """The columns that have no meaning here, by heading."""
        named = enumerate(map(str.strip, self.headings))
        return {name: at for at, name in named if name and at not in self.columns.values()}

    def column_of_names(self) -> int | None:
        """Another that may give the class, where the first choice has only its number."""
        names = _HEADINGS["label"].split()
        return next((at for name, at in self.others.items() if _key(name) in names), None)

    def key(self, meaning: str) -> str:
        """A column's heading, as it is matched."""
        return _key(self.headings[self.columns[meaning]])

    @property
    def is_open_images(self) -> bool:
        return {"ImageID", "LabelName", "XMin"} <= set(map(str.strip, self.headings))


def _key(heading: str) -> str:
    return re.sub(r"\(.*\)|[\W_]", "", heading.lower())


def has_meaning(heading: str) -> bool:
    return any(
        _key(heading) in names for names in (_FROM_ZERO, *map(str.split, _HEADINGS.values()))
    )


def header_in(file: Path) -> CsvHeader | None:
    is_table = (suffix := file.suffix.lower()) in (*SUFFIXES, ".txt") and file.is_file()
    return find_header(files.peek(file), headless=suffix in SUFFIXES) if is_table else None


def find_header(text: str, headless: bool) -> CsvHeader | None:
    """Titles may come before it. The delimiter is the one that makes the headings a box's."""
    rows = [
        (next(csv.reader([row], delimiter=delimiter, skipinitialspace=True)), delimiter, line)
        for line, row in enumerate(islice(io.StringIO(text, newline=""), _MOST_TITLE_LINES))
        for delimiter in ",;\t|"
        if delimiter in row and len(row) < _LONGEST_HEADER
    ]
    for header in filter(None, starmap(CsvHeader.of, rows)):
        if header.form != "packed" or "image" in header.columns:
            return header
    for first, delimiter, line in rows if headless else ():
        own = [cells for cells, by, at in rows if by == delimiter and at >= line]
        # A full row above it is a header, whose names are not known.
        above = [cells for cells, by, at in rows if by == delimiter and at < line]
        is_first = all(len(list(filter(None, cells))) < 4 for cells in above)
        if is_first and any(is_photo(cell.strip()) for cell in first):
            fitting = {
                pattern: sum(_fits(cells, pattern) for cells in own) for pattern in _HEADLESS
            }
            if 2 * fitting[best := max(fitting, key=fitting.__getitem__)] > len(own):
                return CsvHeader.of(_HEADLESS[best].split(), delimiter, line - 1)
    return None


def _fits(cells: list[str], pattern: str) -> bool:
    """An image with no objects leaves cells empty."""
    pairs = zip(map(str.strip, cells), pattern, strict=False)
    return len(cells) == len(pattern) and all(
        _HOLDS[k](cell) for cell, k in pairs if cell or k == "P"
    )
