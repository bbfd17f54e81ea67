"""Formats that are read record by record, a file each, and what they share."""
