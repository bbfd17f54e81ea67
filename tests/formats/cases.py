"""A small set in each format, with something in it that the reader passes over."""

import base64
import io
import json

import numpy as np
from PIL import Image

from labelproof.formats import Input
from tests.formats.samples import annotation, dataset, photo, write

PHOTOS = ("a.jpg", "b.jpg", "c.jpg")
TRIANGLE = [[10.5, 10], [60, 12.25], [30, 50]]


def with_photos(folder):
    for name in PHOTOS:
        photo(folder / "images" / name)
    return folder


def against_truth(folder, predictions):
    content = dataset([annotation()], dict(enumerate(PHOTOS, start=1)))
    return [Input(write(folder / "truth.json", content)), predictions]


def shape(kind, points, label="cat", **more):
    return {"label": label, "points": points, "group_id": None, "shape_type": kind} | more


def labelme_file(*shapes, name="a.jpg"):
    return {"shapes": shapes, "imagePath": f"..\\x\\{name}", "imageHeight": 100, "imageWidth": 200}


def labelme(folder):
    Image.fromarray(np.tri(3, 4, dtype=np.uint8)).save(png := io.BytesIO(), "PNG")
    content = labelme_file(
        shape("rectangle", [[40, 60], [10, 20]], flags={"occluded": True}, note="kept"),
        shape("polygon", TRIANGLE, group_id=1),
        shape("point", [[5, 5]]),
        shape("circle", [[50, 50], [53, 54]], "dog", group_id=1),
        shape("polygon", [[70, 70], [80, 70], [80, 90]], group_id=1),
        shape("polygon", [[1, 2], [3, float("nan")], [4, 5]]),
        shape("oriented_rectangle", [[50, 10], [80, 50], [72, 56], [42, 16]]),
        shape("rectangle", [[100, 10], [140, 90]], "dog", group_id=2),
        shape("point", [[110, 20]], "nose", group_id=2),
        shape("point", [[130, 80.5]], "tail", group_id=2, flags={"occluded": True}),
        shape("mask", [[20.4, 30], [23.4, 32]], mask=base64.b64encode(png.getvalue()).decode()),
    )
    write(folder / "gt/a.json", json.dumps(content, indent=2).replace("\n", "\r\n"))
    write(folder / "gt/b.json", labelme_file(name="b.jpg"))
    return [Input(folder / "gt")]


def labelme_predictions(folder):
    write(folder / "p/a.json", labelme_file(shape("polygon", TRIANGLE, score=0.5)))
    return against_truth(folder, Input(folder / "p"))


CVAT = """<?xml version="1.0" encoding="utf-8"?>
<annotations>
  <meta><task><labels>
    <label><name>dog</name><svg>&lt;line data-node-from="8" data-node-to="7"/&gt;
      &lt;circle data-node-id="7" data-label-name="tail"/&gt;
      &lt;circle data-node-id="8" data-label-name="paw"/&gt;</svg></label>
    <label><name>nose</name><parent>dog</parent></label>
    <label><name>tail</name><parent>dog</parent></label>
    <label><name>paw</name><parent>dog</parent></label>
    <label><name>cat</name><attributes><attribute><name>age</name><input_type>radio</input_type>
      <default_value>2</default_value><values>1
2</values></attribute></attributes></label>
  </labels></task></meta>
  <image id="0" name="a.jpg" width="200" height="100">
    <box label="cat" occluded="1" xtl="10.00" ytl="20.00" xbr="40.00" ybr="60.00">
      <attribute name="colour">black &amp; white</attribute>
    </box>
    <box label="cat" xtl="10" ytl="20" xbr="50" ybr="40" rotation="90.00" z_order="2"/>
    <polygon label="dog" points="10.5,10;60,12.25;30,50" group_id="1"/>
    <polyline label="dog" points="1,2;3,4"/>
    <polygon label="dog" points="70,70;80,70;80,90" group_id="1"></polygon>
    <box label="cat" xtl="nan" ytl="20" xbr="50" ybr="40"/>
    <mask label="cat" rle="1, 3, 2" left="20" top="30" width="3" height="2"/>
    <ellipse label="cat" cx="50" cy="50" rx="10" ry="5"/>
    <skeleton label="dog">
      <points label="tail" outside="0" occluded="1" points="130,80.5"/>
      <points label="nose" outside="0" occluded="0" points="110.00,20.00"/>
      <points label="paw" outside="1" occluded="0" points="1,2"/>
    </skeleton>
  </image>
  <image id="1" name="b.jpg" width="200" height="100"/>
</annotations>
"""


