import pytest

from labelproof.data.objects import Flag
from labelproof.data.problems import AmbiguousFormat, InputError
from labelproof.formats import Input, Recognised, recognise
from tests.formats.samples import findings, opened, photo, summary, voc, voc_object, write

CAT = ("a.jpg", "cat", (10, 20, 30, 40))


def test_a_dataset_root(tmp_path):
    part = voc_object("head", (1, 2, 3, 4)).replace("object>", "part>")
    more = f"{part}<difficult>1</difficult><confidence>0,75</confidence>"
    cat = voc_object(" cat\n", ("10.0", 20, 40, 60), more)
    write(tmp_path / "Annotations/a.XML", voc(cat, filename="wrong.png", size=(0, 0)))
    write(tmp_path / "ImageSets/Main/cat_val.txt", "a -1\n")
    write(tmp_path / "project.xml", "<project/>")
    photo(tmp_path / "JPEGImages/a.jpg", (64, 48))
    project = opened(tmp_path)
    objects = project.sides[0].objects
    assert summary(project) == [CAT]
    assert project.images.size(0) == (64, 48)
    assert (objects.score[0], objects.flags[0]) == (0.75, Flag.SCORED | Flag.DIFFICULT)
    assert findings(project, "unscored-shape")
    assert recognise(tmp_path / "Annotations") == Recognised("Pascal VOC, 1 file", "predictions")


def test_the_stated_filename_is_used_when_the_stem_finds_no_photo(tmp_path):
    write(tmp_path / "001.xml", voc(voc_object(), filename="C:\\photos\\IMG_7.jpg"))
    found = photo(tmp_path / "IMG_7.jpg")
    assert opened(tmp_path).images.photos == [found]


def test_broken_objects_and_files_are_reported(tmp_path):
    write(tmp_path / "a.xml", voc(voc_object(corners=(1, 2, "nan", 4)), voc_object()))
    broken = write(tmp_path / "b.xml", "<annotation><object>")
    project = opened(tmp_path)
    assert summary(project) == [CAT]
    first, second = findings(project, "invalid-record")
    assert (first.where, second.file) == ("line 4, object 1", str(broken))
    with pytest.raises(InputError, match="line 1"):
        opened(Input(broken, "voc"))


def test_entities_are_not_resolved(tmp_path):
    secret = write(tmp_path / "secret.dat", "secret")
    doctype = f'<!DOCTYPE annotation [<!ENTITY x SYSTEM "{secret.as_uri()}">]>'
    project = opened(write(tmp_path / "a.xml", doctype + voc(voc_object("cat&x;"))))
    assert project.classes == ["cat"]


def test_a_folder_with_two_formats_is_asked_about(tmp_path):
    write(tmp_path / "a.xml", voc(voc_object()))
    write(tmp_path / "a.txt", "0 .5 .5 .1 .1")
    with pytest.raises(AmbiguousFormat) as caught:
        opened(tmp_path)
    assert list(caught.value.choices) == ["voc", "yolo"]
    assert summary(opened(Input(tmp_path, "voc"))) == [CAT]
