"""The page as Chromium and Firefox show it. A second page holds it in a frame, and uses it."""

import json
import os
import re
import shutil
import subprocess
import threading

import pytest

import labelproof
from labelproof.review.notes import Verdict
from tests.formats.samples import photo
from tests.reviews import write_pair

CHROMIUM_FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --no-proxy-server
--disable-background-networking --disable-component-update --disable-sync --enable-logging=stderr
--allow-file-access-from-files"""
FIREFOX_SETTINGS = {
    "devtools.console.stdout.content": True,
    "security.fileuri.strict_origin_policy": False,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "network.dns.disabled": True,
}
HARNESS = """<!DOCTYPE html><meta charset="utf-8"><iframe style="width:390px;height:800px"></iframe>
<script>
const frame = document.querySelector("iframe");
const loaded = (start) => new Promise((done) => { frame.onload = done; start(); });
const all = (selector) => [...frame.contentDocument.querySelectorAll(selector)];
const one = (selector) => all(selector)[0];
const shown = (selector) => all(selector).filter((part) => part.getClientRects().length);
function choose(choices) {
  for (const field of all("#filters select, #filters [type=search]")) {
    field.value = choices[field.name] ?? "";
    field.dispatchEvent(new Event("input", { bubbles: true }));
  }
  return [one("#count").value, shown("#errors .card").length];
}
(async () => {
  await loaded(() => (frame.src = "PAGE"));
  const seen = {};
  USER
  return seen;
})().catch((error) => String(error)).then((seen) =>
  console.log("SEEN" + [...JSON.stringify(seen)].map((sign) => sign.codePointAt(0)).join(".")));
