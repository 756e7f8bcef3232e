"""What is known of each signature gene from expression alone."""

from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from oncoloom.cohort.cohort import LabelledCohort
from oncoloom.cohort.genes import cytobands
from oncoloom.cohort.normalise import log_expression
from oncoloom.signature.discover import Discovery
from oncoloom.stats.auroc import auroc

SUBSTITUTE_CORRELATION = 0.8
_MOST_SUBSTITUTES = 3


def single_gene_auroc(discovery: Discovery, label: pd.Series) -> pd.Series:
    """Each one-gene forest's AUROC, averaged over folds. The genes were chosen on these samples."""
    areas = [
        auroc(scores.to_numpy(), label[scores.index].to_numpy(bool))
        for _, scores in discovery.single_gene.groupby(discovery.folds)
    ]
    return pd.Series(np.mean(areas, axis=0), discovery.single_gene.columns)


def signature_table(
    discovery: Discovery,
    cohort: LabelledCohort,
    differential: pd.DataFrame,
    externals: Sequence[LabelledCohort],
    known: Collection[str] | None,
) -> pd.DataFrame:
    """One row for each gene, in order of consensus rank."""
    genes = discovery.signature.genes
    difference = differential["difference"].reindex(genes)
    selected = discovery.by_fold["gene"].value_counts().reindex(genes, fill_value=0)
    columns = {
        "rank": pd.Series(np.arange(len(genes)) + 1, genes),
        "cytoband": cytobands(genes),
        "direction": difference.gt(0).map({True: "up", False: "down"}).where(difference.notna()),
        "difference": difference,
        "fold_change": np.exp2(difference) if cohort.unit != "scaled" else np.nan,
        "fdr": differential["fdr"],
        "selected_in_folds": selected / discovery.folds.nunique(),
        **{f"{method}_rank": discovery.ranks[method] for method in discovery.ranks},
        "auroc_cv_optimistic": single_gene_auroc(discovery, cohort.label),
        **{f"auroc_{e.name}": _external_auroc(e, np.sign(difference)) for e in externals},
        "in_panel": genes.isin(discovery.panel.normaliser.genes),
        "substitutes": _substitutes(log_expression(cohort)[differential.index], genes),
    }
    if known is not None:
        columns["novelty"] = np.where(genes.isin(known), "known", "novel")
    return pd.DataFrame(columns, index=genes).rename_axis("gene").reset_index()


def _external_auroc(external: LabelledCohort, sign: pd.Series) -> pd.Series:
    """Of the gene's own level, in the direction seen in training: nothing is fitted here."""
    levels = log_expression(external).reindex(columns=sign.index)
    scores = levels.fillna(levels.mean()) * sign
    return pd.Series(auroc(scores.to_numpy(), external.label.to_numpy(bool)), sign.index)


def _substitutes(logged: pd.DataFrame, genes: pd.Index) -> pd.Series:
    """The genes outside the signature that follow each of its genes most closely."""
    unit = np.nan_to_num(logged.to_numpy() - logged.mean().to_numpy(np.float32), copy=False)
    unit /= np.linalg.norm(unit, axis=0)
    inside = logged.columns.isin(genes)
    correlation = pd.DataFrame(unit.T @ unit[:, inside], logged.columns, logged.columns[inside])

    def closest(column: pd.Series) -> str:
        close = column[~inside & (column >= SUBSTITUTE_CORRELATION)].nlargest(_MOST_SUBSTITUTES)
        return ", ".join(f"{gene} ({r:.2f})" for gene, r in close.items())

    return pd.Series({gene: closest(column) for gene, column in correlation.items()}, dtype=object)
