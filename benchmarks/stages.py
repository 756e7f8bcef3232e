"""Every stage through the command line and the API, with peak memory.

    python benchmarks/stages.py [startup | usual | samples | genes]

``usual`` is 500 samples x 6,000 genes; ``samples`` has 20,000 samples, and ``genes`` 60,000 genes.
"""

import statistics
import sys
import tempfile
from pathlib import Path

import pandas as pd
from measure import ONCOLOOM, measure

import oncoloom
from oncoloom.io.writers import write_table
from oncoloom.study.simulate import write_demo_study

SHAPES = {"usual": (500, 6000), "samples": (20_000, 6000), "genes": (500, 60_000)}
API = "import sys, oncoloom; oncoloom.run(sys.argv[1], out=sys.argv[2], quiet=True)"


def time_study(name, folder):
    study = write_demo_study(folder / name, 1, *SHAPES[name])
    ways = {"command": (*ONCOLOOM, "run", study, "--quiet", "--out")}
    if name == "usual":
        ways["API"] = (sys.executable, "-c", API, study)
    for way, words in ways.items():
        out = folder / f"{name}-{way}"
        first, again = measure(*words, out), measure(*words, out)
        seconds = oncoloom.open_results(out).manifest["seconds"]
        yield (
            f"{name} ({way})",
            seconds
            | {
                "start, reading, report": first.seconds - sum(seconds.values()),
                "whole": first.seconds,
                "second run": again.seconds,
                "peak GB": first.gigabytes,
                "report MB": (out / "report.html").stat().st_size / 1e6,
            },
        )


def startup(folder):
    drawn = oncoloom.simulate_cohort(100, 20_000, effect=1.5)
    cohort = {
        "expression": drawn.counts,
        "samples": drawn.samples,
        "label": "label",
        "positive": "tumor",
    }
    oncoloom.run({"cohort": cohort, "classify": {"folds": 2}}, out=folder / "run", quiet=True)
    write_table(drawn.counts[:1].T, folder / "one.tsv")
    predict = ("predict", folder / "run", folder / "one.tsv", "--quiet", "--out", folder / "p.tsv")
    commands = {
        "--help": ("--help",),
        "predict, final": predict,
        "predict, xgboost": (*predict, "--model", "xgboost"),
    }
    for name, words in commands.items():
        median = statistics.median(
            measure(*ONCOLOOM, *words, silent=True).seconds for _ in range(5)
        )
        print(f"{name}: {median:.2f} s")
    print(f"demo: {measure(*ONCOLOOM, 'demo', '--out', folder / 'demo', '--quiet')}")


if __name__ == "__main__":
    parts = sys.argv[1:] or ["startup", *SHAPES]
    with tempfile.TemporaryDirectory() as scratch:
        if "startup" in parts:
            startup(Path(scratch))
        found = [
            pair for name in parts if name in SHAPES for pair in time_study(name, Path(scratch))
        ]
    if found:
        print(pd.DataFrame(dict(found)).round(1).to_string())
