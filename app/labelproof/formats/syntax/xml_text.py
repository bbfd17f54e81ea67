"""Parsing XML safely, and editing it as text so that the rest stays byte for byte."""

import json
import re
from collections import defaultdict
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from lxml import etree

from labelproof.data.problems import SaveError
from labelproof.data.words import tr
from labelproof.formats import files

Element = etree._Element

_MARKUP = re.compile(
    r"""<!--.*?-->|<!\[CDATA\[.*?]]>|<\?.*?\?>|<!(?:[^<>"']|"[^"]*"|'[^']*')*"""
    r"""|(?P<tag><(?:[^>"']|"[^"]*"|'[^']*')*>)""",
    re.DOTALL,
)
_ESCAPES = str.maketrans(
    {chr(code): " " for code in range(32)}  # XML has no way to write most of these
    | {letter: f"&#{ord(letter)};" for letter in "\t\n\r"}
    | {"&": "&amp;", "<": "&lt;", ">": "&gt;"}
)


@lru_cache(8)
def _parser(layout: bool, is_utf8: bool) -> etree.XMLParser:
    return etree.XMLParser(
        encoding="utf-8" if is_utf8 else None,
        resolve_entities=False,
        no_network=True,
        remove_comments=True,
        remove_blank_text=not layout,
    )


def parse(data: bytes, layout: bool = True, encoding: str | None = None) -> Element:
    """The root element. Raises SyntaxError, which lxml's errors derive from.

    Without `layout`, the white space between elements is dropped: quicker, but unfit for editing.
    """
    data = data.decode(encoding).encode() if encoding else data
    return etree.fromstring(data.lstrip(b" \t\r\n"), _parser(layout, bool(encoding)))


def parse_file(data: bytes, path: Path, encoding: str | None, layout: bool = True) -> Element:
    """As `parse`, but text that is not in its encoding is an `InputError`."""
    try:
        return parse(data, layout, encoding)
    except (SyntaxError, UnicodeError):
        if encoding or not re.match(rb"""\s*<\?xml[^>]*encoding=["'](?!(?i:utf-?8))""", data):
            files.decode(data, path, encoding=encoding)
        raise


def children(element: Element | None) -> dict[Any, Element]:
    """The first direct child with each tag. That of an entity or an instruction is not text."""
    return {} if element is None else {child.tag: child for child in element[::-1]}


def text_of(element: Element | None) -> str:
    return "" if element is None else (element.text or "").strip()


@lru_cache(4096)
def escaped(text: str) -> str:
    """It has no tabs or line breaks, so those in markup are all layout."""
    return text.translate(_ESCAPES)


def markup(tag: str, content: str | list[str] = "", attributes: Mapping[str, str] = {}) -> str:
    """A new element with some text, or with the markup of children, which are indented by tabs."""
    if isinstance(content, str):
        return f"{_opening(tag, attributes)}>{escaped(content)}</{tag}>"
    inner = "\n".join(["", *content]).replace("\n", "\n\t")
    return f"{_opening(tag, attributes)}>{inner}\n</{tag}>"


def markup_of(element: Element) -> str:
    """As `markup` would write it: without comments, entities and namespaces."""
    inner = [markup_of(child) for child in element.iterchildren("*")]
    is_open = inner or ("\n" in (element.text or "") and not text_of(element))
    attributes = {name.rpartition("}")[2]: text for name, text in element.items()}
    tag = str(element.tag).rpartition("}")[2]
    return markup(tag, inner if is_open else element.text or "", attributes)


class _Span(NamedTuple):
    start: int
    content_start: int
    content_end: int
    end: int


