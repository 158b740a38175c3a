"""Diagnoses of a run, and comparisons of runs."""
