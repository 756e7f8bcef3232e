import gzip
import runpy
from pathlib import Path

import pandas as pd
import pytest

from oncoloom.cohort.genes import current_symbols, cytobands, match_genes


@pytest.mark.parametrize(
    ("written", "symbol", "how"),
    [
        ("ENSG00000182378.14_PAR_Y", "PLCXD1", "ensembl"),
        ("ENSG00000141510|TP53", "TP53", "ensembl"),
        ("?|7157", "TP53", "entrez"),
        ("OLDNAME (7157)", "TP53", "entrez"),
        (7157.0, "TP53", "entrez"),
        ("C1ORF35", "C1orf35", "symbol"),
        ("HER2", "ERBB2", "aliases"),
        ("Sep-09", "SEPTIN9", "date"),
        ("2024-03-05 00:00:00", "MARCHF5", "date"),
        ("1-Mar", "1-Mar", "lost"),
        ("3/9/2024", "3/9/2024", "lost"),
        ("Actb", "Actb", ""),
        ("ENSG00900000001.4", "ENSG00900000001", ""),
    ],
)
def test_one_identifier(written, symbol, how):
    assert [found.tolist() for found in match_genes([written])] == [[symbol], [how]]


def test_no_identifiers_and_unknown_bands():
    assert current_symbols([]) == []
    assert cytobands(["MYC", "nothing"]).isna().tolist() == [False, True]


def test_against_a_plain_look_up_in_the_complete_set(shared_data):
    hgnc = pd.read_csv(shared_data / "reference/hgnc_complete_set.txt.gz", sep="\t", dtype=str)
    assert current_symbols(hgnc["symbol"]) == hgnc["symbol"].tolist()
    for column in ("entrez_id", "ensembl_gene_id"):
        known = hgnc.dropna(subset=column).drop_duplicates(column, keep=False)
        assert current_symbols(known[column]) == known["symbol"].tolist()
    old = hgnc.set_index("symbol")["prev_symbol"].dropna().str.upper().str.split("|").explode()
    old = old[old.str.fullmatch(r"(?!LOC)[A-Z][A-Z\d]+") & ~old.isin(hgnc["symbol"].str.upper())]
    shared = old.index.to_series().groupby(old.to_numpy()).transform("nunique").to_numpy() > 1
    assert current_symbols(old[~shared]) == old.index[~shared].tolist()
    assert current_symbols(old[shared]) == old[shared].tolist()


def test_the_packaged_table_is_what_its_script_makes(shared_data):
    script = runpy.run_path(str(Path(__file__).parents[2] / "scripts" / "make_gene_table.py"))
    made = script["compact_table"](shared_data / "reference/hgnc_complete_set.txt.gz")
    assert gzip.decompress(script["TARGET"].read_bytes()) == made
