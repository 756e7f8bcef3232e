import numpy as np
import pytest

from oncoloom.cohort.units import as_unit, check_declared, sample_units
from oncoloom.errors import InputError

RNG = np.random.default_rng(0)
COUNTS = RNG.poisson(RNG.lognormal(3, 3, 20_000).clip(0, 1e6)).astype(float)
RATE = COUNTS / RNG.uniform(0.5, 8, len(COUNTS))
TPM, LOGGED = RATE / RATE.sum() * 1e6, np.log2(COUNTS + 1)


@pytest.mark.parametrize(
    ("values", "unit"),
    [
        (COUNTS, "counts"),
        (COUNTS * 1.0371, "counts"),
        (TPM, "tpm"),
        (RATE / COUNTS.sum() * 1e6, "fpkm"),
        (LOGGED, "log"),
        (np.log2(TPM + 0.001) - 2, "log"),
        ((LOGGED - LOGGED.mean()) / LOGGED.std(), "scaled"),
        (LOGGED[:10], None),
        (np.zeros(100), None),
    ],
)
def test_the_unit_is_read_from_one_sample_with_or_without_gaps(values, unit):
    with_gap = np.concatenate([[np.nan], values[1:]])
    assert sample_units(np.float32([values, with_gap])) == [unit, unit]


@pytest.mark.parametrize(
    ("values", "unit", "message"),
    [
        (LOGGED, "tpm", "as logged values do"),
        (COUNTS, "log", "not logged"),
        (-TPM, "fpkm", "negative"),
    ],
)
def test_a_declared_unit_is_checked(values, unit, message):
    with pytest.raises(InputError, match=message):
        check_declared(unit, values[None], ["a"], "file")


def test_a_misspelt_unit_gets_a_suggestion():
    with pytest.raises(InputError, match="Did you mean 'counts'"):
        as_unit("count")
