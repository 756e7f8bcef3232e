import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from oncoloom.cohort.cohort import Cohort
from oncoloom.cohort.labels import label_cohort
from oncoloom.study.simulate import simulate_cohort

settings.register_profile("seeded", derandomize=True, max_examples=25, deadline=None, database=None)
settings.load_profile("seeded")

SHARED = Path(__file__).parents[2] / "shared"


@pytest.fixture(scope="session")
def shared_data():
    """The real cohorts and reference tables, which are not part of the repository."""
    if not (SHARED / "data").is_dir():
        pytest.skip("the real data sets are not in ../shared/data")
    return SHARED / "data"


@pytest.fixture(scope="session")
def command():
    """Run `oncoloom` in a fresh process."""

    def run(*arguments, **options):
        words = [sys.executable, "-m", "oncoloom", *map(str, arguments)]
        return subprocess.run(words, capture_output=True, text=True, **options)

    return run


@pytest.fixture(scope="session")
def simulated():
    """Make a small labelled cohort with planted genes; see `simulate_cohort`."""

    def make(samples=90, genes=200, name="simulated", **settings):
        drawn = simulate_cohort(samples, genes, **settings)
        counts = drawn.counts.astype("float32")
        cohort = Cohort(name=name, expression=counts, unit="counts", samples=drawn.samples)
        return label_cohort(cohort, label="label", positive=["tumor"], patient="patient")

    return make
