"""Sequences of dialogs and jobs. Whatever fails says why, and leaves the open work as it was."""
