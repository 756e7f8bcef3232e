import gzip

import pandas as pd
import pytest

from oncoloom.errors import InputError
from oncoloom.io import text
from oncoloom.io.ppi import read_interactions

LINKS = (
    "protein1 protein2 combined_score\n"
    "9606.ENSP01 9606.ENSP02 700\n9606.ENSP02 9606.ENSP01 700\n"
    "9606.ENSP01 9606.ENSP03 699\n9606.ENSP03 9606.ENSP02 999\n"
)
INFO = (
    "#string_protein_id\tpreferred_name\tprotein_size\tannotation\n"
    '9606.ENSP01\tTP53\t393\tA 5\' "odd" note; with, marks\n'
    "9606.ENSP02\tMDM2\t491\tText\n9606.ENSP03\tKIAA1199\t1361\tText\n"
)
EDGES = [["CEMIP", "MDM2", 999], ["MDM2", "TP53", 700]]


@pytest.fixture
def links(tmp_path):
    file = tmp_path / "9606.protein.links.v12.0.txt.gz"
    file.write_bytes(gzip.compress(LINKS.encode()))
    return file


def test_bulk_links_find_their_info_file(links):
    with pytest.raises(InputError, match=r"Download 9606\.protein\.info\.v12\.0\.txt\.gz"):
        read_interactions(links)
    links.with_name("9606.protein.info.v12.0.txt").write_text(INFO)
    assert read_interactions(links).edges.to_numpy().tolist() == EDGES


def test_an_info_file_of_another_version_is_refused(links):
    info = links.with_name("names.txt")
    info.write_text(INFO.replace("ENSP03", "ENSP09"))
    with pytest.raises(InputError, match="same STRING version"):
        read_interactions(links, info=info)


@pytest.mark.parametrize("min_score", [0.7, 700])
@pytest.mark.parametrize("scores", [(700, 999, 699, 1, 999), (0.7, 0.999, 0.699, 0.001, 1)])
def test_either_scale_with_repeats_and_loops(scores, min_score):
    ends = {
        "node1": ["TP53", "MDM2", "TP53", "APC", "CEMIP"],
        "node2": ["MDM2", "CEMIP", "APC", "MYC", "KIAA1199"],
    }
    found = read_interactions(pd.DataFrame(ends | {"score": scores}), min_score=min_score)
    assert (found.edges.to_numpy().tolist(), found.min_score) == (EDGES, 700)


def test_reading_in_blocks_changes_nothing(tmp_path, monkeypatch):
    rows = [f"G{n}\tG{n * 7 % 300}\t{n * 37 % 1000}\n" for n in range(300)]
    file = tmp_path / "edges.tsv"
    file.write_text("#node1\tnode2\tcombined_score\n" + "".join(rows))
    whole = read_interactions(file).edges
    monkeypatch.setattr(text, "BLOCK_BYTES", 500)
    pd.testing.assert_frame_equal(read_interactions(file).edges, whole)
    assert len(whole) > 50


def test_a_file_without_scores_keeps_every_edge():
    found = read_interactions(pd.DataFrame({"source": ["TP53"], "target": ["MDM2"]}))
    assert (len(found.edges), found.min_score) == (1, None)


@pytest.mark.parametrize(
    ("rows", "message"),
    [("TP53\tMDM2\t400\n", "no score above 400"), ("A\tB\t900\nA\tC\t900\nA\tD", "cut short")],
)
def test_unusable_files_are_refused(tmp_path, rows, message):
    file = tmp_path / "edges.tsv"
    file.write_text("protein1\tprotein2\tcombined_score\n" + rows)
    with pytest.raises(InputError, match=message):
        read_interactions(file)


def test_real_files(shared_data):
    file = shared_data / "formats/string_interactions.tsv"
    export = read_interactions(file, min_score=0).edges.set_index(["gene1", "gene2"])["score"]
    assert 2 * len(export) == len(pd.read_csv(file, sep="\t"))
    assert export["AKT1", "MAPK1"] == 988
    with pytest.raises(InputError, match=r"protein\.info\.v12\.0"):
        head = shared_data / "formats/transcribed/9606.protein.links.v12.0.head.txt"
        read_interactions(head, min_score=150)
