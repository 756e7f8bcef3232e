"""What the baselines and confounders mean for the verdict, in plain sentences."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from oncoloom.audit.association import Association
from oncoloom.audit.confounders import COVARIATE_BASELINE, ConfounderAudit
from oncoloom.classify.evaluate import FINAL
from oncoloom.report.blocks import Finding
from oncoloom.report.sections.classify import classify_findings
from oncoloom.report.sections.confounders import ANCHOR, area_of
from oncoloom.report.wording import counted, listed, unless_too_few, with_interval


def baseline_findings(
    audits: Sequence[ConfounderAudit],
    undeclared: Sequence[Association],
    gains: pd.DataFrame | None,
    metrics: pd.DataFrame,
    classes: tuple[str, str],
) -> list[Finding]:
    """A headline here replaces the plain cross-validated one. ``metrics`` are the main seed's."""
    findings = _undeclared(undeclared)
    if deciding := [audit.association.name for audit in audits if audit.association.mixed.empty]:
        text = (
            f"{listed(deciding)} fully determines the label, so cross-validation proves nothing "
            "here, and any signature may only reflect it. Only the external cohorts count."
        )
        external = [f for f in classify_findings(metrics, classes) if f.level != "headline"]
        headlines = [replace(finding, level="headline") for finding in external]
        return [*headlines, Finding(text, ANCHOR, "warning"), *findings]
    overall = area_of(metrics, FINAL)
    if gains is not None and COVARIATE_BASELINE in set(gains["baseline"]):
        gain = gains[(gains["baseline"] == COVARIATE_BASELINE) & (gains["model"] == FINAL)].iloc[0]
        verdict = "adds to" if gain["ci_low"] > 0 else "is not shown to add to"
        text = (
            f"Expression {verdict} the covariates: the gain in AUROC is "
            f"{with_interval(gain, signed=True)}. With both, the final predictor reaches "
            f"{with_interval(overall)}, and the covariates alone "
            f"{area_of(metrics, COVARIATE_BASELINE)['value']:.3f}."
        )
        findings.insert(0, Finding(text, ANCHOR, "headline"))
    return [f for audit in audits for f in _confounder(audit, overall, classes)] + findings


def _confounder(
    audit: ConfounderAudit, overall: pd.Series, classes: tuple[str, str]
) -> list[Finding]:
    association, within = audit.association, audit.final_within
    name, counts, alone = association.described, association.counts, with_interval(audit.alone)
    if not audit.matters:
        text = f"{name} is not shown to predict the label: alone it gives AUROC {alone}."
        return [Finding(text, ANCHOR)]
    holds = "the signal holds" if audit.signal_survives else "no signal is shown"
    if not association.mostly_confounded:
        text = (
            f"{name} alone predicts the label, with AUROC {alone}. Within its groups {holds}: the "
            f"final predictor has AUROC {with_interval(within)}, against "
            f"{overall['value']:.3f} overall.{unless_too_few(within)}"
        )
        return [Finding(text, ANCHOR, "warning")]
    mixed = audit.by_group[audit.by_group["group"].isin(association.mixed)]
    positives = mixed["n_positive"].sum()
    headline = (
        f"Within the {name} {'groups' if len(mixed) > 1 else 'group'} with both classes "
        f"({listed(list(mixed['group']), 4)}: {positives:,} {classes[1]} and "
        f"{mixed['n'].sum() - positives:,} {classes[0]} tested) {holds}: AUROC "
        f"{with_interval(within)}.{unless_too_few(within)}"
    )
    origins = [
        f"{counts[side].max():,} of {counts[side].sum():,} {classes[side]} samples are from "
        f"{counts[side].idxmax()}"
        for side in (True, False)
    ]
    warning = (
        f"The label is mostly confounded with {name}: {', and '.join(origins)}. {name} alone gives "
        f"AUROC {alone}, so the overall {overall['value']:.3f} must not be quoted by itself."
    )
    return [Finding(headline, ANCHOR, "headline"), Finding(warning, ANCHOR, "warning")]


def _undeclared(associations: Sequence[Association]) -> list[Finding]:
    names = [f"{association.name} ({association.strength:.2f})" for association in associations]
    text = (
        f"Other columns predict the label strongly (Cramér's V): {listed(names, 4)}. Any that does "
        "not merely restate the label belongs among the confounders."
    )
    return [Finding(text, ANCHOR, "warning")] if names else []


def following_findings(association: Association, follows: pd.Series | None) -> list[Finding]:
    """The signature genes that follow a confounder."""
    if follows is None or not follows.any():
        return []
    text = (
        f"Of {counted(len(follows), 'signature gene')}, {follows.sum()} also differ by "
        f"{association.name} within a class: {listed(list(follows.index[follows]), 5)}."
    )
    return [Finding(text, ANCHOR, "warning")]
