# ruff: noqa: F401
from labelproof.gui.panels.error_panels import ErrorPanels
