"""How far low-rank and mixed-precision networks are from exact ones. Load does not affect this.

    python benchmarks/networks_accuracy.py [PART ...]

The parts are precision, cohorts, strict, genome and rare_genes. The last two are slow.
"""

import sys
from dataclasses import replace

import numpy as np
from networks_cases import case

from oncoloom.networks.accuracy import LowRankCheck, describe_check, relative_errors
from oncoloom.networks.lioness import Background
from oncoloom.networks.settings import Settings
from oncoloom.networks.tuning import fit_lowrank
from oncoloom.runtime.terminal import progress_unless
from oncoloom.runtime.workers import Workers

WORKERS = Workers(progress=progress_unless(False))


def deviations(background, members):
    networks = background.stream(members, WORKERS, np.float64)
    return (network - background.aggregate for network in networks)


def precision():
    for shape in ((9, 100), (9, 1000), (100, 1000)):
        inputs = case(*shape)
        fitted = (Background.fit(inputs, Settings(precision=p)) for p in ("float64", "mixed"))
        runs = [list(deviations(background, range(20))) for background in fitted]
        worst = max(relative_errors(*pair)[0] for pair in zip(*runs, strict=True))
        print(f"{shape[0]} x {shape[1]} x 954, mixed precision, worst of 20: {worst:.1e}")


def compare(shape, cohort, prior, members, new=0, limit=0.05):
    """The true errors of some members that the check did not compute, and of held-out samples."""
    whole = case(*shape, cohort, prior)
    size = len(whole.samples) - new
    inputs = replace(whole, samples=whole.samples[:size], expression=whole.expression[:size])
    check = LowRankCheck(limit=limit)
    background, measured = fit_lowrank(inputs, Settings(method="lowrank"), check, WORKERS)
    print(f"{cohort}, {prior}, {shape[0]} x {shape[1]} x {size}, max_error {limit}:")
    print(f"  {describe_check(measured)}", flush=True)
    if measured is None:
        return
    others = [place for place, name in enumerate(inputs.samples) if name not in measured["samples"]]
    drawn = np.random.default_rng(0).permutation(others)[:members].tolist()
    exact = replace(background, plan=None)
    for kind, samples in (
        ("unchecked", drawn),
        ("new", list(whole.expression[size:].astype("f8"))),
    ):
        if samples:
            pairs = zip(
                *(list(deviations(each, samples)) for each in (exact, background)), strict=True
            )
            errors = np.array([relative_errors(*pair) for pair in pairs])
            rough = errors.max(axis=1) > 0
            median, worst = (
                " / ".join(f"{e:.1%}" for e in f(errors[rough], 0)) for f in (np.median, np.max)
            )
            print(
                f"  Rank {background.plan.level.rank}, {len(samples)} {kind} samples, of which "
                f"{np.sum(~rough)} exact: median "
                f"{median}, worst {worst}, {np.sum(errors.max(axis=1) > limit)} above the limit",
                flush=True,
            )


def cohorts():
    compare((100, 1500), "melanoma", "CollecTRI", 40, 10)
    compare((100, 2000), "breast arrays", "DoRothEA", 20, 5)


def strict():
    compare((100, 2500), "melanoma", "DoRothEA", 10, limit=0.01)


def genome():
    compare((60, 15_000), "breast arrays", "CollecTRI", 20)


def rare_genes():
    compare((30, 20_000), "colorectal FPKM", "DoRothEA", 20)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (precision, cohorts, strict, genome, rare_genes)}
    for name in sys.argv[1:] or parts:
        parts[name]()
