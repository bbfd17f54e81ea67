"""Small helpers for the names and numbers in messages."""

import re


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def loose_name(name: str) -> str:
    """What is left of a class name when case and spacing do not matter."""
    return re.sub(r"[\s_]+|(?<=.)-", "", name).casefold()
