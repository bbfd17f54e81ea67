"""Reading annotation files into columns, and writing edits back to them."""

from labelproof.formats.exporting.draft import Export
from labelproof.formats.exporting.target import export, export_losses
from labelproof.formats.format import Input, Recognised
from labelproof.formats.loading import Project, Side, load
from labelproof.formats.maps import MapSource, Scanned
from labelproof.formats.photos import read_photo
from labelproof.formats.source import Source
from labelproof.formats.table import EXPORTS, FORMAT_NAMES, FORMATS, recognise
from labelproof.formats.writing import write_atomically

__all__ = [
    "EXPORTS",
    "FORMATS",
    "FORMAT_NAMES",
    "Export",
    "Input",
    "MapSource",
    "Project",
    "Recognised",
    "Scanned",
    "Side",
    "Source",
    "export",
    "export_losses",
    "load",
    "read_photo",
    "recognise",
    "write_atomically",
]
