"""Checks on whether a result is real: confounders, null models and sample quality."""
