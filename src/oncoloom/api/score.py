"""Scoring gene sets, regulators, cell types and published signatures in each sample."""

import os
import re
from collections.abc import Mapping, Sequence
from numbers import Real
from pathlib import Path
from typing import Any

import pandas as pd

from oncoloom.activity.cohort_scores import score_samples
from oncoloom.activity.published import checked_score, read_signature
from oncoloom.activity.scoring import MIN_GENES
from oncoloom.cohort.cohort import Cohort
from oncoloom.errors import InputError, quote_some
from oncoloom.io.expression import ExpressionSource, read_expression
from oncoloom.io.gene_list import GeneList, GeneSource
from oncoloom.io.tables import TableSource
from oncoloom.io.text import PathLike
from oncoloom.io.writers import write_table
from oncoloom.runtime.cores import within_jobs
from oncoloom.runtime.progress import Progress
from oncoloom.runtime.terminal import progress_unless
from oncoloom.study.activity_sets import ActivityKeys, GeneSetSource, read_activity_sets
from oncoloom.study.cohorts import without_empty_samples
from oncoloom.study.fingerprint import paths_in
from oncoloom.study.keys import check_keys
from oncoloom.study.output_files import output_file, table_path

_ENDING = re.compile(r"(?i)(\.(tsv|csv|txt|xlsx?|parquet|gz|zip))+$")


@within_jobs
def score(
    expression: ExpressionSource,
    *,
    out: PathLike | None = None,
    gene_sets: GeneSetSource | Sequence[GeneSetSource] = (),
    prior: TableSource | None = None,
    confidence: str | Sequence[str] = (),
    cell_types: bool = False,
    signature: GeneSource | Sequence[PathLike] | Mapping[str, GeneSource] | None = None,
    min_genes: int = MIN_GENES,
    unit: str | None = None,
    layer: str | None = None,
    annotation: TableSource | None = None,
    jobs: int | None = None,
    quiet: bool = False,
    force: bool = False,
) -> pd.DataFrame:
    """Give each sample a score for each gene set, regulator and cell type. No outcome is needed.

    Args:
        expression: One or more samples, in any form that a study takes.
        out: Also write the table here. Only earlier, unedited scores are replaced.
        gene_sets: GMT files, or a dictionary of each set's genes. A set's score is the mean
            percentile of its genes within the sample.
        prior: Regulators and their targets, with signs. A regulator's score is the t-value of the
            sample's z-scores on its weights, so it depends on the other samples.
        confidence: The levels of DoRothEA to keep. By default, all.
        cell_types: Score MCP-counter's ten populations, by their markers' mean log expression.
        signature: A published signature's genes, with weights, with directions or alone. It may
            be a file, a list of files, a DataFrame, or a dictionary of signatures by name. Its
            score is the weighted sum of the log values or, without weights, their signed mean.
        min_genes: The fewest measured genes that a gene set or regulator may have.
        unit: The unit of the values. By default it is read from them.
        layer: The AnnData layer, or the column of a STAR, RSEM or Salmon file.
        annotation: A table that gives the gene of each probe or transcript.
        jobs: How many cores to use; by default all.
        quiet: Do not print what was left out.
        force: Replace any other file at ``out`` too.

    Returns:
        Samples x scores. ``attrs["left_out"]`` names the sets that have too few genes.

    >>> import oncoloom
    >>> cohort = oncoloom.simulate_cohort(40, 60, planted=10, effect=2)
    >>> sets = {"first": cohort.counts.columns[:8], "absent": ["TP53"]}
    >>> scores = oncoloom.score(cohort.counts, gene_sets=sets, quiet=True)
    >>> scores.shape, scores.attrs["left_out"]
    ((40, 1), ('absent',))
    """
    progress = progress_unless(quiet)
    given = {"gene_sets": gene_sets, "prior": prior, "confidence": confidence}
    given |= {"cell_types": cell_types, "min_genes": min_genes}
    sources, keys = _signature_sources(signature), None
    if not sources or gene_sets or confidence or cell_types or prior is not None:
        keys = check_keys(ActivityKeys, given, "score", progress=progress)
    signatures = {name: read_signature(source) for name, source in sources.items()}
    if out is not None:
        out = table_path(out, expression, annotation, *paths_in(keys), *sources.values())
    cohort = read_expression(expression, unit=unit, layer=layer, annotation=annotation)
    for note in cohort.notes:
        if note.names:
            progress.say(f"{cohort.name}: {note}")
    scores = pd.DataFrame(index=cohort.samples.index.rename("sample"))
    scores.attrs["left_out"] = ()
    if keys is not None:
        scores = _activity_scores(keys, cohort, progress)
    for name, genes in signatures.items():
        if name in scores or name == scores.index.name:
            raise InputError(f"The signature {name!r} has the name of another column. Rename it.")
        scores[name] = _published_score(name, genes, cohort, progress)
    if out is not None:
        with output_file(out, "score", force=force) as partial:
            write_table(scores, partial)
    return scores


def _signature_sources(signature: Any) -> dict[str, GeneSource]:
    """Each signature by the name of its column, which for a file is the file's."""
    if signature is None:
        return {}
    if isinstance(signature, Mapping) and not any(isinstance(v, Real) for v in signature.values()):
        return {str(name): source for name, source in signature.items()}
    files = [Path(signature)] if isinstance(signature, str | os.PathLike) else signature
    # No gene's name is a path, or has the ending of a table.
    if not isinstance(files, list | tuple) or not all(
        isinstance(file, os.PathLike) or _ENDING.search(str(file)) for file in files
    ):
        return {"signature": signature}
    named = {_ENDING.sub("", Path(file).name): file for file in files}
    if len(named) < len(files):
        raise InputError("Two signatures' files have the same name. Rename one of them.")
    return named


def _published_score(
    name: str, signature: GeneList, cohort: Cohort, progress: Progress
) -> pd.Series:
    usable, weighting = without_empty_samples(cohort), signature.weighting
    scored = checked_score(usable, signature)
    progress.say(f"{name} is {weighting.described(len(signature.genes))}")
    for note in (*signature.notes, *scored.notes(name)):
        progress.say(f"{name}: {note}")
    if len(empty := cohort.samples.index.difference(usable.samples.index)):
        progress.say(f"{quote_some(empty)}: no score of {name}, as every gene has the same value.")
    return scored.scores


def _activity_scores(keys: ActivityKeys, cohort: Cohort, progress: Progress) -> pd.DataFrame:
    given, usable = read_activity_sets(keys), without_empty_samples(cohort)
    if usable.samples.index.empty:
        raise InputError(f"{cohort.name} has the same value for every gene. Check the file.")
    scores = score_samples(given.sets, usable, keys.min_genes)
    given.check_scored(scores.columns, cohort, keys.min_genes)
    for line in given.shortfalls(scores.columns, cohort, keys.min_genes):
        progress.say(line)
    if len(empty := cohort.samples.index.difference(scores.index)):
        progress.say(f"{quote_some(empty)}: no scores, as every gene has the same value.")
        scores = scores.reindex(cohort.samples.index).rename_axis("sample")
    scores.attrs["left_out"] = tuple(given.sets.names.difference(scores.columns, sort=False))
    return scores
