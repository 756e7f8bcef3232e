import gzip

import pytest

from oncoloom.errors import InputError
from oncoloom.io.gene_sets import read_gene_sets


def test_both_dialects_with_old_symbols_weights_and_entrez_ids(tmp_path):
    text = (
        "MSIGDB\thttp://example.org/MSIGDB\tTP53\tKIAA1199\tTP53\r\n"
        "\r\n"
        "'de novo' folding, in part (GO:1)\t\tAPC,1.0\t\t3845\t\r\n"
        '"saved, by a spreadsheet"\tna\t MYC \tUNHEARD1\t\t\r\n'
        "EMPTY\tno genes\r\n"
    )
    file = tmp_path / "sets.gmt.gz"
    file.write_bytes(gzip.compress(text.encode("utf-8-sig")))
    assert read_gene_sets(file) == {
        "MSIGDB": {"TP53", "CEMIP"},
        "'de novo' folding, in part (GO:1)": {"APC", "KRAS"},
        "saved, by a spreadsheet": {"MYC", "UNHEARD1"},
    }


def test_a_repeated_name_loses_no_set(tmp_path):
    file = tmp_path / "sets.gmt"
    file.write_text("A\t\tTP53\nA\t\tAPC\nA\t\tTP53\n")
    assert read_gene_sets(file) == {"A": {"TP53"}, "A (2)": {"APC"}}


@pytest.mark.parametrize(
    "text", ["", "TP53\nAPC\n", "SET,about,TP53,APC\n", "<html>Sign in</html>"]
)
def test_other_files_are_refused(tmp_path, text):
    file = tmp_path / "sets.gmt"
    file.write_text(text)
    with pytest.raises(InputError, match=r"sets\.gmt holds no gene sets"):
        read_gene_sets(file)


def test_real_files(shared_data):
    enrichr = read_gene_sets(shared_data / "formats/enrichr_GO_BP_2021.gmt")
    assert len(enrichr) == 100
    assert len(enrichr["2-oxoglutarate metabolic process (GO:0006103)"]) == 14
    hallmark = read_gene_sets(shared_data / "reference/gene-sets/h.all.v7.5.1.symbols.gmt.gz")
    assert len(hallmark) == 50
    assert "TP53" in hallmark["HALLMARK_P53_PATHWAY"]
