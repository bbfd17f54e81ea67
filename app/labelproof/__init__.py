"""Proofread annotations and model output, with metrics that stay exact as you edit."""
