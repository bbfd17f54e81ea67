"""The same diagnosis for semantic and panoptic label maps."""
