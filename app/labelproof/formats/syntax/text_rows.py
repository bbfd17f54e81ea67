"""Rows of fields in plain text, and numbers as people write them."""

import math
import re

_FIELD = re.compile(r"[^\s;]*[^\s;,]")  # commas inside are decimal commas
_COMMA_SEPARATED_FIELD = re.compile(r"[^\s;,]+")


def fields(line: str) -> list[re.Match[str]]:
    """A row's fields, whether spaces, tabs, commas or semicolons divide them."""
    line = "" if line.lstrip().startswith("#") else re.split(r"(?<![^\W\d])#", line)[0]
    found = list(_FIELD.finditer(line))
    return found if len(found) >= 5 else list(_COMMA_SEPARATED_FIELD.finditer(line))


def words(line: str) -> list[str]:
    if "," in line or ";" in line or "#" in line:
        return [field[0] for field in fields(line)]
    return line.split()


def number(text: object) -> float:
    """NaN for what is not a number. A comma is a decimal comma."""
    try:
        return float(str(text).replace(",", "."))
    except ValueError:
        return math.nan


def is_number(text: str) -> bool:
    return not math.isnan(number(text)) or text.lower() == "nan"


def has_box(line: str) -> bool:
    """Whether a line has enough numbers to be an object's."""
    return sum(map(is_number, words(line))) >= 4


def is_on(switch: object) -> bool:
    return str(switch).strip().lower() in ("1", "1.0", "true", "yes")
