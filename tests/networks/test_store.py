"""Filling, resuming and reading a store."""

import errno
import json
import shutil
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import oncoloom
from oncoloom.errors import InputError
from oncoloom.networks import build as building
from oncoloom.networks.resources import Size
from oncoloom.networks.sample_network import SampleNetwork
from oncoloom.networks.settings import Settings


@pytest.fixture
def build(simulate, tmp_path):
    expression, edges = simulate()

    def run(name="n.zarr", expression=expression, **options):
        options = {"unit": "scaled", "quiet": True} | options
        return oncoloom.build_networks(expression, edges, out=tmp_path / name, **options)

    return run


def test_xarray_opens_it_and_unfinished_samples_are_not_numbers(build, simulate):
    store = build(only=["s001", "s004"])
    opened = xr.open_zarr(store.path)
    members = oncoloom.fit_networks(*simulate(), unit="scaled", quiet=True).members()
    done = {"sample": ["s001", "s004"]}
    assert opened["weights"].dims == ("sample", "tf", "gene")
    assert np.array_equal(opened["weights"].sel(done), members.sel(done))
    assert opened["weights"].drop_sel(done).isnull().all()
    assert list(opened["sample"][opened["finished"].values].values) == done["sample"]
    for axis, over in (("gene", "tf"), ("tf", "gene")):
        summed = members.sel(done).sum(over)
        np.testing.assert_allclose(opened[f"{axis}_targeting"].sel(done), summed, atol=1e-4)
    with pytest.raises(InputError, match="not finished"):
        store.network("s000")


def test_parts_fill_one_store_and_finished_samples_are_kept(build):
    whole = build("whole.zarr")
    first = build(part="1/2")
    assert list(first.finished()) == list(whole.samples[::2])
    kept = (first.path / "weights/c.0.0.0").stat().st_mtime_ns
    (first.path / "weights/c.2.0.0").write_bytes(b"cut short by a power failure")
    (first.path / "weights/.partial-1-c.2.0.0").touch()
    build(part="2/2")
    both = build()
    assert np.array_equal(both.weights(whole.samples), whole.weights(whole.samples))
    assert (first.path / "weights/c.0.0.0").stat().st_mtime_ns == kept
    assert not list(first.path.glob("*/.partial-*"))


def test_two_jobs_at_once_and_one_of_them_killed(simulate, tmp_path):
    expression, edges = simulate(5, 300, 300)
    files = tmp_path / "x.tsv", tmp_path / "p.tsv"
    expression.to_csv(files[0], sep="\t")
    edges.to_csv(files[1], sep="\t", index=False)
    out = tmp_path / "n.zarr"
    words = [sys.executable, "-m", "oncoloom", "networks", "--expression", files[0], "--prior"]
    words += [files[1], "--out", out, "--unit", "scaled", "--quiet", "--jobs", "1", "--part"]
    with subprocess.Popen([*words, "1/2"]) as killed, subprocess.Popen([*words, "2/2"]) as other:
        while not (out / "finished/c.4").exists() and killed.poll() is None:
            time.sleep(0.002)
        killed.kill()
    assert other.returncode == 0
    assert 150 < len(oncoloom.open_networks(out).finished()) < 300
    resumed = oncoloom.build_networks(*files, out=out, unit="scaled", quiet=True)
    expected = oncoloom.fit_networks(*files, unit="scaled", quiet=True).members()
    assert np.array_equal(resumed.weights(resumed.samples), expected)


def test_a_full_disk_leaves_no_sample_half_finished(build, monkeypatch):
    store, write = build(first=1), Path.write_bytes

    def failing(path, content):
        if path.parent.name == "tf_targeting":
            raise OSError(errno.ENOSPC, "No space left on device")
        return write(path, content)

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(Path, "write_bytes", failing)
        build()
    assert list(store.finished()) == ["s000"]
    assert len(build().finished()) == 12


def test_other_inputs_and_other_content_are_refused(build, simulate, tmp_path):
    earlier = build(first=1)
    with pytest.raises(InputError, match="other inputs"):
        build(expression=simulate(seed=1)[0])
    with pytest.raises(InputError, match="other alpha"):
        build(alpha=0.2)
    assert build(alpha=0.2, force=True).attrs["alpha"] == 0.2
    with pytest.raises(InputError, match="Another run replaced"):
        earlier.write(3, SampleNetwork.of(earlier.aggregate.to_numpy(), "float32"))
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/notes.txt").touch()
    for name in ("mine", "mine/notes.txt"):
        with pytest.raises(InputError, match="never overwritten"):
            build(name, force=True)


def test_shuffled_gene_rows_are_the_same_inputs(build, simulate):
    build(first=1)
    assert len(build(expression=simulate()[0].iloc[:, ::-1], first=2).finished()) == 2


def test_targeting_only(build):
    small, full = build("small.zarr", targeting_only=True), build()
    pd.testing.assert_frame_equal(small.targeting("gene"), full.targeting("gene"))
    assert "weights" not in xr.open_zarr(small.path)
    with pytest.raises(InputError, match="targeting scores only"):
        small.network("s000")


def test_what_cannot_fit_is_refused_before_any_work(build, monkeypatch, tmp_path):
    with monkeypatch.context() as patch, pytest.raises(InputError, match="of memory"):
        patch.setattr(building, "available_bytes", lambda: 1000)
        build()
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=1000))
    with pytest.raises(InputError, match="of disk"):
        build()
    assert not (tmp_path / "n.zarr").exists()


def test_the_forecast_offers_low_rank_only_where_it_helps(simulate, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(Size, "core_seconds", lambda _, s, *__: {"exact": 1e4}.get(s.method, 1))
    for genes, offered in ((100, False), (300, True)):
        out = tmp_path / str(genes)
        oncoloom.build_networks(*simulate(5, genes, 20), out=out, unit="scaled")
        assert ("`lowrank` would take" in capsys.readouterr().err) == offered


def test_memory_does_not_grow_with_the_cores():
    assert Size(600, 20_000, 500).lanes(Settings(), 64) == 1
    assert Size(9, 1000, 500).lanes(Settings(), 64) == 64


def test_the_first_format_still_opens_and_a_later_one_is_refused(tmp_path):
    saved = Path(__file__).with_name("format_1.zarr")
    store = oncoloom.open_networks(saved)
    assert list(store.finished()) == ["s000", "s001"]
    network = store.network("s001")
    assert np.array_equal(network, xr.open_zarr(saved)["weights"].sel(sample="s001"))
    assert network.loc["reg002", "gene0005"] == pytest.approx(1.8111713)
    later = shutil.copytree(saved, tmp_path / "later.zarr")
    metadata = json.loads((later / "zarr.json").read_bytes())
    metadata["attributes"]["format_version"] = 3
    (later / "zarr.json").write_text(json.dumps(metadata))
    with pytest.raises(InputError, match="Upgrade"):
        oncoloom.open_networks(later)
