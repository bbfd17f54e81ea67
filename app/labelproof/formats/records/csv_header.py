"""What the columns of a table of boxes mean, going by their headings."""

import csv
import io
import re
from itertools import islice
from pathlib import Path
from typing import Literal

from msgspec import Struct

from labelproof.formats import files

SUFFIXES = (".csv", ".tsv")
_MOST_TITLE_LINES = 20
_HEADINGS = {
    "image": "filename imagename imagepath imagefile filepath image img file path imageid frame",
    "label": "classname labelname categoryname class label category name classid categoryid",
    "score": "score confidence conf probability prob",
    "crowd": "iscrowd crowd isgroupof",
    "difficult": "difficult isdifficult",
    "left": "xmin x1 left xtl bboxxmin bboxleft bboxx x",
    "top": "ymin y1 top ytl bboxymin bboxtop bboxy y",
    "right": "xmax x2 right xbr bboxxmax",
    "bottom": "ymax y2 bottom ybr bboxymax",
    "cx": "cx xc xcenter xcentre centerx centrex",
    "cy": "cy yc ycenter ycentre centery centrey",
    "width": "bboxwidth boxwidth bboxw w width",
    "height": "bboxheight boxheight bboxh h height",
    "image width": "imagewidth imgwidth imgw",
    "image height": "imageheight imgheight imgh",
}
BoxForm = Literal["corners", "size", "centre"]
_BOXES: dict[BoxForm, tuple[str, ...]] = {
    "corners": ("left", "top", "right", "bottom"),
    "centre": ("cx", "cy", "width", "height"),
    "size": ("left", "top", "width", "height"),
}


class Header(Struct):
    headings: list[str]
    columns: dict[str, int]
    """By meaning."""
    form: BoxForm
    delimiter: str = ","
    line: int = 0

    @classmethod
    def of(cls, headings: list[str], delimiter: str = ",", line: int = 0) -> "Header | None":
        """None unless they name a box."""
        keys = list(map(_key, headings))
        columns = {
            meaning: found[0]
            for meaning, names in _HEADINGS.items()
            if (found := [keys.index(name) for name in names.split() if name in keys])
        }
        form = next((form for form, box in _BOXES.items() if columns.keys() >= set(box)), None)
        for side in ("width", "height"):
            # Where the box does not use them, "width" and "height" are the image's.
            if side in keys and (form == "corners" or keys.index(side) != columns[side]):
                columns.setdefault(f"image {side}", keys.index(side))
            if form == "corners":
                columns.pop(side, None)
        return cls(headings, columns, form, delimiter, line) if form else None

    @property
    def box(self) -> list[int]:
        return [self.columns[meaning] for meaning in _BOXES[self.form]]

    @property
    def is_open_images(self) -> bool:
        return {"ImageID", "LabelName", "XMin"} <= set(map(str.strip, self.headings))


def _key(heading: str) -> str:
    return re.sub(r"\(.*\)|[\W_]", "", heading.lower())


def has_meaning(heading: str) -> bool:
    return any(_key(heading) in names.split() for names in _HEADINGS.values())


def header_in(file: Path) -> Header | None:
    is_table = file.suffix.lower() in (*SUFFIXES, ".txt") and file.is_file()
    return find_header(files.peek(file)) if is_table else None


def find_header(text: str) -> Header | None:
    """Titles may come before it. The delimiter is the one that makes the headings a box's."""
    for line, row in enumerate(islice(io.StringIO(text, newline=""), _MOST_TITLE_LINES)):
        for delimiter in ",;\t|":
            if row.count(delimiter) >= 3 and len(row) < csv.field_size_limit():
                cells = next(csv.reader([row], delimiter=delimiter, skipinitialspace=True))
                if header := Header.of(cells, delimiter, line):
                    return header
    return None
