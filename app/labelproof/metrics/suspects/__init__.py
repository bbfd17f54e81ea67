"""Likely label errors: what is easier to explain by a wrong label than by a wrong model."""
