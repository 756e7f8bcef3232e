"""The cohorts, what was left out of them, and a first look at the differences."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from scipy.cluster import hierarchy

from oncoloom.arrays import Floats, Ints
from oncoloom.cohort.cohort import LabelledCohort, Note
from oncoloom.report.blocks import Block, Plot, Section, Table
from oncoloom.report.style import CLASS_COLOURS, DIVERGING, GREY, panels
from oncoloom.report.wording import counted, listed

HEATMAP_GENES, HEATMAP_DIFFERENCE = 50, 0.5
_HEATMAP_SAMPLES = 600
_SELECTION_CAVEAT = (
    "The genes were picked on these very samples, so even noise would look separated."
)


def cohorts_section(counts: pd.DataFrame, exclusions: pd.DataFrame) -> Section:
    """Class counts, and everything that was left out or changed."""
    blocks = [Table("Classes", counts, file="cohorts"), exclusions_block(exclusions)]
    return Section("cohorts", "Cohorts", blocks)


def exclusions_table(notes: Iterable[tuple[str, Note]]) -> pd.DataFrame:
    """A row for every name in the notes, each of which comes with the name of its input."""
    rows = [
        (source, note.what, name, "left out" if note.left_out else "noted", note.reason)
        for source, note in notes
        for name in note.names
    ]
    return pd.DataFrame(rows, columns=["input", "what", "name", "action", "reason"])


def exclusions_block(exclusions: pd.DataFrame) -> Block:
    """The exclusions, counted by reason."""
    if exclusions.empty:
        return "No sample or gene was left out."
    names = exclusions.groupby(["input", "what", "action", "reason"], sort=False)["name"]
    summary = names.agg(count="size", examples=lambda some: listed(list(some), 4)).reset_index()
    return Table("Left out or changed", summary, "The file names every one.", "exclusions")


def differences_section(
    cohort: LabelledCohort,
    logged: pd.DataFrame,
    differential: pd.DataFrame,
    components: pd.DataFrame,
) -> Section:
    """The volcano plot, the heatmap and PCA. ``differential`` is indexed by gene, best first."""
    significant = int((differential["fdr"] <= 0.05).sum())
    blocks: list[Block] = [
        f"{significant:,} of {len(differential):,} expressed genes differ between the classes at "
        "an FDR of 0.05. This section describes the whole training cohort; no model uses it.",
        _volcano(differential, cohort),
    ]
    large = differential[differential["difference"].abs() > HEATMAP_DIFFERENCE]
    top = large["kruskal_p"].nsmallest(HEATMAP_GENES).index
    if len(top) > 1:
        blocks.append(_heatmap(logged[top], cohort))
    else:
        blocks.append(f"Too few genes differ by more than {HEATMAP_DIFFERENCE} to draw a heatmap.")
    blocks += [
        _pca(components, cohort),
        Table("Most different genes", differential.head(100).reset_index(), file="differential"),
    ]
    return Section("differences", "Expression differences", blocks)


def _volcano(differential: pd.DataFrame, cohort: LabelledCohort) -> Plot:
    figure, (axes,) = panels(size=(5.6, 4))
    x, y = differential["difference"], -np.log10(differential["p"].clip(1e-300))
    significant = differential["fdr"] <= 0.05
    groups = [
        (~significant, GREY, "FDR above 0.05"),
        (significant & (x < 0), CLASS_COLOURS[0], f"higher in {cohort.classes[0]}"),
        (significant & (x > 0), CLASS_COLOURS[1], f"higher in {cohort.classes[1]}"),
    ]
    for rows, colour, name in groups:
        axes.plot(x[rows], y[rows], ".", ms=3, color=colour, label=name, rasterized=True)
    placed: list[Floats] = []
    for gene in differential.index[significant][:25]:
        spot = np.array([x[gene] / (np.ptp(x) or 1), y[gene] / y.max()])
        if all((np.abs(spot - other) > [0.12, 0.04]).any() for other in placed):
            placed.append(spot)
            axes.annotate(gene, (x[gene], y[gene]), (2, 2), textcoords="offset points", size=7)
    measure = "Difference in means" if cohort.unit == "scaled" else "log2 fold change"
    axes.set(xlabel=measure, ylabel="-log10 p")
    figure.legend(loc="outside upper center", ncols=3, markerscale=3)
    reading = "Each dot is a gene: far from the middle is a large difference, high up a sure one."
    return Plot("volcano", "Volcano plot", reading, figure)


def _clustered(rows: Floats) -> Ints:
    if len(rows) < 3:
        return np.arange(len(rows))
    return np.asarray(hierarchy.leaves_list(hierarchy.linkage(rows, "ward")))


def _heatmap(logged: pd.DataFrame, cohort: LabelledCohort) -> Plot:
    step = -(-len(logged) // _HEATMAP_SAMPLES)
    z_scores = ((logged - logged.mean()) / logged.std()).fillna(0).to_numpy()[::step]
    samples, genes = _clustered(z_scores), _clustered(z_scores.T)
    height = 0.115 * len(genes)
    figure = Figure(figsize=(7.5, height + 1), layout="constrained")
    strip, axes = figure.subplots(2, height_ratios=[0.15, height])
    classes = cohort.label.to_numpy(int)[::step][None, samples]
    strip.imshow(classes, ListedColormap(CLASS_COLOURS), aspect="auto", interpolation="nearest")
    strip.set_axis_off()
    shown = z_scores[np.ix_(samples, genes)].T
    image = axes.imshow(
        shown, DIVERGING, aspect="auto", vmin=-2.5, vmax=2.5, interpolation="nearest"
    )
    axes.set_yticks(range(len(genes)), logged.columns[genes], size=6.5)
    axes.set(xticks=[], xlabel=counted(len(samples), "sample") + ", clustered")
    figure.colorbar(image, ax=axes, label="z-score", shrink=0.5)
    handles = [Patch(color=c, label=n) for c, n in zip(CLASS_COLOURS, cohort.classes, strict=True)]
    figure.legend(handles=handles, loc="outside upper center", ncols=2)
    reading = (
        f"The top genes by Kruskal-Wallis among those whose means differ by more than "
        f"{HEATMAP_DIFFERENCE}. Samples are clustered without their class, which the strip shows. "
    )
    return Plot("heatmap", f"The top {len(genes)} genes", reading + _SELECTION_CAVEAT, figure)


def _pca(components: pd.DataFrame, cohort: LabelledCohort) -> Plot:
    figure, grid = panels(components["n_genes"].nunique(), size=(2.9, 2.8))
    for axes, (genes, rows) in zip(grid, components.groupby("n_genes"), strict=True):
        for colour, name in zip(CLASS_COLOURS, cohort.classes, strict=True):
            own = rows[rows["label"] == name]
            marker = "o" if name == cohort.classes[0] else "^"
            axes.plot(
                own["pc1"], own["pc2"], marker, ms=3, mew=0, c=colour, label=name, rasterized=True
            )
        first, second = rows[["pc1_share", "pc2_share"]].iloc[0]
        axes.set(xlabel=f"PC1 ({first:.0%})", ylabel=f"PC2 ({second:.0%})")
        axes.set_title(counted(genes, "gene"))
    figure.legend(
        *grid[0].get_legend_handles_labels(), loc="outside upper center", ncols=2, markerscale=2
    )
    reading = "Each dot is a sample. The last panel uses every expressed gene. In the others: "
    return Plot(
        "pca", "Principal components of the top genes", reading + _SELECTION_CAVEAT.lower(), figure
    )
