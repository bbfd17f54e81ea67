# ruff: noqa: F401
from labelproof.gui.application import FailureDialog
