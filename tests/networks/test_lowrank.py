"""The low-rank method against the exact one, and its parts against whole matrices."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from oncoloom.networks.accuracy import cancellation, relative_errors
from oncoloom.networks.correlation import Scatter
from oncoloom.networks.engines import ExactEngine
from oncoloom.networks.lioness import Background
from oncoloom.networks.lowrank import similarity_change
from oncoloom.networks.lowrank.engine import LowRankEngine
from oncoloom.networks.lowrank.levels import LEVELS
from oncoloom.networks.lowrank.plan import LowRankPlan
from oncoloom.networks.lowrank.recording import Recording
from oncoloom.networks.lowrank.shortened import LateNetworks, ShortenedRuns, last_steps
from oncoloom.networks.lowrank.start import Correlation, principal_axes
from oncoloom.networks.panda import normalise
from oncoloom.networks.settings import Settings
from oncoloom.runtime.workers import Workers

pytestmark = pytest.mark.usefixtures("one_thread")


def planned(inputs, alpha=0.1, level=LEVELS[0]):
    """The exact background, and the low-rank one at a level that no check has chosen."""
    settings, scatter = Settings(alpha=alpha), Scatter(inputs.expression)
    engine = ExactEngine(inputs, scatter, settings)
    recording = Recording.planned([0], scatter, engine.start)
    (aggregate,), steps = engine.run([scatter.unchanged()], None, 1, [recording])
    exact = Background(inputs, settings, aggregate, steps)
    plan = LowRankPlan(level, tuple(recording.distances))
    return exact, replace(exact, settings=replace(settings, method="lowrank"), plan=plan)


def errors(exact, approximate, sample):
    networks = (each.networks([sample], 1)[0] - exact.aggregate for each in (exact, approximate))
    return relative_errors(*networks)


def test_each_kind_of_error_is_measured_on_its_own_sums():
    exact = np.array([[3.0, 0], [0, 4]])
    moved_along_a_row = exact + np.array([[1, -1], [0, 0]])
    np.testing.assert_allclose(relative_errors(exact, moved_along_a_row), [2**0.5 / 5] * 2 + [0])
    assert (relative_errors(exact, exact * np.nan) == np.inf).all()


def test_errors_count_for_more_in_sums_that_cancel():
    np.testing.assert_allclose(cancellation(np.array([[3.0, -2], [0, 0]])), [1, 1, 13**0.5])
    np.testing.assert_allclose(cancellation(np.ones((2, 2))), [1, 0.5**0.5, 0.5**0.5])


@pytest.mark.parametrize(("genes", "samples"), [(120, 12), (40, 60)])
@pytest.mark.parametrize("joins", [False, True])
def test_with_every_axis_the_start_is_the_normalised_correlation(
    make_inputs, genes, samples, joins
):
    values, rng = make_inputs(10, genes, samples).expression, np.random.default_rng(0)
    values[:, :2] = 1
    values[3, 1] = 5  # constant once this sample has left
    scatter, order, new = Scatter(values), rng.permutation(genes), rng.normal(size=genes)
    cohort = np.vstack([values, new]) if joins else np.delete(values, 3, 0)
    whole = pd.DataFrame(cohort[:, order]).corr().fillna(0).to_numpy(copy=True)
    np.fill_diagonal(whole, 1)
    whole = normalise(whole)
    correlation = Correlation(principal_axes(scatter), scatter.unchanged().scale, order)
    start = correlation.start(scatter.including(new) if joins else scatter.without(3), 100)
    np.testing.assert_allclose(start.diagonal, whole.diagonal(), rtol=1e-5)
    np.fill_diagonal(whole, 0)
    np.testing.assert_allclose(start.times(np.eye(genes, dtype="f4")), whole, atol=1e-4)
    np.testing.assert_allclose(start.squares, (whole**2).sum(axis=0), rtol=1e-4)


def test_many_samples_gaps_constant_genes_and_a_gene_that_one_sample_dominates(make_inputs):
    inputs = make_inputs(50, 403, 300)
    values, new = inputs.expression[:-1], inputs.expression[-1].copy()
    values[7, 11] += 200
    values[:, 20:24], values[0, 23], values[:9, 30], values[:, 31] = 2, 3, np.nan, np.nan
    new[5], new[20:23] = np.nan, 2
    cohort = replace(inputs, samples=inputs.samples[:-1], expression=values)
    exact, approximate = planned(cohort, level=LEVELS[1])
    for sample in (0, 7, new):
        assert 1e-4 < errors(exact, approximate, sample).max() < 0.05


def test_genes_that_one_sample_dominates_need_and_get_exact_diagonals(make_inputs):
    inputs, rng = make_inputs(60, 400, 60), np.random.default_rng(0)
    inputs.expression[:] += 2 * rng.normal(size=(60, 1)) * rng.normal(size=400)
    inputs.expression[np.arange(12) // 3, np.arange(12)] += 60
    inputs.prior[:, :12] = 0  # With no edge to hold it, a gene follows its correlations.
    exact, approximate = planned(inputs)
    by_tables = replace(
        approximate, plan=replace(approximate.plan, level=replace(LEVELS[0], movers=0))
    )
    worst = [
        np.mean([errors(exact, each, sample).max() for sample in range(4)])
        for each in (approximate, by_tables)
    ]
    assert worst[0] < min(0.03, 0.7 * worst[1])


@pytest.mark.parametrize("alpha", [0.03, 0.3, 1])
def test_any_alpha(make_inputs, alpha):
    assert errors(*planned(make_inputs(40, 300, 30), alpha, LEVELS[1]), 2).max() < 0.03


def test_each_level_is_closer_than_the_last(make_inputs):
    inputs = make_inputs(60, 300, 30)
    edges = [errors(*planned(inputs, level=level), 2)[0] for level in LEVELS]
    assert edges == sorted(edges, reverse=True) and edges[-1] < 0.6 * edges[0]


def test_an_error_that_all_genes_share_is_learnt_from_the_landmarks():
    rng = np.random.default_rng(0)
    parts = rng.normal(size=(2000, 3)) @ rng.normal(size=(3, 16))
    truth, known = rng.normal(size=2000), np.arange(0, 2000, 10)
    estimate = truth + parts[:, 0] + 0.5
    seen = truth[known] + 100 * (known == 70)  # One landmark was overturned.
    corrected = similarity_change._calibrated(estimate, parts, known, seen)
    assert np.linalg.norm(corrected - truth) < 0.1 * np.linalg.norm(estimate - truth)


def test_threads_change_no_bit(make_inputs):
    _, background = planned(make_inputs(20, 600))
    runs = [[*replace(background).stream([0, 1], Workers(jobs), np.float64)] for jobs in (1, 3)]
    assert np.array_equal(*runs)


def test_what_the_check_cannot_vouch_for_is_exact(make_inputs, monkeypatch):
    exact, approximate = planned(make_inputs(20, 300, 40))
    assert errors(exact, approximate, exact.inputs.expression[0] + 30).max() == 0
    assert errors(exact, approximate, 0).min() > 0
    own = cancellation(approximate.networks([0], 1)[0] - exact.aggregate)[-1]
    for most, is_exact in ((0.99 * own, True), (1.01 * own, False)):
        ruled = replace(approximate, plan=replace(approximate.plan, most_cancellation=most))
        assert (errors(exact, ruled, 0).max() == 0) == is_exact
    monkeypatch.setattr(LowRankEngine, "network", lambda *_: exact.aggregate * np.nan)
    assert errors(exact, approximate, 0).max() == 0


@pytest.mark.parametrize(("alpha", "limit"), [(0.1, 0.05), (0.1, 0.01), (0.04, 0.05), (0.5, 0.05)])
def test_a_shortened_run_hides_under_a_twentieth_of_the_limit(make_inputs, alpha, limit):
    inputs = make_inputs(30, 300, 30)
    scatter, late = Scatter(inputs.expression), LateNetworks(last_steps(alpha, limit))
    engine = ExactEngine(inputs, scatter, Settings(alpha=alpha))
    recording = Recording.planned([0], scatter, engine.start)
    (aggregate,), steps = engine.run([scatter.unchanged()], None, 1, [recording, late])
    shortened = ShortenedRuns(late, aggregate, recording.distances)
    whole = engine.run([scatter.without(4)], steps, 1)[0][0] - aggregate
    error = relative_errors(whole, shortened.change(engine, scatter.without(4), 1)).max()
    assert (1e-5 if alpha < 0.5 else 0) < error < limit / 20
