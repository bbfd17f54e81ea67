# ruff: noqa: F401
from labelproof.gui.class_picker import ClassPicker