def cvat(folder):
    return [Input(write(folder / "gt.xml", CVAT))]


def cvat_predictions(folder):
    scored = CVAT.replace('"colour">black &amp; white', '"score">0.5')
    return against_truth(folder, Input(write(folder / "p.xml", scored)))


def region(key, kind, **value):
    sizes = {"original_width": 200, "original_height": 100}
    return {"id": key, "type": kind, "from_name": "tag", "to_name": "img", **sizes, "value": value}


def brush(count, stretches):
    """From the number of RGBA values and the bits of their stretches."""
    bits = f"{count:032b}00111" + "0010001101111111" + stretches
    encoded = [int(bits[at : at + 8].ljust(8, "0"), 2) for at in range(0, len(bits), 8)]
    return region("r", "brushlabels", format="rle", rle=encoded, brushlabels=["cat"])


def label_studio_tasks(section):
    box = {"x": 5, "y": 20, "width": 15, "height": 40}
    results = [
        region("a", "rectanglelabels", **box, rectanglelabels=["cat"]),
        region("a", "choices", **box, choices=["black"]),
        region("b", "rectanglelabels", **box, rotation=90, rectanglelabels=["dog"]),
        region("c", "polygonlabels", points=TRIANGLE, polygonlabels=["dog"]),
        region("d", "keypointlabels", x=1, y=2, keypointlabels=["nose"]),
        region("e", "rectangle", **box),
        region("e", "labels", **box, labels=["dog"]),
        region("f", "rectanglelabels", x="wide", rectanglelabels=["cat"]),
        region("g", "keypointlabels", x=10, y=30, keypointlabels=["ear"]) | {"parentID": "a"},
        {"type": "relation", "from_id": "a", "to_id": "b"},
    ]
    entries = [{"was_cancelled": True, "result": []}, {"completed_by": 7, "result": results}]
    return [
        {section: entries, "data": {"image": "/data/upload/3/0a1b2c3d-a.jpg", "camera": "left"}},
        {section: [{"result": []}], "data": {"image": "/data/local-files/?d=b.jpg"}},
        {section: [], "data": {"image": "c.jpg"}},
    ]


def label_studio(folder):
    return [Input(write(with_photos(folder) / "gt.json", label_studio_tasks("annotations")))]


def label_studio_predictions(folder):
    return against_truth(folder, Input(write(folder / "p.json", label_studio_tasks("predictions"))))


def open_images(folder):
    write(with_photos(folder) / "class-descriptions-boxable.csv", "/m/1,cat\n/m/2,dog\n/m/3,owl\n")
    header = "ImageID,Source,LabelName,Confidence,XMin,XMax,YMin,YMax,IsGroupOf\n"
    rows = "a,xclick,/m/1,1,0.05,0.2,0.2,0.6,0\na,,/m/1,1,0,nan,0,1,0\nb,,/m/2,1,0,1,0,1,1\n"
    return [Input(write(folder / "boxes.csv", header + rows))]


def table(folder):
    header = "\ufeffSurvey\r\nFile name;Width;Height;Class;X min;Y min;X max;Y max;Note\r\n"
    rows = 'a.jpg;200;100;cat;10,0;20;40;60;"two\r\nlines"\r\n;;;;\r\na.jpg;;;cat;x;1;2;3;\r\n'
    return [Input(write(folder / "gt.csv", header + rows + "b.jpg;200;100;dog;1,5;2;3;4"))]


def table_predictions(folder):
    rows = "image_id,category_id,cx,cy,w,h,conf\n1,1,.125,.4,.15,.4,.9\n2,2,.5,.5,.1,.1,.3\n"
    return against_truth(folder, Input(write(folder / "p.csv", rows)))


def text_named(folder):
    write(folder / "gt/a.txt", "cat 10 20 40 60\r\nrubbish\r\n\r\nold dog\t1.5 2 3 4 difficult")
    write(folder / "gt/b.txt", "dog,1,2,3,4\n")
    return [Input(with_photos(folder) / "gt", "text-xyxy")]


