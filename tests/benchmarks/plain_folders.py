"""Peers for folders of label files: the standard library, with no checks and no report of losses.

Each is the code of a program, for `whole_process`.
"""

_WRITE = """
import collections, json, os, sys
source, folder, flush = sys.argv[1:]
with open(source, "rb") as file:
    dataset = json.load(file)
names = {each["id"]: each["name"] for each in dataset["categories"]}
on_image = collections.defaultdict(list)
for record in dataset["annotations"]:
    on_image[record["image_id"]].append((record["category_id"], *record["bbox"]))
os.mkdir(folder)
for image in dataset["images"]:
    stem = os.path.splitext(image["file_name"])[0]
    with open(os.path.join(folder, stem + SUFFIX), "w") as file:
        file.write(text(image, image["width"], image["height"], on_image[image["id"]]))
        if flush == "True":
            file.flush()
            os.fsync(file.fileno())
"""

WRITERS = {
    "yolo": """
SUFFIX = ".txt"
def text(image, W, H, boxes):
    return "".join(
        f"{c} {(x + w / 2) / W:.6f} {(y + h / 2) / H:.6f} {w / W:.6f} {h / H:.6f}\\n"
        for c, x, y, w, h in boxes
    )
"""
    + _WRITE,
    "voc": """
from xml.sax.saxutils import escape
SUFFIX = ".xml"
def text(image, W, H, boxes):
    objects = "".join(
        f"<object><name>{escape(names[c])}</name><difficult>0</difficult><bndbox><xmin>{x:g}</xmin>"
        f"<ymin>{y:g}</ymin><xmax>{x + w:g}</xmax><ymax>{y + h:g}</ymax></bndbox></object>\\n"
        for c, x, y, w, h in boxes
    )
    name = f"<filename>{escape(image['file_name'])}</filename>"
    size = f"<size><width>{W}</width><height>{H}</height></size>"
    return f"<annotation>{name}{size}{objects}</annotation>"
"""
    + _WRITE,
}

READERS = {
    "yolo": """
import pathlib, sys
boxes = {
    path.stem: [list(map(float, line.split())) for line in path.read_text().splitlines()]
    for path in pathlib.Path(sys.argv[1]).rglob("*.txt")
}
""",
    "voc": """
import pathlib, sys, xml.etree.ElementTree
boxes = {}
for path in pathlib.Path(sys.argv[1]).rglob("*.xml"):
    root = xml.etree.ElementTree.parse(path).getroot()
    size = [int(root.find("size").findtext(side)) for side in ("width", "height")]
    boxes[root.findtext("filename")] = size, [
        (
            each.findtext("name"),
            each.findtext("difficult") == "1",
            [float(each.find("bndbox").findtext(tag)) for tag in ("xmin", "ymin", "xmax", "ymax")],
        )
        for each in root.iter("object")
    ]
""",
}
