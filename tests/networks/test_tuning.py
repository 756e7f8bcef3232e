"""How the low-rank method chooses its level, and what its stores do.

`earlier_lowrank` holds a finished store of format 1 by the earlier low-rank method, and its
inputs. It is never made again.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import oncoloom
from oncoloom.errors import InputError
from oncoloom.networks import first_format, tuning
from oncoloom.networks.accuracy import ERRORS, relative_errors
from oncoloom.networks.correlation import Scatter
from oncoloom.networks.lowrank import exceptions
from oncoloom.networks.lowrank.engine import LowRankEngine
from oncoloom.networks.lowrank.levels import LEVELS
from oncoloom.networks.resources import Size

pytestmark = pytest.mark.usefixtures("one_thread")
EARLIER = Path(__file__).with_name("earlier_lowrank")
SHORTENED = 2e-3  # what the check's runs may hide by stopping early
OPTIONS = {"unit": "scaled", "method": "lowrank", "jobs": 1}


@pytest.fixture
def exact_is_slow(monkeypatch):
    """At sizes that a test can afford, the exact method would always be chosen."""
    monkeypatch.setattr(Size, "core_seconds", lambda _, s, *__: {"exact": 1e4}.get(s.method, 1))


@pytest.fixture(scope="module")
def given(simulate):
    return simulate(40, 260, 10)


@pytest.fixture(scope="module")
def exact(given, tmp_path_factory):
    out = tmp_path_factory.mktemp("exact") / "n.zarr"
    return oncoloom.build_networks(*given, out=out, unit="scaled", jobs=1, quiet=True)


def true_errors(store, exact):
    aggregate = exact.aggregate.to_numpy()
    return {
        sample: relative_errors(*(each.weights([sample])[0] - aggregate for each in (exact, store)))
        for sample in store.samples
    }


@pytest.mark.usefixtures("exact_is_slow")
@pytest.mark.parametrize(
    ("wrong", "factor", "passes"), [(1, 1.1, True), (1, 2, False), (3, 1.1, False)]
)
def test_one_sample_a_little_above_the_limit_is_computed_exactly(
    simulate, tmp_path, monkeypatch, capsys, wrong, factor, passes
):
    given, network = simulate(20, 260, 20), LowRankEngine.network
    scatter = Scatter(given[0].to_numpy())
    marks = [scatter.without(member).shift for member in range(wrong)]

    def spoilt(engine, change, scale, base):
        marked = any(np.allclose(change.shift, mark, atol=1e-4) for mark in marks)
        off = {LEVELS[0]: factor}.get(engine.level, 1) if marked else 1
        return network(engine, change, scale * off, base)

    monkeypatch.setattr(LowRankEngine, "network", spoilt)
    monkeypatch.setattr(tuning, "LEVELS", LEVELS[:1])
    monkeypatch.setattr(exceptions, "_ONE_IN", 20)
    options = OPTIONS | {"out": tmp_path / "n", "max_error": 0.08}
    oncoloom.build_networks(*given, first=0, **options)
    store = oncoloom.build_networks(*given, first=2, **options)
    assert ("lowrank_check" in store.attrs) == passes
    if passes:
        assert store.attrs["lowrank_check"]["exact_samples"] == ["s000"]
        assert "leave out s000" in " ".join(capsys.readouterr().err.split())
        exact = oncoloom.build_networks(*given, out=tmp_path / "e", first=2, unit="scaled", jobs=1)
        same = [np.array_equal(*(s.weights([n]) for s in (store, exact))) for n in ("s000", "s001")]
        assert same == [True, False]


@pytest.mark.usefixtures("exact_is_slow")
def test_the_rank_rises_until_every_sample_is_within_the_limit(given, exact, tmp_path, capsys):
    ranks = []
    for limit in (0.2, 0.03):
        store = oncoloom.build_networks(
            *given, out=tmp_path / f"{limit}", max_error=limit, **OPTIONS
        )
        errors, check = true_errors(store, exact), store.attrs["lowrank_check"]
        assert 1e-3 < np.max(list(errors.values())) <= check["estimated_error"] + SHORTENED <= limit
        stored = np.transpose([check[key] for key in ERRORS])
        np.testing.assert_allclose(
            stored, [errors[name] for name in check["samples"]], atol=SHORTENED
        )
        assert f"{stored[:, 2].max():.1%} in regulator" in " ".join(capsys.readouterr().err.split())
        ranks.append(store.attrs["lowrank_plan"]["rank"])
    assert ranks[0] < ranks[1]


@pytest.mark.usefixtures("exact_is_slow")
def test_an_error_in_regulator_targeting_alone_leads_to_the_exact_method(
    given, exact, tmp_path, monkeypatch
):
    network = LowRankEngine.network

    def biased(engine, change, factor, base):
        result = network(engine, change, factor, base)
        return result + 0.1 * (result - base).mean(axis=1, keepdims=True)

    monkeypatch.setattr(LowRankEngine, "network", biased)
    store = oncoloom.build_networks(*given, out=tmp_path / "n", quiet=True, **OPTIONS)
    assert "lowrank_check" not in store.attrs
    assert np.max(list(true_errors(store, exact).values())) == 0


def test_many_samples_may_be_above_the_limit_only_if_cancellation_tells_them_apart():
    errors, cancelled = np.full((12, 3), 0.01), np.ones((12, 3))
    errors[[0, 2], 2], cancelled[:, 2] = 0.3, np.arange(12, 0, -1)
    left = exceptions.exceptions(errors, 0.05, cancelled)
    assert (np.flatnonzero(left.exact).tolist(), left.most_cancellation) == ([0, 1, 2], 9)
    assert exceptions.exceptions(errors, 0.05, None) is None
    assert exceptions.exceptions(errors[::-1], 0.05, cancelled) is None


def test_a_small_problem_is_exact_and_says_so(given, exact, tmp_path, capsys):
    for first in (2, None):
        store = oncoloom.build_networks(*given, out=tmp_path / "n", first=first, **OPTIONS)
        assert "The networks are exact" in capsys.readouterr().err
    assert np.max(list(true_errors(store, exact).values())) == 0


@pytest.mark.usefixtures("exact_is_slow")
def test_a_store_is_finished_as_it_began_here_and_on_a_cluster(given, tmp_path):
    distributed = pytest.importorskip("distributed")
    options = OPTIONS | {"max_error": 0.2, "check_samples": 1, "quiet": True}
    whole = oncoloom.build_networks(*given, out=tmp_path / "whole", **options)
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "protocol": "tcp"}
    with distributed.LocalCluster(
        n_workers=1, threads_per_worker=2, processes=False, **local
    ) as cluster:
        remote = options | {"scheduler": cluster.scheduler_address}
        oncoloom.build_networks(*given, out=tmp_path / "parts", first=4, **remote)
    parts = oncoloom.build_networks(*given, out=tmp_path / "parts", **options)
    assert parts.attrs["lowrank_plan"] == whole.attrs["lowrank_plan"] is not None
    assert np.array_equal(parts.weights(parts.samples), whole.weights(whole.samples))
    with pytest.raises(InputError, match=r"error above 0\.1%.*--force"):
        oncoloom.build_networks(*given, out=tmp_path / "parts", **options | {"max_error": 0.001})


@pytest.mark.parametrize("elsewhere", [False, True])
def test_the_earlier_method_s_store_opens_and_is_never_added_to(tmp_path, monkeypatch, elsewhere):
    path = shutil.copytree(EARLIER / "networks.zarr", tmp_path / "n.zarr")
    files = EARLIER / "expression.tsv", EARLIER / "prior.tsv"
    options = OPTIONS | {"out": path, "targeting_only": True, "max_error": 0.2, "quiet": True}
    if elsewhere:
        monkeypatch.setattr(first_format, "checksum_of", lambda *_: "another processor's")
    kept = oncoloom.open_networks(path).targeting("tf")
    assert kept.shape == (5, 50)
    assert oncoloom.build_networks(*files, **options).targeting("tf").equals(kept)
    (path / "finished/c.4").unlink()
    with pytest.raises(InputError, match=r"earlier low-rank method.*--force"):
        oncoloom.build_networks(*files, **options)
    assert len(oncoloom.open_networks(path).finished()) == 4
    assert len(oncoloom.build_networks(*files, force=True, **options).finished()) == 5


@pytest.mark.usefixtures("exact_is_slow")
def test_a_store_with_an_earlier_plan_opens_and_is_never_added_to(given, tmp_path):
    options = OPTIONS | {"out": tmp_path / "n", "max_error": 0.2, "check_samples": 1, "quiet": True}
    kept = oncoloom.build_networks(*given, first=2, **options).weights(["s001"])
    file = tmp_path / "n" / "zarr.json"
    described = json.loads(file.read_text())
    for key in ("movers", "exact_members", "most_cancellation"):
        del described["attributes"]["lowrank_plan"][key]
    file.write_text(json.dumps(described))
    assert np.array_equal(
        oncoloom.build_networks(*given, first=2, **options).weights(["s001"]), kept
    )
    with pytest.raises(InputError, match=r"earlier low-rank method.*--force"):
        oncoloom.build_networks(*given, **options)
