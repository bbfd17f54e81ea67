"""YOLO labels: boxes, polygons, rotated boxes and poses."""
