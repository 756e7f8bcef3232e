"""The signature's and the panel's sections."""

from itertools import product

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.patches import Circle

from oncoloom.classify.curves import GRID
from oncoloom.classify.evaluate import TRAINING
from oncoloom.report.blocks import Block, Finding, Plot, Section, Table
from oncoloom.report.sections import performance
from oncoloom.report.sections.importance import METHOD_NAMES
from oncoloom.report.style import BLUE, GREY, PALETTE, panels
from oncoloom.report.wording import counted, listed, with_interval
from oncoloom.signature.consensus import USEFUL_LENGTH
from oncoloom.signature.discover import SINGLE_GENES_PER_RANKING, Discovery
from oncoloom.signature.panel import PANEL

_VENN_CENTRES = np.array([[-0.55, 0.32], [0.55, 0.32], [0, -0.63]])


def signature_findings(discovery: Discovery, panel_metrics: pd.DataFrame) -> list[Finding]:
    """Whether there is a stable signature, and how the panel did."""
    genes, area = list(discovery.signature.genes), discovery.tested
    tested = f"Signatures learned without the test samples reach AUROC {with_interval(area)}."
    if discovery.signature.fallback or not area["ci_low"] > 0.5:
        why = ": no gene is in every ranking with an FDR of 0.05" * discovery.signature.fallback
        text = (
            f"No signature is stable{why}. {tested} The {len(genes)} genes listed are only leads."
        )
        return [Finding(text, "signature", "warning")]
    results = [
        f"{performance.metric_of(rows, 'auroc')['value']:.3f} in {performance.cohort_title(rows)}"
        for _, rows in panel_metrics.groupby("cohort", sort=False)
    ]
    signature = f"The signature has {counted(len(genes), 'gene')}, led by {listed(genes[:5])}."
    panel = f"A panel of {len(discovery.panel.normaliser.genes)} genes, measured alone, has AUROC"
    return [
        Finding(f"{signature} {tested}", "signature"),
        Finding(f"{panel} {listed(results)}.", PANEL, "detail"),
    ]


def signature_section(
    discovery: Discovery, table: pd.DataFrame, single_roc: pd.DataFrame
) -> Section:
    """How the signature came about. ``single_roc`` is `GRID` x genes."""
    signature = discovery.signature
    text = (
        f"Each ranking gives its top {discovery.size} genes. Lengths whose AUROC lies within the "
        f"best one's interval tie, and the shortest that yields {USEFUL_LENGTH} genes is taken or, "
        "if none does, the one that yields the most. "
    )
    if signature.fallback:
        text += "No gene is in every list with an FDR of 0.05, so these are the best by mean rank."
    else:
        text += f"The signature is the {counted(len(signature.genes), 'gene')} in every list"
        text += " with an FDR of 0.05."
    if left_out := list(signature.not_significant):
        text += f" In every list, but left out for their FDR: {listed(left_out, 100)}."
    note = (
        "selected_in_folds is the share of training parts that found the gene by themselves. "
        "auroc_cv_optimistic is too high, since the genes were chosen on those samples."
    )
    blocks: list[Block] = [text, Table("Signature", table, note, "signature")]
    if discovery.ranks.shape[1] > 1:
        blocks.append(_venn(discovery.ranks <= discovery.size))
    blocks += [_size_curves(discovery), _single_gene_curves(discovery.ranks, single_roc)]
    return Section("signature", "Signature", blocks)


