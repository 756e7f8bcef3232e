"""The `[enrichment]` stage: gene sets that the signature is over-represented in."""

from collections.abc import Mapping

from pydantic import Field

from oncoloom.cohort.cohort import Cohort
from oncoloom.errors import InputError, quote_some
from oncoloom.evidence.enrichment import (
    MAX_SET_SIZE,
    MIN_SET_SIZE,
    EnrichmentEvidence,
    gather_enrichment,
)
from oncoloom.evidence.listed import Untested
from oncoloom.io.gene_sets import read_collections
from oncoloom.report.sections.enrichment import UNTESTED, enrichment_chapter
from oncoloom.study.keys import InputPath, Keys, OneOrMore
from oncoloom.study.listed_genes import on_listed_genes
from oncoloom.study.stage import Work

_LARGEST_SET = 1_000_000


class EnrichmentKeys(Keys):
    """GMT files, and the sizes of the sets to test."""

    gene_sets: OneOrMore[InputPath] = Field(min_length=1)
    min_size: int = Field(MIN_SET_SIZE, ge=1, le=_LARGEST_SET)
    max_size: int = Field(MAX_SET_SIZE, ge=1, le=_LARGEST_SET)


def plan(keys: EnrichmentKeys, cohort: Cohort | None) -> Work[EnrichmentEvidence | Untested]:
    """Read the collections and check that each has something to test."""
    collections = read_collections(keys.gene_sets)
    for name, sets in collections.items():
        _check_testable(name, sets, keys, cohort)
    return on_listed_genes(
        lambda listed, _: gather_enrichment(listed, collections, keys.min_size, keys.max_size),
        enrichment_chapter,
        if_by_chance=UNTESTED,
    )


def _check_testable(
    name: str, sets: Mapping[str, frozenset[str]], keys: EnrichmentKeys, cohort: Cohort | None
) -> None:
    annotated = frozenset().union(*sets.values())
    usable = annotated if cohort is None else annotated & set(cohort.expression.columns.tolist())
    if cohort is not None and not usable:
        raise InputError(
            f"{name} and {cohort.name} share no gene. The first has "
            f"{quote_some(sorted(annotated), 3)}, the second "
            f"{quote_some(cohort.expression.columns, 3)}. Use sets of the same species."
        )
    sizes = [len(members & usable) for members in sets.values()]
    if not any(keys.min_size <= size <= keys.max_size for size in sizes):
        raise InputError(
            f"{name} has no set of {keys.min_size} to {keys.max_size} genes: its sets have "
            f"{min(sizes)} to {max(sizes)} usable ones. Change `min_size` or `max_size`."
        )
