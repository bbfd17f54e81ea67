"""The fields of a COCO file that scoring does not need, decoded when they are asked for."""

from functools import cached_property

from msgspec import Raw

from labelproof.formats.coco.schema import Annotation, Document
from labelproof.formats.fields import Fields
from labelproof.formats.source import Key, canonical
from labelproof.formats.syntax.json_text import content, members

_SECTIONS = ("images", "annotations", "categories")


class ExtraFields:
    def __init__(self, document: Document) -> None:
        self._document = document
        self.has_record_fields = False

    def of_record(self, record: int) -> Fields:
        if not self.has_record_fields:
            return {}
        return _without(members(self._records[record]), Annotation.__struct_fields__)

    def of_image(self, key: Key | None) -> Fields:
        return {} if key is None else self._images.get(canonical(key), {})

    def of_class(self, key: Key) -> Fields:
        return self._classes.get(canonical(key), {})

    def sections(self) -> list[str]:
        """The names of the other sections that hold something, such as "licenses"."""
        others = _without(members(self._document.root), _SECTIONS)
        return [name for name, value in others.items() if value]

    @cached_property
    def _records(self) -> list[Raw]:
        return list(self._document.records.copies())

    @cached_property
    def _images(self) -> dict[Key, Fields]:
        return self._by_id("images", ("id", "file_name", "width", "height"))

    @cached_property
    def _classes(self) -> dict[Key, Fields]:
        return self._by_id("categories", ("id", "name"))

    def _by_id(self, section: str, known: tuple[str, ...]) -> dict[Key, Fields]:
        entries = ((content(e.get("id")), e) for e in map(members, self._document.items(section)))
        return {canonical(k): _without(e, known) for k, e in entries if isinstance(k, int | str)}


def _without(entry: dict[str, Raw], known: tuple[str, ...]) -> Fields:
    return {name: content(value) for name, value in entry.items() if name not in known}
