"""Who made which objects of one file, and who was given which of its images."""

from collections import defaultdict
from collections.abc import Sequence

from msgspec import Struct

from labelproof.data.problems import InputError
from labelproof.data.words import tr
from labelproof.formats.fields import Fields, as_columns, scalars
from labelproof.formats.source import Source

MOST_AUTHORS = 200
_ROSTER_FIT = 0.9  # the share of objects whose author a list of an image's people must name


class Authorship(Struct, frozen=True):
    records: dict[str, list[int]]
    """By author."""
    images: dict[str, set[int]]
    """By author: positions in the source's own `images`."""
    signatures: dict[str, Fields]
    """By author: the fields that a new object needs. Empty where its image tells the author."""
    fields: tuple[str, ...]
    """The fields that say all this."""


def authorships(sources: Sequence[Source], field: str) -> dict[Source, Authorship]:
    """For those of some sources, not yet bound, whose objects or images have the field."""
    found, of_objects, of_images = {}, set[str](), set[str]()
    for source in sources:
        images = list(map(source.fields_of_image, range(len(source.images))))
        records = list(map(source.fields_of_record, source.records.tolist()))
        on_images, on_objects = (
            as_columns(enumerate(map(scalars, rows)), len(rows)) for rows in (images, records)
        )
        if field in on_objects:
            found[source] = _by_objects(source, field, on_objects[field], records, images)
        elif field in on_images:
            found[source] = _by_images(source, field, on_images[field])
        of_objects.update(on_objects)
        of_images.update(on_images)
    if not found:
        objects, named = (
            ", ".join(sorted(names)) or tr("none") for names in (of_objects, of_images)
        )
        raise InputError(
            tr(
                "No annotation or image of {paths} has a field {field!r}. Fields of the "
                "annotations: {objects}. Fields of the images: {images}.",
                paths=", ".join(str(source.path) for source in sources),
                field=field,
                objects=objects,
                images=named,
            )
        )
    return found


def _by_images(source: Source, field: str, authors: list[str | None]) -> Authorship:
    images = defaultdict[str, set[int]](set)
    for image, author in enumerate(authors):
        if author is not None:
            images[author].add(image)
    of_objects = [authors[image] for image in source.as_written.image.tolist()]
    return Authorship(_records(source, field, of_objects, images), images, {}, (field,))


def _by_objects(
    source: Source, field: str, authors: list[str | None], records: list[Fields], own: list[Fields]
) -> Authorship:
    images, signatures = defaultdict[str, set[int]](set), dict[str, Fields]()
    made = list(zip(authors, source.as_written.image.tolist(), strict=True))
    for (author, image), fields in zip(made, records, strict=True):
        if author is not None:
            images[author].add(image)
            signatures.setdefault(author, _signature(fields, field))
    roster, listed = _roster(own, [(author, image) for author, image in made if author is not None])
    if roster is None:
        empty = set(range(len(own))).difference(source.as_written.image.tolist())
        listed = dict.fromkeys(images, empty)
        if any(len(given | empty) < len(own) for given in images.values()):
            message = tr(
                "No field of the images lists who was given them, so an image counts for "
                "those who drew on it, or for all if nobody did."
            )
            source.faults.add("image-pairing", "note", message, (str(source.path), ""))
    for author, given in listed.items():
        images[author] |= given
        signatures.setdefault(author, {field: author})
    fields_used = (field,) if roster is None else (field, roster)
    return Authorship(_records(source, field, authors, images), images, signatures, fields_used)


def _signature(fields: Fields, field: str) -> Fields:
    """The field in the place and of the type that the file has it."""
    nested = fields.get("attributes")
    if isinstance(nested, dict) and field in nested:
        return {"attributes": {field: nested[field]}}
    return {field: fields[field]}


def _roster(
    images: list[Fields], made: list[tuple[str, int]]
) -> tuple[str | None, dict[str, set[int]]]:
    """The field that lists each image's people, if one does, and the images it gives each."""
    for name, column in as_columns(enumerate(images), len(images)).items():
        listed = defaultdict[str, set[int]](set)
        for image, people in enumerate(column):
            for person in people if isinstance(people, list) else [people] * (people is not None):
                listed[str(person)].add(image)
        named = sum(image in listed.get(author, ()) for author, image in made)
        if named >= _ROSTER_FIT * len(made):
            return name, listed
    return None, {}


def _records(
    source: Source, field: str, authors: list[str | None], everyone: dict[str, set[int]]
) -> dict[str, list[int]]:
    if len(everyone) > MOST_AUTHORS:
        raise InputError(
            tr(
                "{field!r} has {count:,} values in {path}, and the limit is {most} annotators. "
                "Is it the field that names them?",
                field=field,
                count=len(everyone),
                path=source.path,
                most=MOST_AUTHORS,
            )
        )
    records: dict[str, list[int]] = {author: [] for author in sorted(everyone)}
    for record, author in zip(source.records.tolist(), authors, strict=True):
        if author is None:
            message = tr(
                'Objects have no "{field}". They are left out, and kept in the file.', field=field
            )
            source.faults.add("invalid-record", "warning", message, source.place(record))
        else:
            records[author].append(record)
    return records
