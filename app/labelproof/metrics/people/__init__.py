"""Comparing people: matching by optimal assignment, and the statistics of their agreement."""
