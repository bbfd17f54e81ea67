"""The review file: sources, settings, repairs, edits, verdicts and comments, in SQLite."""
