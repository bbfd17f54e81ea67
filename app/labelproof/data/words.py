"""Names, numbers and whole sentences for people to read."""

import gettext
import locale
import math
import os
import re
import sys
import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache

from labelproof.data.resources import resource

ENGLISH = "en"
_DOMAIN = "labelproof"
_SIMPLIFIED = re.compile(r"zh($|_Hans|_SG)", re.I)


def languages() -> list[str]:
    """English, and each that has a catalogue."""
    catalogues = resource("locale").glob(f"*/LC_MESSAGES/{_DOMAIN}.mo")
    return [ENGLISH, *sorted(path.parent.parent.name for path in catalogues)]


def language_among(wanted: Iterable[str]) -> str | None:
    """The first that has a catalogue. Names are locales, such as zh_CN.UTF-8 or zh-Hans."""
    known = {code.lower(): code for code in languages()}
    for name in wanted:
        name = re.split(r"[.@]", name.replace("-", "_"))[0]
        for code in name, "zh_CN" if _SIMPLIFIED.match(name) else name.partition("_")[0]:
            if code.lower() in known:
                return known[code.lower()]
    return None


def _system_language() -> str:
    for variable in ("LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG"):
        if names := os.environ.get(variable):
            return language_among(names.split(":")) or ENGLISH
    if sys.platform == "win32":
        import ctypes

        name = locale.windows_locale.get(ctypes.windll.kernel32.GetUserDefaultUILanguage(), "")
        return language_among([name]) or ENGLISH
    return ENGLISH


class _Spoken:
    """Tables of captions are made as modules are imported, so choose the language before that."""

    code = ENGLISH
    catalogue = gettext.NullTranslations()
    was_asked_for = False


def set_language(code: str, asked_for: bool = True) -> None:
    """One of `languages()`. One that the user `asked_for` stays until they ask for another."""
    if asked_for or not _Spoken.was_asked_for:
        _Spoken.code, _Spoken.was_asked_for = code, asked_for
        _Spoken.catalogue = gettext.translation(_DOMAIN, resource("locale"), [code], fallback=True)


def language() -> str:
    return _Spoken.code


set_language(_system_language(), asked_for=False)


def tr(message: str, /, **fields: object) -> str:
    """A whole sentence in the user's language, with its named fields filled in."""
    return message and _Spoken.catalogue.gettext(message).format_map(fields)  # "" has the header


def tr_count(one: str, many: str, count: int, /, **fields: object) -> str:
    """As `tr`, in the form that suits `count`, which is a field too."""
    return _Spoken.catalogue.ngettext(one, many, count).format(count=count, **fields)


def tr_later(message: str) -> str:
    """Marks a message in a table. It goes through `tr` when it is shown."""
    return message


def first_few(names: Sequence[str], most: int = 5) -> str:
    """So many names, and a count of the others."""
    listed, more = ", ".join(names[:most]), len(names) - most
    return tr("{names} and {count:,} more", names=listed, count=more) if more > 0 else listed


def without_access_key(caption: str) -> str:
    """A menu's caption for use elsewhere. Chinese adds the key in brackets, as in 文件(&F)."""
    return re.sub(r"\(&\w\)|&", "", caption)


def spelled(value: object) -> str:
    """An attribute's value, as files write it."""
    return "-" if value is None else str(value).lower() if isinstance(value, bool) else str(value)


def loose_name(name: str) -> str:
    """What is left of a class name when case and spacing do not matter."""
    return re.sub(r"[\s_]+|(?<=.)-", "", unicodedata.normalize("NFC", name)).casefold()


@lru_cache(64)
def threshold(value: float) -> str:
    return f"{value:.2f}" if round(value, 2) == value else f"{value:g}"


def against(value: float, limit: float) -> str:
    """Two decimals, or more where two would hide that the value falls short of the limit."""
    if value < limit <= round(value, 2):
        return f"{math.floor(value * 1000) / 1000:.3f}"
    return f"{value:.2f}"