class XmlEditor:
    """Collects edits to a well-formed document."""

    def __init__(
        self, data: bytes, path: Path, root: Element | None = None, encoding: str | None = None
    ) -> None:
        self.root = parse(data, encoding=encoding) if root is None else root
        self._data = data
        self._declared = encoding
        try:
            if not encoding and json.detect_encoding(data) == "utf-8":  # or a byte-order mark rules
                self._declared = self.root.getroottree().docinfo.encoding
            self._text = data.decode(self._declared or json.detect_encoding(data))
        except (LookupError, UnicodeError) as error:
            raise SaveError(
                tr(
                    "Cannot write {path} in its encoding, {encoding}.",
                    path=path,
                    encoding=self._declared,
                )
            ) from error
        elements = (element for element in self.root.iter() if isinstance(element.tag, str))
        self._spans = dict(zip(elements, _spans(self._text), strict=True))
        self._edits: list[tuple[int, int, str]] = []
        self._tags: dict[Element, str] = {}
        self._fillings: dict[Element, str] = defaultdict(str)
        """New content for elements that are written as <tag/>."""

    def set_text(self, element: Element, text: str) -> None:
        self._fill(element, *self._spans[element][1:3], escaped(text))

    def set_tag(self, element: Element, tag: str, attributes: Mapping[str, str]) -> None:
        span = self._spans[element]
        if attributes != dict(element.items()) or tag != element.tag:
            closer = "/>" if span.content_start == span.end else ">"
            self._edits.append(
                (span.start, span.content_start - len(closer), _opening(tag, attributes))
            )
        if tag != element.tag and span.content_start != span.end:
            self._edits.append((span.content_end, span.end, f"</{tag}>"))
        self._tags[element] = tag

    def remove(self, element: Element) -> None:
        span = self._spans[element]
        self._edits.append((span.start - len(self._space_before(span.start)), span.end, ""))

    def replace(self, elements: list[Element], new: list[str]) -> list[str]:
        """Put new markup in the places of elements. Returns that for which no place is left."""
        for element, text in zip(elements, new, strict=False):
            span = self._spans[element]
            space = re.search(r"\r?\n[ \t]*\Z", self._space_before(span.start))
            line, step = (space[0], self._indent_step()) if space else ("", "")
            self._edits.append((span.start, span.end, text.replace("\t", step).replace("\n", line)))
        for element in elements[len(new) :]:
            self.remove(element)
        return new[len(elements) :]

    def append(self, parent: Element, child: str) -> None:
        """Add a last child, indented like the others."""
        span = self._spans[parent]
        is_empty = span.content_start == span.end
        closing = self._space_before(span.start if is_empty else span.content_end)
        step = self._indent_step() if "\n" in closing else ""
        at = span.content_end - len(closing)
        laid_out = child.replace("\t", step).replace("\n", closing + step)
        self._fill(parent, at, at, closing + step + laid_out)

    def result(self) -> bytes:
        edits = list(self._edits)
        for element, filling in self._fillings.items():
            span, tag = self._spans[element], self._tags.get(element, str(element.tag))
            closing = self._space_before(span.start) if filling.endswith(">") else ""
            edits.append((span.end - 2, span.end, f">{filling}{closing}</{tag}>"))
        text = files.spliced(self._text, edits)
        if self._declared:
            return text.encode(self._declared, "xmlcharrefreplace")
        return files.encode_like(self._data, text)

    def _fill(self, element: Element, start: int, end: int, markup: str) -> None:
        if self._spans[element].content_start == self._spans[element].end:
            self._fillings[element] += markup
        else:
            self._edits.append((start, end, markup))

    def _space_before(self, position: int) -> str:
        start = position
        while start and self._text[start - 1] in " \t\r\n":
            start -= 1
        return self._text[start:position]

    def _indent_step(self) -> str:
        return (self.root.text or "").rpartition("\n")[2] if len(self.root) else "\t"


def _opening(tag: str, attributes: Mapping[str, str]) -> str:
    if not attributes:
        return f"<{tag}"
    quoted = {name: escaped(text).replace('"', "&quot;") for name, text in attributes.items()}
    return "<" + " ".join([tag, *(f'{name}="{text}"' for name, text in quoted.items())])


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
