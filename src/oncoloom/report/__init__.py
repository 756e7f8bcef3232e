"""Figures and the HTML page, drawn from result objects."""
