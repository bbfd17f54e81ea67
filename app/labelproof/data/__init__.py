"""Images, classes and objects as NumPy columns, and the geometry of boxes and masks."""
