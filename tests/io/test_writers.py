import numpy as np
import pandas as pd
import pytest

from oncoloom.io import writers
from oncoloom.io.writers import write_table


def test_formulas_stay_text_and_numbers_stay_numbers(tmp_path):
    names = ["=1+1", "+cmd|x", "-2+3", "@SUM(A1)", " =A1", "-1.5", "-", "TP53"]
    write_table(pd.DataFrame({"=name": names, "value": -1.5}), tmp_path / "t.tsv")
    back = pd.read_csv(tmp_path / "t.tsv", sep="\t")
    assert back["'=name"].tolist() == [*(f"'{name}" for name in names[:5]), *names[5:]]
    assert (back["value"] == -1.5).all()


@pytest.mark.parametrize(
    ("name", "separator"), [("t.tsv", "\t"), ("t.csv", ","), ("t.tsv.gz", "\t")]
)
def test_pandas_reads_back_what_was_written(tmp_path, monkeypatch, name, separator):
    monkeypatch.setattr(writers, "_CELLS_AT_ONCE", 8)
    monkeypatch.setattr(writers, "_FEWEST_ROWS", 1)
    frame = pd.DataFrame(
        {
            "text": ["a\tb", 'say "x", y', "two\nlines", np.nan],
            "p": [1e-300, 1 / 3, np.nan, np.inf],
            "n": [1, 2, 3, 4],
            "flag": [True, False, True, True],
        },
        pd.Index(list("wxyz"), name="gene"),
    )
    write_table(frame, tmp_path / name)
    back = pd.read_csv(tmp_path / name, sep=separator, index_col=0)
    pd.testing.assert_frame_equal(back, frame)
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_an_empty_table_keeps_its_header(tmp_path):
    write_table(pd.DataFrame(columns=["a", "b"]), tmp_path / "t.tsv")
    assert (tmp_path / "t.tsv").read_text() == "a\tb\n"
