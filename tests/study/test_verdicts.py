"""Whole studies on simulated cohorts whose truth is known."""

import numpy as np
import pandas as pd
import pytest

from oncoloom import InputError, simulate_cohort

SIGNATURE_MODELS = {"models": ["extra_trees", "xgboost", "logistic"]}
SITE = {"confounders": ["site"]}


def said(results, level):
    return " ".join(f["text"] for f in results.manifest["verdict"] if f["level"] == level)


def sources(drawn, **extra):
    return [
        {
            "name": site,
            "expression": drawn.counts.loc[rows.index],
            "samples": rows.drop(columns="site"),
        }
        | extra.get(site, {})
        for site, rows in drawn.samples.groupby("site")
    ]


def test_planted_genes_are_recovered_and_a_clean_cohort_raises_no_alarm(quick_study, run_quickly):
    drawn = simulate_cohort(150, 1500, planted=20, effect=1.1, site_effect=0)
    keys = {"sizes": [20, 50], "known": pd.DataFrame({"gene": ["SIMG0001"]})}
    results = run_quickly(
        quick_study(
            drawn,
            SITE,
            SIGNATURE_MODELS,
            signature=keys,
            audit={"permutations": 19, "random_sets": 19},
        )
    )
    signature = results.table("signature").set_index("gene")
    assert signature.index.isin(drawn.planted).sum() >= 18
    assert (~signature.index.isin(drawn.planted)).sum() <= 2
    assert signature.loc[
        ["SIMG0001", "SIMG0002"], ["direction", "novelty"]
    ].to_numpy().tolist() == [["up", "known"], ["down", "novel"]]
    assert signature["selected_in_folds"].median() == 1
    assert set(results.table("importance")["method"]) == {"tree", "shap", "coefficient"}
    assert said(results, "warning") == ""
    assert "beats random genes" in said(results, "result")


def test_on_noise_no_signature_is_stable(quick_study, run_quickly):
    noise = simulate_cohort(80, 1500, effect=0, site_effect=0)
    results = run_quickly(
        quick_study(noise, classify={"models": ["xgboost"]}, signature={"sizes": 30})
    )
    assert "is not shown to tell" in said(results, "headline")
    assert "No signature is stable" in said(results, "warning")
    assert "no model for linear coefficients" in results.report.read_text()


def test_a_batch_only_signal_is_called_out(quick_study, run_quickly):
    drawn = simulate_cohort(200, 200, effect=0, site_effect=1, site_bias=0.8)
    study = quick_study(signature={"sizes": 30})
    study["cohort"] = {"source": sources(drawn), "label": "label", "positive": "tumor"}
    results = run_quickly(study)
    assert "no signal is shown" in said(results, "headline")
    assert "mostly confounded with source" in said(results, "warning")
    assert results.table("signature")["follows_source"].mean() > 0.5
    assert "with a cross-validated AUROC of 1.000" in results.report.read_text()


def test_a_real_signal_under_partial_confounding_is_kept(quick_study, run_quickly):
    results = run_quickly(
        quick_study(simulate_cohort(200, 200, site_effect=0.5, site_bias=0.5), SITE)
    )
    assert "Within its groups the signal holds" in said(results, "warning")
    metrics = results.table("metrics").query("metric == 'auroc' and within == 'site'")
    assert metrics.set_index(["scheme", "model"])["value"].to_dict() == {
        ("cv", "final"): pytest.approx(1, abs=0.1),
        ("cv", "logistic"): pytest.approx(1, abs=0.1),
        ("cv", "baseline:site"): 0.5,
        ("leave_out", "logistic"): pytest.approx(1, abs=0.1),
    }


def test_a_source_that_is_the_label_stops_the_run_unless_an_external_cohort_decides(
    quick_study, run_quickly, tmp_path
):
    drawn, study = simulate_cohort(60, 100, site_bias=1), quick_study()
    classes = {
        "north": {"class": "tumor", "samples": None},
        "south": {"class": "normal", "samples": None},
    }
    study["cohort"] = {"source": sources(drawn, **classes), "positive": "tumor"}
    with pytest.raises(InputError, match="'source' fully determines the label"):
        run_quickly(study)
    assert not (tmp_path / "out").exists()

    others = {
        name: simulate_cohort(40, 100, seed=seed, prefix=name) for seed, name in enumerate("AB", 1)
    }
    study["external"] = [
        {"name": n, "expression": o.counts, "samples": o.samples, "label": "label"}
        for n, o in others.items()
    ]
    results = run_quickly(study)
    assert "external cohort pooled (80 samples)" in said(results, "headline")
    assert "in cross-validation" not in " ".join(results.verdict)


def test_with_covariates_the_headline_is_the_gain_over_them(quick_study, run_quickly):
    drawn = simulate_cohort(150, 100, effect=0, site_effect=0.5, site_bias=0.5)
    drawn.samples["age"] = ["", *map(str, range(149))]
    results = run_quickly(
        quick_study(drawn, {"covariates": ["Site", "age"]}, {"models": ["kernel", "lightgbm"]})
    )
    assert said(results, "headline").startswith("Expression is not shown to add to the covariates")


def test_swapped_labels_copies_and_undeclared_columns_are_pointed_out(quick_study, run_quickly):
    drawn = simulate_cohort(120, 200, effect=2, site_bias=0.7)
    drawn.counts.iloc[1] = drawn.counts.iloc[0]
    drawn.samples.iloc[1, 0] = drawn.samples.iloc[0, 0]
    drawn.samples.iloc[9, 0] = {"tumor": "normal", "normal": "tumor"}[drawn.samples.iloc[9, 0]]
    results = run_quickly(quick_study(drawn))
    flagged = results.table("flagged_samples")
    assert dict(zip(flagged["sample"], flagged["flag"], strict=True)) == {
        "S0001": "duplicate",
        "S0010": "mislabelled",
    }
    assert results.table("predictions").query("sample <= 'S0002'")["fold"].nunique() == 1
    assert "predict the label strongly (Cramér's V): site" in said(results, "warning")


def test_the_usual_column_that_groups_most_names_the_patients(quick_study, run_quickly):
    drawn = simulate_cohort(60, 100)
    drawn.samples["Donor ID"] = [f"d{at // 2}" for at in range(60)]
    drawn.counts.iloc[-1] = 0
    results = run_quickly(quick_study(drawn))
    assert results.table("predictions").groupby("patient")["fold"].nunique().tolist() == [1] * 30
    assert results.table("exclusions").query("what == 'sample'")["name"].tolist() == ["S0060"]


def test_a_threshold_that_does_not_carry_over_is_called_out(quick_study, run_quickly):
    shifted = simulate_cohort(60, 100, effect=1.2, seed=1, prefix="E")
    shifted.counts.iloc[:, 0:30:2] *= 8
    external = {"name": "new", "expression": shifted.counts, "samples": shifted.samples}
    assert "the threshold does not" in said(
        run_quickly(quick_study(external=[external])), "warning"
    )


def test_a_change_that_a_few_genes_share_is_not_normalised_away(quick_study, run_quickly):
    drawn = simulate_cohort(60, 6, effect=0)
    logged = np.log2(drawn.counts + 1).add(3 * (drawn.samples["label"] == "tumor"), axis=0)
    results = run_quickly(quick_study(drawn, {"expression": logged, "unit": "log"}))
    assert results.table("metrics")["value"][0] > 0.95