def text_numbered(folder):
    write(folder / "p/classes.txt", "cat\ndog\n")
    write(folder / "p/a.txt", "0 10 20 30 40 0.9\n1 50 60 3 4 0.1\n")
    return against_truth(folder, Input(folder / "p", "text-xywh-score-last"))


def dota(folder):
    rows = "imagesource:none\r\ngsd:0.1\r\n10 20 40 20 40 60 10 60 cat 1\r\n1 2 3 nan 5 6 7 8 cat 0"
    write(folder / "labelTxt/a.txt", rows)
    write(folder / "labelTxt/train_b.txt", "5 0 10 5 5 10 0 5 dog\n")
    return [Input(with_photos(folder) / "labelTxt")]


def kitti(folder):
    rest = "1.5 1.6 3.9 -2 1.7 20 0.1\n"
    rows = f"cat 0.00 2 -1.5 10 20 40 60 {rest}DontCare -1 -1 -10 1 2 3 4 {rest}cat 1 2\n"
    write(folder / "label_2/a.txt", rows)
    return [Input(with_photos(folder) / "label_2")]


def create_ml(folder):
    cat = {"label": "cat", "coordinates": {"x": 25, "y": 40.0, "width": 30, "height": 40}}
    first = {"image": "a.jpg", "annotations": [cat, {"label": "cat", "coordinates": {}}]}
    content = [first, {"imagefilename": "b.jpg", "annotation": [cat | {"label": "dog"}]}]
    return [Input(write(with_photos(folder) / "gt.json", content))]


def via_regions():
    shapes = [
        {"name": "rect", "x": 10, "y": 20, "width": 30, "height": 40},
        {"name": "polygon", "all_points_x": [10, 60, 30], "all_points_y": [10, 12, 50]},
        {"name": "ellipse", "cx": 50, "cy": 50, "rx": 10, "ry": 5, "theta": 1.5707963268},
        {"name": "point", "cx": 1, "cy": 2},
        {"name": "rect", "x": "wide"},
    ]
    answers = {"size": "big", "Label": {"cat": True}}
    return [{"shape_attributes": own, "region_attributes": answers} for own in shapes]


def via_project(folder):
    image = {"filename": "a.jpg", "size": 7, "regions": via_regions(), "file_attributes": {}}
    sizes = {"type": "radio", "options": {"big": "", "small": ""}, "default_options": {"big": True}}
    declared = {"size": sizes, "Label": {"type": "checkbox", "options": {"cat": "", "dog": ""}}}
    content = {"_via_img_metadata": {"a.jpg7": image}, "_via_attributes": {"region": declared}}
    return [Input(write(with_photos(folder) / "gt.json", content))]


def via_1(folder):
    regions = [own | {"region_attributes": {"kind": "cat"}} for own in via_regions()]
    image = {"filename": "a.jpg", "regions": dict(enumerate(regions)), "file_attributes": {}}
    content = json.dumps({"a.jpg7": image}, indent=1)
    return against_truth(folder, Input(write(folder / "p.json", content)))


def datumaro(folder):
    def entry(kind, label=1, group=0, attributes=None, **shape):
        own = {"id": 0, "type": kind, "attributes": attributes or {}, "group": group}
        return own | {"label_id": label, "z_order": 0} | shape

    annotations = [
        entry("bbox", bbox=[10, 20, 30, 40], attributes={"occluded": True, "rotation": 0.0}),
        entry("bbox", bbox=[10, 20, 40, 20], attributes={"rotation": 90.0}, z_order=2),
        entry("polygon", 0, 1, points=[10.5, 10, 60, 12.25, 30, 50]),
        entry("polygon", 0, 1, points=[70, 70, 80, 70, 80, 90]),
        entry("mask", rle={"counts": "_o11R3010VXa0", "size": [100, 200]}),
        entry("points", 0, 2, points=[110, 20, 130, 80.5, 0, 0], visibility=[2, 1, 0]),
        entry("bbox", 0, 2, bbox=[100, 10, 40, 80]),
        entry("polyline", points=[1, 2, 3, 4]),
        entry("bbox", 7, bbox=[1, 2, 3, 4]),
    ]
    labels = [{"name": name, "parent": "", "attributes": []} for name in ("dog", "cat")]
    points = [{"label_id": 0, "labels": ["nose", "tail", "paw"], "joints": [[3, 2]]}]
    content = {
        "info": {},
        "categories": {"label": {"labels": labels}, "points": {"items": points}},
        "items": [
            {"id": "a", "annotations": annotations, "image": {"path": "a.jpg", "size": [100, 200]}},
            {"id": "b", "annotations": [], "image": {"path": "b.jpg", "size": [100, 200]}},
        ],
    }
    return [Input(write(folder / "annotations/default.json", content))]


