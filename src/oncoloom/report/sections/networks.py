"""The report's section on patient networks."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import pandas as pd

from oncoloom.cohort.cohort import Note
from oncoloom.evidence.network_comparison import NetworkComparison
from oncoloom.io.priors import ROWS_DROPPED
from oncoloom.networks.store import NetworkStore
from oncoloom.plot.networks import (
    EDGES_DRAWN,
    patient_network,
    regulator_targets,
    strongest_targets,
)
from oncoloom.plot.style import figure_of
from oncoloom.report import citations
from oncoloom.report.blocks import Block, Chapter, Plot, Section, Table
from oncoloom.report.citations import cite
from oncoloom.report.sections.network_comparison import comparison_blocks, comparison_chapter
from oncoloom.report.sections.network_conclusion import ANCHOR, conclusion
from oncoloom.report.wording import listed

_CAVEAT = (
    "Targeting is the sum of a gene's or a regulator's edge weights. Weights are inferred from "
    "co-expression, so they suggest regulation and do not show it, and higher targeting does not "
    "mean higher activity. A batch or a mixture of cell types changes co-expression too. Each "
    "network is estimated against the other samples, so confirm a finding in another cohort."
)
_GENE_RULES = {
    "variable": "the most variable",
    "all": "all those measured",
    "expressed": "those expressed in a tenth of the samples",
    "targets": "the regulators' targets",
    "listed": "listed",
}


@dataclass(frozen=True)
class NetworkSources:
    """What a study built its networks from, as far as the store does not say.

    Attributes:
        genes: How they were chosen: ``variable``, ``all``, ``targets`` or ``listed``.
        linear: Whether expression had to be scaled and logged.
    """

    genes: str
    prior: str
    confidence: tuple[str, ...]
    linear: bool


def networks_chapter(
    store: NetworkStore,
    comparison: NetworkComparison,
    notes: Sequence[Note],
    sources: NetworkSources | None,
    *,
    regulator: str | None,
    sample: str,
) -> Chapter:
    """What was built, and how the networks go with the outcome."""
    plots = [_regulator_plot(store, regulator)]
    if not store.attrs["targeting_only"]:
        plots.append(_patient_plot(store, sample))
    rows = [(n.what, name, n.reason, n.left_out) for n in notes for name in n.names]
    panda = [citations.PANDA] * (store.attrs["method"] != "pearson")
    chapter = Chapter(
        {"network_notes": pd.DataFrame(rows, columns=["what", "name", "reason", "left_out"])},
        methods=f"{_summary(store).removesuffix('.')}{cite(citations.LIONESS, *panda)}.",
    )
    chapter = chapter.joined(comparison_chapter(comparison))
    if sources:
        chapter = chapter.joined(_sources_chapter(sources, store))
    blocks: list[Block] = [finding.text for finding in conclusion(comparison)]
    blocks += [f"{_summary(store)} {_CAVEAT}", *comparison_blocks(comparison), *plots]
    blocks += _note_blocks(notes)
    return replace(chapter, sections=[Section(ANCHOR, "Patient networks", blocks)])


def _sources_chapter(sources: NetworkSources, store: NetworkStore) -> Chapter:
    text = f"The networks' genes were {_GENE_RULES[sources.genes]}"
    if store.attrs["method"] != "pearson":
        text += f", and the prior came from {sources.prior}"
        if sources.confidence:
            text += f" at confidence levels {', '.join(sources.confidence)}"
    if not sources.linear:
        return Chapter(methods=f"{text}.")
    by_total = store.size_factors is None
    scaling = "total" if by_total else "size factor"
    return Chapter(
        methods=f"{text}. Each library was scaled by its {scaling} before it was "
        f"logged{'' if by_total else cite(citations.SIZE_FACTORS)}.",
    )


_CHECKED = (
    ("relative_error", "edges"),
    ("gene_targeting_error", "gene targeting"),
    ("tf_targeting_error", "regulator targeting"),
)


def _summary(store: NetworkStore) -> str:
    attrs = store.attrs
    model = f"PANDA (alpha {attrs['alpha']:g}, {attrs['steps']} steps)"
    if attrs["method"] == "pearson":
        model = "Pearson correlation"
    elif check := attrs.get("lowrank_check"):
        # A store of the first release was checked on its edges alone.
        errors = [f"{max(check[key]):.1%} in {what}" for key, what in _CHECKED if key in check]
        model = (
            f"a low-rank approximation of {model}, whose relative error in the deviations of "
            f"{len(check['samples'])} checked samples was at most {listed(errors)}"
        )
        if exact := check.get("exact_samples"):
            model += (
                f" ({len(exact)} of {check['screened']} screened samples were left to the exact "
                "method, to keep within the allowed error)"
            )
    return (
        f"Networks of {len(store.regulators):,} regulators and {len(store.genes):,} genes were "
        f"estimated for each sample, against the other {len(store.samples) - 1:,}, by LIONESS on "
        f"{model}."
    )


def _note_blocks(notes: Sequence[Note]) -> list[Block]:
    blocks: list[Block] = [
        f"The networks leave out {note.reason} (such as {listed(list(note.names))})."
        for note in notes
        if note.code == ROWS_DROPPED
    ]
    rows = [
        (note.reason, len(note.names), note.left_out, listed(list(note.names)))
        for note in notes
        if note.code != ROWS_DROPPED
    ]
    if rows:
        table = pd.DataFrame(rows, columns=["reason", "count", "left out", "names"])
        blocks.append(Table("Left out of the networks, or changed", table, file="network_notes"))
    return blocks


def _regulator_plot(store: NetworkStore, regulator: str | None) -> Plot:
    strongest = strongest_targets(store, regulator)
    figure = figure_of(regulator_targets, store, regulator=regulator)
    how_to_read = (
        "Clockwise from the top by falling weight in the whole cohort's network. Solid red edges "
        "are in the prior, and dashed grey ones are inferred from expression."
    )
    title = f"The {len(strongest)} strongest targets of {strongest.name}"
    return Plot("regulator_targets", title, how_to_read, figure)


def _patient_plot(store: NetworkStore, sample: str) -> Plot:
    figure = figure_of(patient_network, store, sample=sample)
    how_to_read = (
        f"Each dot is an edge (at most {EDGES_DRAWN:,}, at random), and its distance from the "
        "line is what is particular to this sample. The bars are its largest departures."
    )
    return Plot("patient_network", f"{sample} against the aggregate", how_to_read, figure)
