"""The sample project: generated scenes, with labels and predictions that hold planted errors."""

from labelproof.demo.writing import Demo, write_demo

__all__ = ["Demo", "write_demo"]
