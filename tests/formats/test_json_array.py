import json
from pathlib import Path

import msgspec
import pytest

import labelproof
from labelproof.formats.syntax import json_array
from labelproof.formats.syntax.json_array import JsonArray
from labelproof.formats.syntax.json_text import JsonFile, address


@pytest.fixture(autouse=True)
def _tiny_pieces(monkeypatch):
    monkeypatch.setattr(json_array, "PIECE_BYTES", 1)


@pytest.mark.parametrize("indent", [None, 2])
def test_lookalikes_of_a_gap_are_never_cut(indent):
    items = [{"a": n, "b": [{"a": 1}, {"a": 2}][: n % 3], "c": "}, {" * (n % 2)} for n in range(40)]
    text = json.dumps([*items, 7, {}], indent=indent).encode()
    array = JsonArray(msgspec.Raw(text))
    pieces = [piece for piece, _ in array.read(msgspec.json.decode)]
    assert len(pieces) > 5
    assert [item for piece in pieces for item in piece] == json.loads(text)
    whole = msgspec.json.decode(text, type=list[msgspec.Raw])
    assert [(address(a), len(a)) for a in array] == [(address(a), len(a)) for a in whole]


@pytest.mark.parametrize(
    "text", ['[{"a":1},{"a":2},]', '[{"a":1}],[{"a":2}]', '[{"a":1},{"a"]', "["]
)
def test_a_broken_array_is_refused(text):
    with pytest.raises(msgspec.DecodeError):
        len(JsonArray(msgspec.Raw(text.encode())))


def test_records_keep_their_places_across_pieces_of_different_kinds(tmp_path):
    plain = {"image_id": 1, "category_id": 1, "bbox": [1, 1, 5, 5], "score": 0.5}
    results = [plain, plain | {"score": float("nan")}, plain | {"id": 9}, plain | {"note": "x"}]
    results += [plain | {"bbox": [1], "category_id": 5}, plain]
    truth = {
        "images": [{"id": 1, "file_name": "a.jpg", "width": 20, "height": 20}],
        "categories": [{"id": 1, "name": "cat"}],
        "annotations": [],
    }
    paths = tmp_path / "gt.json", tmp_path / "pred.json"
    for path, content in zip(paths, (truth, results), strict=True):
        path.write_text(json.dumps(content))

    review = labelproof.open(*paths)
    model = review.predictions
    assert review.classes == ["cat"]
    assert [model.source.locate(row)[1] for row in range(4)] == ["[0]", "[2], id 9", "[3]", "[5]"]
    assert [f.where for f in review.findings if f.code == "invalid-record"] == ["[1]", "[4]"]
    assert model.source.object_fields() == {"note": [None, None, "x", None]}

    model.locked = False
    review.delete(model.objects(0)[2])
    review.add_box(0, "cat", (2, 2, 4, 4), to=model)
    review.save()
    *kept, added = json.loads(paths[1].read_text())
    assert json.dumps(kept) == json.dumps(results[:3] + results[4:])
    assert added["id"] == 10


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("kept", ["", "a", "b", "c", "ac", "bc", "abcd", "d", "bd"])
def test_an_object_is_assigned_in_its_own_layout(kept, indent):
    values = {"a": 1, "b": {"x": '"'}, "c": None, "d": True}
    old, new = ({name: values[name] for name in names} for names in ("abc", kept))
    document = JsonFile(json.dumps(old, indent=indent).encode(), Path("a.json"))
    editor = document.editor()
    editor.assign(document.root, new)
    assert json.loads(editor.result()) == new
    assert kept in ("", "d") or editor.result().decode() == json.dumps(new, indent=indent)