</script>"""
LONG = "an uncommonly long name of a class, which differs only at its end: "
CLASSES = ["<script>", "traffic light", "红绿灯和其他各种交通信号设备以及道路标志牌"]


def command(browser, profile):
    names = {"chromium": ("chromium", "chromium-browser"), "firefox": ("firefox-esr", "firefox")}
    if not (program := next(filter(None, map(shutil.which, names[browser])), None)):
        pytest.skip(f"{browser} is not on PATH")
    profile.mkdir(exist_ok=True)
    if browser == "firefox":
        lines = (f'user_pref("{name}", {json.dumps(to)});' for name, to in FIREFOX_SETTINGS.items())
        (profile / "user.js").write_text("\n".join(lines))
        return [program, "--headless", "--no-remote", "--profile", profile]
    as_root = hasattr(os, "geteuid") and os.geteuid() == 0
    flags = CHROMIUM_FLAGS.split()
    return [program, *flags, f"--user-data-dir={profile}", *["--no-sandbox"] * as_root]


@pytest.fixture(params=["chromium", "firefox"])
def use(request, tmp_path):
    """Runs a script against a page, and gives what it put in `seen`."""

    def run(page, script):
        harness = tmp_path / "harness.html"
        harness.write_text(HARNESS.replace("PAGE", page.as_uri()).replace("USER", script), "utf-8")
        words = [*command(request.param, tmp_path / "profile"), harness.as_uri()]
        output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        with subprocess.Popen(words, text=True, errors="replace", **output) as browser:
            (patience := threading.Timer(120, browser.terminate)).start()
            found = next(
                filter(None, (re.search(r"SEEN([\d.]+)", n) for n in browser.stdout)), None
            )
            patience.cancel()
            browser.terminate()
        return json.loads("".join(chr(int(code)) for code in found[1].split(".")))

    return run


@pytest.fixture
def review(tmp_path):
    """On each of 20 images: 30 small cats and a dog are missed, and a bird is found twice."""
    labels, predictions = [], []
    for image in range(1, 21):
        on = {"image_id": image}
        labels += [("cat", [8 * n, 0, 5, 5], on) for n in range(30)]
        labels += [("dog", [0, 20, 100, 100], on), ("bird", [150, 50, 50, 50], on)]
        predictions += [
            ("bird", [150 + n, 50, 50, 50], on | {"score": 0.9 - n / 9}) for n in (0, 1)
        ]
        photo(tmp_path / f"{image}.jpg", (240, 200))
    review = labelproof.open(*write_pair(tmp_path, labels, predictions, images=20))
    review.classes[:] = CLASSES
    repeated = review.comparison.duplicates(0)
    review.triage.judge(repeated, Verdict.UNSURE)
    review.triage.comment(review.triage.subjects(repeated), "Two kittens? =1+1 (x")
    return review


def test_every_error_can_be_reached_and_found(review, use, tmp_path):
    labelproof.write_report(review, page := tmp_path / "r.html", max_errors=12)
    foreign = "<script>document.title = 'changed'</script></body>"
    page.write_text(page.read_text("utf-8").replace("</body>", foreign), "utf-8")
    seen = use(
        page,
        """
        seen.title = frame.contentDocument.title;
        seen.all = choose({});
        one("#errors .more button").click();
        seen.more = shown("#errors .card").length;
        const hash = one("#errors .card").id;
        const searches = ["=1+1 KITTEN (x", "unsure", "信号", "7.jpg", "#601", "plicate", hash];
        seen.found = [...searches, hash.slice(2, 9)].map((text) => choose({ text })[1]);
        seen.small = choose({ type: "miss", class: "<script>", size: "small" });
        one("#filters [name=grouped]").click();
        await loaded(() => frame.contentWindow.location.reload());
        seen.reloaded = [one("#count").value, shown("#errors .cards > h3").length];
        seen.named = one("#errors .filter-name").textContent;
        one("#summary a[data-filter*=duplicate]").click();
        all("#errors .card").at(-1).click();
        const [place, facts] = [one("dialog .place"), one("dialog .facts")];
        seen.whole = [one("dialog").open, place.getAttribute("d"), facts.innerText];
        one("#errors .card").click();
        seen.photo = one("dialog image").getAttribute("href").slice(0, 15);
        one("dialog").close();
        frame.contentWindow.print = () => (seen.printed = all("#errors .card").length);
        choose({});
        one("#filters [name=print]").click();
        await new Promise((done) => setTimeout(done, 300));
        const table = one("#classes table");
        const sort = () => (table.rows[0].cells[1].click(), table.rows[1].cells[0].innerText);
        seen.sorted = [sort(), sort()];
        """,
    )
    assert seen["title"].startswith("pred.json")
    assert (seen["all"], seen["more"]) == (["12 of 640 have a picture.", 300], 600)
    assert seen["found"] == [1, 1, 20, 32, 1, 0, 1, 0]
    assert re.fullmatch(r"600 of 640 fit the filter. \d of 600 have a picture.", seen["small"][0])
    assert seen["reloaded"] == [seen["small"][0], 10]
    assert seen["named"] == "Filter: Miss · <script> · Small"
    assert seen["whole"][:2] == [True, "M151 50H201V100H151Z"]
    assert "151, 50, 201, 100" in seen["whole"][2]
    assert (seen["photo"], seen["printed"]) == ("data:image/jpeg", 12)
    assert seen["sorted"] == [CLASSES[0], CLASSES[2]]


def test_a_folder_shows_every_picture_and_reads_on_a_phone(review, use, tmp_path):
    review.classes[:2] = LONG + "one", LONG + "two"
    labelproof.write_report(review, tmp_path / "out")
    seen = use(
        tmp_path / "out/index.html",
        r"""
        seen.count = choose({});
        one("#errors .more button").click();
        const last = all("#errors .card img").at(-1);
        await last.decode();
        seen.picture = last.naturalWidth;
        seen.width = frame.contentDocument.documentElement.scrollWidth;
        const scale = (part) => part.getScreenCTM?.().a ?? 1;
        const size = (part) => parseFloat(frame.contentWindow.getComputedStyle(part).fontSize);
        const texts = shown("figure :is(text, dt, span, td)");
        seen.smallest = Math.min(...texts.map((part) => size(part) * Math.abs(scale(part) || 1)));
        seen.names = [...new Set(all("figure dt, .matrix th").map((part) => part.textContent))];
        one("#classes .scroll").scrollLeft = 999;
        const name = one("#classes tbody th");
        seen.name = ["left", "right"].map((edge) => name.getBoundingClientRect()[edge]);
        seen.broken = shown("#classes tbody th span, .rows dt, .worst dt a, .card h3 span")
          .slice(0, 99)
          .flatMap(({ firstChild: text }) => [...text.data.matchAll(/[a-z]+/gi)].filter((word) => {
            const range = new Range();
            range.setStart(text, word.index);
            range.setEnd(text, word.index + word[0].length);
            return new Set([...range.getClientRects()].map((line) => line.top)).size > 1;
          }));
        """,
    )
    assert (seen["count"], seen["picture"]) == (["640 of 640 have a picture.", 300], 320)
    assert seen["width"] <= 390
    assert seen["smallest"] >= 10
    assert set(review.classes) <= set(seen["names"])
    assert 0 <= seen["name"][0] < seen["name"][1] < 250
    assert seen["broken"] == []
