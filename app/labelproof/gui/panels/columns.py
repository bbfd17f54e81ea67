# ruff: noqa: F401
from labelproof.gui.tables import Column, alphabetical, number
