"""Evidence for any gene list."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from oncoloom.errors import InputError, quote_some
from oncoloom.io.expression import ExpressionSource, read_expression
from oncoloom.io.gene_list import GeneSource, read_gene_list
from oncoloom.io.tables import TableSource
from oncoloom.io.text import PathLike
from oncoloom.runtime.cores import within_jobs
from oncoloom.runtime.terminal import progress_unless
from oncoloom.runtime.workers import Workers
from oncoloom.study.evidence import EvidenceKeys, plan_given_genes
from oncoloom.study.folder import output_folder
from oncoloom.study.keys import Keys, check_keys
from oncoloom.study.results import Results
from oncoloom.study.runner import Plan, run_plan
from oncoloom.study.stages.enrichment import EnrichmentKeys
from oncoloom.study.stages.mutations import MutationsKeys
from oncoloom.study.stages.ppi import PpiKeys
from oncoloom.study.stages.survival import SurvivalKeys


@within_jobs
def annotate(
    genes: GeneSource,
    *,
    out: PathLike,
    maf: TableSource | Sequence[TableSource] | None = None,
    maf_columns: Mapping[str, str] | None = None,
    sequenced: TableSource | None = None,
    panels: TableSource | Sequence[TableSource] | None = None,
    pass_only: bool | None = None,
    keep_filters: str | Sequence[str] | None = None,
    hypermutated_above: int | None = None,
    ppi: TableSource | None = None,
    ppi_info: TableSource | None = None,
    min_score: float | None = None,
    neighbours: int | None = None,
    gene_sets: PathLike | Sequence[PathLike] | None = None,
    min_size: int | None = None,
    max_size: int | None = None,
    expression: ExpressionSource | None = None,
    unit: str | None = None,
    layer: str | None = None,
    annotation: TableSource | None = None,
    survival: TableSource | Sequence[TableSource] | None = None,
    time: str | None = None,
    event: str | None = None,
    event_value: str | Sequence[str] | None = None,
    id_column: str | None = None,
    adjust: str | Sequence[str] | None = None,
    random_sets: int = 0,
    jobs: int | None = None,
    seed: int = 0,
    quiet: bool = False,
    force: bool = False,
) -> Results:
    """Gather mutation, network, pathway and survival evidence for a gene list, with a report.

    Each kind of evidence is gathered when its file is given. The options after each file are the
    keys of the same name in a study file, and have the same defaults.

    Args:
        genes: A file, a DataFrame or the names, most important first. A table's weights or
            directions make one score of the genes, which is tested against ``survival``.
        out: A new or empty folder, or that of an earlier call, whose unchanged parts are kept.
        maf: MAF files, or folders of them.
        maf_columns: The variant table's columns for "gene", "sample" or "classification".
        sequenced: The tumours that were sequenced, with or without a mutation.
        panels: The genes that each sequencing panel covers.
        pass_only: Count only the calls that passed the caller's filters.
        keep_filters: Values of FILTER whose calls count all the same.
        hypermutated_above: More protein-changing variants than this make a patient hypermutated.
        ppi: STRING's links or web export, or edges between symbols.
        ppi_info: STRING's table of protein names.
        min_score: The lowest score of an interaction that counts.
        neighbours: How many linking genes to add before centralities are computed.
        gene_sets: GMT files.
        min_size: The fewest genes of a gene set that is tested.
        max_size: The most genes of a gene set that is tested.
        expression: The patients' tumours. Its expressed genes become the background.
        unit: The unit of the values. By default it is read from them.
        layer: Which layer, assay, R object or kind of column to read, of several.
        annotation: A table that gives the gene of each probe or transcript.
        survival: A clinical table, which needs ``expression``.
        time: The clinical table's column of follow-up times.
        event: The column that says whether follow-up ended in the event.
        event_value: The value, or values, that mean the event.
        id_column: The clinical table's column of patient or sample ids.
        adjust: Its columns to adjust survival for, such as stage.
        random_sets: How many random gene sets to compare the list's prognostic value with.
        jobs: How many cores to use; by default all.
        seed: Decides every random choice.
        quiet: Print nothing.
        force: Redo every stage, and replace results that someone has edited.

    >>> import oncoloom, pandas as pd
    >>> genes = ["TP53", "MDM2", "ATM", "CHEK2", "ESR1", "PGR"]
    >>> ppi = pd.DataFrame({"protein1": genes[:-1], "protein2": genes[1:], "combined_score": 900})
    >>> oncoloom.annotate(genes[:3], ppi=ppi, out="evidence", jobs=1, quiet=True).report.exists()
    True
    """
    workers = Workers(jobs, progress=progress_unless(quiet))
    for_mutations = _keys(
        MutationsKeys,
        ("maf", maf),
        columns=maf_columns,
        sequenced=sequenced,
        panels=panels,
        pass_only=pass_only,
        keep_filters=keep_filters,
        hypermutated_above=hypermutated_above,
    )
    for_ppi = _keys(
        PpiKeys, ("ppi", ppi), info=ppi_info, min_score=min_score, neighbours=neighbours
    )
    for_enrichment = _keys(
        EnrichmentKeys, ("gene_sets", gene_sets), min_size=min_size, max_size=max_size
    )
    for_survival = _keys(
        SurvivalKeys,
        ("survival", survival),
        time=time,
        event=event,
        event_value=event_value,
        id=id_column,
        adjust=adjust,
    )
    settings = {
        "genes": _as_setting(genes),
        "expression": _as_setting(expression),
        "annotation": _as_setting(annotation),
        "mutations": for_mutations,
        "ppi": for_ppi,
        "enrichment": for_enrichment,
        "survival": for_survival,
        "random_sets": random_sets,
    }
    if not (for_mutations or for_ppi or for_enrichment or for_survival):
        raise InputError("There is no evidence to gather. Give maf, ppi, gene_sets or survival.")
    out = output_folder(out, "annotate")

    listed = read_gene_list(genes, weighted=True)
    cohort = None
    if expression is not None:
        cohort = read_expression(
            expression, unit=unit, layer=layer, annotation=annotation, jobs=jobs
        )
    keys = EvidenceKeys(
        mutations=for_mutations, ppi=for_ppi, enrichment=for_enrichment, survival=for_survival
    )
    stages = plan_given_genes(listed, keys, cohort, random_sets)
    plan = Plan("annotate", f"Evidence for {listed.name}", stages, settings, seed)
    return run_plan(plan, out, workers, force=force)


def _keys[Section: Keys](
    kind: type[Section], file: tuple[str, object], **options: object
) -> Section | None:
    """A stage's keys, of which the first is its file, or None if that is not given."""
    name, source = file
    given = {key: value for key, value in options.items() if value is not None}
    if source is None:
        if given:
            raise InputError(f"{quote_some(given)} has no effect without {name}. Give that too.")
        return None
    return check_keys(kind, {next(iter(kind.model_fields)): source, **given}, "annotate")


def _as_setting(source: object) -> object:
    """A path as a Path, so that the manifest records its checksum."""
    return Path(source).expanduser().resolve() if isinstance(source, str | os.PathLike) else source
