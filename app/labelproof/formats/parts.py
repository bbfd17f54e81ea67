"""Sets that are made of other sets: some of one set's images, or a file per split as one set."""

from collections.abc import Iterator

import numpy as np
from msgspec.structs import replace

from labelproof.data.arrays import Ints
from labelproof.data.declarations import Attribute, Skeleton
from labelproof.data.objects import Objects
from labelproof.formats.changes import Key
from labelproof.formats.faults import Place
from labelproof.formats.fields import Fields
from labelproof.formats.source import Source

_TRAITS = (
    *("holds_masks", "labels_images", "is_map", "normalised", "lists_every_image"),
    *(
        "numbers_classes_by",
        "states_areas",
        "classless",
        "encoding",
        "is_unpacked",
        "class_file",
        "files",
    ),
)


class Derived(Source):
    """It is of the same kind as its `model`, and says the same about classes."""

    def __init__(self, model: Source) -> None:
        super().__init__(model.format, model.path)
        self.model = model
        vars(self).update({trait: getattr(model, trait) for trait in _TRAITS})
        self.class_names, self.class_keys = model.class_names, model.class_keys

    def attributes_of(self, class_name: str) -> list[Attribute]:
        return self.model.attributes_of(class_name)

    def skeleton_of(self, class_name: str) -> Skeleton | None:
        return self.model.skeleton_of(class_name)

    def colour(self, class_name: str) -> str | None:
        return self.model.colour(class_name)

    def is_stuff(self, class_name: str) -> bool:
        return self.model.is_stuff(class_name)

    def fields_of_class(self, key: Key) -> Fields:
        return self.model.fields_of_class(key)

    def other_fields(self) -> list[str]:
        return self.model.other_fields()

    def cannot_rename(self, key: Key, name: str) -> Iterator[str]:
        return self.model.cannot_rename(key, name)


class Part(Derived):
    """A bound set on only the `kept` images, or on all. It has the set's records at `rows`."""

    def __init__(
        self, model: Source, kept: Ints | None = None, rows: Ints | slice = slice(None)
    ) -> None:
        super().__init__(model)
        self.images, self.annotation_ids = model.images, model.annotation_ids
        rows = np.arange(len(model.records))[rows]
        self.as_written, self.records = model.as_written[rows], model.records[rows]
        self.binding = binding = model.binding
        if kept is not None:
            position = np.full(len(binding.images) + 1, -1)  # so that -1 stays -1
            position[kept] = np.arange(len(kept))
            self.binding = replace(
                binding,
                images=binding.images[kept],
                image_of=position[binding.image_of],
                image_ids=[binding.image_ids[image] for image in kept],
            )

    @classmethod
    def without_records(cls, model: Source, kept: Ints) -> "Part":
        """For objects that no file has, to be exported with the set's class numbers and ids."""
        part = cls(model, kept, slice(0))
        part.annotation_ids = []
        return part

    def place(self, record: int) -> Place:
        return self.model.place(record)

    def row_in_file(self, record: int) -> int:
        return self.model.row_in_file(record)

    def fields_of_record(self, record: int) -> Fields:
        return self.model.fields_of_record(record)

    def fields_of_image(self, own_image: int) -> Fields:
        return self.model.fields_of_image(own_image)

    def edited_file(self, objects: Objects, classes: list[str]) -> bytes | None:
        return None
