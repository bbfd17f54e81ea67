"""The page's own script, run by Chromium."""

import json
import os
import re
import shutil
import subprocess

import lxml.html
import pytest

from labelproof import write_report
from labelproof.review.triage import Verdict

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
--disable-component-update --disable-sync --dump-dom"""
USER = """
const form = document.getElementById("filters"), seen = [];
for (const choices of CHOICES) {
  for (const field of form.querySelectorAll("select, input")) {
    field.value = choices[field.name] ?? "";
    field.dispatchEvent(new Event("input", { bubbles: true }));
  }
  const shown = [...document.querySelectorAll(".card")].filter((card) => card.offsetHeight);
  seen.push(shown.map((card) => card.dataset.kind).sort());
}
const table = document.querySelector("#classes table"), sorted = [];
for (const column of [0, 1, 1]) {
  table.rows[0].cells[column].click();
  sorted.push(table.rows[1].cells[0].textContent);
}
document.body.dataset.seen = JSON.stringify([seen, sorted]);
"""

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not on PATH")


def loaded(path):
    as_root = hasattr(os, "geteuid") and os.geteuid() == 0
    flags = [*FLAGS.split(), f"--user-data-dir={path.parent / 'profile'}"]
    command = [CHROMIUM, *flags, *["--no-sandbox"] * as_root, path.as_uri()]
    done = subprocess.run(command, check=True, capture_output=True, timeout=120)
    return lxml.html.fromstring(done.stdout.decode())


def test_the_security_policy_lets_only_the_pages_own_script_run(review, tmp_path):
    write_report(review, path := tmp_path / "r.html")
    foreign = "<script>document.title = 'changed'</script></body>"
    path.write_text(path.read_text("utf-8").replace("</body>", foreign), "utf-8")
    page = loaded(path)
    assert page.get_element_by_id("count").text == "5 of 5 shown"
    assert page.findtext("head/title").startswith("pred.json")


def test_errors_can_be_filtered_and_classes_sorted(review, tmp_path):
    review.classes[2] = "<script>"
    review.triage.judge(repeated := review.comparison.duplicates(), Verdict.UNSURE)
    review.triage.comment(review.triage.subjects(repeated), "Two kittens? =1+1")
    cases = [
        ({"type": "miss"}, ["localisation", "not_found"]),
        ({"kind": "localisation"}, ["localisation"] * 2),
        ({"class": "<script>"}, ["background", "not_found"]),
        ({"size": "small", "type": "false_positive"}, ["background"]),
        ({"verdict": "unsure"}, ["duplicate"]),
        ({"text": "=1+1 KITTENS"}, ["duplicate"]),
        ({"text": "kittens", "verdict": "none"}, []),
        ({}, ["background", "duplicate", "localisation", "localisation", "not_found"]),
    ]
    write_report(review, path := tmp_path / "r.html")
    choices = json.dumps([chosen for chosen, _ in cases]).replace("<", r"\u003c")
    page = re.sub("<meta http-equiv.*", "", path.read_text("utf-8"))  # to let the user's script in
    path.write_text(f"{page}<script>{USER.replace('CHOICES', choices)}</script>", "utf-8")
    seen, first_classes = json.loads(loaded(path).body.get("data-seen"))
    assert seen == [kinds for _, kinds in cases]
    assert first_classes == ["<script>", "<script>", "cat"]
