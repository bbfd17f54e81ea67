"""Label maps: per-class IoU and panoptic quality, both from tables of shared pixels."""
