"""The `[survival]` stage: each signature gene against an outcome, on one tumour per patient."""

from dataclasses import replace

import numpy as np
import pandas as pd
from pydantic import Field

from oncoloom.cohort.cohort import Cohort
from oncoloom.errors import InputError, quote_some
from oncoloom.evidence.patients import Tumours, WhichTumours, join_tumours
from oncoloom.evidence.random_sets import RandomSets, compare_with_random_sets
from oncoloom.evidence.survival import FollowUp, screen_survival
from oncoloom.io.endpoints import DAYS_PER_YEAR
from oncoloom.io.numbers import is_number
from oncoloom.io.survival import Outcomes, read_outcomes
from oncoloom.io.tables import as_numbers, find_column
from oncoloom.report import citations
from oncoloom.report.sections import survival as section
from oncoloom.study.cohorts import Data
from oncoloom.study.keys import Keys, OneOrMore
from oncoloom.study.listed_genes import on_listed_genes
from oncoloom.study.stage import StageContext, StageOutput, Work

_MAX_LEVELS = 30
_REFERENCES = (
    "Kaplan EL, Meier P (1958). J Am Stat Assoc 53:457-481. (Survival curves)",
    "Cox DR (1972). J R Stat Soc B 34:187-220. (Proportional hazards)",
    "Efron B (1977). J Am Stat Assoc 72:557-565. (Tied event times)",
    "Grambsch PM, Therneau TM (1994). Biometrika 81:515-526. (Proportional hazards test)",
    citations.BENJAMINI_HOCHBERG,
)


class SurvivalKeys(Keys):
    """The clinical table, its columns where they are not the usual ones, and what to adjust for."""

    table: OneOrMore[Data] = Field(min_length=1)
    time: str | None = None
    event: str | None = None
    event_value: OneOrMore[str] = ()
    id: str | None = None
    adjust: OneOrMore[str] = ()
    tumours: WhichTumours = "auto"


def plan(keys: SurvivalKeys, cohort: Cohort | None, random_sets: int = 0) -> Work:
    """Join outcomes to tumours. ``random_sets`` also compares the list with so many random ones."""
    if cohort is None:
        raise InputError("Survival analysis needs the patients' expression. Give `expression` too.")
    outcomes = read_outcomes(
        keys.table,
        time=keys.time,
        event=keys.event,
        event_values=keys.event_value,
        id_column=keys.id,
    )
    tumours = join_tumours(cohort, keys.tumours, outcomes.patient_of, outcomes.name)
    tumours = _with_outcomes(tumours, outcomes)
    known = outcomes.patients.loc[tumours.samples.index]
    follow_up = FollowUp(
        endpoint=outcomes.endpoint.name,
        time=known["time"] / (DAYS_PER_YEAR if outcomes.in_days else 1),
        event=known["event"] == 1,
        covariates=pd.DataFrame(
            {name: _covariate(name, outcomes, cohort, tumours) for name in keys.adjust}, known.index
        ),
        unit="years" if outcomes.in_days else outcomes.endpoint.times[0],
    )
    reading = f"{outcomes.endpoint} {tumours.rule}"

    def work(context: StageContext, genes: list[str], background: list[str] | None) -> StageOutput:
        expression = tumours.log_expression(cohort)
        table = screen_survival(expression, follow_up, genes, context.workers)
        output = StageOutput(
            tables={"survival": table, "survival_left_out": tumours.left_out},
            sections=[
                section.survival_section(table, expression, follow_up, reading, tumours.left_out)
            ],
            findings=[section.survival_finding(table, follow_up)],
            per_gene=_per_gene(table),
            methods=_methods(follow_up),
            references=_REFERENCES,
        )
        if not random_sets:
            return output
        found = compare_with_random_sets(
            expression,
            follow_up,
            genes,
            expression.columns if background is None else background,
            sets=random_sets,
            seed=context.seed,
            workers=context.workers,
        )
        return _with_random_sets(output, found, follow_up)

    return on_listed_genes(work)


