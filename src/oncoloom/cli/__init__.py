"""Thin commands over the public functions. They import those late, to start quickly."""
