"""The low-rank method at genome size, beside an earlier release, on two cores.

    python benchmarks/networks_genome.py [RELEASED_SRC] [--genes 20000] [--unchecked 0] [--cores 2]

The cohort is the colorectal one, and the prior DoRothEA filled up to 600 regulators. The release's
time a sample is measured. Its start is one exact run, timed here, times its four.

The check runs as it does for users. Samples that it leaves to the exact method count as one exact
run each. With --unchecked N, N other samples are then computed exactly, to the last step.
"""

import argparse
import os
import pickle
import resource
import subprocess
import sys
import tempfile
import time
from dataclasses import fields
from functools import partial
from pathlib import Path

import numpy as np

from oncoloom.networks.inputs import NetworkInputs
from oncoloom.networks.lioness import Background
from oncoloom.networks.settings import Settings
from oncoloom.networks.store import SampleNetwork
from oncoloom.runtime.workers import Workers

LOWRANK, COHORT = Settings(method="lowrank"), 500


def clocks():
    """Seconds on the wall and on the processor."""
    return np.array([time.perf_counter(), time.process_time()])


def each_sample(background, count, cores):
    exact = getattr(getattr(background, "plan", None), "exact_members", ())
    members = [member for member in range(count + len(exact)) if member not in exact][:count]
    networks = background.stream(
        members, Workers(cores), partial(SampleNetwork.of, dtype="float32")
    )
    start = clocks()
    for _ in networks:
        pass
    return (clocks() - start) / count


def released(file):
    """The child process, which imports the release."""
    given, aggregate, steps, cores = pickle.loads(file.read_bytes())
    background = Background(NetworkInputs(**given), LOWRANK, aggregate, steps)
    file.write_bytes(pickle.dumps(each_sample(background, cores, cores)))


def time_release(source, background, cores):
    given = {each.name: getattr(background.inputs, each.name) for each in fields(NetworkInputs)}
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "job")
        file.write_bytes(pickle.dumps((given, background.aggregate, background.steps, cores)))
        environment = os.environ | {"PYTHONPATH": source}
        subprocess.run([sys.executable, __file__, "--child", file], env=environment, check=True)
        return pickle.loads(file.read_bytes())


def shown(seconds):
    return f"{seconds[0]:.3g} s ({seconds[1]:.3g} s of processor time)"


def gain(before, after):
    return f"{before[0] / after[0]:.1f}x ({before[1] / after[1]:.1f}x in processor time)"


def main(options):
    from networks_cases import case
    from threadpoolctl import threadpool_limits

    from oncoloom.networks import tuning
    from oncoloom.networks.accuracy import LowRankCheck, describe_check, relative_errors
    from oncoloom.networks.correlation import Scatter
    from oncoloom.networks.engines import ExactEngine
    from oncoloom.runtime.terminal import progress_unless

    workers, spent = Workers(options.cores, progress=progress_unless(False)), {}
    # Compile first, so that no timing pays for it.
    tuning.fit_lowrank(case(130, 1500), LOWRANK, LowRankCheck(1, 1), workers)
    inputs, run = case(600, options.genes, "colorectal", options.prior), ExactEngine.run

    def timed_run(engine, changes, steps, *others):
        begin, result = clocks(), run(engine, changes, steps, *others)
        if steps is None:
            spent["aggregate"] = clocks() - begin
        return result

    ExactEngine.run = timed_run
    check = LowRankCheck(limit=options.max_error)
    begin = clocks()
    background, measured = tuning.fit_lowrank(inputs, LOWRANK, check, workers)
    start, exact = clocks() - begin, spent["aggregate"]
    print(f"600 x {options.genes} x {len(inputs.samples)}. {describe_check(measured)}")
    if background.plan is None:
        return
    start += len(background.plan.exact_members) * exact
    each = each_sample(background, 6 * options.cores, options.cores)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(f"Rank {background.plan.level.rank}: a sample takes {shown(each)}. Peak {peak:.2f} GB.")
    print(f"The start takes {shown(start)}, of which the aggregate {shown(exact)}.", flush=True)
    if options.released:
        old = time_release(options.released, background, options.cores)
        print(f"The release takes {shown(old)} a sample: {gain(old, each)}.")
        before, after = 4 * exact + COHORT * old, start + COHORT * each
        print(f"Its start, as four exact runs: {shown(4 * exact)}: {gain(4 * exact, start)}.")
        print(f"Extrapolated to {COHORT} samples, without the disk: {gain(before, after)}.")

    scatter, size = Scatter(inputs.expression), len(inputs.samples)
    engine = ExactEngine(inputs, scatter, LOWRANK)
    others = [place for place, name in enumerate(inputs.samples) if name not in measured["samples"]]
    for member in np.random.default_rng(0).permutation(others)[: options.unchecked].tolist():
        change = scatter.without(member)
        with threadpool_limits(1):
            truth = engine.run([change], background.steps, options.cores)[0][0]
        truth -= background.aggregate
        deviation = background.networks([member], 1)[0] - background.aggregate
        errors = " / ".join(f"{e:.1%}" for e in relative_errors((1 - size) * truth, deviation))
        print(
            f"Unchecked {inputs.samples[member]}: {errors} (edges / genes / regulators)", flush=True
        )


if __name__ == "__main__":
    if sys.argv[1:2] == ["--child"]:
        released(Path(sys.argv[2]))
        sys.exit()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("released", nargs="?")
    for name, default in {"genes": 20_000, "unchecked": 0, "cores": 2}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--max-error", type=float, default=0.05)
    parser.add_argument("--prior", default="DoRothEA")
    main(parser.parse_args())
