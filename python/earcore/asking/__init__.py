"""Putting prompts to a model once: the answer store, estimates and the budget."""
