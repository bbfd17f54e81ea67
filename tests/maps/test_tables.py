from pathlib import Path

import pytest

from labelproof.data.problems import InputError
from labelproof.formats.maps.value_tables import as_hex, given_table

PLAIN = {
    "lines.txt": "no\r\n\r\ntraffic light\r\n",
    "numbered.txt": "0 no\n1: traffic light",
    "after.txt": "no\t0\ntraffic light\t1",
    "list.yaml": "names: [no, traffic light]",
    "mapping.yaml": "path: x\nclasses:\n  1: traffic light\n  0: no",
    "list.json": '["no", "traffic light"]',
    "values.json": '{"traffic light": 1, "no": 0}',
    "config.json": '{"id2label": {"0": "no", "1": "traffic light"}}',
    "columns.csv": "Classes of a set\n\nIdx;Ratio;Name\n0;0,5;no\n1;0,5;traffic light\n;;\n",
}
COLOURED = {
    "labelmap.txt": "# label:color_rgb:parts:actions\nno:0,0,0::\ntraffic light:250,170,30::",
    "decimals.txt": "no:0.0,0.0,0.0::\ntraffic light:250.0,170.0,30.0::",
    "camvid.txt": "0 0 0\tno\n250 170 30\ttraffic light",
    "class_dict.csv": "name, r, g, b\nno, 0, 0, 0\ntraffic light, 250, 170, 30",
    "hex.csv": 'id,name,color\n0,no,#000000\n1,"traffic light",#FAAA1E',
    "bare.csv": "0,no,#000000\n1,traffic light,#FAAA1E",
    "colours.json": '{"no": [0, 0, 0], "traffic light": "#faaa1e"}',
    "records.json": '[{"name": "no"}, {"id": 1, "name": "traffic light", "color": [250, 170, 30]}]',
}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("name", PLAIN | COLOURED)
def test_shapes_of_tables(name, encoding, tmp_path):
    (tmp_path / name).write_bytes((PLAIN | COLOURED)[name].encode(encoding))
    table = given_table(tmp_path / name)
    assert table.names == {0: "no", 1: "traffic light"}
    assert as_hex(table.colours[1]) == "#faaa1e" if name in COLOURED else not table.colours


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.csv", "id,name\n1,cat\n1,dog", "line 3: the value 1 is listed twice"),
        ("a.csv", "id,name\nx,cat", 'line 2: the value "x"'),
        ("a.csv", "id,name\n1,cat,dog", "line 2 has more cells"),
        ("a.csv", "name,r,g,b\ncat,1,2,300", "line 2: the colour"),
        ("a.json", '[{"id": 1}]', "entry 1: the class has no name"),
        ("a.txt", "a:0,0,0::\nb:1,2::\nc:1,2,3::", 'line 2: the colour "1,2"'),
        ("a.txt", "a:0,0,0::\nb\nc:1,2,3::", "line 2 is not laid out"),
        ("a.csv", "id,color\n1,#000000", "line 2: the class has no name"),
        ("a.json", "{", "line 1"),
        ("a.yaml", "names: [", "not valid YAML"),
        ("a.txt", "", "names no classes"),
    ],
)
def test_faults_name_their_place(name, text, message, tmp_path):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=message):
        given_table(tmp_path / name)


@pytest.mark.parametrize(
    ("name", "classes", "stuff", "person"),
    [
        ("voc", 21, 1, 15),
        ("cityscapes", 19, 11, 24),
        ("cityscapes-train", 19, 11, 11),
        ("coco", 133, 53, 1),
    ],
)
def test_standard_tables(name, classes, stuff, person):
    table = given_table(Path(name))
    assert (len(table.names), len(table.stuff), table.names[person]) == (classes, stuff, "person")


def test_an_unknown_name_lists_the_standard_tables():
    with pytest.raises(InputError, match="voc, cityscapes"):
        given_table(Path("kitty"))
