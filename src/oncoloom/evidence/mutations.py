"""Somatic variants by gene and patient, and expression in mutated against wild-type tumours."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.stats import mannwhitneyu

from oncoloom.io.consequences import KINDS, PROTEIN_CHANGING
from oncoloom.stats.fdr import benjamini_hochberg

HYPERMUTATED_ABOVE = 380  # ten for each megabase of a 38-megabase exome
MIN_GROUP = 3


@dataclass(frozen=True, eq=False)
class Mutations:
    """A patient is mutated in a gene when a variant changes its protein.

    Attributes:
        counts: For every gene in the file or the list: ``mutations`` (of any kind),
            ``patients_mutated``, ``patients_profiled``, a count for each kind, and the same
            without hypermutated patients.
        patients: For every profiled patient: ``protein_changing`` and ``hypermutated``.
        mutated: ``gene``, ``patient`` and the most damaging ``kind``, for the listed genes.
        duplicates: How many rows repeated a variant of the same patient.
    """

    counts: pd.DataFrame
    patients: pd.DataFrame
    mutated: pd.DataFrame
    duplicates: int


def count_mutations(
    variants: pd.DataFrame,
    patient_of: "pd.Series[str]",
    genes: Sequence[str],
    *,
    hypermutated_above: int = HYPERMUTATED_ABOVE,
) -> Mutations:
    """Pool each patient's samples, counting a variant once however many of them carry it.

    ``variants`` has the categorical columns ``gene``, ``sample`` and ``kind`` (in the order of
    `KINDS`), and ``site``, a number shared by rows with the same position and alleles.
    ``patient_of`` names the patient of every profiled sample, with or without variants.
    """
    patients = pd.Index(patient_of.unique(), name="patient").sort_values()
    of_sample = patients.get_indexer(patient_of.reindex(variants["sample"].cat.categories))
    names = variants["gene"].cat.categories
    names = names.append(pd.Index(genes).difference(names)).rename("gene")
    rows = pd.DataFrame(
        {
            "gene": variants["gene"].cat.codes.astype(np.int64),
            "patient": of_sample[variants["sample"].cat.codes],
            "kind": variants["kind"].cat.codes,
            "site": variants["site"],
        }
    )
    rows = rows.sort_values("kind", kind="stable").drop_duplicates(["gene", "patient", "site"])
    changing = rows[rows["kind"] < len(PROTEIN_CHANGING)]
    mutated = changing.drop_duplicates(["gene", "patient"])
    burden = np.bincount(changing["patient"], minlength=len(patients))
    ordinary = burden <= hypermutated_above

    def by_gene(chosen: pd.DataFrame) -> pd.Series:
        return pd.Series(np.bincount(chosen["gene"], minlength=len(names)), names)

    counts = pd.DataFrame(
        {
            "mutations": by_gene(rows),
            "patients_mutated": by_gene(mutated),
            "patients_profiled": len(patients),
            "protein_changing": by_gene(changing),
            **{kind: by_gene(rows[rows["kind"] == code]) for code, kind in enumerate(KINDS)},
            "mutations_without_hypermutated": by_gene(rows[ordinary[rows["patient"]]]),
            "patients_mutated_without_hypermutated": by_gene(mutated[ordinary[mutated["patient"]]]),
            "patients_profiled_without_hypermutated": ordinary.sum(),
        }
    )
    listed = mutated[names.isin(genes)[mutated["gene"]]].sort_values(["gene", "patient"])
    return Mutations(
        counts=counts,
        patients=pd.DataFrame({"protein_changing": burden, "hypermutated": ~ordinary}, patients),
        mutated=pd.DataFrame(
            {
                "gene": names[listed["gene"]],
                "patient": patients[listed["patient"]],
                "kind": np.array(KINDS)[listed["kind"]],
            }
        ),
        duplicates=len(variants) - len(rows),
    )


def expression_by_mutation(expression: pd.DataFrame, mutations: Mutations) -> pd.DataFrame:
    """Compare each gene's expression between its mutated and wild-type patients (Mann-Whitney).

    ``expression`` is patients x genes on a log scale. Patients who were not profiled are in neither
    group, and a gene with fewer than `MIN_GROUP` patients in either is not tested.

    Returns:
        ``gene``, the counts ``mutated`` and ``wild_type``, ``difference`` (of medians,
        mutated minus wild type), ``p`` and ``fdr``.
    """
    rows = []
    for gene, (mutated, wild_type) in split_by_mutation(expression, mutations).items():
        difference = p = np.nan
        if min(len(mutated), len(wild_type)) >= MIN_GROUP and expression[gene].nunique() > 1:
            difference = mutated.median() - wild_type.median()
            p = mannwhitneyu(mutated.to_numpy(float), wild_type.to_numpy(float)).pvalue
        rows.append((gene, len(mutated), len(wild_type), difference, p))
    columns = ["gene", "mutated", "wild_type", "difference", "p"]
    table = pd.DataFrame(rows, columns=columns)
    return table.assign(fdr=benjamini_hochberg(table["p"].to_numpy(float)))


def split_by_mutation(
    expression: pd.DataFrame, mutations: Mutations
) -> dict[str, tuple[pd.Series, pd.Series]]:
    """Each gene's known values in its mutated patients, and in its wild-type ones."""
    carriers = mutations.mutated.groupby("gene")["patient"].agg(set)
    profiled = expression[expression.index.isin(mutations.patients.index)]
    groups = {}
    for gene, column in profiled.items():
        known = column.dropna()
        mutated = known.index.isin(carriers.get(gene, ()))
        groups[gene] = known[mutated], known[~mutated]
    return groups
