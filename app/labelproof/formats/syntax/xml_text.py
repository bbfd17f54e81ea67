"""Parsing XML safely, and editing it as text so that the rest stays byte for byte."""

import json
import re
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from labelproof.data.problems import SaveError
from labelproof.formats import files

if TYPE_CHECKING:
    from lxml.etree import _Element as Element

_MARKUP = re.compile(
    r"""<!--.*?-->|<!\[CDATA\[.*?]]>|<\?.*?\?>|<!(?:[^<>"']|"[^"]*"|'[^']*')*"""
    r"""|(?P<tag><(?:[^>"']|"[^"]*"|'[^']*')*>)""",
    re.DOTALL,
)


def parse(data: bytes) -> "Element":
    """The root element. Raises SyntaxError, which lxml's errors derive from."""
    from lxml import etree

    parser = etree.XMLParser(resolve_entities=False, no_network=True, remove_comments=True)
    return etree.fromstring(data.lstrip(b" \t\r\n"), parser)


class _Span(NamedTuple):
    start: int
    content_start: int
    content_end: int
    end: int


class XmlEditor:
    """Collects edits to a well-formed document."""

    def __init__(self, data: bytes, path: Path) -> None:
        self.root = parse(data)
        self._data = data
        self._declared = None
        try:
            if json.detect_encoding(data) == "utf-8":  # no byte-order mark overrules it
                self._declared = self.root.getroottree().docinfo.encoding
            self._text = data.decode(self._declared or json.detect_encoding(data))
        except (LookupError, UnicodeError) as error:
            raise SaveError(f"Cannot write {path} in its encoding, {self._declared}.") from error
        elements = (element for element in self.root.iter() if isinstance(element.tag, str))
        self._spans = dict(zip(elements, _spans(self._text), strict=True))
        self._edits: list[tuple[int, int, str]] = []

    def set_text(self, element: "Element", text: str) -> None:
        span, text = self._spans[element], escape(text, quote=False)
        if span.content_start == span.end:  # written as <tag/>
            self._edits.append((span.end - 2, span.end, f">{text}</{element.tag!s}>"))
        else:
            self._edits.append((span.content_start, span.content_end, text))

    def remove(self, element: "Element") -> None:
        span = self._spans[element]
        self._edits.append((span.start - len(self._space_before(span.start)), span.end, ""))

    def append(self, parent: "Element", tag: str, content: "Content") -> None:
        """Add a last child, indented like the others. `parent` must have an end tag."""
        end = self._spans[parent].content_end
        closing = self._space_before(end)
        step = self._indent_step() if "\n" in closing else ""
        at = end - len(closing)
        self._edits.append((at, at, _markup(tag, content, closing + step, step)))

    def result(self) -> bytes:
        text = files.spliced(self._text, self._edits)
        if self._declared:
            return text.encode(self._declared, "xmlcharrefreplace")
        return files.encode_like(self._data, text)

    def _space_before(self, position: int) -> str:
        return self._text[len(self._text[:position].rstrip()) : position]

    def _indent_step(self) -> str:
        return (self.root.text or "").rpartition("\n")[2] if len(self.root) else "\t"


Content = str | dict[str, "Content"]


def _markup(tag: str, content: Content, space: str, step: str) -> str:
    if isinstance(content, str):
        return f"{space}<{tag}>{escape(content, quote=False)}</{tag}>"
    children = "".join(_markup(*child, space + step, step) for child in content.items())
    return f"{space}<{tag}>{children}{space}</{tag}>"


def _spans(text: str) -> list[_Span]:
    """Where each element is, in document order."""
    spans: list[_Span] = []
    opened: list[tuple[int, int]] = []
    for match in _MARKUP.finditer(text):
        if not match["tag"]:
            continue
        if match[0].startswith("</"):
            spans.append(_Span(*opened.pop(), *match.span()))
        elif match[0].endswith("/>"):
            spans.append(_Span(*match.span(), match.end(), match.end()))
        else:
            opened.append(match.span())
    return sorted(spans)
