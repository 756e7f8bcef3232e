"""Reading speed and memory: python benchmarks/reading.py [matrix] [depmap] [star] [one]

Each reader runs in a fresh process. Time and peak memory are counted from after its imports.
The simulated files take a minute or two to write, and are kept in the temporary folder.
"""

import gzip
import json
import subprocess
import sys
import tempfile
import uuid
from pathlib import Path

import numpy as np
import pandas as pd

import oncoloom.cohort
from oncoloom.runtime.atomic import written_whole

FILES = Path(tempfile.gettempdir()) / "oncoloom-reading-benchmark"
HGNC = pd.read_csv(Path(oncoloom.cohort.__file__).with_name("hgnc.tsv.gz"), sep="\t", dtype=str)
PANDAS = "import pandas as pd", "pd.read_csv(path, sep=separator, index_col=0)"
ONCOLOOM = "from oncoloom import read_expression", "read_expression(path).expression"
TIMED = """
import json, resource, sys, time, psutil, pandas
path, separator = sys.argv[1:]
before_import = time.perf_counter()
{0}
resident, start = psutil.Process().memory_info().rss, time.perf_counter()
shape = {1}.shape
end = time.perf_counter()
unit = 1 if sys.platform == "darwin" else 1024
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit
print(json.dumps([end - start, end - before_import, peak - resident, shape]))
"""


def ensembl_ids(count: int) -> list[str]:
    """Known ids and, as in GENCODE, a third that HGNC does not name."""
    known = HGNC["ensembl"].dropna().tolist()[: count * 2 // 3]
    unknown = [f"ENSG009{number:08d}" for number in range(count - len(known))]
    return [f"{id_}.7" for id_ in known + unknown]


def counts(rng: np.random.Generator, means: np.ndarray, samples: int) -> np.ndarray:
    return rng.poisson(means[:, None] * rng.gamma(4, 0.25, (len(means), samples)))


def write_matrix(path: Path) -> None:
    rng, ids = np.random.default_rng(0), ensembl_ids(60_000)
    with gzip.open(path, "wt", compresslevel=1) as file:
        file.write("\t".join(["gene_id", *(f"S{number}" for number in range(1900))]) + "\n")
        for start in range(0, len(ids), 1000):
            rows = counts(rng, rng.lognormal(2.5, 3, 1000).clip(0, 5e5), 1900).tolist()
            for id_, row in zip(ids[start:], rows, strict=False):
                file.write("\t".join([id_, *map(str, row)]) + "\n")


def write_depmap(path: Path) -> None:
    rng, genes = np.random.default_rng(0), HGNC.dropna(subset="entrez").head(19_193)
    means = rng.lognormal(1.5, 2.5, len(genes))
    with path.open("w") as file:
        file.write(",".join(["", *(genes["symbol"] + " (" + genes["entrez"] + ")")]) + "\n")
        for line in range(1500):
            row = np.log2((means * rng.gamma(2, 0.5, len(genes))).round(2) + 1).tolist()
            file.write(",".join([f"ACH-{line:06d}", *map(repr, row)]) + "\n")


def write_star(folder: Path) -> None:
    """500 files in the portal's layout, with 10 different contents."""
    rng, ids = np.random.default_rng(0), ensembl_ids(60_660)
    names = HGNC.dropna(subset="ensembl")["symbol"].tolist()[: len(ids) * 2 // 3]
    names += [f"AC{number:06d}.1" for number in range(len(ids) - len(names))]
    texts, sheet = [], []
    for reads in counts(rng, rng.lognormal(2.5, 3, len(ids)).clip(0, 5e5), 10).T:
        table = pd.DataFrame({"gene_id": ids, "gene_name": names, "gene_type": "protein_coding"})
        table = table.assign(
            unstranded=reads, stranded_first=reads // 2, stranded_second=reads // 2
        )
        for unit in ("tpm", "fpkm", "fpkm_uq"):
            table[f"{unit}_unstranded"] = reads / reads.sum() * 1e6
        rows = table.to_csv(sep="\t", index=False, float_format="%.4f")
        texts.append("# gene-model: GENCODE v36\n" + rows)
    for number in range(500):
        file_id = str(uuid.UUID(int=number))
        name = f"{file_id}.rna_seq.augmented_star_gene_counts.tsv"
        (folder / file_id).mkdir(parents=True)
        (folder / file_id / name).write_text(texts[number % 10])
        sheet.append({"File ID": file_id, "File Name": name, "Sample ID": f"S{number}"})
    pd.DataFrame(sheet).to_csv(folder / "gdc_sample_sheet.tsv", sep="\t", index=False)


def write_one(path: Path) -> None:
    genes = HGNC["symbol"].sample(20_000, random_state=0)
    reads = np.random.default_rng(0).lognormal(4, 2, len(genes)).round().astype(int)
    pd.DataFrame({"gene": genes, "S1": reads}).to_csv(path, sep="\t", index=False)


PARTS = {
    "matrix": ("counts.tsv.gz", write_matrix, "\t"),
    "depmap": ("depmap.csv", write_depmap, ","),
    "star": ("star", write_star, ""),
    "one": ("one.tsv", write_one, ""),
}


def timed(reader: tuple[str, str], path: Path, separator: str) -> list:
    words = [sys.executable, "-c", TIMED.format(*reader), str(path), separator]
    return json.loads(subprocess.run(words, check=True, stdout=subprocess.PIPE).stdout)


def main(parts: list[str]) -> None:
    print("part    samples x genes   file MB   seconds   with import   memory / array   pandas")
    for part in parts or PARTS:
        name, write, separator = PARTS[part]
        if not (path := FILES / name).exists():
            with written_whole(path) as partial:
                write(partial)
        size = sum(file.stat().st_size for file in [path, *path.glob("*/*")]) / 1e6
        seconds, with_import, memory, (samples, genes) = timed(ONCOLOOM, path, separator)
        ratio = f"{memory / (4 * samples * genes):.2f}" if samples > 1 else "-"
        line = f"{part:<7} {samples:>6,} x {genes:<7,} {size:>8.1f} {seconds:>9.2f}"
        line += f" {with_import:>13.2f} {ratio:>16}"
        if separator:
            slow = timed(PANDAS, path, separator)[0]
            line += f"   {slow:.2f} s, {slow / seconds:.1f} times as long"
        print(line, flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
