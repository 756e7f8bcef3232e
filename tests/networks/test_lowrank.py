from dataclasses import replace

import numpy as np
import pytest

import oncoloom
from oncoloom.errors import InputError
from oncoloom.networks import lowrank
from oncoloom.networks.accuracy import check_lowrank
from oncoloom.networks.correlation import Scatter
from oncoloom.networks.cpu import CpuNetwork
from oncoloom.networks.lioness import Background
from oncoloom.networks.panda import normalise
from oncoloom.networks.settings import Settings
from oncoloom.runtime.workers import Workers

LOWRANK = Settings(method="lowrank")


def test_the_start_is_the_normalised_correlation(make_inputs):
    inputs = make_inputs(30, 120)
    scatter, start = Scatter(inputs.expression), normalise(inputs.prior)
    basis = lowrank.Basis(scatter, start)
    weights = start.take(basis.order, axis=1).astype(np.float32)
    coexpression = lowrank.LowRankCoexpression(basis, scatter.without(3), 30)
    terms = coexpression.absorb(CpuNetwork(weights), 0.0)
    whole = normalise(np.corrcoef(np.delete(inputs.expression, 3, 0).T[basis.order]))
    np.testing.assert_allclose(coexpression.diagonal, whole.diagonal(), rtol=1e-5)
    np.fill_diagonal(whole, 0)
    np.testing.assert_allclose(terms.product, weights @ whole, atol=1e-3)
    np.testing.assert_allclose(terms.squares, (whole**2).sum(axis=0), rtol=1e-4)


def test_netzoo_s_toy_data(toy_files):
    model = oncoloom.fit_networks(*toy_files[:2], cooperativity=toy_files[2], quiet=True)
    found = check_lowrank(replace(model.background, settings=LOWRANK), 3, Workers(1))
    assert max(found["relative_error"]) < 0.02
    assert min(found["correlation"]) > 0.9997


def test_many_samples_and_a_gene_that_one_of_them_dominates(make_inputs, deviation_error):
    inputs = make_inputs(50, 400, 300)
    inputs.expression[7, 11] += 200
    new = inputs.expression[:2].sum(axis=0)
    exact = Background.fit(inputs)
    approximate = replace(exact, settings=LOWRANK)
    for sample in (0, 7, new):
        found, expected = (each.networks([sample], 1) for each in (approximate, exact))
        assert deviation_error(found, exact.aggregate, expected, exact.aggregate) < 0.05


def test_the_store_records_the_method_and_its_measured_error(simulate, tmp_path, capsys):
    given = simulate(50, 150)
    store = oncoloom.build_networks(*given, out=tmp_path / "a", method="lowrank", unit="scaled")
    exact = oncoloom.build_networks(*given, out=tmp_path / "b", unit="scaled", quiet=True)
    check = store.attrs["lowrank_check"]
    wanted = exact.network(check["samples"][0]) - exact.aggregate
    gap = store.network(check["samples"][0]) - exact.network(check["samples"][0])
    error = np.linalg.norm(gap) / np.linalg.norm(wanted)
    assert store.attrs["method"] == "lowrank"
    assert check["relative_error"][0] == pytest.approx(error, rel=1e-3)
    assert f"{max(check['relative_error']):.1%}" in capsys.readouterr().err


def test_refusals(simulate, tmp_path):
    options = {"out": tmp_path / "a", "method": "lowrank", "unit": "scaled", "quiet": True}
    with pytest.raises(InputError, match="needs 50 regulators"):
        oncoloom.build_networks(*simulate(9, 150), **options)
    with pytest.raises(InputError, match=r"The limit is 0\.1%"):
        oncoloom.build_networks(*simulate(50, 150), max_error=0.001, **options)
    assert not (tmp_path / "a").exists()
