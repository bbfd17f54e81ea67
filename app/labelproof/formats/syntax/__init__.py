"""Parsing JSON, XML, CSV and rows of text, and editing them so that the rest stays as it is."""
