"""The gallery: the present list of errors as crops."""
