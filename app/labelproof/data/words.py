"""Names, numbers and whole sentences for people to read."""

import gettext
import math
import re
from functools import lru_cache

from labelproof.data.resources import resource

_catalogue = gettext.translation("labelproof", resource("locale"), fallback=True)


def tr(message: str, /, **fields: object) -> str:
    """A whole sentence in the user's language, with its named fields filled in."""
    return _catalogue.gettext(message).format_map(fields)


def tr_count(one: str, many: str, count: int, /, **fields: object) -> str:
    """As `tr`, in the form that suits `count`, which is a field too."""
    return _catalogue.ngettext(one, many, count).format(count=count, **fields)


def tr_later(message: str) -> str:
    """Marks a message in a table. It goes through `tr` when it is shown."""
    return message


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def spelled(value: object) -> str:
    """An attribute's value, as files write it."""
    return "-" if value is None else str(value).lower() if isinstance(value, bool) else str(value)


def loose_name(name: str) -> str:
    """What is left of a class name when case and spacing do not matter."""
    return re.sub(r"[\s_]+|(?<=.)-", "", name).casefold()


@lru_cache(64)
def threshold(value: float) -> str:
    return f"{value:.2f}" if round(value, 2) == value else f"{value:g}"


def against(value: float, limit: float) -> str:
    """Two decimals, or more where two would hide that the value falls short of the limit."""
    if value < limit <= round(value, 2):
        return f"{math.floor(value * 1000) / 1000:.3f}"
    return f"{value:.2f}"
