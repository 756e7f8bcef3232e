"""The first stage of `annotate`: the user's genes take the place of a signature."""

import pandas as pd

from oncoloom.cohort.cohort import Cohort, Note
from oncoloom.cohort.genes import cytobands
from oncoloom.cohort.normalise import expressed_genes, log_expression
from oncoloom.errors import InputError, quote_some
from oncoloom.io.gene_list import GeneList
from oncoloom.report.blocks import Block, Finding, Section, Table
from oncoloom.study.stage import StageContext, StageOutput, Work

_ANCHOR = "genes"


def plan(listed: GeneList, cohort: Cohort | None) -> Work:
    """Check that the list is of genes. A cohort's expressed genes become the background."""
    genes = pd.Index(listed.genes, name="gene")
    bands = cytobands(genes)
    if cohort is not None and not genes.isin(cohort.expression.columns).any():
        raise InputError(
            f"No gene of {listed.name} is in {cohort.name}. The first has {quote_some(genes, 3)}, "
            f"the second {quote_some(cohort.expression.columns, 3)}. Use human gene names in both."
        )

    def work(_: StageContext) -> StageOutput:
        ranks = range(1, len(genes) + 1)
        tables = {
            "signature": pd.DataFrame({"gene": genes, "rank": ranks, "cytoband": bands.array})
        }
        notes = list(listed.notes)
        if cohort is not None:
            measured = cohort.expression.columns
            expressed = expressed_genes(log_expression(cohort).to_numpy(), cohort.unit)
            tables["_background"] = pd.DataFrame(
                {"gene": measured[expressed | measured.isin(genes)]}
            )
            absent = tuple(genes.difference(measured, sort=False))
            notes += [Note("gene", f"not measured in {cohort.name}", absent, False), *cohort.notes]
        rows = [
            (note.what, name, "left out" if note.left_out else "kept", note.reason)
            for note in notes
            for name in note.names
        ]
        tables["exclusions"] = pd.DataFrame(rows, columns=["what", "name", "action", "reason"])

        blocks: list[Block] = [f"{len(genes):,} distinct genes were read from {listed.name}."]
        summary = [
            (note.what, note.reason, len(note.names), quote_some(note.names, 10))
            for note in notes
            if note.names
        ]
        if summary:
            frame = pd.DataFrame(summary, columns=["what", "note", "count", "which"])
            blocks.append(Table("Left out or changed", frame, file="exclusions"))
        findings = []
        if 2 * len(unknown := bands.index[bands.isna()]) > len(genes):
            text = (
                f"{len(unknown):,} of the {len(genes):,} names are not human genes that HGNC knows "
                f"({quote_some(unknown, 3)}), so human evidence files will say nothing about them."
            )
            findings.append(Finding(text, _ANCHOR, "warning"))
        return StageOutput(tables, [Section(_ANCHOR, "The genes", blocks)], findings)

    return work
