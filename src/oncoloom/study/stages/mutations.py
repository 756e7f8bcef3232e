"""The `[mutations]` stage: somatic variants in the signature's genes."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from pydantic import Field

from oncoloom.cohort.barcodes import match_ids, tcga_patient
from oncoloom.cohort.cohort import Cohort
from oncoloom.cohort.joining import MIN_JOINED_SHARE
from oncoloom.errors import InputError, quote_some
from oncoloom.evidence.mutations import HYPERMUTATED_ABOVE, count_mutations, expression_by_mutation
from oncoloom.evidence.patients import (
    ThinJoinError,
    WhichTumours,
    cohort_patients,
    join_tumours,
)
from oncoloom.io.maf import Maf, read_maf, read_sequenced
from oncoloom.report.blocks import Block
from oncoloom.report.sections import mutations as section
from oncoloom.study.cohorts import Data
from oncoloom.study.keys import Keys, OneOrMore
from oncoloom.study.listed_genes import on_listed_genes
from oncoloom.study.stage import StageContext, StageOutput, Work


class MutationsKeys(Keys):
    """MAF files or folders, who was sequenced, and who counts as hypermutated."""

    maf: OneOrMore[Data] = Field(min_length=1)
    sequenced: Data | None = None
    pass_only: bool = False
    hypermutated_above: int = Field(HYPERMUTATED_ABOVE, ge=1)
    tumours: WhichTumours = "auto"


def plan(keys: MutationsKeys, cohort: Cohort | None) -> Work:
    """Read the variants, and join their patients to the cohort's if they are the same people."""
    maf = read_maf(keys.maf, pass_only=keys.pass_only)
    patient_of = _profiled(maf, keys, cohort)
    tumours, comparison = None, list[Block]()
    if cohort is not None:
        try:
            tumours = join_tumours(cohort, keys.tumours, patient_of, maf.name)
        except ThinJoinError as error:
            # Counts from other patients with the disease are evidence too.
            comparison = [f"Expression was not compared by mutation status. {error}"]

    def work(context: StageContext, genes: list[str], _: list[str] | None) -> StageOutput:
        found = count_mutations(
            maf.variants, patient_of, genes, hypermutated_above=keys.hypermutated_above
        )
        counts = found.counts.loc[genes]
        tables = {"mutations": counts, "mutation_burden": found.patients}
        tables = {name: table.reset_index() for name, table in tables.items()}
        tables["mutated_patients"] = found.mutated
        methods = (
            f"Somatic variants of {len(found.patients):,} patients came from {maf.name}, pooled "
            "over each patient's samples without duplicates. A patient counted as mutated with a "
            "protein-changing variant in the gene, and as hypermutated with more than "
            f"{keys.hypermutated_above:,} such variants in all."
        )
        blocks = comparison
        if cohort is not None and tumours is not None:
            expression = tumours.log_expression(cohort).filter(items=genes)
            compared = expression_by_mutation(expression, found)
            compared.insert(3, "not_profiled", tumours.unmatched)
            tables["mutation_expression"] = compared
            blocks = section.comparison_blocks(compared, expression, found, tumours)
            methods += (
                " Expression in mutated and wild-type tumours was compared by Mann-Whitney test."
            )
        return StageOutput(
            tables=tables,
            sections=[section.mutations_section(found, genes, _reading(maf, keys), blocks)],
            findings=[section.mutations_finding(found, genes)],
            per_gene=counts[["mutations", "patients_mutated", "patients_profiled"]],
            methods=methods,
        )

    return on_listed_genes(work)


def _profiled(maf: Maf, keys: MutationsKeys, cohort: Cohort | None) -> "pd.Series[str]":
    """The patient of every profiled sample, with or without variants."""
    if keys.sequenced is None:
        return _patients(dict.fromkeys([*maf.samples, *maf.empty_files]), cohort)
    listed = _patients(read_sequenced(keys.sequenced).to_dict(), cohort)
    with_variants = _patients(dict.fromkeys(maf.samples), cohort)
    rows = match_ids(with_variants.index, listed.index).rows
    if (rows >= 0).mean() < MIN_JOINED_SHARE:
        raise InputError(
            f"The `sequenced` list has only {(rows >= 0).sum()} of the {len(rows):,} samples of "
            f"{maf.name}. The first has ids such as {quote_some(listed.index, 2)}, the second "
            f"{quote_some(with_variants.index[rows < 0], 2)}. List all that were sequenced."
        )
    with_variants[rows >= 0] = listed.to_numpy()[rows[rows >= 0]]
    return with_variants.combine_first(listed)


def _patients(stated: Mapping[str, object], cohort: Cohort | None) -> "pd.Series[str]":
    """Each sample's patient: by its barcode, else as stated, else the cohort's, else itself."""
    otherwise = np.array(list(stated), dtype=object)
    if cohort is not None:
        known = cohort_patients(cohort)
        rows = match_ids(stated, known.index).rows
        otherwise[rows >= 0] = known.to_numpy()[rows[rows >= 0]]
    patients = [
        tcga_patient(sample) or (patient if isinstance(patient, str) else other)
        for (sample, patient), other in zip(stated.items(), otherwise, strict=True)
    ]
    return pd.Series(patients, list(stated), dtype=object)


def _reading(maf: Maf, keys: MutationsKeys) -> str:
    """What the files held, and what was done with it."""
    sentences = [f"{len(maf.variants):,} variants were read from {maf.name}."]
    sentences += [f"Left out ({reason}): {count:,}." for reason, count in maf.left_out.items()]
    if maf.flagged:
        sentences.append(
            f"{maf.flagged:,} with a FILTER other than PASS were kept (see pass_only)."
        )
    if maf.unclassified:
        sentences.append(f"Not counted as protein-changing: {quote_some(maf.unclassified)}.")
    if keys.sequenced is not None:
        sentences.append("Listed samples without a variant count as profiled, and wild type.")
    else:
        sentences.append(
            "Patients count as profiled when the file names them. To add those who were sequenced "
            "and have no variant, give the list of all samples as `sequenced`."
        )
        if maf.empty_files:
            sentences.append(
                f"Each file without rows counts as one such patient: {quote_some(maf.empty_files)}."
            )
    sentences.append(
        f"Hypermutated means over {keys.hypermutated_above:,} protein-changing variants."
    )
    return " ".join(sentences)
