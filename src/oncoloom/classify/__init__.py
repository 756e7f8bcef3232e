"""Classifiers: the model protocol, splits, cross-validation, metrics and the predictor."""
