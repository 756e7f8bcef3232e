"""Tests and intervals that several packages need."""
