"""The page in a real browser, with hostile names all through its input."""

import html
import json
import os
import re
import shutil
import subprocess
from unittest import mock

import pytest

import oncoloom

MARKUP = '<img src=x onerror="document.title=1"></script>'
GENES = {
    "SIMG0001": MARKUP,
    "SIMG0002": "$\\frac{$",
    "SIMG0003": "=1+1",
    "SIMG0004": "../../escaped",
}

# Runs inside a frame of the width under test, as Chromium's window has a least width of its own.
PROBE = """<script>onload = () => {
  const table = [...document.querySelectorAll(".searchable")].find((t) => t.querySelector("input"));
  const rows = () => [...table.querySelectorAll(".item:not([hidden])")];
  const column = () => rows().map((row) => row.cells[2].textContent);
  table.querySelectorAll("th")[2].click();
  const sorted = column();
  table.querySelector("input").value = "simg001";
  table.querySelector("input").dispatchEvent(new Event("input"));
  parent.postMessage(JSON.stringify({
    title: document.title,
    overflow: document.documentElement.scrollWidth - innerWidth,
    broken: [...document.images].filter((image) => !image.naturalWidth).length,
    dead: [...document.links].filter((link) => !document.querySelector(link.hash)).length,
    sorted, found: column().length,
  }), "*");
};</script>"""


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    drawn = oncoloom.simulate_cohort(60, 100, planted=12, effect=2, site_bias=0.4)
    names = {"S0001": "=cmd|x", "S0002": MARKUP}
    samples = drawn.samples.rename(names).replace({"tumor": "<b>$t$", "north": "$_{"})
    cohort = {
        "expression": drawn.counts.rename(index=names, columns=GENES),
        "samples": samples.rename(columns={"site": "../<i>site"}),
        "label": "label",
        "positive": "<b>$t$",
        "confounders": "../<i>site",
    }
    classify = {"models": ["logistic", "xgboost"], "folds": 3, "top_genes": [10, 50], "seeds": [1]}
    study = {"title": MARKUP, "cohort": cohort, "classify": classify, "signature": {"sizes": 20}}
    # Python 3.14 cannot pickle a figure that has an axis of text.
    with mock.patch("matplotlib.category.UnitData", side_effect=AssertionError):
        return oncoloom.run(study, out=tmp_path_factory.mktemp("page") / "out", jobs=1, quiet=True)


def test_names_stay_text_in_the_page_tables_figures_and_file_names(results):
    page = results.report.read_text()
    assert not re.search("<img src=x|<b>[$]|<i>", page)
    assert not re.search(r'(src|href)="(?!data:|#)', page)
    cells = [c for f in results.folder.glob("tables/*") for c in re.split("[\t\n]", f.read_text())]
    assert "'=1+1" in cells
    assert not [cell for cell in cells if cell.lstrip('"').startswith("=")]
    assert "$\\frac{$" in (results.folder / "figures" / "heatmap.svg").read_text()
    files = [file.name for file in results.folder.parent.rglob("*")]
    assert all(re.fullmatch(r"[\w.]+", name) and "escaped" not in name for name in files)


@pytest.mark.parametrize("width", [375, 1366])
def test_the_page_works_in_chromium(results, width, tmp_path):
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    (tmp_path / "report.html").write_text(results.report.read_text() + PROBE)
    listener = "<script>onmessage = (event) => document.body.textContent = event.data</script>"
    (tmp_path / "frame.html").write_text(
        f'{listener}<iframe src="report.html" width="{width}"></iframe>'
    )
    offline = ("gpu", "quic", "background-networking", "component-update", "sync")
    flags = ["headless", "no-first-run", "dump-dom", *(f"disable-{name}" for name in offline)]
    flags += ["virtual-time-budget=5000", f"user-data-dir={tmp_path / 'profile'}"]
    flags += ["no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    words = [chromium, *(f"--{flag}" for flag in flags), (tmp_path / "frame.html").as_uri()]
    dom = subprocess.run(words, capture_output=True, text=True, timeout=120, check=True).stdout
    seen = json.loads(html.unescape(re.search("<body>(.*)</body>", dom)[1]))
    statistics = [float(cell) for cell in seen.pop("sorted")]
    assert statistics == sorted(statistics)
    assert seen.pop("overflow") <= 0
    assert seen == {"title": MARKUP, "broken": 0, "dead": 0, "found": 10}
