# ruff: noqa: F401
from labelproof.gui.icons import comment_icon, verdict_icon
