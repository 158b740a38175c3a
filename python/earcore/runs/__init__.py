"""Runs: planning, making, saving and summarising them."""
