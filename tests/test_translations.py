import json
import os
import re
import subprocess
import sys
from string import Formatter

import pytest

from labelproof.data.words import language_among
from tests import translations
from tests.reviews import write_pair
from tests.translations import forms

each_catalogue = pytest.mark.parametrize(
    "path", translations.catalogue_paths(), ids=lambda path: path.parent.parent.name
)
CHINESE = re.compile("[\u4e00-\u9fff]")


def fields(text):
    named = {parsed[1:] for parsed in Formatter().parse(text) if parsed[1]}
    return named | set(re.findall(r"%\(\w+\)s", text))


@each_catalogue
def test_every_message_is_translated(path):
    lacking = translations.untranslated_in(translations.read(path), translations.messages())
    assert not lacking, "See docs/languages.md."


@each_catalogue
def test_translations_have_the_fields_of_their_messages(path):
    wrong = [
        message.id
        for message in translations.read(path)
        for text in filter(None, forms(message.string))
        if message.id and fields(text) not in map(fields, forms(message.id))
    ]
    assert not wrong


@each_catalogue
def test_the_compiled_catalogue_is_current(path):
    current = path.with_suffix(".mo").read_bytes() == translations.compiled(translations.read(path))
    assert current, "Run `uv run python -m tests.translations`."


@pytest.mark.parametrize(
    ("wanted", "found"),
    [
        (["zh_CN.UTF-8"], "zh_CN"),
        (["zh-Hans-CN"], "zh_CN"),
        (["zh"], "zh_CN"),
        (["xx", "en_GB", "zh_CN"], "en"),
        (["zh_TW"], None),
        (["C"], None),
    ],
)
def test_the_first_language_with_a_catalogue_is_taken(wanted, found):
    assert language_among(wanted) == found


@pytest.fixture
def run(tmp_path):
    """In a process of its own, since a language lasts."""
    predictions = [("cat", [10, 10, 40, 40], {"score": 0.9})]
    pair = write_pair(tmp_path, [("cat", [10, 10, 40, 40]), ("dog", [99, 99, 20, 20])], predictions)

    def run(system, command, *words):
        code = "from labelproof.cli import main; raise SystemExit(main())"
        line = [sys.executable, "-c", code, command, *pair, *words]
        own = os.environ | {"LANGUAGE": system, "PYTHONUTF8": "1"}
        return subprocess.run(line, env=own, capture_output=True, check=True).stdout.decode()

    return run


def test_the_option_overrides_the_system(run):
    assert CHINESE.search(run("zh_CN", "eval"))
    assert CHINESE.search(run("en", "eval", "--language", "zh_CN"))
    assert not CHINESE.search(run("zh_CN", "eval", "--language", "en"))


def test_json_differs_only_in_its_sentences(run):
    chinese, english = (
        json.loads(run(code, "eval", "--json"), object_hook=lambda own: own | {"message": ""})
        for code in ("zh_CN", "en")
    )
    assert chinese == english


def test_a_report_is_written_in_chinese(run, tmp_path):
    run("zh_CN", "report", "-o", page := tmp_path / "report.html")
    assert "漏检" in page.read_text("utf-8")


def test_an_empty_message_stays_empty():
    code = "from labelproof.data.words import tr; print(repr(tr('')), end='')"
    own = os.environ | {"LANGUAGE": "zh_CN"}
    assert subprocess.check_output([sys.executable, "-c", code], env=own) == b"''"
