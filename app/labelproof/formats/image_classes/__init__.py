"""Formats whose labels are the classes of whole images."""
