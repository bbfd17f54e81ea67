"""Auditing a delivery in the window, alone or as a team."""
