"""Runs planned stages into a run folder, reusing those that have not changed."""

import logging
import time
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import partial
from pathlib import Path

import pandas as pd
from threadpoolctl import threadpool_limits

from oncoloom import __version__
from oncoloom.plot.style import house_style
from oncoloom.report.blocks import Chapter, Plot
from oncoloom.report.figure_files import save_plot
from oncoloom.report.page import section_data
from oncoloom.runtime.atomic import PARTIAL_PREFIX, remove
from oncoloom.runtime.backlog import Backlog
from oncoloom.runtime.log import RUN_LOG, log, logged_to
from oncoloom.runtime.own_files import input_files
from oncoloom.runtime.reads import stop_read_log
from oncoloom.runtime.workers import Workers
from oncoloom.study.fingerprint import fingerprint, paths_in
from oncoloom.study.folder import MANIFEST, PER_GENE, RunFolder, StageRecord, claimed
from oncoloom.study.keys import check_seed
from oncoloom.study.ledger import State
from oncoloom.study.publish import publish, versions
from oncoloom.study.result_cache import load_result, save_result
from oncoloom.study.results import Results, open_results
from oncoloom.study.stage import Stage, StageContext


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
    check_seed(plan.seed)
    named = list(paths_in(plan.settings))
    companions = {stage.name: _companions(stage, named) for stage in plan.stages}
    fingerprints: dict[str, str] = {}
    for stage in plan.stages:
        earlier = [fingerprints.get(name) for name in stage.after]
        inputs = [stage.depends_on, companions[stage.name], earlier]
        fingerprints[stage.name] = fingerprint([__version__, plan.seed, inputs])
    # What is shown has its own fingerprint, so that a change of figure computes nothing again.
    shown = {s.name: fingerprint([fingerprints[s.name], s.shown_by]) for s in plan.stages}
    with (
        claimed(out, plan.command, workers.progress, force=force) as folder,
        logged_to(folder.path / RUN_LOG),
        Backlog(workers, [save_plot.__module__], "Figures") as figures,
        # The other cores draw meanwhile, and BLAS threads that must wait for a core are very slow.
        threadpool_limits(1),
    ):
        stop_read_log()
        log(f"oncoloom {plan.command}: {plan.title} (seed {plan.seed}, jobs {workers.cores})")
        log("Versions: " + ", ".join(map(" ".join, versions().items())))
        records = {
            name: record
            for name, key in shown.items()
            if not force and (record := folder.finished(name)) and record.fingerprint == key
        }
        for name in _resting_on_unchecked_stores(plan.stages, records):
            records.pop(name, None)
            remove(folder.result_file(name))
        for caution in filter(None, (stage.caution for stage in plan.stages)):
            workers.progress.say(caution)
        run = _Run(plan, fingerprints, folder, workers, force, records, figures)
        all_kept = records.keys() == {*fingerprints, *folder.recorded_stages()}
        if not (all_kept and MANIFEST in folder.ledger.entries):
            folder.discard_all_but(records)
        for stage in plan.stages:
            if stage.name in records:
                workers.progress.say(f"{stage.name}: unchanged, kept")
            else:
                log(f"{stage.name}: started")
                run.present(stage, shown[stage.name])
        figures.finish()
        folder.discard_results_except(fingerprints)
        in_order = [records[stage.name] for stage in plan.stages]
        read = [*named, *(file for files in companions.values() for file in files)]
        publish(folder, in_order, plan.title, plan.banner, plan.settings, read, plan.seed)
        for name in folder.ledger.entries:
            if folder.ledger.state(name) is State.EDITED:
                workers.progress.say(f"{name} has been edited, and is kept. --force replaces it.")
    return open_results(out)


def _resting_on_unchecked_stores(stages: Sequence[Stage], finished: Collection[str]) -> list[str]:
    """Only a stage's own work can tell whether its store is whole, and that may build it anew."""
    names: list[str] = []
    for stage in stages:
        unchecked = stage.work.stores and stage.name not in finished
        if unchecked or set(stage.after) & set(names):
            names.append(stage.name)
    return names


def _companions(stage: Stage, named: Sequence[Path]) -> list[Path]:
    """The files that a stage's readers found for themselves, beside those that the user named."""
    places = set(named)
    return [file for file in stage.files_read if places.isdisjoint([file, *file.parents])]


@dataclass(frozen=True, eq=False)
class _Run:
    """One pass through a plan. A result is read from the cache, or computed, when first needed."""

    plan: Plan
    fingerprints: Mapping[str, str]
    folder: RunFolder
    workers: Workers
    force: bool
    records: dict[str, StageRecord]
    figures: Backlog
    results: dict[str, object] = field(default_factory=dict)

    def context(self, stage: Stage) -> StageContext:
        earlier = {
            s.name: partial(self.result, s) for s in self.plan.stages if s.name in stage.after
        }
        return StageContext(self.folder.path, earlier, self.workers, self.plan.seed, self.force)

    def result(self, stage: Stage) -> object:
        if stage.name not in self.results:
            key, path = self.fingerprints[stage.name], self.folder.result_file(stage.name)
            result = None if self.force else load_result(key, path)
            if result is None:
                result = stage.work.compute(self.context(stage))
                save_result(result, key, path)
            else:
                log(f"{stage.name}: result unchanged, read from the last run")
            self.results[stage.name] = result
        return self.results[stage.name]

    def present(self, stage: Stage, key: str) -> None:
        """Compute and word a stage. It is kept once its figures are drawn, beside later stages."""
        start, work = time.perf_counter(), stage.work
        staging = self.folder.path / f"{PARTIAL_PREFIX}stage-{stage.name}"
        result = self.result(stage)
        with house_style():
            chapter = work.chapter(result, self.folder.path)
        if work.save:
            work.save(result, staging)
        plots = [b for section in chapter.sections for b in section.blocks if isinstance(b, Plot)]
        seconds = round(time.perf_counter() - start, 2)
        self.figures.add(
            [partial(save_plot, staging / "figures", plot) for plot in plots],
            then=partial(self._keep, stage, key, chapter, staging, seconds),
        )
        if work.stores:  # A store without its record would be checked all over again.
            self.figures.finish()

    def _keep(
        self, stage: Stage, key: str, chapter: Chapter, staging: Path, seconds: float
    ) -> None:
        files = input_files(staging) if staging.is_dir() else []
        tables: Mapping[str, pd.DataFrame] = chapter.tables
        if chapter.per_gene is not None:
            tables = {**tables, PER_GENE: chapter.per_gene}
        record = StageRecord(
            name=stage.name,
            fingerprint=key,
            seconds=seconds,
            files=[file.relative_to(staging).as_posix() for file in files],
            stores=list(stage.work.stores),
            tables=list(tables),
            sections=[section_data(section) for section in chapter.sections],
            findings=[asdict(finding) for finding in chapter.findings],
            methods=chapter.methods,
            references=list(chapter.references),
        )
        self.folder.keep(record, tables, staging)
        self.records[stage.name] = record
        for finding in chapter.findings:
            if finding.level == "warning":
                log(f"{stage.name}: {finding.text}", logging.WARNING)
        log(f"{stage.name}: finished in {seconds:.1f} s")
