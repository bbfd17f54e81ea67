"""The tables and figures around the canvas."""
