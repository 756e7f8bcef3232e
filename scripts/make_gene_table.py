"""Make the packaged gene table from HGNC's complete set, which is CC0.

oncoloom fetch hgnc --out hgnc
python scripts/make_gene_table.py hgnc/hgnc_complete_set.txt
"""

import gzip
import sys
from pathlib import Path

import pandas as pd

TARGET = Path(__file__).parents[1] / "src" / "oncoloom" / "cohort" / "hgnc.tsv.gz"
COLUMNS = {
    "symbol": "symbol",
    "entrez_id": "entrez",
    "ensembl_gene_id": "ensembl",
    "prev_symbol": "previous",
    "alias_symbol": "aliases",
    "location": "band",
}


def compact_table(complete_set: Path) -> bytes:
    genes = pd.read_csv(complete_set, sep="\t", dtype=str, keep_default_na=False)
    genes = genes[genes["status"] == "Approved"][list(COLUMNS)].rename(columns=COLUMNS)
    return genes.sort_values("symbol").to_csv(sep="\t", index=False, lineterminator="\n").encode()


if __name__ == "__main__":
    TARGET.write_bytes(gzip.compress(compact_table(Path(sys.argv[1])), mtime=0))
