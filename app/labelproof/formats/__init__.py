"""Reading annotation files into columns, and writing edits back to them."""

from labelproof.formats.format import Input, Recognised
from labelproof.formats.loading import load, summarise
from labelproof.formats.photos import read_photo
from labelproof.formats.project import Project, Side
from labelproof.formats.recognition import read, recognise
from labelproof.formats.safe_writing import write_atomically
from labelproof.formats.source import Source
from labelproof.formats.table import EXPORTS, FORMAT_NAMES, FORMATS, draft

__all__ = [
    "EXPORTS",
    "FORMATS",
    "FORMAT_NAMES",
    "Input",
    "Project",
    "Recognised",
    "Side",
    "Source",
    "draft",
    "load",
    "read",
    "read_photo",
    "recognise",
    "summarise",
    "write_atomically",
]
