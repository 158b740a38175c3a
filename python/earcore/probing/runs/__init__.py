"""Finished runs: their scores, and opening, merging and importing them."""
