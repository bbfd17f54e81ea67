"""Overlaps, then matches, then figures. Opening and editing run the same functions."""
