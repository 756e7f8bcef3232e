"""Differential expression, gene importance, the consensus signature and the panel."""
