"""A format is one module and one line of the table."""

import sys

import labelproof
from labelproof.formats import FORMATS, records
from labelproof.formats.table import Entry
from tests.formats.samples import annotation, dataset, write

MODULE = """
from labelproof.formats.capacity import Capacity
from labelproof.formats.format import Format
from labelproof.formats.records.lines import LineSource, line_export, recogniser
from labelproof.formats.records.values import Shape, coordinates
from labelproof.formats.syntax.coordinate_text import corner_texts


def spell(row):
    return [*corner_texts(row.xywh), "is", row.name]


def fits(words):
    return words[4:5] == ["is"]


class ToySource(LineSource):
    capacity = Capacity("Toy", scores=False)
    spell = staticmethod(spell)

    def __init__(self, given, listing, progress):
        super().__init__("toy", given)
        self.add_lines(self.read_lines(listing, progress), progress)
        self.finish()

    def name_span(self, words):
        return slice(5, len(words))

    def parse(self, fields):
        return Shape(fields[5], coordinates(fields[:4]))


TOY = Format("Toy boxes", ToySource, recogniser("Toy", fits, lambda _: False))
EXPORT = line_export(ToySource.capacity, spell, fits)
"""


def test_it_is_written_recognised_checked_scored_and_saved(tmp_path, monkeypatch, request):
    module = write(tmp_path / "code/toy.py", MODULE)
    monkeypatch.setattr(records, "__path__", [*records.__path__, str(module.parent)])
    monkeypatch.setitem(FORMATS, "toy", Entry("records.toy:TOY", "records.toy:EXPORT", "txt"))
    request.addfinalizer(lambda: sys.modules.pop(f"{records.__name__}.toy", None))

    truth = write(tmp_path / "gt.json", dataset([annotation()]))
    folder = labelproof.open(truth).save_as(tmp_path / "toy", format="toy")
    review = labelproof.open(folder, truth, people=False)
    assert (review.ground_truth.source.format, review.metrics["AP"]) == ("toy", 1)
    assert not review.blocking
    review.set_label(review.ground_truth.objects("a")[0], "old dog")
    review.save()
    assert (folder / "a.txt").read_text() == "10 20 40 60 is old dog\n"
