"""Time, memory and results of the studies on real cohorts.

python benchmarks/studies.py OUT_FOLDER [STUDY_NAME ...]
"""

import sys
from pathlib import Path

from measure import ONCOLOOM, SHARED, measure

from oncoloom import open_results

if __name__ == "__main__":
    out, *names = sys.argv[1:]
    for name in names or sorted(file.stem for file in (SHARED / "studies").glob("*.toml")):
        study, folder = SHARED / "studies" / f"{name}.toml", Path(out) / name
        print(
            f"\n{name}: {measure(*ONCOLOOM, 'run', study, '--out', folder, '--force', '--quiet')}"
        )
        results = open_results(folder)
        print(results.manifest["seconds"], results, sep="\n")
        shown = "metric in ['auroc', 'mcc', 'accuracy'] and within == ''"
        table = results.table("metrics").query(shown)
        keys = ["cohort", "seed", "model", "n_genes"]
        print(
            table.pivot(index=keys, columns="metric", values="value").round(3).to_string(),
            flush=True,
        )
