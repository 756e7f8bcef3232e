"""Real expression and priors at any size, for the network benchmarks."""

from dataclasses import replace
from functools import cache

import numpy as np
from measure import DATA

from oncoloom.io.expression import read_expression
from oncoloom.io.priors import read_prior
from oncoloom.networks.inputs import match_inputs
from oncoloom.networks.selection import choose_genes
from oncoloom.networks.settings import REGULATOR_SETS

COHORTS = {
    "cell lines": DATA / "cell-lines/gdsc_expression_6163genes.tsv.gz",
    "colorectal": DATA / "colorectal/tcga_counts.tsv.gz",
    "melanoma": DATA / "patients/melanoma/TCGA-SKCM.expression.tsv.gz",
    "breast arrays": DATA / "patients/breast/GSE1992.expression.tsv.gz",
    "colorectal FPKM": DATA / "colorectal/GSE50760_fpkm.tsv.gz",
    "glioblastoma": DATA / "patients/glioma/TCGA-GBM.expression.tsv.gz",
}
PRIORS = {
    "DoRothEA": DATA / "reference/dorothea.tsv.gz",
    "CollecTRI": DATA / "reference/collectri.csv.gz",
}


@cache
def cohort_named(name):
    return read_expression(COHORTS[name], as_written=name == "cell lines")


@cache
def prior_named(name):
    return read_prior(PRIORS[name])


def case(regulators, genes, cohort="cell lines", prior="DoRothEA"):
    """The most variable genes, and the regulators with most edges to them, or the paper's nine."""
    known = prior_named(prior)
    expression, _ = choose_genes(cohort_named(cohort), genes, known)
    ruling = known.edges.loc[known.edges["gene"].isin(expression.columns), "tf"]
    counts = ruling.astype("str").value_counts()
    names = REGULATOR_SETS["metastasis"] if regulators == 9 else tuple(counts.index[:regulators])
    extra = tuple(f"shuffled{n}" for n in range(regulators - len(names)))
    inputs = match_inputs(expression, replace(known, regulators=names + extra))
    # Past the prior's own regulators, further ones get a real one's edges to random genes.
    rng = np.random.default_rng(0)
    for row in range(len(names), regulators):
        inputs.prior[row] = rng.permutation(inputs.prior[row % len(names)])
    return inputs
