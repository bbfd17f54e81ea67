"""The attributes of merged objects, by vote."""

from collections import Counter
from typing import Any

from labelproof.data.arrays import Ints
from labelproof.data.words import counted
from labelproof.formats import Source
from labelproof.formats.fields import Fields
from labelproof.metrics.people.attributes import plain_answer


class VotedAttributes:
    """Everyone whose files record an attribute has a vote on it, which may be to leave it unset."""

    def __init__(self, sources: list[Source], ids: Ints) -> None:
        """`ids` has the versions of each merged object, by source."""
        self._sources, self._ties = sources, Counter[str]()
        self._columns = [source.attributes() for source in sources]
        self._names = list(dict.fromkeys(name for own in self._columns for name in own))
        self.fields: list[Fields] = [self._voted(versions) for versions in ids.tolist()]

    @property
    def losses(self) -> list[str]:
        return [
            f'The votes on "{name}" are tied, so it is left unset ({counted(count, "object")}).'
            for name, count in self._ties.items()
        ]

    def _voted(self, versions: list[int]) -> Fields:
        fields: dict[str, Any] = {}
        for name in self._names:
            voters: dict[str | None, list[int]] = {}
            for person, row in enumerate(versions):
                column = self._columns[person].get(name, [])
                if 0 <= row < len(column):  # an object added in the review has no attributes
                    answer = column[row]
                    voters.setdefault(answer and plain_answer(answer), []).append(person)
            most = max(map(len, voters.values()), default=0)
            leading = [answer for answer, people in voters.items() if len(people) == most]
            if len(leading) > 1:
                self._ties[name] += 1
            elif any(leading):
                person = voters[leading[0]][0]
                self._copy(name, self._sources[person], versions[person], fields)
        return fields

    @staticmethod
    def _copy(name: str, source: Source, row: int, fields: dict[str, Any]) -> None:
        """With its type, and where COCO has it. Elsewhere its name might be one of COCO's own."""
        own = source.fields_of_record(source.records.item(row))
        nested = own.get("attributes")
        if isinstance(nested, dict) and name in nested:
            fields.setdefault("attributes", {})[name] = nested[name]
        elif source.format in ("coco", "lvis"):
            fields[name] = own[name]
        else:
            fields.setdefault("attributes", {})[name] = own[name]