def keras_yolo(folder):
    write(with_photos(folder) / "_classes.txt", "cat\ndog\n")
    lines = "images/a.jpg 10,20,40,60,0 1,2,x,4,0  5.50,6,7,8,1\r\n\r\nimages/b.jpg\r\n"
    return [Input(write(folder / "_annotations.txt", lines))]


def voc_results(folder):
    write(folder / "p/comp4_det_test_cat.txt", "a 0.90 10.0 20 40 60\nb 0.5 1 2\n")
    write(folder / "p/comp4_det_test_dog.txt", "b 0.5 1 2 3 4\r\n")
    return against_truth(folder, Input(folder / "p"))


def dota_results(folder):
    write(folder / "p/Task1_cat.txt", "a 0.9 10 20 40 20 40 60 10 60\nb 0.5 5 0 10 5 5 10 0 5")
    return against_truth(folder, Input(folder / "p"))


def headless_table(folder):
    rows = "a.jpg,10,20,40,60,cat\nb.jpg,,,,,\na.jpg,1,2,3,4,dog\n"
    return [Input(write(with_photos(folder) / "gt.csv", rows))]


def packed_lists(folder):
    rows = 'image_id,width,height,bbox,label\na,200,100,"[10.0, 20.0, 30.0, 40.0]",cat\na,,,[1],cat'
    return [Input(write(folder / "gt.csv", rows))]


def packed_strings(folder):
    rows = "image_name,BoxesString,domain\na,10 20 40 60;1 2 x;5.0 6 7 8,3\nb,no_box,4\n"
    return [Input(write(with_photos(folder) / "gt.csv", rows))]


def packed_results(folder):
    rows = "image_id,PredictionString\na,cat 0.90 10 20 40 60 dog 0.5 1 2 3 4\nb,\n"
    return against_truth(folder, Input(write(folder / "p.csv", rows)))


def packed_masks(folder):
    rows = "ImageId,ClassId,EncodedPixels\na.jpg,cat,205 3 305 3\na.jpg,cat,9 1 5 1\nb.jpg,dog,\n"
    return [Input(write(with_photos(folder) / "gt.csv", rows + "b.jpg,cat,19999 9\n"))]


def yolo_obb(folder):
    write(folder / "classes.txt", "cat\ndog\n")
    write(folder / "labels/a.txt", "0 .05 .2 .2 .2 .2 .6 .05 .6\n1 .5 0 1 .5 .5 1 0 .5\n")
    return [Input(with_photos(folder) / "labels", "yolo-obb")]


def lvis(folder):
    content = dataset([annotation(5, 9, id=3, rater_id="r1")], {5: "", 2: ""}, {9: "cat", 4: "dog"})
    for image, absent, partly in zip(content["images"], ([4, 77], [9]), ([9], []), strict=True):
        del image["file_name"]
        image["coco_url"] = f"http://example.org/val/{image['id']}.jpg"
        image |= {"neg_category_ids": absent, "not_exhaustive_category_ids": partly}
    content["categories"][0]["frequency"], content["categories"][1]["frequency"] = "f", "r"
    return [Input(write(folder / "gt.json", content))]


MORE_CASES = [labelme, labelme_predictions, cvat, cvat_predictions, label_studio, open_images]
MORE_CASES += [label_studio_predictions, table, table_predictions, text_named, text_numbered]
MORE_CASES += [dota, kitti, yolo_obb, lvis, create_ml, via_project, via_1, datumaro, keras_yolo]
MORE_CASES += [voc_results, dota_results, headless_table]
MORE_CASES += [packed_lists, packed_strings, packed_results, packed_masks]
