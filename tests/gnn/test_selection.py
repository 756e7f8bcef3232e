from dataclasses import replace

import numpy as np
import pytest

from oncoloom.errors import InputError
from oncoloom.gnn.selection import choose_nodes


def choose(study, genes, **recipe):
    names = study.training.inputs.genes
    training = replace(study.training, chosen=np.sort(names.get_indexer(genes)))
    regulators, columns = choose_nodes(training, replace(study.recipe, **recipe))
    return regulators, list(names[columns])


def test_measured_regulators_lead_the_genes(small):
    prior = replace(small.recipe.prior, regulators=("reg2", "unmeasured", "reg0", "reg1"))
    regulators, genes = choose(small, ["gene4", "gene5", "reg0"], prior=prior)
    assert regulators == prior.regulators
    assert genes == ["reg2", "reg0", "reg1", "gene4", "gene5"]


def test_a_large_prior_keeps_the_regulators_of_the_chosen_genes(small):
    regulators, _ = choose(small, ["gene16", "gene17", "gene18", "gene8", "gene9"], regulators=2)
    assert regulators == ("reg3", "reg1")


def test_genes_without_a_prior_edge_gain_a_target_of_each_regulator(small):
    _, genes = choose(small, ["reg0", "reg1", "reg2"])
    edges = small.recipe.prior.edges
    assert sorted(edges.loc[edges["gene"].isin(genes), "tf"]) == ["reg0", "reg1", "reg2", "reg3"]


def test_targets_are_each_regulators_most_differential(wiring_cohort, split_study):
    cohort, prior = wiring_cohort(60, 0, regulators=3, targets=20)
    planted = ["gene10", "gene30", "gene50"]
    cohort.expression.loc[cohort.label, planted] += 3
    _, genes = choose(
        split_study(cohort, prior, 50), ["gene3", "gene4", "gene5"], gene_set="targets"
    )
    assert sorted(genes[3:]) == planted


def test_a_prior_for_other_genes_is_refused(small):
    prior = small.recipe.prior
    foreign = replace(prior, edges=prior.edges.assign(gene="Trp53"))
    with pytest.raises(InputError, match="None of the targets in modules"):
        choose(small, ["gene4"], prior=foreign)
