import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from oncoloom.errors import InputError
from oncoloom.io.gene_list import read_gene_list

GENES = ("TP53", "APC", "KRAS")


@pytest.mark.parametrize(
    "text",
    [
        "TP53\nAPC\nKRAS",
        "Gene Symbol\r\n tp53 \r\n\r\nAPC\r\nKRAS\r\n",
        "# my genes\nTP53\nAPC\nKRAS\n",
        "My best genes\nTP53\nAPC\nKRAS\n",
        "Table S2\n\ngene\nTP53\nAPC\nKRAS\n",
        '"x"\n"TP53"\n"APC"\n"KRAS"\n',
        '"","x"\n"1","TP53"\n"2","APC"\n"3","KRAS"\n',
        "TP53, APC, KRAS\n",
        "TP53 APC KRAS\n",
        "TP53,\nAPC,\nKRAS\n",
        "TP53, APC,\nKRAS\n",
        "rank;gene;score\n1;TP53;0,5\n2;APC;0,4\n3;KRAS;0,1\n",
        "1\tTP53\t0.5\n2\tAPC\t0.4\n3\tKRAS\t0.1\n",
        "logFC\tp\nTP53\t1\t0.5\nAPC\t2\t0.4\nKRAS\t3\t0.1\n",
        "ENSG00000141510.18\tTP53\nENSG00000134982\tAPC\nENSG00000133703\tKRAS\n",
        "7157\n324\n3845\n",
        "7157, 324, 3845\n",
    ],
)
def test_lists_as_people_write_them(tmp_path, text):
    file = tmp_path / "genes.txt"
    file.write_text(text)
    assert read_gene_list(file).genes == GENES


@pytest.mark.parametrize(
    "source",
    [list(GENES), pd.Series(GENES), pd.DataFrame({"Symbol": GENES}), pd.DataFrame({"p": 1}, GENES)],
)
def test_lists_from_python(source):
    assert read_gene_list(source).genes == GENES


@given(
    genes=st.lists(st.sampled_from([*GENES, "MYC", "NKX2-1", "HLA-A"]), min_size=1, unique=True),
    header=st.sampled_from(["", "gene\n", "SYMBOL\n"]),
    end=st.sampled_from(["\n", "\r\n", "\r", " \n\n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_no_gene_is_lost_or_added(tmp_path_factory, genes, header, end, encoding):
    file = tmp_path_factory.mktemp("list") / "genes.txt"
    file.write_bytes((header + "\n".join(genes)).replace("\n", end).encode(encoding))
    assert read_gene_list(file).genes == tuple(genes)


def test_every_change_is_noted():
    listed = read_gene_list(["KIAA1199", "CEMIP", "UNHEARD1", "1-Mar", "TP53"])
    assert listed.genes == ("CEMIP", "UNHEARD1", "1-Mar", "TP53")
    assert [(note.names, note.left_out) for note in listed.notes] == [
        (("CEMIP",), True),
        (("KIAA1199 -> CEMIP",), False),
        (("UNHEARD1",), False),
        (("1-Mar",), False),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("gene\n", "holds no genes"),
        ("score\n3\n1.5\n", "which column holds the genes"),
        ("up\tdown\nTP53\tAPC\nMYC\tKRAS\n", "which column holds the genes"),
        ("a\tb\n1\t2\n3\t4\n", "which column holds the genes"),
    ],
)
def test_unclear_files_are_refused(tmp_path, text, message):
    file = tmp_path / "genes.txt"
    file.write_text(text)
    with pytest.raises(InputError, match=message):
        read_gene_list(file)
