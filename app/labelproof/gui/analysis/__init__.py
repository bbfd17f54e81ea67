"""The Analysis view. Only this package imports pyqtgraph, which takes half a second to load."""
