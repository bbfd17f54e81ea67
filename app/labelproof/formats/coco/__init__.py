"""COCO datasets and results, and LVIS, which extends them."""
