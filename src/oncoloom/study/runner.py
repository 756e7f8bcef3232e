"""Runs planned stages into a run folder, reusing those that have not changed."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

import pandas as pd

from oncoloom import __version__
from oncoloom.report.blocks import Plot
from oncoloom.report.page import section_data
from oncoloom.report.style import house_style, save_plot
from oncoloom.runtime.workers import Workers
from oncoloom.study.fingerprint import fingerprint
from oncoloom.study.folder import PER_GENE, RunFolder, StageRecord, claimed
from oncoloom.study.publish import joined_tables, publish
from oncoloom.study.results import Results, open_results
from oncoloom.study.stage import StageContext, Work


@dataclass(frozen=True, eq=False)
class Stage:
    """A stage whose inputs have been checked.

    Attributes:
        depends_on: Everything that decides its result: keys, paths, cohorts, plain values.
        after: The stages whose tables it sees. Those that the plan lacks are passed over.
    """

    name: str
    work: Work
    depends_on: object
    after: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Plan:
    """Stages in the order in which they run.

    Attributes:
        command: The command that the folder will belong to.
        settings: The resolved settings, for the manifest, which also lists their files' checksums.
        banner: A notice for the top of the report.
    """

    command: str
    title: str
    stages: Sequence[Stage]
    settings: object = field(default_factory=dict)
    seed: int = 0
    banner: str = ""


def run_plan(plan: Plan, out: Path, workers: Workers, *, force: bool = False) -> Results:
    """Run the stages, then write the tables, the report and, last, the manifest."""
    fingerprints: dict[str, str] = {}
    for stage in plan.stages:
        earlier = [fingerprints.get(name) for name in stage.after]
        fingerprints[stage.name] = fingerprint([__version__, plan.seed, stage.depends_on, earlier])
    with claimed(out, plan.command) as folder:
        records = {}
        for name in {*folder.recorded_stages(), *fingerprints}:
            record = folder.finished(name)
            if record and not force and record.fingerprint == fingerprints.get(name):
                records[name] = record
            else:
                folder.discard(name)
        for stage in plan.stages:
            if stage.name in records:
                workers.progress.say(f"{stage.name}: unchanged, kept")
                continue
            tables = joined_tables(folder, [records[n] for n in stage.after if n in records])
            context = StageContext(out, tables, workers, plan.seed, force)
            records[stage.name] = _run_stage(stage, fingerprints[stage.name], context, folder)
        in_order = [records[stage.name] for stage in plan.stages]
        publish(folder, in_order, plan.title, plan.banner, plan.settings, plan.seed)
    return open_results(out)


def _run_stage(stage: Stage, key: str, context: StageContext, folder: RunFolder) -> StageRecord:
    start = time.perf_counter()
    with house_style():
        output = stage.work(context)
    plots = [b for section in output.sections for b in section.blocks if isinstance(b, Plot)]
    # Figures are files on this machine, so they never go to a cluster.
    local = replace(context.workers, scheduler=None)
    saved = local.map(save_plot, context.staging / "figures", plots, f"Figures: {stage.name}")
    files = [path for pair in (saved if plots else ()) for path in pair] + list(output.files)
    stores = [path for path in files if not path.is_relative_to(context.staging)]
    tables: Mapping[str, pd.DataFrame] = output.tables
    if output.per_gene is not None:
        tables = {**tables, PER_GENE: output.per_gene}
    record = StageRecord(
        name=stage.name,
        fingerprint=key,
        seconds=round(time.perf_counter() - start, 2),
        files=[p.relative_to(context.staging).as_posix() for p in files if p not in stores],
        stores=[path.relative_to(folder.path).as_posix() for path in stores],
        tables=list(tables),
        sections=[section_data(section) for section in output.sections],
        findings=[asdict(finding) for finding in output.findings],
        methods=output.methods,
        references=list(output.references),
    )
    folder.keep(record, tables, context.staging)
    return record