def panel_section(
    discovery: Discovery, weights: pd.DataFrame, metrics: pd.DataFrame, skipped: list[str]
) -> Section:
    """The panel's genes and results. ``skipped`` are the external cohorts that lack its genes."""
    figure, (axes,) = panels(size=(4.5, 2.9))
    curve = discovery.curves[discovery.curves["model"] == PANEL].sort_values("n_genes")
    axes.fill_between(
        curve["n_genes"], curve["ci_low"], curve["ci_high"], color=BLUE, alpha=0.15, lw=0
    )
    axes.plot(curve["n_genes"], curve["value"], "o-", color=BLUE)
    axes.axvline(len(weights), color=GREY, ls="--")
    axes.set(
        xlabel="Genes in the panel",
        ylabel="AUROC",
        xticks=curve["n_genes"][:: 1 + len(curve) // 12],
    )
    where = performance.cohort_title(metrics[metrics["cohort"] == TRAINING])
    reading = f"From {where}, with genes picked anew in each training part. Dashed: the saved size."
    blocks: list[Block] = [
        "The panel pairs raised with lowered genes and is normalised on those genes alone, so it "
        "scores a file that holds nothing else: oncoloom predict RUN_DIR FILE --model panel.",
        Table(
            "Panel genes", weights, "Weights are log-odds per log2 unit, after centring.", "panel"
        ),
        Plot("panel_size", "Panel performance against size", reading, figure),
        performance.every_metric_table(metrics, PANEL),
    ]
    if skipped:
        blocks.append(
            f"Too few of the panel's genes were measured in {listed(skipped)} to test it."
        )
    return Section(PANEL, "Small panel", blocks)


def _venn(member: pd.DataFrame) -> Plot:
    figure, (axes,) = panels(size=(4.4, 3.8))
    centres = _VENN_CENTRES[: member.shape[1]]
    middle = centres.mean(axis=0)
    for centre, method, colour in zip(centres, member, PALETTE, strict=False):
        axes.add_patch(Circle(centre, 1, facecolor=colour, edgecolor=colour, alpha=0.25))
        above = 1.12 if centre[1] > 0 else -1.15
        axes.text(
            centre[0] * 1.5, centre[1] + above, METHOD_NAMES[method], ha="center", va="center"
        )
    for pattern in map(np.array, product([False, True], repeat=len(centres))):
        if pattern.any():
            x, y = middle + (centres[pattern].mean(axis=0) - middle) * (1.6 + 0.2 * pattern.sum())
            count = (member == pattern).all(axis=1).sum()
            weight = "bold" if pattern.all() else "normal"
            axes.text(x, y, str(count), ha="center", va="center", size=11, weight=weight)
    axes.set(xlim=(-1.8, 1.8), ylim=(-1.9, 1.6), aspect="equal")
    axes.set_axis_off()
    return Plot("venn", "Agreement of the rankings", "The signature comes from the centre.", figure)


def _size_curves(discovery: Discovery) -> Plot:
    figure, (axes,) = panels(size=(6, 3.2))
    curves = discovery.curves[discovery.curves["model"] != PANEL]
    performance.against_size(axes, curves.replace({"model": METHOD_NAMES}), "AUROC")
    axes.axvline(discovery.size, color=GREY, ls="--")
    axes.set(xlabel="Length of each list")
    figure.legend(loc="outside upper center", ncols=4)
    reading = (
        "Logistic regression on the top of each ranking and on their intersection, with the "
        "rankings learned inside each training part. Dashed: the chosen length."
    )
    return Plot("signature_sizes", "AUROC against list length", reading, figure)


def _single_gene_curves(ranks: pd.DataFrame, single_roc: pd.DataFrame) -> Plot:
    figure, grid = panels(ranks.shape[1], size=(3.1, 4.6))
    for axes, method in zip(grid, ranks, strict=True):
        genes = ranks[method].dropna().nsmallest(SINGLE_GENES_PER_RANKING).index
        for gene, colour in zip(
            genes, colormaps["viridis"](np.linspace(0, 0.9, len(genes))), strict=True
        ):
            name = f"{gene} {np.trapezoid(single_roc[gene], GRID):.2f}"
            axes.plot(np.r_[0, GRID], np.r_[0, single_roc[gene]], lw=0.8, color=colour, label=name)
        axes.plot([0, 1], [0, 1], ":", color=GREY)
        axes.set(title=METHOD_NAMES[method], xlabel="False positive rate", ylabel="Sensitivity")
        compact = {"handlelength": 0.8, "handletextpad": 0.3, "columnspacing": 0.6, "fontsize": 6}
        axes.legend(ncols=3, loc="upper center", bbox_to_anchor=(0.45, -0.2), **compact)
    reading = (
        "A forest on one gene at a time, with its AUROC; darker lines rank higher. Optimistic: the "
        "genes were chosen on these samples."
    )
    return Plot("single_gene_roc", "Single-gene ROC curves", reading, figure)
