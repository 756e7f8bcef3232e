"""The `[networks]` stage: one regulatory network per sample, and what differs between classes."""

from oncoloom.io.priors import Prior, read_prior
from oncoloom.networks.settings import Precision, Settings, expand_regulators
from oncoloom.study.keys import InputPath, Keys, OneOrMore


class NetworksKeys(Keys):
    """The `[networks]` section."""

    prior: InputPath
    cooperativity: InputPath | None = None
    tfs: OneOrMore[str] = ()
    confidence: OneOrMore[str] = ()
    alpha: float = Settings.alpha
    tolerance: float = Settings.tolerance
    precision: Precision = Settings.precision


def load_prior(keys: NetworksKeys) -> Prior:
    """The section's prior, narrowed to its regulators and confidence levels."""
    return read_prior(
        keys.prior,
        cooperativity=keys.cooperativity,
        tfs=expand_regulators(keys.tfs),
        confidence=keys.confidence,
    )


def exact_settings(keys: NetworksKeys) -> Settings:
    """The section's PANDA settings on the exact CPU engine, which suits a fold's small problems."""
    return Settings(alpha=keys.alpha, tolerance=keys.tolerance, precision=keys.precision)