def _with_outcomes(tumours: Tumours, outcomes: Outcomes) -> Tumours:
    """Move the tumours whose patient has no usable outcome to those left out."""
    problem = outcomes.patients.loc[tumours.samples.index, "problem"]
    unusable = pd.DataFrame({"sample": tumours.samples, "reason": problem})[problem != ""]
    if len(unusable) == len(problem):
        raise InputError(
            f"{outcomes.name} has no usable outcome for any patient with a tumour, such as "
            f"{quote_some(problem.index, 3)}: {quote_some(problem.unique())}. {outcomes.endpoint} "
            "Choose another endpoint with `time` and `event`."
        )
    left_out = pd.concat([tumours.left_out, unusable], ignore_index=True)
    return replace(tumours, samples=tumours.samples[problem == ""], left_out=left_out)


def _covariate(name: str, outcomes: Outcomes, cohort: Cohort, tumours: Tumours) -> pd.Series:
    """A column of the clinical table, or else of the cohort's sample table, for each patient."""
    patients = tumours.samples.index
    in_samples = find_column(cohort.samples, name, required=False)
    if in_samples and not find_column(outcomes.columns, name, required=False):
        where, column = (
            cohort.name,
            cohort.samples.loc[tumours.samples, in_samples].set_axis(patients),
        )
    else:
        where, column = (
            outcomes.name,
            outcomes.columns[find_column(outcomes.columns, name)][patients],
        )
    written = column.dropna().astype(str)
    levels = written.str.casefold().nunique()
    if levels > 1 and np.mean([is_number(value) for value in written]) > 0.8:
        return as_numbers(column)
    if not 1 < levels <= _MAX_LEVELS:
        raise InputError(
            f"{where}: column {name!r} has {levels} different values among the patients "
            f"({quote_some(written.unique(), 3)}). `adjust` takes numbers that vary, or 2 to "
            f"{_MAX_LEVELS} categories."
        )
    return column


def _per_gene(table: pd.DataFrame) -> pd.DataFrame:
    """The continuous fit, which wastes none of the values."""
    fits = table[table["fit"] == "continuous"].set_index("gene")
    names = {"hazard_ratio": "hazard_ratio_per_sd", "p": "survival_p", "fdr": "survival_fdr"}
    return fits[list(names)].rename(columns=names)


def _methods(follow_up: FollowUp) -> str:
    covariates = ", ".join(follow_up.covariates.columns)
    return (
        f"{follow_up.endpoint} was analysed on one tumour from each of {len(follow_up.time):,} "
        f"patients ({follow_up.event.sum():,} events). Each gene was split at its median for the "
        "log-rank test and a Cox model with Efron's ties, and also fitted per standard deviation "
        f"of log expression{covariates and f', alone and adjusted for {covariates}'}. Wald "
        "p-values were corrected over genes by Benjamini-Hochberg, and proportional hazards were "
        "checked by a score test against Kaplan-Meier time."
    )


def _with_random_sets(
    output: StageOutput, found: RandomSets | None, follow_up: FollowUp
) -> StageOutput:
    (own,) = output.sections
    blocks = [*own.blocks, *section.random_sets_blocks(found, follow_up)]
    output = replace(output, sections=[replace(own, blocks=blocks)])
    if found is None:
        return output
    names = ["listed", *(f"random {number + 1}" for number in range(len(found.random_p)))]
    table = pd.DataFrame({"set": names, "genes": found.size, "p": np.r_[found.p, found.random_p]})
    return replace(
        output,
        tables={**output.tables, "survival_random_sets": table},
        findings=[*output.findings, section.random_sets_finding(found, follow_up)],
        methods=(
            f"{output.methods} The genes' first principal component was tested by Cox regression, "
            f"and ranked among those of {len(found.random_p):,} random sets of the same size."
        ),
    )
